"""Recognising the key's names in a file's cells and headings."""

import re
import unicodedata
from collections.abc import Collection

from vrena_survey.importing.scale import normalised

_LONGEST_HEADING = 1000


class NameMatcher:
    """Finds the name of a clip or a pair, whatever its letter case, punctuation or video suffix."""

    def __init__(self, names: Collection[str]) -> None:
        self._verbatim = {normalised(name): name for name in names}
        self._whole = {normalised(_without_suffix(name)): name for name in names}
        self._words = {_words(_without_suffix(name)): name for name in names}
        self._lengths = sorted({len(words) for words in self._words if words}, reverse=True)

    def exactly(self, text: str) -> str | None:
        """The name that the whole text is."""
        if not text:
            return None
        return self._verbatim.get(normalised(text)) or self._whole.get(normalised(_without_suffix(text)))

    def within(self, heading: str) -> str | None:
        """The one name that a heading holds, as in "Who plays? [Video 1]". The longest name wins."""
        if name := self.exactly(heading):
            return name
        words = _words(heading[:_LONGEST_HEADING])
        for length in self._lengths:
            runs = (words[start : start + length] for start in range(len(words) - length + 1))
            if found := {self._words[run] for run in runs if run in self._words}:
                return found.pop() if len(found) == 1 else None
        return None


def _without_suffix(name: str) -> str:
    return re.sub(r"\.(mp4|mov|webm|mkv|avi)$", "", name, flags=re.IGNORECASE)


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+\+*", unicodedata.normalize("NFKC", text).casefold()))

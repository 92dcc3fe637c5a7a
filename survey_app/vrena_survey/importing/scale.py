"""Ordered answer labels, matched however they were typed."""

import csv
import re
import unicodedata
from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import lru_cache

from vrena_env.storage.errors import InputError
from vrena_survey.questions import LONGEST_TEXT, MOST_OPTIONS, SEVEN_POINTS

NO = {"false", "0", "no"}
"""How a table says that a respondent did not finish, once it is `plain`."""
_NUMBER = r"[+-]?\d+(?:[.,]\d+)?"


@lru_cache(maxsize=1 << 16)
def plain(text: str) -> str:
    """Text without its letter case, spaces and punctuation. A number keeps its sign, in one spelling."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("−", "-").strip().removeprefix("'")
    if re.fullmatch(rf"{_NUMBER}e[+-]\d\d?", text):
        text = f"{Decimal(text.replace(',', '.')):f}"
    if re.fullmatch(_NUMBER, text):
        return re.sub(r"[.,]0+$", "", re.sub(r"^\+?0*(?=\d)", "", text)).replace(",", ".")
    # Plus signs and symbols stay, since "PPO" and "PPO+" differ, and a scale can be of stars.
    kept = "".join(char for char in text if unicodedata.category(char)[0] in "LMN" or char in "+★☆")
    return kept or "".join(text.split())


class Scale:
    def __init__(self, labels: str | Sequence[str]) -> None:
        """From the labels in order, or one text of them with commas, semicolons or bars between."""
        if isinstance(labels, str):
            delimiter = next((mark for mark in "|;" if mark in labels), ",")
            line = " ".join(labels.split())[: csv.field_size_limit()]
            labels = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        self.labels = tuple(str(label).strip() for label in labels)
        self._levels = {plain(label): level for level, label in enumerate(self.labels)}
        readable = "" not in self._levels and all(len(label) <= LONGEST_TEXT for label in self.labels)
        if not readable or not 2 <= len(self._levels) == len(self.labels) <= MOST_OPTIONS:
            raise InputError(
                f"--scale needs from 2 to {MOST_OPTIONS} short, different labels, from the most bot-like to "
                'the most human, such as --scale "bot,unsure,human".'
            )

    def level(self, answer: str) -> int | None:
        """The answer's place on the scale. "7 - A human" matches the label "A human", or else "7"."""
        if (level := self._levels.get(plain(answer))) is not None:
            return level
        if numbered := re.fullmatch(rf"({_NUMBER})\s*[-–=:.)(]\s*(\D+)", answer):
            return self._levels.get(plain(numbered[2]), self._levels.get(plain(numbered[1])))
        return None

    def fits(self, answers: Collection[str]) -> bool:
        """Whether most of the answers are on the scale."""
        return sum(self.level(answer) is not None for answer in answers) > len(answers) / 2


def guess_scale(answers: Collection[str]) -> Scale | None:
    """A usual scale that fits most of the answers."""
    candidates = [Scale(SEVEN_POINTS.options), Scale("bot,human")]
    # Numbers must reach both ends and stay within them, or a longer or shorter scale would fit as well.
    numbers = {int(text) for text in map(plain, answers) if re.fullmatch(r"-?\d{1,3}", text)}
    low, high = min(numbers, default=0), max(numbers, default=0)
    if (low, high) in [(0, 1), (1, 7)]:
        candidates.append(Scale([str(number) for number in range(low, high + 1)]))
    return next((scale for scale in candidates if scale.fits(answers)), None)

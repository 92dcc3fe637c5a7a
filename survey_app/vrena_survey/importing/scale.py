"""Ordered answer labels, matched however they were typed."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import lru_cache

from vrena_env.storage.errors import InputError
from vrena_survey.questions import LONGEST_TEXT, MOST_OPTIONS, SEVEN_POINTS

FALSE_WORDS = {"false", "0", "no"}
"""How a table says that a respondent did not finish, once it is normalised."""
_NUMBER = r"[+-]?\d+(?:[.,]\d+)?"
_USUAL_SIDES = [
    *((f"{noun} A", f"{noun} B") for noun in ("", "Player", "Video", "Clip", "Option")),
    ("Left", "Right"),
    ("First", "Second"),
]


@lru_cache(maxsize=1 << 16)
def normalised(text: str) -> str:
    """Text without its letter case, spaces and punctuation. A number keeps its sign, in one spelling."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("−", "-")
    text = text.strip().removeprefix("'")
    if re.fullmatch(rf"{_NUMBER}e[+-]\d\d?", text):
        text = f"{Decimal(text.replace(',', '.')):f}"
    if re.fullmatch(_NUMBER, text):
        text = re.sub(r"^\+?0*(?=\d)", "", text)
        text = re.sub(r"[.,]0+$", "", text)
        return text.replace(",", ".")
    # Plus signs and symbols stay, since "PPO" and "PPO+" differ, and a scale can be of stars.
    kept = "".join(char for char in text if unicodedata.category(char)[0] in "LMN" or char in "+★☆")
    return kept or "".join(text.split())


class Scale:
    """The labels of a question's options, in order."""

    def __init__(self, labels: str | Sequence[str]) -> None:
        """Take the labels, or one text of them with commas, semicolons or bars between."""
        if isinstance(labels, str):
            delimiter = next((mark for mark in "|;" if mark in labels), ",")
            line = " ".join(labels.split())[: csv.field_size_limit()]
            labels = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        self.labels = tuple(str(label).strip() for label in labels)
        self._levels = {normalised(label): level for level, label in enumerate(self.labels)}
        readable = "" not in self._levels and all(len(label) <= LONGEST_TEXT for label in self.labels)
        different = len(self._levels) == len(self.labels)
        if not (readable and different and 2 <= len(self.labels) <= MOST_OPTIONS):
            raise InputError(
                f"--scale needs from 2 to {MOST_OPTIONS} short, different labels, from the most bot-like to "
                'the most human, such as --scale "bot,unsure,human".'
            )

    def level(self, answer: str) -> int | None:
        """The answer's place on the scale. "7 - A human" matches the label "A human", or else "7"."""
        if (level := self._levels.get(normalised(answer))) is not None:
            return level
        if numbered := re.fullmatch(rf"({_NUMBER})\s*[-–=:.)(]\s*(\D+)", answer):
            number, label = map(normalised, numbered.groups())
            return self._levels.get(label, self._levels.get(number))
        return None

    def fits(self, answers: Collection[str]) -> bool:
        """Whether most of the answers are on the scale."""
        on_scale = sum(count for answer, count in Counter(answers).items() if self.level(answer) is not None)
        return on_scale > len(answers) / 2


def guess_scale(answers: Collection[str], *, paired: bool) -> Scale | None:
    """A usual scale that fits most of the answers. For pairs, its two labels are the sides."""
    candidates = [Scale(sides) for sides in _USUAL_SIDES] if paired else _usual_ratings(answers)
    return next((scale for scale in candidates if scale.fits(answers)), None)


def _usual_ratings(answers: Collection[str]) -> list[Scale]:
    scales = [Scale(SEVEN_POINTS.options), Scale("bot,human")]
    # Numbers must reach both ends and stay within them, or a longer or shorter scale would fit as well.
    numbers = {int(text) for text in map(normalised, set(answers)) if re.fullmatch(r"-?\d{1,3}", text)}
    low = min(numbers, default=0)
    high = max(numbers, default=0)
    if (low, high) in [(0, 1), (1, 7)]:
        scales.append(Scale([str(number) for number in range(low, high + 1)]))
    return scales

"""What one way of reading a sheet gives, before its answers are put on a scale."""

from collections.abc import Iterable
from typing import NamedTuple

from vrena_env.storage.files import PathLike
from vrena_survey.importing.scale import Scale
from vrena_survey.questions import Answer, Question

_MOST_NAMED = 10


class Wishes(NamedTuple):
    """What the user asked to be read, and how."""

    path: PathLike
    scale: Scale | None
    keep_unfinished: bool | None
    keep_inattentive: bool


class Cell(NamedTuple):
    respondent: str
    clip: str
    text: str
    place: str


class Found(NamedTuple):
    cells: list[Cell]
    questions: list[Question]
    """The background questions."""
    others: list[tuple[str, Answer]]
    """Reasons and background answers, each with its respondent."""
    notes: list[str]


def some(names: Iterable[str]) -> str:
    listed = list(names)
    more = f"; and {len(listed) - _MOST_NAMED} more" if len(listed) > _MOST_NAMED else ""
    return "; ".join(listed[:_MOST_NAMED]) + more


def note(what: str, names: Iterable[str]) -> str:
    """A sentence that lists the names, or nothing if there are none."""
    listed = some(names)
    return f"{what}: {listed}." if listed else ""

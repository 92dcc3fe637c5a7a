"""What the user says about a file of answers."""

from collections.abc import Mapping
from dataclasses import dataclass

from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike
from vrena_survey.importing.scale import Scale

FIELDS = ("respondent", "clip", "other_clip", "answer")
"""What `--column` can name."""


@dataclass(frozen=True)
class AnswerFileOptions:
    """The file to read, and the flags of `vrena survey tally` that say how."""

    path: PathLike
    scale: Scale | None
    keep_unfinished: bool | None
    keep_inattentive: bool
    columns: Mapping[str, str]
    """The heading that the user gave for a field."""

    def __post_init__(self) -> None:
        for field, heading in self.columns.items():
            if field not in FIELDS or not heading.strip():
                raise InputError(
                    f"--column {field}={heading}: give one of {', '.join(FIELDS)} and a column's heading, "
                    "as in --column clip=VIDEO_ID."
                )

    @property
    def has_row_for_each_answer(self) -> bool:
        """Whether the user named a column that only such a file has."""
        return bool(self.columns.keys() - {"respondent"})

"""A study's folder: what respondents may see, and apart from it the key to the clips."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from vrena_env.documents import Model, Schema, check_version, read_json, validate
from vrena_env.errors import InputError
from vrena_env.files import PathLike
from vrena_survey.questions import HUMANNESS, Design, Question

VERSION = 1
FORM_FILE = "study.json"
KEY_FILE = "key.json"
ANSWERS_FILE = "answers.sqlite"
ELSEWHERE_FILE = "answers.elsewhere"
"""Marks a study that was served with another database, whose answers mean nothing without this key."""
SECRET_FILE = "secret.txt"
REPORT_FILE = "report.html"
VIDEO_FOLDER = "static"
"""The only folder that is served. Streamlit fixes its name."""

DEFAULT_MARGIN = 0.1
REHEARSAL = "Rehearsal: no clip in this study shows a person, so it says nothing about human play."
Truth = Literal["human", "synthetic", "bot"]


class Form(Schema):
    """All that a respondent's pages are made from. Nothing here tells who plays in a clip."""

    version: int = VERSION
    id: str = Field(pattern=r"^[0-9a-f]{1,32}$")
    title: str
    design: Design
    consent: str
    instructions: str
    questions: tuple[Question, ...]
    durations_s: dict[str, float]
    """For each video, by its name without `.mp4`."""
    examples: tuple[str, ...] = ()
    examples_are_bots: bool = False
    attention_checks: int = Field(0, ge=0)
    completion_code: str | None = None
    rehearsal: bool
    live: bool = False
    """Whether its clips are players whom respondents met in a match. They have no videos."""

    @model_validator(mode="after")
    def _check_questions(self) -> Self:
        if not any(q.id == HUMANNESS and q.options and q.about == "clip" for q in self.questions):
            raise ValueError(f"the question {HUMANNESS!r} is missing, or has no options")
        return self


class Clip(Schema):
    """Who plays in something that was rated."""

    truth: Truth
    policy: str
    """The condition's name."""
    player: str | None = None
    fingerprint: str | None = None
    """Of the whole recording, even if the clip shows only its start."""
    origin: str | None = None
    """The name of the file that the clip was made from."""


class Key(Schema):
    """What stays on the server."""

    version: int = VERSION
    clips: dict[str, Clip] = Field(min_length=1)
    order_seed: str
    clips_per_respondent: int | None = Field(None, ge=1)
    margin: float = Field(gt=0, lt=0.5)
    warnings: tuple[str, ...] = ()
    """What the builder found that could give a condition away. The results repeat it."""
    mixed: dict[str, tuple[Clip, ...]] = {}  # noqa: RUF012 (pydantic copies defaults)
    """Live players that a person and a bot played in turn. No rating of them is right, so none is tallied."""


@dataclass(frozen=True)
class Study:
    folder: Path
    form: Form
    key: Key

    def video(self, clip: str) -> Path:
        return self.folder / VIDEO_FOLDER / f"{clip}.mp4"


def reference_truth(truths: Collection[Truth]) -> Truth:
    """What the bots are held against: people, or in a rehearsal the synthetic pilots."""
    return "human" if "human" in truths else "synthetic"


def load_form(folder: Path) -> Form:
    if not (folder / FORM_FILE).is_file():
        raise InputError(
            f"{folder}: this is not a study, since it has no {FORM_FILE}. "
            "Name a folder that `vrena survey build` made."
        )
    return _read(Form, folder / FORM_FILE)


def load_study(folder: PathLike) -> Study:
    folder = Path(folder)
    form = load_form(folder)
    if form.live and not form.durations_s:
        raise InputError(f"{folder}: no match of this live test has finished yet. Play one to its end.")
    key = _read(Key, folder / KEY_FILE)
    if not {*key.clips, *form.examples} <= form.durations_s.keys():
        raise InputError(
            f"{folder}: {KEY_FILE} and {FORM_FILE} are of different studies. Restore the folder."
        )
    return Study(folder, form, key)


def _read(model: type[Model], path: Path) -> Model:
    data = read_json(path)
    check_version(data.get("version") if isinstance(data, dict) else None, VERSION, path)
    return validate(model, data, path)

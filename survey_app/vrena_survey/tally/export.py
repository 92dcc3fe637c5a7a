"""A study's answers as tidy tables."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from vrena_env.errors import InputError
from vrena_env.files import PathLike
from vrena_env.spreadsheet import Cell, write_csv, write_xlsx
from vrena_survey.hosting.store import Respondent
from vrena_survey.questions import ATTENTION, HUMANNESS, Answer
from vrena_survey.study import Study
from vrena_survey.tally.ratings import PAIR_OPTIONS, missed_checks, sides

_RESPONDENT = [
    "respondent",
    "finished",
    "missed_checks",
    "prolific_pid",
    "study_id",
    "session_id",
    "rehearsal",
]
_CLIP = ["clip", "truth", "policy", "player", "fingerprint"]
_ANSWER = ["question", "answer", "level", "humanness", "other_clip", "side"]
_STEP = ["page", "response_s", "page_s", "plays", "answered_at"]


def write_export(
    study: Study, respondents: Sequence[Respondent], path: PathLike, *, force: bool = False
) -> int:
    """Write every answer, even of those whom a tally leaves out. Returns the number of rows of answers."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".xlsx"):
        raise InputError(f"{path}: an export is a .csv or .xlsx file. Change the name's ending.")
    answers = [row for respondent in respondents for row in _answer_rows(study, respondent)]
    table: list[Sequence[Cell]] = [[*_RESPONDENT, *_CLIP, *_ANSWER, *_STEP], *answers]
    if suffix == ".csv":
        write_csv(path, table, force=force)
        return len(answers)
    people = [[*_respondent(study, each), _moment(each.joined_at)] for each in respondents]
    key = [[*_clip(study, name), clip.origin] for name, clip in study.key.clips.items()]
    key += [[*_clip(study, name), turns[0].origin] for name, turns in study.key.mixed.items()]
    sheets: dict[str, Sequence[Sequence[Cell]]] = {
        "answers": table,
        "respondents": [[*_RESPONDENT, "consented_at"], *people],
        "key": [[*_CLIP, "origin"], *key],
    }
    write_xlsx(path, sheets, force=force)
    return len(answers)


def _answer_rows(study: Study, respondent: Respondent) -> Iterator[list[Cell]]:
    who, shown_at = _respondent(study, respondent), respondent.joined_at
    for number, step in respondent.steps.items():
        response_s = None if step.response_s is None else round(step.response_s, 2)
        page = [number + 1, response_s, round(step.answered_at - shown_at, 2), step.plays]
        for answer in step.answers:
            for letter, side in zip("AB", sides(answer), strict=False):
                pair = [side.other_clip, letter] if side.other_clip else [None, None]
                yield [
                    *who,
                    *_clip(study, side.clip),
                    *_answer(study, side),
                    *pair,
                    *page,
                    _moment(step.answered_at),
                ]
        shown_at = step.answered_at


def _respondent(study: Study, respondent: Respondent) -> list[Cell]:
    prolific = (respondent.recruitment.get(name) for name in ("prolific_pid", "study_id", "session_id"))
    return [respondent.id, respondent.finished, missed_checks(respondent), *prolific, study.form.rehearsal]


def _clip(study: Study, name: str) -> list[Cell]:
    if turns := study.key.mixed.get(name):
        return [name, "mixed", ", then ".join(turn.policy for turn in turns), turns[0].player, None]
    clip = study.key.clips.get(name)
    return [name, clip.truth, clip.policy, clip.player, clip.fingerprint] if clip else [None] * len(_CLIP)


def _answer(study: Study, answer: Answer) -> list[Cell]:
    if answer.choice is None:
        return [answer.question, answer.text, None, None]
    if answer.question == ATTENTION:
        return [ATTENTION, "Passed" if answer.choice else "Missed", None, None]
    asked = next(question for question in study.form.questions if question.id == answer.question)
    options = PAIR_OPTIONS if answer.other_clip else asked.options
    humanness = round(answer.choice / (len(options) - 1), 4) if answer.question == HUMANNESS else None
    return [answer.question, options[answer.choice], answer.choice + 1, humanness]


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")

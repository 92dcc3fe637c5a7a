"""A table with a row for each answer, as `vrena survey export` and many experiment runners write."""

from vrena_env.storage.errors import InputError
from vrena_env.storage.spreadsheet import Row
from vrena_survey.importing.found import Cell, Found, Wishes, note
from vrena_survey.importing.key_file import KeyFile
from vrena_survey.importing.scale import NO, plain
from vrena_survey.questions import HUMANNESS
from vrena_survey.tally.ratings import Screen

_HEADINGS = [
    ("respondent", "respondentid", "participant", "participantid", "rater"),
    ("clip", "clipid", "video", "videoid", "stimulus"),
    ("answer", "rating", "response", "vote"),
]


def read_tidy(rows: list[Row], key: KeyFile, wishes: Wishes) -> Found | None:
    """None if the table has another shape."""
    for place, row in enumerate(rows[:50]):
        headings = list(map(plain, row.cells))
        if all(set(names) & set(headings) for names in _HEADINGS):
            below = [each for each in rows[place + 1 :] if each.cells != row.cells]
            return _read(headings, below, key, wishes)
    return None


def _read(headings: list[str], rows: list[Row], key: KeyFile, wishes: Wishes) -> Found:
    who, what, answer = (
        next(headings.index(name) for name in names if name in headings) for names in _HEADINGS
    )
    notes: list[str] = []
    if {"finished", "missedchecks", "otherclip"} <= set(headings):
        rows, notes = _screened_export(headings, rows, who, wishes)
    if "question" in headings:
        question = headings.index("question")
        asked = dict.fromkeys(plain(row.cell(question)) for row in rows)
        if HUMANNESS in asked:
            rows = [row for row in rows if plain(row.cell(question)) == HUMANNESS]
            notes.append(
                note("Other questions, left out", (repr(name) for name in asked if name != HUMANNESS))
            )
    clips = {plain(clip): clip for clip in key.clips}
    cells, strays = [], []
    for row in filter(lambda row: row.cell(answer), rows):
        if (clip := clips.get(plain(row.cell(what)))) and row.cell(who):
            cells.append(Cell(row.cell(who).casefold(), clip, row.cell(answer), f"line {row.line}"))
        else:
            strays.append(f"{row.cell(what)[:40]!r} at line {row.line}")
    return Found(
        cells, [], [], [*notes, note("Answers with no respondent or no clip of the key, left out", strays)]
    )


def _screened_export(
    headings: list[str], rows: list[Row], who: int, wishes: Wishes
) -> tuple[list[Row], list[str]]:
    """Our own export holds everyone. Those count who would in the tally of its study."""
    finished, missed, other_clip = map(headings.index, ("finished", "missedchecks", "otherclip"))
    if pair := next((row for row in rows if row.cell(other_clip)), None):
        raise InputError(
            f"{wishes.path}, line {pair.line}: this is a pair, which is not read from a file. "
            "Tally the study's folder."
        )
    screen = Screen(wishes.keep_unfinished is not False, wishes.keep_inattentive)
    admitted = {
        name
        for name, row in {row.cell(who): row for row in rows}.items()
        if screen.admits(
            finished=plain(row.cell(finished)) not in NO, attentive=plain(row.cell(missed)) in ("0", "")
        )
    }
    return [row for row in rows if row.cell(who) in admitted], screen.notes()

"""A table with a row for each answer, as `vrena survey export` and many experiment runners write."""

from vrena_env.spreadsheet import Row
from vrena_survey.elsewhere.found import Cell, Found, note
from vrena_survey.elsewhere.key_file import KeyFile
from vrena_survey.elsewhere.scale import plain
from vrena_survey.questions import HUMANNESS

_HEADINGS = [
    ("respondent", "respondentid", "participant", "participantid", "rater"),
    ("clip", "clipid", "video", "videoid", "stimulus"),
    ("answer", "rating", "response", "vote"),
]


def read_tidy(rows: list[Row], key: KeyFile) -> Found | None:
    """None if the table has another shape."""
    for place, row in enumerate(rows[:50]):
        headings = list(map(plain, row.cells))
        if all(set(names) & set(headings) for names in _HEADINGS):
            return _read(headings, [each for each in rows[place + 1 :] if each.cells != row.cells], key)
    return None


def _read(headings: list[str], rows: list[Row], key: KeyFile) -> Found:
    who, what, answer = (
        next(headings.index(name) for name in names if name in headings) for names in _HEADINGS
    )
    notes = []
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

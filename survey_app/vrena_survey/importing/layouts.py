"""Finding the clips in a table's headings, with respondents in rows or in columns."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import zip_longest

from openpyxl.utils import get_column_letter

from vrena_env.storage.spreadsheet import MOST_CELLS, Row
from vrena_survey.importing.key_file import KeyFile
from vrena_survey.importing.scale import plain

_HEADING_ROWS = 50
"""How far down, or how far to the right, the headings can be."""
_SUMMARY = {"total", "totals", "sum", "mean", "average", "median", "count"}
# Timers and quiz marks repeat their question's heading, and can look like answers on a scale of numbers.
_NOT_ANSWERS = re.compile(
    r"first click|last click|page submit|click count|^(points|feedback) - |^(question|group) time"
)


@dataclass(frozen=True)
class Grid:
    """A table that is turned so that each record is a respondent, and each field a question."""

    headings: list[str]
    records: list[Row]
    fields: dict[str, list[int]]
    """For each clip, the fields whose heading names it."""
    summaries: list[Row]
    turned: bool

    def place(self, record: Row, field: int | None = None) -> str:
        """Where that is in the file."""
        own = f"column {_letters(record.line - 1)}" if self.turned else f"line {record.line}"
        return own if field is None else ", ".join(sorted([own, self.field_place(field)], reverse=True))

    def field_place(self, field: int) -> str:
        return f"line {field + 1}" if self.turned else f"column {_letters(field)}"

    def heading(self, field: int) -> str:
        return self.headings[field] if field < len(self.headings) else ""

    def values(self, field: int) -> list[str]:
        return [cell for record in self.records if (cell := record.cell(field))]


def grids(rows: list[Row], key: KeyFile) -> Iterator[Grid]:
    """Each way to read the rows in which some heading names a clip."""
    names = _Names(key.clips)
    straight = _grid(rows, names, key.columns, turned=False)
    if straight:
        yield straight
    if key.columns or max(len(row.cells) for row in rows) * rows[-1].line > MOST_CELLS:
        return
    lines: list[list[str]] = [[] for _ in range(rows[-1].line)]
    for row in rows:
        lines[row.line - 1] = row.cells
    columns = enumerate(zip_longest(*lines, fillvalue=""), start=1)
    turned = _grid([Row(at, list(cells)) for at, cells in columns if any(cells)], names, {}, turned=True)
    if turned and len(turned.fields) >= len(straight.fields if straight else []):
        yield turned


def _letters(field: int) -> str:
    return get_column_letter(field + 1) if field < 18_278 else str(field + 1)  # letters end at ZZZ


class _Names:
    def __init__(self, clips: Collection[str]) -> None:
        self._whole = {plain(_without_suffix(clip)): clip for clip in clips}
        self._words = {_words(_without_suffix(clip)): clip for clip in clips}
        self._lengths = sorted({len(words) for words in self._words if words}, reverse=True)

    def exactly(self, heading: str) -> str | None:
        return self._whole.get(plain(_without_suffix(heading))) if heading else None

    def within(self, heading: str) -> str | None:
        """The one clip that a heading names, as in "Who plays? [Video 1]". The longest name wins."""
        if clip := self.exactly(heading):
            return clip
        words = _words(heading[:1000])
        for length in self._lengths:
            runs = (words[start : start + length] for start in range(len(words) - length + 1))
            if named := {self._words[run] for run in runs if run in self._words}:
                return named.pop() if len(named) == 1 else None
        return None


def _without_suffix(name: str) -> str:
    return re.sub(r"\.(mp4|mov|webm|mkv|avi)$", "", name, flags=re.IGNORECASE)


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+\+*", unicodedata.normalize("NFKC", text).casefold()))


def _grid(rows: list[Row], names: _Names, columns: dict[str, int], *, turned: bool) -> Grid | None:
    def strength(row: Row) -> int:
        if columns:  # the headings say nothing, so take the first row that reaches all the columns
            return all(row.cell(column) for column in columns.values())
        return len(set(map(names.within, row.cells)) - {None})

    strengths = [strength(row) for row in rows[:_HEADING_ROWS]]
    if not any(strengths):
        return None
    first = last = strengths.index(max(strengths))
    # Qualtrics has a row of names, a row of question texts, and a row of {"ImportId": ...}.
    for place in range(first + 1, min(first + 3, len(rows))):
        if any('"importid"' in cell.casefold() for cell in rows[place].cells):
            first, last = max(place - 2, 0), place
    heading_rows = rows[first : max(last, first + 1)]
    parts = list(zip_longest(*(row.cells for row in heading_rows), fillvalue=""))
    headings = [" ".join(dict.fromkeys(part)).strip() for part in parts]

    fields: dict[str, list[int]] = {clip: [column] for clip, column in columns.items()}
    for field, part in enumerate(parts):
        named = [*map(names.exactly, part), *map(names.within, reversed(part))]
        clip = next(filter(None, named), None)
        if clip and clip not in columns and not _NOT_ANSWERS.search(headings[field].casefold()):
            fields.setdefault(clip, []).append(field)
    repeated = [row.cells for row in rows[first : last + 1]]
    records: list[Row] = []
    summaries: list[Row] = []
    # Above the headings there are only titles, but the column of the clips' names can stand anywhere.
    for row in rows if turned else rows[last + 1 :]:
        if row.cells not in repeated:
            (summaries if plain(next(filter(None, row.cells))) in _SUMMARY else records).append(row)
    return Grid(headings, records, fields, summaries, turned)

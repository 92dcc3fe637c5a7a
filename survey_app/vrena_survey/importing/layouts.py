"""Finding the clips in a table's headings, with respondents in rows or in columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from vrena_env.storage.spreadsheet import MOST_CELLS, Row
from vrena_survey.importing.key_file import KeyFile
from vrena_survey.importing.scale import normalised
from vrena_survey.importing.sheet import HEADING_ROWS, column_name

_SUMMARY_WORDS = {"total", "totals", "sum", "mean", "average", "median", "count"}
# Timers, quiz marks and the order of display repeat their question's heading, and can look like answers on
# a scale of numbers.
_BOOKKEEPING = re.compile(
    r"first click|last click|page submit|click count|^(points|feedback) - |^(question|group) time"
    r"|display order|viewing order|_do(_|\b)|^do-(q|br|bl)-"
)


@dataclass(frozen=True)
class WideTable:
    """A table in which each record is a respondent and each field a question.

    Records are the file's rows, or if `transposed` its columns.
    """

    heading_parts: list[tuple[str, ...]]
    """Each field's cells in the rows of headings. Qualtrics gives it both a name and a text."""
    records: list[Row]
    fields: dict[str, list[int]]
    """For each clip or pair, the fields whose heading names it."""
    summaries: list[Row]
    """Records that hold totals or means."""
    transposed: bool

    @cached_property
    def headings(self) -> list[str]:
        return [" ".join(dict.fromkeys(parts)).strip() for parts in self.heading_parts]

    @property
    def width(self) -> int:
        return max([len(self.headings), *(len(record.cells) for record in self.records)])

    def place(self, record: Row) -> str:
        """Where a record is in the file."""
        return column_name(record.line - 1) if self.transposed else f"line {record.line}"

    def field_place(self, field: int) -> str:
        return f"line {field + 1}" if self.transposed else column_name(field)

    def cell_place(self, record: Row, field: int) -> str:
        if self.transposed:
            return f"{self.field_place(field)}, {self.place(record)}"
        return f"{self.place(record)}, {self.field_place(field)}"

    def heading(self, field: int) -> str:
        return self.headings[field] if field < len(self.headings) else ""

    def field_headed(self, heading: str) -> int | None:
        """The first field that has this heading, in any row of headings."""
        wanted = normalised(heading)
        fields = (field for field, parts in enumerate(self.heading_parts) if wanted in map(normalised, parts))
        return next(fields, None)

    def is_bookkeeping(self, field: int) -> bool:
        """Whether the field holds what the service noted about a question, such as a timer."""
        return bool(_BOOKKEEPING.search(self.heading(field).casefold()))

    def values(self, field: int) -> list[str]:
        """The field's cells that are not empty."""
        return [cell for record in self.records if (cell := record.cell(field))]


def wide_tables(rows: list[Row], key: KeyFile) -> Iterator[WideTable]:
    """Each way to read the rows in which some heading names a clip."""
    upright = _table(rows, key, transposed=False)
    if upright:
        yield upright
    if key.columns or max(len(row.cells) for row in rows) * rows[-1].line > MOST_CELLS:
        return
    transposed = _table(_transposed(rows), key, transposed=True)
    if transposed and len(transposed.fields) >= len(upright.fields if upright else []):
        yield transposed


def _transposed(rows: list[Row]) -> list[Row]:
    """The columns as rows. Empty lines keep their place, so that messages can name a line."""
    lines: list[list[str]] = [[] for _ in range(rows[-1].line)]
    for row in rows:
        lines[row.line - 1] = row.cells
    columns = enumerate(zip_longest(*lines, fillvalue=""), start=1)
    return [Row(number, list(cells)) for number, cells in columns if any(cells)]


def _table(rows: list[Row], key: KeyFile, *, transposed: bool) -> WideTable | None:
    span = _heading_span(rows, key)
    if span is None:
        return None
    first, last = span
    # Of Qualtrics's three rows, the last holds only import ids.
    heading_rows = rows[first : max(last, first + 1)]
    heading_parts = list(zip_longest(*(row.cells for row in heading_rows), fillvalue=""))

    fields = {name: [column] for name, column in key.columns.items()}
    for field, parts in enumerate(heading_parts):
        found = [*map(key.names.exactly, parts), *map(key.names.within, reversed(parts))]
        name = next(filter(None, found), None)
        if name and name not in key.columns and not _BOOKKEEPING.search(" ".join(parts).strip().casefold()):
            fields.setdefault(name, []).append(field)

    heading_cells = [row.cells for row in rows[first : last + 1]]
    records: list[Row] = []
    summaries: list[Row] = []
    # Above the headings there are only titles, but the column of the clips' names can stand anywhere.
    for row in rows if transposed else rows[last + 1 :]:
        if row.cells in heading_cells:
            continue
        first_cell = next(filter(None, row.cells))
        if normalised(first_cell) in _SUMMARY_WORDS:
            summaries.append(row)
        else:
            records.append(row)
    return WideTable(heading_parts, records, fields, summaries, transposed)


def _heading_span(rows: list[Row], key: KeyFile) -> tuple[int, int] | None:
    """The first and the last row of the headings, around the row that names the most clips."""

    def score(row: Row) -> int:
        if key.columns:  # the headings say nothing, so take the first row that reaches all the columns
            return all(row.cell(column) for column in key.columns.values())
        return len(set(map(key.names.within, set(row.cells))) - {None})

    scores = [score(row) for row in rows[:HEADING_ROWS]]
    if not any(scores):
        return None
    best = scores.index(max(scores))
    # Qualtrics has a row of names, a row of question texts, and a row of {"ImportId": ...}.
    for place in range(best + 1, min(best + 3, len(rows))):
        if any('"importid"' in cell.casefold() for cell in rows[place].cells):
            return max(place - 2, 0), place
    return best, best

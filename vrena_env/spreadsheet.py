"""CSV, TSV and XLSX files as rows of text, and writing them so that text never becomes a formula."""

import csv
import gzip
import io
import math
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, time
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from vrena_env.documents import MEGABYTE, check_size, decode
from vrena_env.errors import InputError
from vrena_env.files import PathLike, writing_file

Cell = str | int | float | bool | None

MOST_CELLS = 20_000_000
XLSX_ROWS = 1_048_576
# In a tie the earlier one wins: a file of semicolons may hold a decimal comma in every cell.
_DELIMITERS = "\t;|,"
_SAMPLE_ROWS = 200
# A spreadsheet that expects semicolons ignores our quotes, so a cell can also start in the midst of a text.
_FORMULA_START = re.compile(r"(^|[;\t\n\r])(?=\s*[=+\-@＝＋－＠])")
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Row(NamedTuple):
    line: int
    """Where the row starts in its file or sheet, counted from 1."""
    cells: list[str]
    """Without spaces round them. Empty cells at the end are left off, so rows can differ in length."""

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_sheets(path: PathLike, limit_mb: int = 128) -> dict[str, list[Row]]:
    """The rows that are not empty, for each visible sheet that has some. A text file is one sheet, named "".

    The content tells the format, whatever the file is called. The limit also holds for the unpacked size.
    """
    check_size(path, limit_mb)
    data = Path(path).read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = gunzip(data, path, limit_mb)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path}: this is an old .xls file, or has a password. Save it as XLSX or CSV.")
    if data.startswith(b"PK\x03\x04"):
        sheets = _read_workbook(data, path, limit_mb)
    else:
        sheets = {"": _tidy(_split(decode(data, path), path), path)}
    if not any(sheets.values()):
        raise InputError(f"{path}: every row is empty. Save or export it again.")
    return {name: rows for name, rows in sheets.items() if rows}


def read_rows(path: PathLike, limit_mb: int = 128) -> list[Row]:
    """The rows of a text file, or of a workbook's fullest sheet, since a cover sheet often comes first."""
    return max(read_sheets(path, limit_mb).values(), key=lambda rows: sum(len(row.cells) for row in rows))


def write_csv(path: PathLike, rows: Iterable[Sequence[Cell]], *, force: bool = False) -> None:
    """Write UTF-8 with the mark that Excel needs. What could start a formula gets an apostrophe before it."""
    with (
        writing_file(path, force=force) as draft,
        draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        csv.writer(file).writerows(
            [_FORMULA_START.sub(r"\1'", cell) if isinstance(cell, str) else _finite(cell) for cell in row]
            for row in rows
        )


def write_xlsx(
    path: PathLike, sheets: Mapping[str, Sequence[Sequence[Cell]]], *, force: bool = False
) -> None:
    """Write sheets whose first row is a header. Text is stored as text, less the characters that XML bans."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def stored(sheet: object, value: Cell) -> object:
        if not isinstance(value, str):
            return _finite(value)
        cell = WriteOnlyCell(sheet, _NOT_XML.sub("", value))
        cell.data_type = "s"
        if _FORMULA_START.match(cell.value):
            cell.quotePrefix = True  # so that it stays text after someone edits the cell
        return cell

    if any(len(rows) > XLSX_ROWS for rows in sheets.values()):
        raise InputError(f"{path}: a sheet holds at most {XLSX_ROWS:,} rows. Write a CSV file instead.")
    with writing_file(path, force=force) as draft:
        workbook = Workbook(write_only=True)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            sheet.freeze_panes = "A2"
            for row in rows:
                sheet.append([stored(sheet, value) for value in row])
        workbook.save(draft)


def _finite(value: Cell) -> Cell:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _too_large(path: PathLike, limit_mb: int) -> InputError:
    return InputError(f"{path}: unpacked, it is over the limit of {limit_mb} MB. Split the file.")


def gunzip(data: bytes, path: PathLike, limit_mb: int) -> bytes:
    """Unpack a gzip file's bytes, up to the limit."""
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit_mb * MEGABYTE + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{path}: the gzip file is damaged or cut short. Copy it again.") from None
    if len(unpacked) > limit_mb * MEGABYTE:
        raise _too_large(path, limit_mb)
    return unpacked


def _tidy(numbered: Iterable[tuple[int, Sequence[str]]], path: PathLike) -> list[Row]:
    rows, room = [], MOST_CELLS
    for line, raw in numbered:
        room -= len(raw) or 1
        if room < 0:
            raise InputError(f"{path}, line {line}: there are over {MOST_CELLS:,} cells. Split the file.")
        cells = list(map(str.strip, raw))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(line, cells))
    return rows


def _split(text: str, path: PathLike) -> Iterator[tuple[int, list[str]]]:
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if declared := re.match(r'\s*"?sep=(.)"?[,;\t ]*\n', text, re.IGNORECASE):
        text, delimiter = "\n" * declared[0].count("\n") + text[declared.end() :], declared[1]
    else:
        delimiter = _guess_delimiter(text[:MEGABYTE])
    # A quote that never closes would swallow the rest of the file in silence. It swallows this last line too.
    last = "\0"
    line, cells = 1, []
    try:
        reader = csv.reader(io.StringIO(f"{text}\n{last}"), delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            if cells and cells[-1].endswith(last):
                break
            yield line, cells
            line = reader.line_num + 1
    except (csv.Error, ValueError):
        cells = []
    if cells != [last]:
        raise InputError(
            f"{path}, line {line}: a quote opens here and does not close, or a cell is over "
            f"{csv.field_size_limit():,} characters. Mend that line."
        )


def _guess_delimiter(sample: str) -> str:
    """The delimiter that cuts the most rows into one same number of cells."""

    def agreeing_rows(delimiter: str, least_cells: int = 2) -> int:
        widths: Counter[int] = Counter()
        reader = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in islice(filter(None, reader), _SAMPLE_ROWS):
                # A quote that is left in a cell shows a cut through quoted text.
                if len(cells) >= least_cells and not cells[-1].endswith('"'):
                    widths[len(cells)] += 1
        except csv.Error:
            pass
        return max(widths.values(), default=0)

    best = max(_DELIMITERS, key=agreeing_rows)
    lines = min(len([line for line in sample.split("\n", _SAMPLE_ROWS) if line.strip()]), _SAMPLE_ROWS)
    if agreeing_rows(best) <= 0.1 * lines and agreeing_rows(" ", least_cells=3) >= max(0.9 * lines, 2):
        return " "
    return best


def _read_workbook(data: bytes, path: PathLike, limit_mb: int) -> dict[str, list[Row]]:
    from openpyxl import load_workbook

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > limit_mb * MEGABYTE:
            raise _too_large(path, limit_mb)
        sheets = {}
        with warnings.catch_warnings(action="ignore"):  # they are about styles, which we do not read
            for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # exporters often declare a wrong size
                    texts = ([_text(value) for value in row] for row in sheet.iter_rows(values_only=True))
                    sheets[sheet.title] = _tidy(enumerate(texts, start=1), path)
        return sheets
    except InputError:
        raise
    except Exception:  # openpyxl has no error type of its own for a damaged file
        raise InputError(
            f"{path}: this is a ZIP file, but no whole XLSX workbook. Unpack it, or save it as XLSX or CSV."
        ) from None


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, date | time):
        return value.isoformat()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)

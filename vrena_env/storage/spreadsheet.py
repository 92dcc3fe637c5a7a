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
from contextlib import ExitStack, suppress
from datetime import date, time
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from vrena_env.storage.documents import MEGABYTE, check_size, decode, lines_of
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, writing_file

Cell = str | int | float | bool | None

MOST_CELLS, MOST_ROWS, MOST_COLUMNS = 20_000_000, 4_000_000, 16_384
_STYLES_MB = 16
XLSX_ROWS = 1_048_576
# In a tie the earlier one wins: a file of semicolons may hold a decimal comma in every cell.
_DELIMITERS = "\t;|,"
_SAMPLE_LINES = 200
# A spreadsheet that expects semicolons ignores our quotes, so a cell can also start in the midst of a text.
_CELL_START, _FORMULA = r"(^|[;\t\n\r])", r"(?=[^\S\t\n\r]*[=+\-@＝＋－＠])"
_FORMULA_START = re.compile(_CELL_START + _FORMULA)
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
    data = read_unpacked(path, limit_mb)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path}: this is an old .xls file, or has a password. Save it as XLSX or CSV.")
    if data.startswith(b"PK\x03\x04"):
        sheets = _read_workbook(data, path, limit_mb)
    else:
        sheets = {"": list(_tidy(_split(decode(data, path), path), path))}
    if not any(sheets.values()):
        raise InputError(f"{path}: every row is empty. Save or export it again.")
    return {name: rows for name, rows in sheets.items() if rows}


def read_rows(path: PathLike, limit_mb: int = 128) -> list[Row]:
    """The rows of a text file, or of a workbook's fullest sheet, since a cover sheet often comes first."""
    return max(read_sheets(path, limit_mb).values(), key=lambda rows: sum(len(row.cells) for row in rows))


def write_csv(path: PathLike, rows: Iterable[Sequence[Cell]], *, force: bool = False) -> None:
    """Write UTF-8 with the mark that Excel needs. Text is escaped."""
    with (
        writing_file(path, force=force) as draft,
        draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        csv.writer(file).writerows(
            [escaped(cell) if isinstance(cell, str) else _finite(cell) for cell in row] for row in rows
        )


def write_xlsx(
    path: PathLike, sheets: Mapping[str, Iterable[Sequence[Cell]]], *, force: bool = False
) -> None:
    """Write sheets whose first row is a header. Text is stored as text, less the characters that XML bans."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.writer.excel import ExcelWriter

    def stored(sheet: object, value: Cell) -> object:
        if not isinstance(value, str):
            return _finite(value)
        cell = WriteOnlyCell(sheet, _NOT_XML.sub("", value))
        cell.data_type = "s"
        if _FORMULA_START.search(cell.value):
            cell.quotePrefix = True  # so that it stays text after someone edits the cell
        return cell

    with writing_file(path, force=force) as draft, ExitStack() as stack:
        workbook = Workbook(write_only=True)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            stack.callback(_close, sheet)
            sheet.freeze_panes = "A2"
            for number, row in enumerate(rows):
                if number == XLSX_ROWS:
                    raise InputError(f"{path}: a sheet holds {XLSX_ROWS:,} rows at most. Write CSV instead.")
                sheet.append([stored(sheet, value) for value in row])
        # `workbook.save` would leave its archive open after an error.
        ExcelWriter(workbook, stack.enter_context(zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED))).save()


def _close(sheet: Any) -> None:
    """A sheet that an error left open would print a traceback when it is collected."""
    with suppress(Exception):
        sheet.close()


def escaped(text: str) -> str:
    """With an apostrophe before whatever could start a formula."""
    return _FORMULA_START.sub(r"\1'", text)


def unescaped(text: str) -> str:
    return re.sub(f"{_CELL_START}'{_FORMULA}", r"\1", text)


def _finite(value: Cell) -> Cell:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _too_large(path: PathLike, limit_mb: int) -> InputError:
    return InputError(f"{path}: unpacked, it is over the limit of {limit_mb} MB. Split the file.")


def read_unpacked(path: PathLike, limit_mb: int) -> bytes:
    """A file's bytes, or what it holds if it is gzipped. The limit holds for both."""
    check_size(path, limit_mb)
    data = Path(path).read_bytes()
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit_mb * MEGABYTE + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{path}: the gzip file is damaged or cut short. Copy it again.") from None
    if len(unpacked) > limit_mb * MEGABYTE:
        raise _too_large(path, limit_mb)
    return unpacked


def check_shape(rows: int, columns: int, cells: int, path: PathLike) -> None:
    counts = (rows, MOST_ROWS, "rows"), (columns, MOST_COLUMNS, "columns"), (cells, MOST_CELLS, "cells")
    for count, most, what in counts:
        if count > most:
            raise InputError(f"{path}: there are over {most:,} {what}. Split the file.")


def _tidy(numbered: Iterable[tuple[int, Sequence[str]]], path: PathLike) -> Iterator[Row]:
    for line, raw in numbered:
        check_shape(0, len(raw), 0, path)
        cells = list(map(str.strip, raw))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, cells)


def _split(text: str, path: PathLike) -> Iterator[tuple[int, list[str]]]:
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if declared := re.match(r'\s*"?sep=(.)"?[,;\t ]*\n', text, re.IGNORECASE):
        text, delimiter = "\n" * declared[0].count("\n") + text[declared.end() :], declared[1]
    else:
        delimiter = _guess_delimiter(text[:MEGABYTE])
    # Counting is quick, and splitting is not. A run of spaces is one delimiter.
    lines = text.count("\n")
    cuts = text.count(delimiter) - (text.count("  ") * 2 if delimiter == " " else 0)
    check_shape(lines, 0, lines + cuts, path)
    # A quote that never closes would swallow the rest of the file in silence. It swallows this last line too.
    last = "\0"
    line, cells = 1, []
    try:
        reader = csv.reader(chain(lines_of(text + "\n"), last), delimiter=delimiter, skipinitialspace=True)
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
    """The delimiter that cuts the most lines into one same number of cells."""
    lines = list(islice(filter(str.strip, lines_of(sample)), _SAMPLE_LINES))

    def agreeing(delimiter: str, least_cells: int = 2) -> int:
        widths: Counter[int] = Counter()
        reader, read = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
        with suppress(csv.Error):
            for cells in reader:
                # A quote that is left in a cell shows a cut through quoted text.
                if len(cells) >= least_cells and not cells[-1].endswith('"'):
                    widths[len(cells)] += reader.line_num - read
                read = reader.line_num
        return max(widths.values(), default=0)

    best = max(_DELIMITERS, key=agreeing)
    if agreeing(best) <= 0.1 * len(lines) and agreeing(" ", least_cells=3) >= max(0.9 * len(lines), 2):
        return " "
    return best


def _read_workbook(data: bytes, path: PathLike, limit_mb: int) -> dict[str, list[Row]]:
    from openpyxl import load_workbook

    try:
        _check_workbook(zipfile.ZipFile(io.BytesIO(data)), path, limit_mb)
        sheets, rows, cells = {}, 0, 0

        def counted(sheet: Any) -> Iterator[list[str]]:
            """Gaps count too, since one cell far out stands for any number of empty ones."""
            nonlocal rows, cells
            sheet.reset_dimensions()  # exporters often declare a wrong size
            for row in sheet.iter_rows(values_only=True):
                check_shape(rows := rows + 1, len(row), cells := cells + len(row), path)
                yield list(map(_text, row))

        with warnings.catch_warnings(action="ignore"):  # they are about styles, which we do not read
            for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheets[sheet.title] = list(_tidy(enumerate(counted(sheet), start=1), path))
        return sheets
    except InputError:
        raise
    except Exception:  # openpyxl has no error type of its own for a damaged file
        raise InputError(
            f"{path}: this is a ZIP file, but no whole XLSX workbook. Unpack it, or save it as XLSX or CSV."
        ) from None


def _check_workbook(archive: zipfile.ZipFile, path: PathLike, limit_mb: int) -> None:
    parts = archive.infolist()
    if sum(part.file_size for part in parts) > limit_mb * MEGABYTE:
        raise _too_large(path, limit_mb)
    for part in parts:
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile  # Python unpacks other methods without any limit.
        if not part.filename.endswith((".xml", ".rels")):
            continue
        with archive.open(part) as file:
            xml = file.read(part.file_size).replace(b"\0", b"")  # UTF-16 has a zero in each letter
        # Sheets and their texts are read as a stream. Styles are held whole, at many times their size.
        if b"<!ENTITY" in xml or ("styles" in part.filename and len(xml) > _STYLES_MB * MEGABYTE):
            raise InputError(f"{path}: its part {part.filename[:60]} is too large to read. Save it as CSV.")


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, date | time):
        return value.isoformat()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)

"""CSV, TSV and XLSX files as rows of text, and writing them so that text never becomes a formula."""

import csv
import gzip
import io
import math
import re
import warnings
import zipfile
import zlib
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

MOST_CELLS = 20_000_000
MOST_ROWS = 4_000_000
MOST_COLUMNS = 16_384
XLSX_ROWS = 1_048_576
_STYLES_MB = 16
_DELIMITERS = ["\t", ";", "|", ","]
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 1 << 16
_PRINTED_VECTOR = re.compile(r"[(\[][-+\w=., ]+[)\]]")
_LONG_WORD = re.compile(r"[\w.-]{20,}")
_SPACED_CELLS = re.compile(r'[\d"] +[-\d"]')
# A spreadsheet that expects semicolons ignores our quotes, so a cell can also start in the midst of a text.
_CELL_START = r"(^|[;\t\n\r])"
_FORMULA = r"(?=[^\S\t\n\r]*[=+\-@＝＋－＠])"
_FORMULA_START = re.compile(_CELL_START + _FORMULA)
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Row(NamedTuple):
    """One row of a table, as text."""

    line: int
    """Where the row starts in its file or sheet, counted from 1."""
    cells: list[str]
    """Without spaces round them. Empty cells at the end are left off, so rows can differ in length."""

    def cell(self, column: int) -> str:
        """The cell in a column, or "" beyond the row's end."""
        return self.cells[column] if column < len(self.cells) else ""


def read_sheets(path: PathLike, limit_mb: int = 128) -> dict[str, list[Row]]:
    """The rows that are not empty, for each visible sheet that has some. A text file is one sheet, named "".

    The content tells the format, whatever the file is called. The limit also holds for the unpacked size.
    """
    return parse_sheets(read_unpacked(path, limit_mb), path, limit_mb)


def parse_sheets(data: bytes, path: PathLike, limit_mb: int) -> dict[str, list[Row]]:
    """As `read_sheets`, from a file's bytes. Errors name `path` as their origin."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path}: this is an old .xls file, or has a password. Save it as XLSX or CSV.")
    if data.startswith(b"PK\x03\x04"):
        sheets = _read_workbook(data, path, limit_mb)
    else:
        sheets = {"": list(_trimmed_rows(_split_text(decode(data, path), path), path))}
    if not any(sheets.values()):
        raise InputError(f"{path}: every row is empty. Save or export it again.")
    return {name: rows for name, rows in sheets.items() if rows}


def read_rows(path: PathLike, limit_mb: int = 128) -> list[Row]:
    """The rows of a text file, or of a workbook's fullest sheet, since a cover sheet often comes first."""
    return fullest_sheet(read_sheets(path, limit_mb))


def fullest_sheet(sheets: dict[str, list[Row]]) -> list[Row]:
    """The rows of the sheet that has the most cells."""
    return max(sheets.values(), key=lambda rows: sum(len(row.cells) for row in rows))


def write_csv(path: PathLike, rows: Iterable[Sequence[Cell]], *, force: bool = False) -> None:
    """Write rows as UTF-8, with the byte order mark that Excel needs. Text is escaped against formulas."""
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
    """Close a sheet. One that an error left open would print a traceback when it is collected."""
    with suppress(Exception):
        sheet.close()


def escaped(text: str) -> str:
    """The text with an apostrophe before whatever could start a formula."""
    return _FORMULA_START.sub(r"\1'", text)


def unescaped(text: str) -> str:
    """The inverse of `escaped`."""
    return re.sub(f"{_CELL_START}'{_FORMULA}", r"\1", text)


def _finite(value: Cell) -> Cell:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _too_large(path: PathLike, limit_mb: int) -> InputError:
    return InputError(f"{path}: unpacked, it is over the limit of {limit_mb} MB. Split the file.")


def read_unpacked(path: PathLike, limit_mb: int) -> bytes:
    """A file's bytes, or what it holds if it is gzipped. The limit holds for both."""
    check_size(path, limit_mb)
    return gunzipped(Path(path).read_bytes(), path, limit_mb)


def gunzipped(data: bytes, path: PathLike, limit_mb: int) -> bytes:
    """What gzipped bytes hold, within the limit. Other bytes are returned as they are."""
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
    """Refuse a table with too many rows, columns or cells."""
    counts = (rows, MOST_ROWS, "rows"), (columns, MOST_COLUMNS, "columns"), (cells, MOST_CELLS, "cells")
    for count, most, what in counts:
        if count > most:
            raise InputError(f"{path}: there are over {most:,} {what}. Split the file.")


def _trimmed_rows(numbered: Iterable[tuple[int, Sequence[str]]], path: PathLike) -> Iterator[Row]:
    """Yield the rows that are not empty, without spaces round their cells or empty cells at their ends."""
    for line, raw in numbered:
        check_shape(0, len(raw), 0, path)
        cells = list(map(str.strip, raw))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, cells)


def _split_text(text: str, path: PathLike) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each row."""
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if declared := re.match(r'\s*"?sep=(.)"?[,;\t ]*\n', text, re.IGNORECASE):
        delimiter = declared[1]
        text = "\n" * declared[0].count("\n") + text[declared.end() :]
    else:
        delimiter = _find_delimiter(text, path)

    # Counting is quick, and splitting is not. A run of spaces is one delimiter.
    lines = text.count("\n")
    cuts = text.count(delimiter) - (text.count("  ") * 2 if delimiter == " " else 0)
    check_shape(lines, 0, lines + cuts, path)

    # A quote that never closes would swallow the rest of the file in silence. It swallows the sentinel too.
    sentinel = "\0"
    line = 1
    with suppress(csv.Error, ValueError):
        reader = csv.reader(
            chain(lines_of(text + "\n"), sentinel), delimiter=delimiter, skipinitialspace=True
        )
        for cells in reader:
            if cells == [sentinel]:
                return
            if cells and cells[-1].endswith(sentinel):
                break
            yield line, cells
            line = reader.line_num + 1
    raise InputError(
        f"{path}, line {line}: a quote opens here and does not close, or a cell is over "
        f"{csv.field_size_limit():,} characters. Mend that line."
    )


def _find_delimiter(text: str, path: PathLike) -> str:
    """The delimiter of the first lines, as CleverCSV finds it."""
    from clevercsv import Detector

    sample = "".join(islice(lines_of(text[:_SAMPLE_CHARACTERS]), _SAMPLE_LINES))
    # Game engines print a vector as (1, 2, 3), without quotes, and its commas part no cells.
    sample = _PRINTED_VECTOR.sub("0", sample)
    sample = _LONG_WORD.sub("0", sample)  # CleverCSV's search for URLs takes minutes on a very long word.
    dialect = Detector().detect(sample, delimiters=_DELIMITERS)
    if dialect is None:
        raise InputError(f"{path}: the delimiter is unclear. Name it in a first line, such as sep=;")
    return dialect.delimiter or (" " if _SPACED_CELLS.search(sample) else ",")


def _read_workbook(data: bytes, path: PathLike, limit_mb: int) -> dict[str, list[Row]]:
    from openpyxl import load_workbook

    try:
        _check_workbook(zipfile.ZipFile(io.BytesIO(data)), path, limit_mb)
        sheets = {}
        rows = cells = 0

        def counted(sheet: Any) -> Iterator[list[str]]:
            """Yield a sheet's rows. Gaps count towards the limits, since one far cell implies many."""
            nonlocal rows, cells
            sheet.reset_dimensions()  # exporters often declare a wrong size
            for row in sheet.iter_rows(values_only=True):
                rows += 1
                cells += len(row)
                check_shape(rows, len(row), cells, path)
                yield list(map(_text, row))

        with warnings.catch_warnings(action="ignore"):  # they are about styles, which we do not read
            for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheets[sheet.title] = list(_trimmed_rows(enumerate(counted(sheet), start=1), path))
        return sheets
    except InputError:
        raise
    except Exception:  # openpyxl has no error type of its own for a damaged file
        raise InputError(
            f"{path}: this is a ZIP file, but no whole XLSX workbook. Unpack it, or save it as XLSX or CSV."
        ) from None


def _check_workbook(archive: zipfile.ZipFile, path: PathLike, limit_mb: int) -> None:
    """Refuse a workbook that would take too much memory to read."""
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

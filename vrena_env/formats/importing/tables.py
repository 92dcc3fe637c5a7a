"""A log of any format as one flat table."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vrena_env.storage.documents import check_json_values, decode, lines_of
from vrena_env.storage.errors import InputError
from vrena_env.storage.parquet import opened
from vrena_env.storage.spreadsheet import check_shape, read_rows, read_unpacked

MAX_MB = 128
_TITLE_ROWS = 100
_LONGEST_TEXT = 200
_COMMENT = r"(?m)^(?:#|//|```).*"
_NUMBER = re.compile(r"[-+−(\[]?\s*[-+]?[.,]?\d[-+\d\s.,:'’eE)\]]*")


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[str]
    columns: list[np.ndarray]
    """Each holds numbers, or else text."""
    lines: np.ndarray
    """Where each row is in the file."""
    counted_in: str = "line"

    def place(self, row: int, column: int) -> str:
        return f"{self.path}, {self.counted_in} {self.lines[row]}, column {self.names[column]}"


def read_table(path: Path, is_known: Callable[[str], bool], order: str = "xyzw") -> Table:
    """The content tells the format. A cell that holds a vector becomes a column for each axis.

    `is_known` tells a header's names from a title. `order` is that of a list of four numbers.
    """
    data = read_unpacked(path, MAX_MB)
    if data.startswith(b"PAR1"):
        return _from_parquet(path, order)
    start = re.sub(_COMMENT.encode(), b"", data[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe"))
    if re.match(rb'\s*(\[\s*)?\{\s*["}]', start):
        return _from_json(re.sub(_COMMENT, "", decode(data, path)), path, order)
    del data
    return _from_rows(path, is_known, order)


def _from_rows(path: Path, is_known: Callable[[str], bool], order: str) -> Table:
    rows = read_rows(path, MAX_MB)
    wordy = [row for row in rows[:_TITLE_ROWS] if sum(map(_is_number, row.cells)) < len(row.cells) / 2]
    if not wordy:
        raise InputError(f"{path}: there is no header. Add a first row that names the columns.")
    header = max(wordy, key=lambda row: (sum(map(is_known, row.cells)), len(row.cells)))
    # A row without any number is a note, a row of units or the header once more.
    body = []
    for row in rows:
        if any(map(_is_number, row.cells)):
            body += [row] * (row.line > header.line)
        elif (
            (body or row.line < header.line)
            and row.cells != header.cells
            and sum(map(is_known, row.cells)) >= 4
        ):
            raise InputError(
                f"{path}, line {row.line}: this header differs from the one on line {header.line}. "
                "Give each table a file of its own."
            )
    if not body:
        raise InputError(
            f"{path}: there are no numbers below the header on line {header.line}. Export it again."
        )
    check_shape(len(body), len(header.cells), len(body) * len(header.cells), path)
    for row in body:
        if len(row.cells) > len(header.cells):
            raise InputError(
                f"{path}, line {row.line}: there are {len(row.cells)} cells under {len(header.cells)} names. "
                "Name every column, and put quotes round a cell that holds the delimiter."
            )
    columns: list[tuple[str, list[str]]] = []
    for name, *cells in zip_longest(header.cells, *(row.cells for row in body), fillvalue=""):
        columns += _unpacked(name, cells, order)
    texts = [np.array(cells, dtype=object) for _, cells in columns]
    return Table(path, [name for name, _ in columns], texts, np.array([row.line for row in body]))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _unpacked(name: str, cells: list[str], order: str) -> list[tuple[str, list[str]]]:
    """Unity and Godot print a vector as `(1.0, 2.0, 3.0)`."""
    first = next(filter(None, cells), "")
    size = first.count(",") + 1
    if not first.startswith(("(", "[")) or size not in (3, 4):
        return [(name, cells)]
    split = [cell.strip("()[] ").split(",") for cell in cells]
    split = [parts if len(parts) == size else [cell] * size for parts, cell in zip(split, cells, strict=True)]
    return [
        (f"{name}.{axis}", [parts[i].strip() for parts in split]) for i, axis in enumerate(_axes(size, order))
    ]


def _axes(size: int, order: str) -> str:
    return order if size == 4 else "xyz"


def _from_json(text: str, path: Path, order: str) -> Table:
    check_json_values(text, path, MAX_MB)
    try:
        counted_in, records = _records(text, path)
        flat = {line: dict(_flattened(record, "", order)) for line, record in records}
    except (RecursionError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{path}: the JSON is nested too deeply, or a number is too long to read.") from None
    names = list(dict.fromkeys(name for record in flat.values() for name in record))
    check_shape(len(flat), len(names), len(names) * len(flat), path)
    columns = [np.array([record.get(name, "") for record in flat.values()], dtype=object) for name in names]
    return Table(path, names, columns, np.array(list(flat)), counted_in)


def _records(text: str, path: Path) -> tuple[str, Iterable[tuple[int, Any]]]:
    """JSON Lines, or one document that is or holds a list of samples."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise _bad_json(path, error.lineno, error) from None
        return "line", _lines(text, path)
    inner = document.values() if isinstance(document, dict) else ()
    lists = [each for each in inner if isinstance(each, list) and each and isinstance(each[0], dict)]
    samples = document if isinstance(document, list) else max(lists, key=len, default=[document])
    check_shape(len(samples), 0, 0, path)
    return "sample", enumerate(samples, start=1)


def _lines(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    check_shape(text.count("\n"), 0, 0, path)
    for number, line in enumerate(lines_of(text), start=1):
        if line.strip():
            try:
                yield number, json.loads(line.rstrip())
            except json.JSONDecodeError as error:
                raise _bad_json(path, number, error) from None


def _bad_json(path: Path, line: int, error: json.JSONDecodeError) -> InputError:
    return InputError(f"{path}, line {line}, column {error.colno}: {error.msg}. Mend or remove that line.")


def _flattened(value: Any, name: str, order: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and len(value) in (3, 4):
        value = dict(zip(_axes(len(value), order), value, strict=True))
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(inner, (f"{name}.{key}" if name else key)[-_LONGEST_TEXT:], order)
    elif value is not None and not isinstance(value, list):
        yield _printable(name), _printable(str(value).strip())


def _printable(text: str) -> str:
    """JSON can hold half of a surrogate pair, which is no character."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _from_parquet(path: Path, order: str) -> Table:
    with opened(path, MAX_MB) as file:
        check_shape(file.rows, file.columns, file.rows * file.columns, path)
        table = file.read_all()
        pairs = zip(table.column_names, table.columns, strict=True)
        columns = [each for name, column in pairs for each in _arrays(name, column.combine_chunks(), order)]
    rows = np.arange(1, len(table) + 1)
    return Table(path, [name for name, _ in columns], [values for _, values in columns], rows, "row")


def _arrays(name: str, column: pa.Array, order: str) -> Iterator[tuple[str, np.ndarray]]:
    kind = column.type
    if pa.types.is_struct(kind):
        for field, inner in zip(kind, column.flatten(), strict=True):
            yield from _arrays(f"{name}.{field.name}", inner, order)
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        if (sizes := pc.unique(pc.list_value_length(column)).drop_null().to_pylist()) in ([3], [4]):
            for index, axis in enumerate(_axes(sizes[0], order)):
                yield from _arrays(f"{name}.{axis}", pc.list_element(column, index), order)
    elif pa.types.is_duration(kind):
        yield f"{name} ({kind.unit})", column.cast(pa.int64()).to_numpy(zero_copy_only=False)
    elif pa.types.is_floating(kind) or pa.types.is_integer(kind):
        yield name, column.to_numpy(zero_copy_only=False)
    elif pa.types.is_dictionary(kind):
        texts = np.append(_texts(column.dictionary), "")
        yield name, texts[column.indices.cast(pa.int64()).fill_null(-1).to_numpy()]
    elif not pa.types.is_nested(kind):
        yield name, _texts(column)


def _texts(column: pa.Array) -> np.ndarray:
    try:
        cells = column.to_pylist()
    except (OverflowError, ValueError):  # a date beyond Python's calendar
        cells = column.cast(pa.string()).to_pylist()
    return np.array(["" if cell is None else str(cell).strip()[:_LONGEST_TEXT] for cell in cells], object)

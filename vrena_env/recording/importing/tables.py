"""A log of any format as one flat table."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from vrena_env.documents import check_size, decode
from vrena_env.errors import InputError
from vrena_env.spreadsheet import MOST_CELLS, gunzip, read_rows

MAX_MB = 128
_TITLE_ROWS = 100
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
    check_size(path, MAX_MB)
    data = path.read_bytes()
    if data.startswith(b"PAR1"):
        return _from_parquet(path, order)
    if data.startswith(b"\x1f\x8b"):
        data = gunzip(data, path, MAX_MB)
    start = re.sub(_COMMENT.encode(), b"", data[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe"))
    if re.match(rb'\s*(\[\s*)?\{\s*["}]', start):
        return _from_json(re.sub(_COMMENT, "", decode(data, path)), path, order)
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
            row.cells != header.cells
            and sum(map(is_known, row.cells)) >= 4
            and (body or row.line < header.line)
        ):
            raise InputError(
                f"{path}, line {row.line}: this header differs from the one on line {header.line}. "
                "Give each table a file of its own."
            )
    if not body:
        raise InputError(
            f"{path}: there are no numbers below the header on line {header.line}. Export it again."
        )
    if len(body) * len(header.cells) > MOST_CELLS:
        raise _too_many_cells(path)
    for row in body:
        if len(row.cells) > len(header.cells):
            raise InputError(
                f"{path}, line {row.line}: there are {len(row.cells)} cells under {len(header.cells)} names. "
                "Name every column, and put quotes round a cell that holds the delimiter."
            )
    columns: list[tuple[str, list[str]]] = []
    for index, name in enumerate(header.cells):
        columns += _unpacked(name, [row.cell(index) for row in body], order)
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
    try:
        counted_in, records = _records(text, path)
        flat = {line: dict(_flattened(record, "", order)) for line, record in records}
    except (RecursionError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{path}: the JSON is nested too deeply, or a number is too long to read.") from None
    names = list(dict.fromkeys(name for record in flat.values() for name in record))
    if len(names) * len(flat) > MOST_CELLS:
        raise _too_many_cells(path)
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
    lists = (
        [each for each in document.values() if isinstance(each, list)] if isinstance(document, dict) else []
    )
    samples = document if isinstance(document, list) else max(lists, key=len, default=[document])
    return "sample", enumerate(samples, start=1)


def _lines(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except json.JSONDecodeError as error:
                raise _bad_json(path, number, error) from None


def _bad_json(path: Path, line: int, error: json.JSONDecodeError) -> InputError:
    return InputError(f"{path}, line {line}, column {error.colno}: {error.msg}. Mend or remove that line.")


def _flattened(value: Any, name: str, order: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and len(value) in (3, 4):
        value = dict(zip(_axes(len(value), order), value, strict=True))
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(inner, f"{name}.{key}" if name else key, order)
    elif value is not None and not isinstance(value, list):
        yield name, str(value).strip()


def _from_parquet(path: Path, order: str) -> Table:
    try:
        with pq.ParquetFile(path) as file:
            if file.metadata.num_rows * file.metadata.num_columns > MOST_CELLS:
                raise _too_many_cells(path)
            table = file.read(use_threads=False)
        pairs = zip(table.column_names, table.columns, strict=True)
        columns = [each for name, column in pairs for each in _arrays(name, column.combine_chunks(), order)]
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: this is not a whole Parquet file ({error}). Copy it again.") from None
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
    elif not pa.types.is_nested(kind):
        yield (
            name,
            np.array(["" if cell is None else str(cell).strip() for cell in column.to_pylist()], object),
        )


def _too_many_cells(path: Path) -> InputError:
    return InputError(f"{path}: there are over {MOST_CELLS:,} cells. Split the file.")

"""Writing our own Parquet files, and reading any within a limit on their size."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from vrena_env.storage.documents import MEGABYTE, check_size, check_version, parse_json
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, is_file, writing_file

MAX_MB = 512
MAX_ROWS = 2_000_000
_HEADER_MB = 16
_MEASURED_ROWS = 128
_DAMAGE = pa.ArrowException, OSError, UnicodeDecodeError


def save_table(
    columns: Mapping[str, Any], key: bytes, version: int, info: BaseModel, path: PathLike, *, force: bool
) -> None:
    """Write columns as Parquet. The version and `info` go into its metadata, as JSON under `key`."""
    table = pa.table(columns)
    header = {"version": version} | info.model_dump(mode="json")
    if len(table) > MAX_ROWS:
        raise InputError(f"{path}: {len(table):,} rows are over the limit of {MAX_ROWS:,}. Split the play.")
    # Arrow's own schema would repeat the header, and says nothing more about plain columns.
    options = {"use_dictionary": False, "write_page_checksum": True, "store_schema": False}
    with (
        writing_file(path, force=force) as draft,
        pq.ParquetWriter(draft, table.schema, compression="zstd", **options) as writer,
    ):
        writer.write_table(table)
        writer.add_key_value_metadata({key: json.dumps(header)})


def keys_of(path: Path) -> Collection[bytes] | None:
    """The keys of a file's metadata, or None if the file is damaged."""
    if not is_file(path):
        return None
    try:
        with pa.OSFile(str(path)) as source:
            return (pq.read_metadata(source).metadata or {}).keys()
    except _DAMAGE:
        return None


@contextmanager
def opened(path: Path, limit_mb: int = MAX_MB, data: bytes | None = None) -> Iterator["ParquetInput"]:
    """Open a Parquet file, or its bytes `data`. Damage found within the block becomes an `InputError`."""
    if data is None:
        check_size(path, limit_mb)
    try:
        with pa.OSFile(str(path)) if data is None else pa.BufferReader(data) as source:
            yield ParquetInput(source, path, limit_mb)
    except PermissionError:
        raise
    except _DAMAGE as error:
        cause = str(error).strip().partition("\n")[0][:160]
        raise InputError(f"{path}: this is not a whole Parquet file ({cause}). Copy it again.") from None


class ParquetInput:
    """An open Parquet file, which may unpack to twice the limit on its size."""

    def __init__(self, source: pa.NativeFile, path: Path, limit_mb: int) -> None:
        self._file = pq.ParquetFile(source, page_checksum_verification=True)
        self._path = path
        self._unpacked_limit_mb = 2 * limit_mb
        footer = self._file.metadata
        groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
        self.metadata: dict[bytes, bytes] = footer.metadata or {}
        self.rows: int = max(footer.num_rows, sum(abs(group.num_rows) for group in groups))
        self.columns: int = footer.num_columns
        self._check_unpacked(sum(abs(group.total_byte_size) for group in groups))

    def header(self, key: bytes, newest: int) -> dict[str, object]:
        """The info that `save_table` stored under `key`. Its version must be `newest` or earlier."""
        place = f"{self._path}, in its metadata"
        header = parse_json(self.metadata[key].decode(), place, _HEADER_MB)
        version = header.pop("version", None) if isinstance(header, dict) else None
        check_version(version, newest, self._path)
        if version not in range(1, newest + 1):
            raise InputError(f"{place}: there is no format version that Vrena knows. Copy the file again.")
        return header

    def read_plain(self, names: Collection[str]) -> pa.Table:
        """Read those of the named columns that the file has. Each must hold one value a row."""
        if self.rows > MAX_ROWS:
            raise InputError(f"{self._path}: there are over {MAX_ROWS:,} rows. Split the recording.")
        fields = [field for field in self._file.schema_arrow if field.name in names]
        for field in fields:
            if pa.types.is_nested(field.type):
                raise InputError(f"{self._path}, column {field.name}: give one value in every row.")
        return self._read(fields)

    def read_all(self) -> pa.Table:
        """Read every column, lists and structs included."""
        return self._read(list(self._file.schema_arrow))

    def _read(self, fields: list[pa.Field]) -> pa.Table:
        # The footer counts a text once, however many rows repeat it. So texts and lists are measured first.
        unsized = [field.name for field in fields if not _has_fixed_width(field.type)]
        if unsized:
            batches = self._file.iter_batches(_MEASURED_ROWS, columns=unsized, use_threads=False)
            for size in accumulate(batch.nbytes for batch in batches):
                self._check_unpacked(size)
        table = self._file.read([field.name for field in fields], use_threads=False)
        table.validate(full=True)
        return table

    def _check_unpacked(self, size: int) -> None:
        limit_mb = self._unpacked_limit_mb
        if size > limit_mb * MEGABYTE:
            raise InputError(
                f"{self._path}: unpacked, it is over the limit of {limit_mb:,} MB. Split the file."
            )


def _has_fixed_width(kind: pa.DataType) -> bool:
    return pa.types.is_primitive(kind) or pa.types.is_dictionary(kind)


def named_columns(
    channel: str, shape: tuple[int, ...], pair: tuple[str, str] = ("left_", "right_")
) -> list[str]:
    """A channel's columns, in the order of its flattened values: `time`, `position_x`, `left_anchor_x`."""
    sides = pair if shape[:1] == (2,) else [""]
    axes = [f"_{axis}" for axis in "xyzw"[: shape[-1]]] if shape[-1:] > (2,) else [""]
    return [f"{side}{channel}{axis}" for side in sides for axis in axes]


def column_in(table: pa.Table, name: str, path: Path) -> pa.ChunkedArray:
    """The column of that name, which must be there exactly once."""
    number = table.schema.get_field_index(name)
    if number < 0:
        raise InputError(f"{path}: the column {name} is missing or repeated. It must be there once.")
    return table.column(number)


def numbers_in(table: pa.Table, name: str, path: Path) -> np.ndarray:
    """The column of that name, which must hold a number in every row."""
    column = column_in(table, name, path)
    kinds = pa.types.is_floating, pa.types.is_boolean, pa.types.is_integer
    if column.null_count or not any(is_kind(column.type) for is_kind in kinds):
        raise InputError(f"{path}, column {name}: it holds text or gaps. Give a number in every row.")
    if pa.types.is_float16(column.type):
        column = column.cast(pa.float32())
    return column.to_numpy()

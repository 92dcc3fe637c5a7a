"""Parquet files: reading those that may be damaged or unpack to any size, and writing our own."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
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
_WARY_ROWS = 128
_DAMAGE = pa.ArrowException, OSError, UnicodeDecodeError


def save_table(
    columns: Mapping[str, Any], key: bytes, version: int, info: BaseModel, path: PathLike, *, force: bool
) -> None:
    """The version and `info` go into the file's metadata, as JSON under `key`."""
    table, header = pa.table(columns), {"version": version} | info.model_dump(mode="json")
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
            return (_footer_of(source).metadata or {}).keys()
    except _DAMAGE:
        return None


@contextmanager
def opened(path: Path, limit_mb: int = MAX_MB) -> Iterator["GuardedFile"]:
    check_size(path, limit_mb)
    try:
        with pa.OSFile(str(path)) as source:
            yield GuardedFile(source, path, limit_mb)
    except PermissionError:
        raise
    except _DAMAGE as error:
        cause = str(error).strip().partition("\n")[0][:160]
        raise InputError(f"{path}: this is not a whole Parquet file ({cause}). Copy it again.") from None


def _footer_of(source: pa.NativeFile) -> pq.FileMetaData:
    """In half the time of `pq.read_metadata`, which also indexes the columns."""
    reader = pq.ParquetReader()
    reader.open(source)
    return reader.metadata


class GuardedFile:
    """It goes by what the file's footer claims, before anything is unpacked."""

    def __init__(self, source: pa.NativeFile, path: Path, limit_mb: int) -> None:
        self._source, self._path, self._unpacked_mb = source, path, 2 * limit_mb
        self._footer = footer = _footer_of(source)
        self._groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
        self.metadata: dict[bytes, bytes] = footer.metadata or {}
        self.rows: int = max(footer.num_rows, sum(abs(group.num_rows) for group in self._groups))
        self.columns: int = footer.num_columns
        self._check_unpacked(sum(abs(group.total_byte_size) for group in self._groups))

    def header(self, key: bytes, newest: int) -> dict[str, object]:
        """What `save_table` stored, less its version, which must be one that we read."""
        place = f"{self._path}, in its metadata"
        header = parse_json(self.metadata[key].decode(), place, _HEADER_MB)
        version = header.pop("version", None) if isinstance(header, dict) else None
        check_version(version, newest, self._path)
        if version not in range(1, newest + 1):
            raise InputError(f"{place}: there is no format version that Vrena knows. Copy the file again.")
        return header

    def cells(self) -> int:
        """Each value in a list counts."""
        lists = [number for number, leaf in enumerate(self._leaves()) if leaf.max_repetition_level]
        in_lists = sum(abs(chunk.num_values) for chunk in self._chunks(lists))
        return self.rows * (self.columns - len(lists)) + in_lists

    def read_plain(self, names: Collection[str]) -> pa.Table:
        """Those of the columns that the file has. None of them may hold lists."""
        if self.rows > MAX_ROWS:
            raise InputError(f"{self._path}: there are over {MAX_ROWS:,} rows. Split the recording.")
        fields = [field for field in self._footer.schema.to_arrow_schema() if field.name in names]
        for field in fields:
            if pa.types.is_nested(field.type):
                raise InputError(f"{self._path}, column {field.name}: give one value in every row.")
        return self.read([field.name for field in fields])

    def read(self, names: list[str] | None = None) -> pa.Table:
        """Text comes as codes into a dictionary, since a long text may stand in every row."""
        leaves = self._leaves()
        self._check_unpacked(sum(max(leaf.length, 0) for leaf in leaves) * self.rows)
        texts = [number for number, leaf in enumerate(leaves) if leaf.physical_type == "BYTE_ARRAY"]
        # Arrow cannot make a dictionary of text that is stored as differences.
        differences = any("DELTA" in "".join(chunk.encodings) for chunk in self._chunks(texts))
        file = pq.ParquetFile(
            self._source,
            metadata=self._footer,
            read_dictionary=None if differences else texts,
            page_checksum_verification=True,
        )
        parts, size = [], 0
        for group in range(len(self._groups)):
            for part in file.iter_batches(_WARY_ROWS if differences else MAX_ROWS, [group], names, False):
                self._check_unpacked(size := size + part.get_total_buffer_size())
                part.validate(full=True)
                parts.append(part)
        return pa.Table.from_batches(parts) if parts else file.read(names, use_threads=False)

    def _leaves(self) -> list[pq.ColumnSchema]:
        return [self._footer.schema.column(number) for number in range(self.columns)]

    def _chunks(self, columns: list[int]) -> list[pq.ColumnChunkMetaData]:
        """PyArrow aborts the process when it describes a damaged chunk. A scan meets the damage safely."""
        if columns:
            paths = [self._footer.schema.column(number).path for number in columns]
            pq.ParquetFile(self._source, metadata=self._footer).scan_contents(paths, _WARY_ROWS)
        return [group.column(number) for group in self._groups for number in columns]

    def _check_unpacked(self, size: int) -> None:
        if size > self._unpacked_mb * MEGABYTE:
            raise InputError(
                f"{self._path}: unpacked, it is over the limit of {self._unpacked_mb:,} MB. Split the file."
            )


def named_columns(
    channel: str, shape: tuple[int, ...], pair: tuple[str, str] = ("left_", "right_")
) -> list[str]:
    """A channel's columns, in the order of its flattened values: `time`, `position_x`, `left_anchor_x`."""
    sides = pair if shape[:1] == (2,) else [""]
    axes = [f"_{axis}" for axis in "xyzw"[: shape[-1]]] if shape[-1:] > (2,) else [""]
    return [f"{side}{channel}{axis}" for side in sides for axis in axes]


def column_in(table: pa.Table, name: str, path: Path) -> pa.ChunkedArray:
    if (number := table.schema.get_field_index(name)) < 0:
        raise InputError(f"{path}: the column {name} is missing or repeated. It must be there once.")
    return table.column(number)


def numbers_in(table: pa.Table, name: str, path: Path) -> np.ndarray:
    column = column_in(table, name, path)
    kinds = pa.types.is_floating, pa.types.is_boolean, pa.types.is_integer
    if column.null_count or not any(is_kind(column.type) for is_kind in kinds):
        raise InputError(f"{path}, column {name}: it holds text or gaps. Give a number in every row.")
    return (column.cast(pa.float32()) if pa.types.is_float16(column.type) else column).to_numpy()

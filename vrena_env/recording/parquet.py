"""A recording's own file: one Parquet table with plain columns, and the info in its metadata."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vrena_env.documents import check_size, check_version, validate
from vrena_env.errors import InputError
from vrena_env.files import PathLike, writing_file
from vrena_env.recording.recording import CHANNELS, Recording, RecordingInfo

VERSION = 1
MAX_ROWS = 2_000_000
MAX_MB = 512
_KEY, MATCH_KEY = b"vrena", b"vrena_match"


def column_names(channel: str) -> list[str]:
    """A channel's columns, in the order of its flattened values: `time`, `position_x`, `left_anchor_x`."""
    return named_columns(channel, CHANNELS[channel].shape)


def named_columns(
    channel: str, shape: tuple[int, ...], pair: tuple[str, str] = ("left_", "right_")
) -> list[str]:
    sides = pair if shape[:1] == (2,) else [""]
    axes = [f"_{axis}" for axis in "xyzw"[: shape[-1]]] if shape[-1:] > (2,) else [""]
    return [f"{side}{channel}{axis}" for side in sides for axis in axes]


def to_columns(recording: Recording) -> dict[str, np.ndarray]:
    return {
        name: column
        for channel, values in recording.channels().items()
        for name, column in zip(column_names(channel), values.reshape(len(values), -1).T, strict=True)
    }


def save_recording(recording: Recording, path: PathLike, *, force: bool = False) -> None:
    header = {"version": VERSION} | recording.info.model_dump(mode="json")
    table = pa.table(to_columns(recording), metadata={_KEY: json.dumps(header)})
    with writing_file(path, force=force) as draft:
        pq.write_table(table, draft, compression="zstd", use_dictionary=False, write_page_checksum=True)


def is_foreign(path: Path) -> bool:
    """Whether this is a whole Parquet file, but some other table than a recording."""
    try:
        return {_KEY, MATCH_KEY}.isdisjoint(pq.read_schema(path).metadata or {})
    except (pa.ArrowException, OSError, UnicodeDecodeError):
        return False


def is_match(path: Path) -> bool:
    try:
        return path.suffix.lower() == ".parquet" and MATCH_KEY in (pq.read_schema(path).metadata or {})
    except (pa.ArrowException, OSError, UnicodeDecodeError):
        return False


def read_parquet(path: Path) -> Recording:
    check_size(path, MAX_MB)
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            info = _info(file.schema_arrow.metadata or {}, path)
            if file.metadata.num_rows > MAX_ROWS:
                raise InputError(f"{path}: there are more than {MAX_ROWS:,} rows. Split the recording.")
            known = {name for channel in CHANNELS for name in column_names(channel)}
            table = file.read([name for name in file.schema_arrow.names if name in known], use_threads=False)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: this is not a whole Parquet file ({error}). Copy it again.") from None
    present = {"time", "position"} | {c for c in CHANNELS if set(column_names(c)) & set(table.column_names)}
    return Recording(
        info, **{channel: _channel(table, channel, path) for channel in sorted(present)}, path=path
    )


def _info(metadata: dict[bytes, bytes], path: Path) -> RecordingInfo:
    if MATCH_KEY in metadata:
        raise InputError(f"{path}: this is a whole match, not one run. `load_recordings` gives its lives.")
    if _KEY not in metadata:
        raise InputError(
            f"{path}: this Parquet file is not a Vrena recording. Convert it with `vrena import`."
        )
    return validate(RecordingInfo, read_header(metadata[_KEY], VERSION, "recording", path), path)


def read_header(text: bytes, newest: int, subject: str, path: Path) -> dict[str, object]:
    """The JSON object in a file's metadata, less its version, which must be one that we read."""
    try:
        header = dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{path}: the {subject}'s metadata is damaged. Copy the file again.") from None
    check_version(header.pop("version", None), newest, path)
    return header


def _channel(table: pa.Table, channel: str, path: Path) -> np.ndarray:
    columns = [numbers_in(table, name, path) for name in column_names(channel)]
    return np.stack(columns, axis=1).reshape(len(table), *CHANNELS[channel].shape)


def numbers_in(table: pa.Table, name: str, path: Path) -> np.ndarray:
    if table.column_names.count(name) != 1:
        raise InputError(f"{path}: the column {name} is missing or repeated. It must be there once.")
    column = table[name].to_numpy()
    if column.dtype.kind not in "biuf" or table[name].null_count:
        raise InputError(f"{path}, column {name}: it holds text or gaps. Give a number in every row.")
    return column

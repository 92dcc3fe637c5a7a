"""A recording's own file: one Parquet table with plain columns, and the info in its metadata."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from vrena_env.recording.recording import CHANNELS, Recording, RecordingInfo
from vrena_env.storage.documents import validate
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike
from vrena_env.storage.parquet import named_columns, numbers_in, opened, save_table

VERSION = 2
RUN_KEY = b"vrena"
MATCH_KEY = b"vrena_match"
COLUMNS = {name: named_columns(name, channel.shape) for name, channel in CHANNELS.items()}
COLUMNS["move"] = ["move_right", "move_ahead"]


def to_columns(recording: Recording) -> dict[str, np.ndarray]:
    """A recording's channels as flat columns, under their names in a file."""
    return {
        name: column
        for channel, values in recording.channels().items()
        for name, column in zip(COLUMNS[channel], values.reshape(len(values), -1).T, strict=True)
    }


def save_recording(recording: Recording, path: PathLike, *, force: bool = False) -> None:
    """Write a run as one Parquet file, which `load_recording` and `pandas.read_parquet` open.

    Args:
        recording: The run to save.
        path: The file to write.
        force: Whether to replace a file that is already there.
    """
    save_table(to_columns(recording), RUN_KEY, VERSION, recording.info, path, force=force)


def read_parquet(path: Path) -> Recording:
    """Load a run. A channel with some of its columns needs them all, and so do the time and the position."""
    with opened(path) as file:
        if MATCH_KEY in file.metadata:
            raise InputError(f"{path}: this is a match, not one run. `load_recordings` gives its lives.")
        if RUN_KEY not in file.metadata:
            raise InputError(
                f"{path}: this Parquet file is not a Vrena recording. Convert it with `vrena import`."
            )
        info = validate(RecordingInfo, file.header(RUN_KEY, VERSION), path)
        table = file.read_plain({name for names in COLUMNS.values() for name in names})
    found = {"time", "position_x", *table.column_names}
    present = [channel for channel, names in COLUMNS.items() if found.intersection(names)]
    return Recording(info, **{channel: _channel(table, channel, path) for channel in present}, path=path)


def _channel(table: pa.Table, channel: str, path: Path) -> np.ndarray:
    columns = [numbers_in(table, name, path) for name in COLUMNS[channel]]
    return np.stack(columns, axis=1).reshape(len(table), *CHANNELS[channel].shape)

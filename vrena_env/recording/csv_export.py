"""Recordings as one table, which `vrena import` reads back."""

from collections.abc import Iterator, Sequence

import numpy as np

from vrena_env.files import PathLike
from vrena_env.recording.loading import RecordingsLike, load_recordings
from vrena_env.recording.parquet import column_names, to_columns
from vrena_env.recording.recording import CHANNELS, Recording
from vrena_env.recording.thinning import thinned
from vrena_env.spreadsheet import Cell, write_csv

LABELS = "recording", "player", "source", "arena", "vrena_version"
"""The first columns. They tell the importer that the rest are in our own frame."""
VERSION = 1


def export_csv(
    recordings: RecordingsLike, out: PathLike, *, interval_s: float | None = None, force: bool = False
) -> None:
    """A row for each sample, under the Parquet file's column names. A channel that a run lacks is blank."""
    write_csv(out, _rows([thinned(run, interval_s) for run in load_recordings(recordings)]), force=force)


def _rows(recordings: Sequence[Recording]) -> Iterator[Sequence[Cell]]:
    present = {channel for recording in recordings for channel in recording.channels()}
    names = [name for channel in CHANNELS if channel in present for name in column_names(channel)]
    yield *LABELS, *names
    for number, recording in enumerate(recordings):
        info, columns = recording.info, to_columns(recording)
        cells = [_cells(columns[name]) if name in columns else [None] * len(recording) for name in names]
        for row in zip(*cells, strict=True):
            yield number, info.player, info.source, info.arena, VERSION, *row


def _cells(column: np.ndarray) -> list[Cell]:
    if column.dtype == np.float32:  # The shortest decimal that is this float32, and not its 17 digits.
        column = column.astype(str).astype(np.float64)
    return (column.astype(int) if column.dtype == bool else column).tolist()

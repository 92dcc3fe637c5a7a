"""Recordings as one table, which `vrena import` reads back."""

import codecs
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from vrena_env.formats.thinning import thinned
from vrena_env.recording.loading import RecordingsLike, find_recordings, iter_recordings
from vrena_env.recording.parquet import COLUMNS, to_columns
from vrena_env.recording.recording import Recording
from vrena_env.storage.files import PathLike, writing_file
from vrena_env.storage.progress import Progress, silent
from vrena_env.storage.spreadsheet import escaped

LABELS = "recording", "player", "source", "arena", "vrena_version"
"""The first columns. They tell the importer that the rest are in our own frame."""
VERSION = 1


def export_csv(
    recordings: RecordingsLike,
    out: PathLike,
    *,
    interval_s: float | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> None:
    """Write recordings as one CSV table, with a row for each sample and the Parquet file's column names.

    Args:
        recordings: Recordings, or files or folders of them. A channel that a run lacks is left blank.
        out: The file to write.
        interval_s: Keep a row only this often, and at every action. By default every row is kept.
        force: Whether to replace an existing file.
        progress: Called with the number of files that are done, and their total.
    """
    sources = find_recordings(recordings)
    with writing_file(out, force=force) as draft, draft.open("wb") as file:
        names = _columns_among(sources)
        file.write(codecs.BOM_UTF8 + ",".join([*LABELS, *names]).encode() + b"\n")  # Excel needs the mark.
        for number, run in enumerate(iter_recordings(sources, progress=progress)):
            table = _table(number, thinned(run, interval_s), names)
            csv.write_csv(table, file, csv.WriteOptions(include_header=False))


def _columns_among(sources: list[Path | Recording]) -> list[str]:
    """The columns of every channel that any of the recordings has."""
    present = {channel for run in iter_recordings(sources) for channel in run.channels()}
    return [name for channel, names in COLUMNS.items() if channel in present for name in names]


def _table(number: int, run: Recording, names: list[str]) -> pa.Table:
    """One run's rows, under the labels and the columns `names`."""
    texts = [text and escaped(text) for text in (run.info.player, run.info.source, run.info.arena)]
    labels = [pa.repeat(label, len(run)) for label in (number, *texts, VERSION)]
    numbers = {
        name: each.astype(np.int8) if each.dtype == bool else each for name, each in to_columns(run).items()
    }
    columns = [numbers.get(name, pa.nulls(len(run))) for name in names]
    return pa.table([*labels, *columns], [*LABELS, *names])

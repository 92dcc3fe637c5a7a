"""Recordings as one table, which `vrena import` reads back."""

import codecs
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from vrena_env.formats.thinning import thinned
from vrena_env.recording.loading import RecordingsLike, find_recordings, iter_recordings
from vrena_env.recording.parquet import COLUMNS, to_columns
from vrena_env.recording.recording import CHANNELS, Recording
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
    """A row for each sample, under the Parquet file's column names. A channel that a run lacks is blank."""
    sources = find_recordings(recordings)
    with writing_file(out, force=force) as draft, draft.open("wb") as file:
        names = _columns_among(sources)
        file.write(codecs.BOM_UTF8 + ",".join([*LABELS, *names]).encode() + b"\n")  # Excel needs the mark.
        for number, run in enumerate(iter_recordings(sources, progress=progress)):
            table = _table(number, thinned(run, interval_s), names)
            csv.write_csv(table, file, csv.WriteOptions(include_header=False))


def _columns_among(sources: list[Path | Recording]) -> list[str]:
    present: set[str] = set()
    for run in iter_recordings(sources):
        present |= run.channels().keys()
        if len(present) == len(CHANNELS):
            break
    return [name for channel, names in COLUMNS.items() if channel in present for name in names]


def _table(number: int, run: Recording, names: list[str]) -> pa.Table:
    texts = [text and escaped(text) for text in (run.info.player, run.info.source, run.info.arena)]
    labels = [pa.repeat(label, len(run)) for label in (number, *texts, VERSION)]
    given = {
        name: each.astype(np.int8) if each.dtype == bool else each for name, each in to_columns(run).items()
    }
    return pa.table([*labels, *(given.get(name, pa.nulls(len(run))) for name in names)], [*LABELS, *names])

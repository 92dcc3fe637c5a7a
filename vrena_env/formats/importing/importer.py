"""From logs to a folder of recordings."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import load_arena
from vrena_env.formats.importing.options import ImportOptions
from vrena_env.formats.importing.tracks import read_log
from vrena_env.recording.loading import is_recording, recordings_in, visible_files
from vrena_env.recording.logai.session import read_session
from vrena_env.recording.parquet import save_recording
from vrena_env.recording.recording import Recording, played_in
from vrena_env.storage.documents import read_json, read_toml, validate
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, is_file, is_folder, writing_folder
from vrena_env.storage.progress import Progress, silent

_MARKER = "imported-*.parquet"
_SUFFIXES = ".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx"


@dataclass
class Imported:
    """What an import made of its logs."""

    recordings: list[Recording] = field(default_factory=list)
    """Empty if they were saved in a folder."""
    sources: Counter[str] = field(default_factory=Counter)
    """How many recordings each source has."""
    players: set[str] = field(default_factory=set)
    channels: set[str] = field(default_factory=set)
    duration_s: float = 0.0
    left_out: Counter[str] = field(default_factory=Counter)
    """How many rows are in no recording, by reason."""
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each log, the column that each field was read from."""


def import_logs(
    logs: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    settings: PathLike | None = None,
    force: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Imported:
    """Read logs, or folders of them, and save the recordings in the folder `out`, or else return them.

    `options` are fields of `ImportOptions`. They win over those in `settings`, a TOML or JSON file.
    """
    paths = _paths([logs] if isinstance(logs, str | os.PathLike) else logs)
    chosen = _options(settings, options)
    if chosen.source and chosen.source_column:
        raise InputError("Give either --source or --source-column, and not both.")
    if out is not None and (
        inside := [path for path in paths if Path(out).resolve() in path.resolve().parents]
    ):
        raise InputError(f"{out} holds the log {inside[0].name}. Choose another folder for the recordings.")
    arena, imported = load_arena(chosen.arena) if chosen.arena else None, Imported()
    with nullcontext() if out is None else writing_folder(out, marker=_MARKER, force=force) as draft:
        for done, path in enumerate(paths):
            progress(done, len(paths))
            if is_file(path) and is_recording(path):
                recordings = _relabelled(path, chosen, arena)
            else:
                recordings, columns = read_log(path, chosen, arena, imported.left_out)
                imported.columns[str(path)] = columns
            for recording in recordings:
                _keep(recording, draft, imported)
    progress(len(paths), len(paths))
    imported.left_out = +imported.left_out
    return imported


def _keep(recording: Recording, folder: Path | None, imported: Imported) -> None:
    info, number = recording.info, imported.sources.total()
    if folder:
        player = re.sub(r"\W+", "_", info.player, flags=re.ASCII)[:40]
        save_recording(recording, folder / f"imported-{info.source}-{number:05d}-{player}.parquet")
    else:
        imported.recordings.append(recording)
    imported.sources[info.source] += 1
    imported.players.add(info.player)
    imported.channels.update(recording.channels())
    imported.duration_s += recording.duration_s


def _paths(logs: Iterable[PathLike]) -> list[Path]:
    paths = []
    for log in map(Path, logs):
        found = [path for path in visible_files(log) if _is_log(path)] if is_folder(log) else [log]
        if not found:
            raise InputError(f"{log}: there are no CSV, JSON Lines or Parquet logs in it. Name each file.")
        paths += found
    return list(dict.fromkeys(paths))


def _is_log(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(_SUFFIXES) or is_recording(path)


def _options(settings: PathLike | None, options: dict[str, Any]) -> ImportOptions:
    given = validate(ImportOptions, {k: v for k, v in options.items() if v is not None}, "vrena import")
    if settings is None:
        return given
    read = read_json if Path(settings).suffix.lower() == ".json" else read_toml
    saved = validate(ImportOptions, read(settings), settings)
    columns = {"columns": saved.columns | given.columns}
    return saved.model_copy(update=given.model_dump(exclude_unset=True) | columns)


def _relabelled(path: Path, options: ImportOptions, arena: Arena | None) -> list[Recording]:
    """A file that is a recording already needs no frame, and takes what the user says about it."""
    runs = [read_session(path, arena)] if path.suffix.lower() == ".json" else recordings_in(path)
    if options.source == "human" and (others := {run.info.source for run in runs} - {"human"}):
        raise InputError(f"{path}: its source is {min(others)}, and not human. Leave out --source.")
    said = options.model_dump(include={"source", "player", "device"}, exclude_none=True)
    said |= played_in(arena) if arena else {}
    return [replace(run, info=run.info.model_copy(update=said)) for run in runs]

"""From logs to a folder of recordings."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import load_arena
from vrena_env.arena.physics import Physics
from vrena_env.documents import check_version, read_json, read_toml, validate
from vrena_env.errors import InputError
from vrena_env.files import PathLike, writing_folder
from vrena_env.progress import Progress, silent
from vrena_env.recording.csv_export import LABELS, VERSION
from vrena_env.recording.importing.cells import Cells
from vrena_env.recording.importing.cutting import cut, is_several_players
from vrena_env.recording.importing.names import match_columns, plain, recognise
from vrena_env.recording.importing.options import SOURCES, ImportOptions
from vrena_env.recording.importing.samples import read_samples, read_time
from vrena_env.recording.importing.tables import read_table
from vrena_env.recording.loading import is_recording, load_recording, visible_files
from vrena_env.recording.logai.session import read_session
from vrena_env.recording.parquet import MAX_ROWS, save_recording
from vrena_env.recording.recording import Recording, RecordingInfo

MOST_RECORDINGS = 100_000
_SUFFIXES = ".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx"
_FASTEST_LIKELY_MPS = 100.0
_log = logging.getLogger("vrena")


@dataclass
class Imported:
    recordings: list[Recording] = field(default_factory=list)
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
    """Read logs, or folders of them, and save the recordings in the folder `out` if there is one.

    `options` are fields of `ImportOptions`. They win over those in `settings`, a TOML or JSON file.
    """
    paths = _paths([logs] if isinstance(logs, str | os.PathLike) else logs)
    chosen = _options(settings, options)
    if out is None:
        return _read_all(paths, chosen, progress)
    for path in paths:
        if path.resolve().is_relative_to(Path(out).resolve()):
            raise InputError(f"{out} holds the log {path.name}. Choose another folder for the recordings.")
    with writing_folder(out, marker="imported-*.parquet", force=force) as draft:
        imported = _read_all(paths, chosen, progress)
        for number, recording in enumerate(imported.recordings):
            player = re.sub(r"\W+", "_", recording.info.player, flags=re.ASCII)[:40]
            name = f"imported-{recording.info.source}-{number:05d}-{player}.parquet"
            save_recording(recording, draft / name)
    return imported


def _paths(logs: Iterable[PathLike]) -> list[Path]:
    paths = []
    for log in map(Path, logs):
        found = [path for path in visible_files(log) if _is_log(path)] if log.is_dir() else [log]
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


def _read_all(paths: list[Path], options: ImportOptions, progress: Progress) -> Imported:
    if options.source and options.source_column:
        raise InputError("Give either --source or --source-column, and not both.")
    arena, imported = load_arena(options.arena) if options.arena else None, Imported()
    for done, path in enumerate(paths):
        progress(done, len(paths))
        if path.is_file() and is_recording(path):
            imported.recordings.append(_relabelled(path, options, arena))
        else:
            _read_log(path, options, arena, imported)
    progress(len(paths), len(paths))
    imported.left_out = +imported.left_out
    return imported


def _relabelled(path: Path, options: ImportOptions, arena: Arena | None) -> Recording:
    """A file that is a recording already needs no frame, and takes what the user says about it."""
    recording = read_session(path, arena) if path.suffix.lower() == ".json" else load_recording(path)
    if options.source == "human" and recording.info.source != "human":
        raise InputError(f"{path}: its source is {recording.info.source}, and not human. Leave out --source.")
    said = options.model_dump(include={"source", "player", "device"}, exclude_none=True)
    return replace(recording, info=recording.info.model_copy(update=said | _place(arena)))


def _place(arena: Arena | None) -> dict[str, Any]:
    return {"arena": arena.name, "arena_file": str(arena.file) if arena.file else None} if arena else {}


def _read_log(path: Path, options: ImportOptions, arena: Arena | None, imported: Imported) -> None:
    mapping = options.columns | ({"source": options.source_column} if options.source_column else {})
    mapped = set(map(plain, mapping.values())) - {""}
    order = "wxyz" if options.preset == "blender" else "xyzw"
    table = read_table(path, lambda name: plain(name) in mapped or recognise(name) is not None, order)
    is_our_export = [plain(name) for name in table.names[: len(LABELS)]] == [*map(plain, LABELS)]
    if is_our_export:
        version = str(table.columns[len(LABELS) - 1][0])
        check_version(int(version) if re.fullmatch("[0-9]{1,9}", version) else None, VERSION, path)
        options = options.model_copy(update={"preset": "vrena", "time_unit": "s"})
    cells = Cells(table, match_columns(table.names, mapping, str(path)))
    imported.columns[str(path)] = {name: cells.name(name) for name in cells.fields}
    samples = read_samples(cells, options, arena.physics if arena else Physics())
    placed = np.isfinite(samples["position"]).all(axis=1)
    tracks = _tracks(cells, options, placed)
    samples["time"] = read_time(cells, options, list(tracks.values()))
    imported.left_out["have no position"] += int((~placed).sum())
    dead = cells.switches("dead") == 1 if "dead" in cells else np.zeros(len(cells), bool)
    dead |= cells.switches("alive") == 0 if "alive" in cells else False
    made = []
    for (player, source, played_in, _), rows in tracks.items():
        if is_our_export:  # It put an apostrophe before whatever could start a formula.
            player = re.sub(r"(^|[;\t\n])'(?=\s*[=+\-@])", r"\1", player)
        info = RecordingInfo(
            **{"source": source, "player": player, "arena": played_in or None} | _place(arena),
            device=options.device,
            notes={"log": path.name},
        )
        channels, rows = _complete(samples, rows, imported.left_out)
        if is_several_players(channels["time"], channels["position"]):
            raise InputError(
                f"{path}: {player} is often in two places at one time. "
                "Name the column that tells the players apart, with --column player=NAME."
            )
        if len(rows):
            whole = [np.argsort(channels["time"], kind="stable")]
            for stretch in whole if is_our_export else cut(channels, dead[rows], options, imported.left_out):
                made.append(_recording(info, {name: each[stretch] for name, each in channels.items()}, arena))
        if len(made) > MOST_RECORDINGS:
            raise InputError(
                f"{path}: it falls into over {MOST_RECORDINGS:,} recordings. Raise --min-seconds."
            )
    _check(made, path)
    imported.recordings += made


def _tracks(cells: Cells, options: ImportOptions, placed: np.ndarray) -> dict[Any, np.ndarray]:
    """The rows that have a position, by player, source, arena and episode."""
    if not placed.any():
        raise InputError(f"{cells.table.path}: no row has a whole position. Check the columns.")
    unnamed = options.player or cells.table.path.name.split(".")[0]
    players = cells.labels("player", unnamed)
    labels = [np.where(players == "", unnamed, players), _sources(cells, options, placed)]
    keys = pd.DataFrame(dict(enumerate([*labels, cells.labels("arena"), cells.labels("episode")])))[placed]
    groups = keys.groupby(list(keys), sort=False).indices
    return {key: np.flatnonzero(placed)[rows] for key, rows in sorted(groups.items(), key=lambda g: g[1][0])}


def _sources(cells: Cells, options: ImportOptions, placed: np.ndarray) -> np.ndarray:
    stated = np.array([SOURCES.get(label.casefold(), "") for label in cells.labels("source")], object)
    if options.source:
        if (differs := (stated != "") & (stated != options.source)).any():
            raise cells.fault("source", differs.argmax(), f"is not {options.source}. Leave out --source")
        return np.full(len(cells), options.source, object)
    if "source" not in cells:
        raise InputError(
            f"{cells.table.path}: say who played, with --source human, policy or synthetic, "
            "or name the column that says so with --source-column."
        )
    if (unknown := (stated == "") & placed).any():
        raise cells.fault("source", unknown.argmax(), "is no source. Use human, bot, policy or synthetic")
    return stated


def _complete(
    samples: dict[str, np.ndarray], rows: np.ndarray, left_out: Counter[str]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The channels that this player has, on the rows that have them all. Nothing is filled in."""
    known = {
        name: np.isfinite(each[rows]).reshape(len(rows), -1).all(axis=1) for name, each in samples.items()
    }
    names = [name for name in samples if known[name].any() or name == "time"]
    whole = np.ones(len(rows), bool)
    for name in names:
        left_out[f"have no {name}"] += int((whole & ~known[name]).sum())
        whole &= known[name]
    return {name: samples[name][rows[whole]] for name in names}, rows[whole]


def _recording(info: RecordingInfo, channels: dict[str, Any], arena: Arena | None) -> Recording:
    if len(channels["time"]) > MAX_ROWS:
        raise InputError(
            f"{info.notes['log']}: {info.player} has over {MAX_ROWS:,} rows on end. Split the log."
        )
    if arena and "grounded" not in channels:
        from vrena_env.engine.queries import on_ground

        channels["grounded"] = on_ground(arena, channels["position"])
    return Recording(info, **channels)


def _check(recordings: list[Recording], path: Path) -> None:
    if not recordings:
        raise InputError(
            f"{path}: no two samples of a player follow each other, so there is nothing to import. "
            "Check the time and player columns, --max-gap, --max-speed and --min-seconds."
        )
    path_m, seconds = np.sum([(each.path_m, each.duration_s) for each in recordings], axis=0)
    if path_m > _FASTEST_LIKELY_MPS * seconds > 0:
        _log.warning(
            f"{path}: the mean speed is {path_m / seconds:.0f} m/s. Check the units and the player column."
        )

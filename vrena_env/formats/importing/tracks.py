"""From one log to its recordings: each player's track, cut into stretches."""

import logging
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import Physics
from vrena_env.formats.csv_export import LABELS, VERSION
from vrena_env.formats.importing.cells import Cells
from vrena_env.formats.importing.cutting import cut, is_several_players
from vrena_env.formats.importing.names import match_columns, plain, recognise
from vrena_env.formats.importing.options import SOURCES, ImportOptions
from vrena_env.formats.importing.samples import read_samples, read_time
from vrena_env.formats.importing.tables import read_table
from vrena_env.recording.recording import Recording, RecordingInfo, played_in
from vrena_env.storage.documents import check_version
from vrena_env.storage.errors import InputError
from vrena_env.storage.parquet import MAX_ROWS
from vrena_env.storage.spreadsheet import unescaped

MOST_RECORDINGS = 100_000
_FASTEST_LIKELY_MPS = 100.0
_log = logging.getLogger("vrena")


def read_log(
    path: Path, options: ImportOptions, arena: Arena | None, left_out: Counter[str]
) -> tuple[list[Recording], dict[str, str]]:
    """Its recordings, and the column of each field. Rows that are in none are counted in `left_out`."""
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
    samples = read_samples(cells, options, arena.physics if arena else Physics())
    placed = np.isfinite(samples["position"]).all(axis=1)
    tracks = _tracks(cells, options, placed)
    samples["time"] = read_time(cells, options, list(tracks.values()))
    left_out["have no position"] += int((~placed).sum())
    dead = cells.switches("dead") == 1 if "dead" in cells else np.zeros(len(cells), bool)
    dead |= cells.switches("alive") == 0 if "alive" in cells else False
    made: list[Recording] = []
    for (player, source, arena_name, _), rows in tracks.items():
        if is_our_export:
            player, arena_name = unescaped(player), unescaped(arena_name)
        info = RecordingInfo(
            **{"source": source, "player": player, "arena": arena_name or None}
            | (played_in(arena) if arena else {}),
            device=options.device,
            notes={"log": path.name},
        )
        channels, rows = _complete(samples, rows, left_out)
        if not is_our_export and is_several_players(channels["time"], channels["position"]):
            raise InputError(
                f"{path}: {player} is often in two places at one time. "
                "Name the column that tells the players apart, with --column player=NAME."
            )
        if len(rows):
            whole = [np.argsort(channels["time"], kind="stable")]
            for stretch in whole if is_our_export else cut(channels, dead[rows], options, left_out):
                _check_count(len(made) + 1, path, "Raise --min-seconds")
                made.append(
                    _recording(info, {name: each[stretch] for name, each in channels.items()}, arena, path)
                )
    _check(made, path)
    return made, {name: cells.name(name) for name in cells.fields}


def _tracks(cells: Cells, options: ImportOptions, placed: np.ndarray) -> dict[Any, np.ndarray]:
    """The rows that have a position, by player, source, arena and episode."""
    if not placed.any():
        raise InputError(f"{cells.table.path}: no row has a whole position. Check the columns.")
    unnamed = options.player or cells.table.path.name.split(".")[0]
    players = cells.labels("player", unnamed)
    labels = [np.where(players == "", unnamed, players), _sources(cells, options, placed)]
    keys = pd.DataFrame(dict(enumerate([*labels, cells.labels("arena"), cells.labels("episode")])))[placed]
    groups, kept = keys.groupby(list(keys), sort=False), np.flatnonzero(placed)
    _check_count(groups.ngroups, cells.table.path, "Check the player and episode columns")
    return {key: kept[rows] for key, rows in sorted(groups.indices.items(), key=lambda group: group[1][0])}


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


def _recording(info: RecordingInfo, channels: dict[str, Any], arena: Arena | None, path: Path) -> Recording:
    if len(channels["time"]) > MAX_ROWS:
        raise InputError(f"{path}: {info.player} has over {MAX_ROWS:,} rows on end. Split the log.")
    recording = Recording(info, **channels, path=path)
    if arena and recording.grounded is None:
        from vrena_env.engine.queries import on_ground

        return replace(recording, grounded=on_ground(arena, recording.position))
    return recording


def _check_count(recordings: int, path: Path, mend: str) -> None:
    if recordings > MOST_RECORDINGS:
        raise InputError(f"{path}: it falls into over {MOST_RECORDINGS:,} recordings. {mend}.")


def _check(recordings: list[Recording], path: Path) -> None:
    if not recordings:
        raise InputError(
            f"{path}: no two samples of a player follow each other, so there is nothing to import. "
            "Check the time and player columns, --max-gap, --max-speed and --min-seconds."
        )
    path_m, seconds = np.sum([(each.path_m, each.duration_s) for each in recordings], axis=0)
    if path_m > _FASTEST_LIKELY_MPS * seconds > 1e-6:
        _log.warning(
            f"{path}: the mean speed is {path_m / seconds:.0f} m/s. Check the units and the player column."
        )

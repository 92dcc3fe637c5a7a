"""From logs to a folder of recordings."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import load_arena
from vrena_env.formats.importing.log_files import LogFile, PlayerNames, find_logs
from vrena_env.formats.importing.names import NoPositionError
from vrena_env.formats.importing.options import ImportOptions
from vrena_env.formats.importing.tracks import read_log
from vrena_env.recording.loading import recordings_in
from vrena_env.recording.logai.session import read_session
from vrena_env.recording.parquet import save_recording
from vrena_env.recording.recording import Recording, played_in
from vrena_env.storage.documents import read_json, read_toml, validate
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, writing_folder
from vrena_env.storage.progress import Progress, silent

_MARKER = "imported-*.parquet"
_log = logging.getLogger("vrena")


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
    unused_columns: dict[str, list[str]] = field(default_factory=dict)
    """For each log, the columns that were not read."""
    passed_over: dict[str, str] = field(default_factory=dict)
    """The files of a folder or an archive that were not imported, each with the reason."""


def import_logs(
    logs: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    settings: PathLike | None = None,
    force: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Imported:
    """Turn a game's trajectory logs into recordings, one for each stretch of unbroken play.

    Args:
        logs: Files, or folders or ZIP archives of them.
        out: The folder to save the recordings in. Without it, the result holds them.
        settings: A TOML or JSON file of options.
        force: Whether to replace an earlier import in `out`.
        progress: Called with the number of logs that are done, and their total.
        **options: The flags of `vrena import`, such as `preset="unity"` and `source="human"`.
            `columns` is a dictionary from fields to the log's names. They win over `settings`.
    """
    chosen = _merged_options(settings, options)
    imported = Imported()
    with ExitStack() as stack:
        files, others = find_logs([logs] if isinstance(logs, str | os.PathLike) else logs, stack)
        imported.passed_over = dict.fromkeys(map(str, others), "are not named as logs")
        arena = load_arena(chosen.arena) if chosen.arena else None
        draft = None
        if out is not None:
            _check_apart(Path(out), files)
            draft = stack.enter_context(writing_folder(out, marker=_MARKER, force=force))

        players = PlayerNames(files, chosen.player_folder)
        without_position = []
        for done, file in enumerate(files):
            progress(done, len(files))
            try:
                recordings = _read(file, chosen, arena, players, imported)
            except NoPositionError as error:
                if file.is_named:
                    raise
                without_position.append(error.with_traceback(None))
                imported.passed_over[str(file.path)] = "hold no position"
                continue
            for recording in recordings:
                if chosen.hand_offset:
                    recording = _with_hands_turned(recording, chosen.hand_offset)
                _keep(recording, draft, imported)
        if without_position and not imported.sources:
            raise without_position[0]
        if chosen.hand_offset and "hand_rotation" not in imported.channels:
            raise InputError(
                "No log has the rotations of both hands. Name their columns, or leave out --hand-offset."
            )
    progress(len(files), len(files))
    for doubt in players.doubts():
        _log.warning(doubt)
    return imported


def _merged_options(settings: PathLike | None, options: dict[str, Any]) -> ImportOptions:
    """The options in the settings file, overruled by those that are given and not None."""
    given = {name: value for name, value in options.items() if value is not None}
    merged = validate(ImportOptions, given, "vrena import")
    if settings is not None:
        read = read_json if Path(settings).suffix.lower() == ".json" else read_toml
        saved = validate(ImportOptions, read(settings), settings)
        columns = {"columns": saved.columns | merged.columns}
        merged = saved.model_copy(update=merged.model_dump(exclude_unset=True) | columns)
    if merged.source and merged.source_column:
        raise InputError("Give either --source or --source-column, and not both.")
    if merged.player and merged.player_folder is not None:
        raise InputError("Give either --player or --player-folder, and not both.")
    return merged


def _check_apart(out: Path, files: list[LogFile]) -> None:
    """Refuse a folder for the recordings that holds one of the logs, since it may be replaced."""
    for file in files:
        if out.resolve() in file.path.resolve().parents:
            raise InputError(
                f"{out} holds the log {file.path.name}. Choose another folder for the recordings."
            )


def _read(
    file: LogFile, options: ImportOptions, arena: Arena | None, players: PlayerNames, imported: Imported
) -> list[Recording]:
    """One file's recordings. Its columns and the rows that were left out are noted in `imported`."""
    if file.is_recording():
        if options.player_folder is not None:
            options = options.model_copy(update={"player": players.name(file)})
        return _relabelled(file.path, options, arena)
    contents = read_log(file, options, arena, default_player=options.player or players.name(file))
    if not options.player and "player" not in contents.columns:
        players.note_use(file)
    imported.columns[str(file.path)] = contents.columns
    imported.unused_columns[str(file.path)] = contents.unused_columns
    imported.left_out += contents.left_out
    return contents.recordings


def _relabelled(path: Path, options: ImportOptions, arena: Arena | None) -> list[Recording]:
    """The recordings in a file that needs no conversion, with the source, player, device and arena given."""
    runs = [read_session(path, arena)] if path.suffix.lower() == ".json" else recordings_in(path)
    if options.source == "human" and (others := {run.info.source for run in runs} - {"human"}):
        raise InputError(f"{path}: its source is {min(others)}, and not human. Leave out --source.")
    said = options.model_dump(include={"source", "player", "device"}, exclude_none=True)
    said |= played_in(arena) if arena else {}
    return [replace(run, info=run.info.model_copy(update=said)) for run in runs]


def _with_hands_turned(recording: Recording, yaw_pitch_roll: tuple[float, float, float]) -> Recording:
    """Turn each hand in its own frame, by degrees. The left hand's turn mirrors the right's."""
    if recording.hand_rotation is None:
        return recording
    yaw, pitch, roll = yaw_pitch_roll
    turned = []
    for hand, angles in enumerate([(-yaw, pitch, -roll), (yaw, pitch, roll)]):
        grip = Rotation.from_quat(recording.hand_rotation[:, hand].copy())
        turned.append((grip * Rotation.from_euler("YXZ", angles, degrees=True)).as_quat())
    return replace(recording, hand_rotation=np.stack(turned, axis=1))


def _keep(recording: Recording, folder: Path | None, imported: Imported) -> None:
    """Save a recording in the folder, or else hold it, and count it."""
    info = recording.info
    if folder:
        number = imported.sources.total()
        player = re.sub(r"\W+", "_", info.player, flags=re.ASCII)[:40]
        save_recording(recording, folder / f"imported-{info.source}-{number:05d}-{player}.parquet")
    else:
        imported.recordings.append(recording)
    imported.sources[info.source] += 1
    imported.players.add(info.player)
    imported.channels.update(recording.channels())
    imported.duration_s += recording.duration_s

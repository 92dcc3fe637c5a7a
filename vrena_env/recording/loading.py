"""From the files and folders that a user names to recordings, in any format that we read."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike, find_arena, load_arena
from vrena_env.recording.match_parquet import load_match
from vrena_env.recording.parquet import MATCH_KEY, RUN_KEY, read_parquet
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, is_file, is_folder
from vrena_env.storage.parquet import keys_of
from vrena_env.storage.progress import Progress, silent

RecordingsLike = PathLike | Recording | Iterable[PathLike | Recording]
_SNIFFED_BYTES = 1 << 16


def load_recording(path: PathLike) -> Recording:
    """One run, from its Parquet file or from a session log of the Log AI tool."""
    path = Path(path)
    if is_folder(path):
        raise InputError(f"{path}: this is a folder. Name one recording in it.")
    if not is_file(path):
        raise InputError(f"{path}: no such file. Check the path.")
    if path.suffix.lower() == ".parquet":
        return read_parquet(path)
    if path.suffix.lower() == ".json":
        from vrena_env.recording.logai.session import read_session

        return read_session(path)
    raise InputError(
        f"{path}: a recording is a .parquet file or a .json session log. Convert it with `vrena import`."
    )


def load_recordings(recordings: RecordingsLike) -> list[Recording]:
    """Every recording among files and folders, in the order given, and by name within a folder.

    A folder's other files are passed over, but a recording that is damaged is an error.
    A match gives a recording for each life of each player.
    """
    return list(iter_recordings(recordings))


def iter_recordings(recordings: RecordingsLike, *, progress: Progress = silent) -> Iterator[Recording]:
    """As `load_recordings`, but one file is in memory at a time."""
    found = find_recordings(recordings)
    for done, source in enumerate(found, 1):
        yield from [source] if isinstance(source, Recording) else recordings_in(source)
        progress(done, len(found))


def find_recordings(sources: RecordingsLike) -> list[Path | Recording]:
    """The sources with each folder as its files, to count, to share out, or to go through more than once."""
    found: list[Path | Recording] = []
    for source in [sources] if isinstance(sources, str | os.PathLike | Recording) else sources:
        if isinstance(source, Recording):
            found.append(source)
        else:
            found += _files_in(Path(source)) if is_folder(source) else [Path(source)]
    if not found:
        raise InputError("No recordings were given. Name at least one file or folder.")
    return found


def arena_of(recordings: Sequence[Recording], arena: ArenaLike | None = None) -> Arena:
    """The arena that recordings were played in: `arena` if they agree with it, or else the one they name."""
    named = [recording for recording in recordings if recording.info.arena]
    if arena is None and not named:
        raise InputError(f"{recordings[0].name} does not name its arena. Give one with --arena.")
    for recording in named:
        arena = find_arena(recording.info, recording.name, arena, recording.path)
    return load_arena(arena or "")


def is_recording(path: Path) -> bool:
    """Whether a file is a recording, or was one before it was damaged."""
    if path.suffix.lower() == ".parquet":
        return (keys := keys_of(path)) is None or RUN_KEY in keys or MATCH_KEY in keys
    if path.suffix.lower() != ".json":
        return False
    with path.open("rb") as file:
        start = file.read(_SNIFFED_BYTES).replace(b"\0", b"").lower()  # UTF-16 has a zero in each letter
    keys = {key.replace(b"_", b"") for key in re.findall(rb'"(\w+)"\s*:', start)}
    named_as_one = path.name.lower().startswith("session_log")
    return (
        named_as_one
        or b"logsections" in keys
        or {b"logs", b"playerposition"} <= keys
        or ({b"sessionstart", b"mapname"} <= keys)
    )


def recordings_in(path: Path) -> list[Recording]:
    """One file's run, or its match's lives."""
    if path.suffix.lower() == ".parquet" and MATCH_KEY in (keys_of(path) or ()):
        return list(load_match(path).lives())
    return [load_recording(path)]


def visible_files(folder: Path) -> list[Path]:
    """The files in a folder and below it, by name, less the hidden ones."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(filter(is_file, found))


def _files_in(folder: Path) -> list[Path]:
    files = [path for path in visible_files(folder) if is_recording(path)]
    if not files:
        raise InputError(
            f"{folder}: there are no recordings in it. Check the path, or convert logs with `vrena import`."
        )
    return files

"""From the files and folders that a user names to recordings, in any format that we read."""

import glob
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
    """Load one run.

    Args:
        path: Its Parquet file, or a session log of the Log AI tool.
    """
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
    """Load every recording among files and folders, in the order given, and by name within a folder.

    A folder's other files are passed over, but a recording that is damaged is an error.
    A match gives a recording for each life of each player.

    Args:
        recordings: A file, a folder, a pattern such as `runs/human-*` or a `Recording`, or several of them.
    """
    return list(iter_recordings(recordings))


def iter_recordings(recordings: RecordingsLike, *, progress: Progress = silent) -> Iterator[Recording]:
    """Yield what `load_recordings` would return, with only one file in memory at a time.

    Args:
        recordings: A file, a folder, a pattern such as `runs/human-*` or a `Recording`, or several of them.
        progress: Called with the number of files read, and their total.
    """
    found = find_recordings(recordings)
    for done, source in enumerate(found, 1):
        if isinstance(source, Recording):
            yield source
        else:
            yield from recordings_in(source)
        progress(done, len(found))


def find_recordings(sources: RecordingsLike) -> list[Path | Recording]:
    """List the sources without loading them, with each folder or pattern replaced by its recordings."""
    found: list[Path | Recording] = []
    for source in [sources] if isinstance(sources, str | os.PathLike | Recording) else sources:
        if isinstance(source, Recording):
            found.append(source)
        elif is_folder(source):
            found += _files_in(Path(source))
        elif _is_pattern(source):
            found += _files_matching(os.fspath(source))
        else:
            found.append(Path(source))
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
        metadata_keys = keys_of(path)
        return metadata_keys is None or RUN_KEY in metadata_keys or MATCH_KEY in metadata_keys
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


def holds_recordings(path: PathLike) -> bool:
    """Whether a path is a recording's file, or a folder with one in it."""
    files = visible_files(Path(path)) if is_folder(path) else [Path(path)]
    return any(is_file(file) and is_recording(file) for file in files)


def recordings_in(path: Path) -> list[Recording]:
    """Load a file's run, or the lives of its match."""
    if path.suffix.lower() == ".parquet" and MATCH_KEY in (keys_of(path) or ()):
        return list(load_match(path).lives())
    return [load_recording(path)]


def visible_files(folder: Path) -> list[Path]:
    """The files in a folder and below it, sorted by name, without the hidden ones."""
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


def _is_pattern(path: PathLike) -> bool:
    """Whether a path has wildcards, and is not also the name of a file."""
    return any(wildcard in os.fspath(path) for wildcard in "*?[") and not os.path.lexists(path)


def _files_matching(pattern: str) -> list[Path]:
    """The recordings among the files and folders that a shell would make of a pattern."""
    files = []
    for path in sorted(glob.glob(os.path.expanduser(pattern))):  # noqa: PTH111, PTH207 (it may be absolute)
        if holds_recordings(path):
            files += _files_in(Path(path)) if is_folder(path) else [Path(path)]
    if not files:
        raise InputError(f"{pattern}: no recording matches this pattern. Check the path.")
    return files

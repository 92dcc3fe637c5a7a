"""From the files and folders that a user names to recordings, in any format that we read."""

import os
from collections.abc import Iterable
from pathlib import Path

from vrena_env.errors import InputError
from vrena_env.files import PathLike
from vrena_env.recording.parquet import read_parquet
from vrena_env.recording.recording import Recording

RecordingsLike = PathLike | Recording | Iterable[PathLike | Recording]
_READERS = {".parquet": read_parquet}


def load_recording(path: PathLike) -> Recording:
    path = Path(path)
    if not path.is_file():
        problem = (
            "this is a folder. Name one recording in it" if path.is_dir() else "no such file. Check the path"
        )
        raise InputError(f"{path}: {problem}.")
    if path.suffix.lower() not in _READERS:
        raise InputError(
            f"{path}: a recording is a {' or '.join(_READERS)} file. Convert it with `vrena import`."
        )
    return _READERS[path.suffix.lower()](path)


def load_recordings(sources: RecordingsLike) -> list[Recording]:
    """Every recording among files and folders, in the order given, and by name within a folder."""
    recordings: list[Recording] = []
    for source in [sources] if isinstance(sources, str | os.PathLike | Recording) else sources:
        if isinstance(source, Recording):
            recordings.append(source)
        else:
            recordings += map(load_recording, _files_in(Path(source)) if Path(source).is_dir() else [source])
    if not recordings:
        raise InputError("No recordings were given. Name at least one file or folder.")
    return recordings


def _files_in(folder: Path) -> list[Path]:
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _READERS
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    if not files:
        raise InputError(f"{folder}: there are no {' or '.join(_READERS)} recordings in it. Check the path.")
    return files

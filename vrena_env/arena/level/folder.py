"""The files that a level refers to. Only those in its own folder are read."""

import re
from pathlib import Path

from vrena_env.arena.level.scene import MOST_MB
from vrena_env.storage.documents import check_size
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import is_file

_NOT_LEVELS = {
    b"\x1f\x8b": "is compressed with gzip. Unpack it",
    b"PK\x03\x04": "is compressed as a ZIP archive. Unpack it",
    b"\x28\xb5\x2f\xfd": "is compressed with Zstandard. Unpack it",
    b"\xfd7zXZ": "is compressed with xz. Unpack it",
    b"BZh9": "is compressed with bzip2. Unpack it",
    b"version https://git-lfs": "is a Git LFS pointer. Fetch the file itself with `git lfs pull`",
}


def read_bytes(path: Path) -> bytes:
    """A file's contents. It refuses a file that is too large, an archive, and a Git LFS pointer."""
    check_size(path, MOST_MB)
    data = path.read_bytes()
    for start, problem in _NOT_LEVELS.items():
        if data.startswith(start):
            raise InputError(f"{path}: this file {problem}.")
    return data


def file_beside(level: Path, reference: str) -> Path:
    """The file that a level names, in its folder or below it. Links are followed before that is judged."""
    shown = f"{level}: it refers to {reference[:120]!r}"
    mend = "Put that file in the level's folder and refer to it by name, or export one .glb file."
    if re.match(r"[a-z][a-z0-9+.-]+:", reference, re.IGNORECASE):
        raise InputError(f"{shown}, and a URL is never read. {mend}")
    relative = reference.replace("\\", "/")
    folder = level.parent.resolve()
    outside = InputError(f"{shown}, which is outside its folder. {mend}")
    if re.match(r"/|[a-zA-Z]:", relative):  # On Windows, even resolving //host/share would contact the host.
        raise outside
    missing = InputError(f"{shown}, which is missing. {mend}")
    try:
        path = _in_any_case(folder / relative).resolve()
    except (OSError, RuntimeError, ValueError):  # No file can have that name, or links form a loop.
        raise missing from None
    if not path.is_relative_to(folder):
        raise outside
    if not is_file(path):
        raise missing
    return path


def _in_any_case(path: Path) -> Path:
    """The file of this name in any letter case, since levels from Windows and macOS often get it wrong."""
    if path.exists() or ".." in path.parts or not path.parent.is_dir():
        return path
    return next((other for other in path.parent.iterdir() if other.name.lower() == path.name.lower()), path)

"""Hidden folders in which results are written before they are renamed into place."""

import os
import platform
import secrets
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

PREFIX = ".vrena-draft-"
# Locks may not be seen across machines that share a disk, so each machine sweeps up only its own drafts.
_THIS_MACHINE = f"{PREFIX}{zlib.crc32(platform.node().encode()):08x}-"


@contextmanager
def drafting(parent: Path) -> Iterator[Path]:
    """Yield a new, hidden folder in `parent`, and remove it afterwards. It is locked meanwhile."""
    token = secrets.token_hex(4)
    # The folder gets the name that `sweep` looks for only once it is locked.
    unlocked = parent / f"{PREFIX}{token}"
    locked = parent / f"{_THIS_MACHINE}{token}"
    try:
        unlocked.mkdir()
        with _lock(unlocked):
            yield unlocked.rename(locked)
    finally:
        shutil.rmtree(unlocked, ignore_errors=True)
        shutil.rmtree(locked, ignore_errors=True)


def sweep(parent: Path) -> None:
    """Remove the drafts of processes that were killed, and whose locks are therefore gone."""
    for draft in parent.glob(f"{_THIS_MACHINE}*"):
        with _lock(draft) as abandoned:
            if abandoned:
                shutil.rmtree(draft, ignore_errors=True)


def is_draft(path: Path) -> bool:
    """Whether a path lies in a draft."""
    return any(part.startswith(PREFIX) for part in path.parts)


def sync(path: Path) -> None:
    """Get a file, or a folder's list of names, onto the disk, so that it outlasts a power cut."""
    try:
        descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError:
        if not path.is_dir():  # Windows and some network file systems cannot sync a folder.
            raise


@contextmanager
def _lock(folder: Path) -> Iterator[bool]:
    """Try to lock a folder, and yield whether that worked. It never does on Windows."""
    with ExitStack() as stack:
        try:
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_locked = True
        except (ImportError, OSError):
            is_locked = False
        yield is_locked

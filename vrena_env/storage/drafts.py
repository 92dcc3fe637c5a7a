"""Where a result is written before it takes its place: a hidden folder, on the same file system."""

import ctypes
import os
import platform
import secrets
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

PREFIX = ".vrena-draft-"
# Locks may not be seen across machines that share a disk, so each machine sweeps up only its own drafts.
_OURS = f"{PREFIX}{zlib.crc32(platform.node().encode()):08x}-"


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """Yield a new, hidden folder in `folder`. It is locked for as long as this process works in it."""
    token = secrets.token_hex(4)
    unlocked, desk = folder / f"{PREFIX}{token}", folder / f"{_OURS}{token}"
    try:
        unlocked.mkdir()
        with _locked(unlocked):
            yield unlocked.rename(desk)
    finally:
        for each in unlocked, desk:
            shutil.rmtree(each, ignore_errors=True)


def sweep(folder: Path) -> None:
    """Remove the drafts of processes that were killed, and whose locks are therefore gone."""
    for desk in folder.glob(f"{_OURS}*"):
        with _locked(desk) as abandoned:
            if abandoned:
                shutil.rmtree(desk, ignore_errors=True)


def is_draft(path: Path) -> bool:
    return any(part.startswith(PREFIX) for part in path.parts)


def sync(path: Path) -> None:
    """Get a file, or a folder's list of names, onto the disk, so that it outlasts a power cut."""
    is_folder = path.is_dir()
    # Windows and some network file systems cannot sync a folder.
    with suppress(*[OSError] * is_folder), ExitStack() as stack:
        descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
        stack.callback(os.close, descriptor)
        os.fsync(descriptor)


def exchange(first: Path, second: Path) -> bool:
    """Swap two names in one step. False where the system or the file system cannot."""
    if sys.platform == "win32":
        return False
    system, names = ctypes.CDLL(None), [os.fsencode(first), os.fsencode(second)]
    swap, from_here = 2, -100  # RENAME_EXCHANGE or RENAME_SWAP, and AT_FDCWD
    if hasattr(system, "renameat2"):
        return not system.renameat2(from_here, names[0], from_here, names[1], swap)
    return hasattr(system, "renamex_np") and not system.renamex_np(*names, swap)


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Yield whether the lock was got."""
    with ExitStack() as stack:
        try:
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            got = True
        except (ImportError, OSError):
            got = False
        yield got

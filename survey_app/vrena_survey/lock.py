"""A lock on a study's folder, which tells the builder that a server is using the study.

The operating system releases it when the server ends, also by a kill, so it never goes stale. Windows and
some network file systems have no such locks, and there a study never counts as served.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def serving(folder: Path) -> Iterator[None]:
    """Mark a study as served within the block. Several servers can hold the mark at once."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            fcntl.flock(_open_folder(folder, stack), fcntl.LOCK_SH)
        yield


def is_served(folder: Path) -> bool:
    with ExitStack() as stack, suppress(ImportError, OSError):
        import fcntl

        try:
            fcntl.flock(_open_folder(folder, stack), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _open_folder(folder: Path, stack: ExitStack) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    return descriptor

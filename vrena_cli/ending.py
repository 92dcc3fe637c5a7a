"""How a command ends when it cannot finish: with one short message, and an exit code that says why."""

import errno
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import NoReturn

FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130
PIPE_CLOSED = 141

_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_FORBIDDEN = errno.EACCES, errno.EPERM, errno.EROFS
_BAD_PATH = errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ENAMETOOLONG, errno.ELOOP


class _SignalInterrupt(KeyboardInterrupt):
    """A signal raised as an interrupt, so that the code which cleans up after Ctrl+C runs for it too."""

    def __init__(self, number: int) -> None:
        self.number = number


@contextmanager
def signals_as_interrupts() -> Iterator[None]:
    """Turn `kill` and a closed terminal into interrupts. By default, they skip every `finally` block."""

    def interrupt(number: int, frame: FrameType | None) -> NoReturn:
        raise _SignalInterrupt(number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()  # No other thread may set a handler.
    # A signal that is ignored, as under nohup, stays ignored.
    taken = [number for number in numbers if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def short_endings() -> Iterator[None]:
    """Exit with a message for what a user or the machine caused. A bug keeps its traceback."""
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        if not (ending := _ending(error)):
            raise
        code, message = ending
        with suppress(OSError):
            print(message, file=sys.stderr)
        _drop_unwritable_output()
        sys.exit(code)


def _ending(error: BaseException) -> tuple[int, str] | None:
    """The exit code and the message for an error, or None if it is a bug."""
    if isinstance(error, SystemError) and error.__cause__:
        return _ending(error.__cause__)  # This is how an interrupt comes out of a compiled kernel.
    if isinstance(error, _SignalInterrupt):
        return 128 + error.number, f"Stopped by {signal.Signals(error.number).name}."
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED, "Stopped."
    if isinstance(error, BrokenPipeError):
        return PIPE_CLOSED, "Stopped, because the program that read the output has ended."
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
        return FAILED, "Error: out of memory. Close other programs, or give less work or fewer --jobs."
    if isinstance(error, OSError):
        return _system_ending(error)
    if isinstance(error, ValueError):
        from vrena_env.storage.errors import InputError

        if isinstance(error, InputError):
            return BAD_INPUT, f"Error: {error}"
    return None


def _system_ending(error: OSError) -> tuple[int, str]:
    path = error.filename2 or error.filename
    place = f"{path}: " if path else ""
    fault = f"Error: {place}{os.strerror(error.errno or 0)}."
    if error.errno in _NO_ROOM:
        return FAILED, f"{fault} Free some space, or write to another disk."
    if error.errno in _FORBIDDEN:
        return BAD_INPUT, f"{fault} Change its permissions, or choose another path."
    if error.errno in _BAD_PATH:
        return BAD_INPUT, f"{fault} Check the path."
    return FAILED, f"Error: {error}"


def _drop_unwritable_output() -> None:
    """Discard output that cannot be written. Python would retry as it exits, and change the exit code."""
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

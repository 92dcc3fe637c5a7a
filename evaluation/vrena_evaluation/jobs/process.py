"""A process that runs jobs one after another, so that a job which hangs or crashes harms nothing else.

It keeps a job's faults in, and is no defence against hostile code. It is a plain subprocess, because
`multiprocessing` would run a user's script again, and a Dask worker may not use that at all.
"""

import errno
import faulthandler
import logging
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from vrena_env.storage.errors import InputError
from vrena_evaluation.jobs.parcel import pack, unpack

# Sums in one thread come out the same on any number of cores.
_REPEATABLE = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONHASHSEED"], "1"
)
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_LAST_WORDS = "last-words"
_SLACK = 1.05
_deadlines: list[float] = []
_last_words: IO[bytes] | None = None


@dataclass(frozen=True)
class Failure:
    """What a job gives in place of its result."""

    kind: Literal["refused", "raised", "hung", "crashed"]
    """`refused` is an `InputError`, whose message is meant for the user as it is."""
    message: str
    details: str = ""
    """The traceback."""


@dataclass(frozen=True)
class FullDisk:
    errno: int
    place: str


class JobProcess:
    def __init__(self, threads: int) -> None:
        # Its jobs' temporary files go here, so that none is left when it is killed.
        self._folder = tempfile.TemporaryDirectory(prefix="vrena-job-", ignore_cleanup_errors=True)
        self._last_words = Path(self._folder.name, _LAST_WORDS).open("w+b")  # noqa: SIM115 (see `close`)
        settings = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), **_REPEATABLE}
        level = str(logging.getLogger("vrena").getEffectiveLevel())
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()", self._folder.name, level],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"NUMBA_NUM_THREADS": str(threads), **os.environ, **settings},
            start_new_session=True,  # Ctrl-C is for the parent, which ends this process itself.
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, parcel: bytes, timeout_s: float) -> bytes | Failure:
        """The packed result of a packed job."""
        assert self._process.stdin and self._process.stdout
        with suppress(OSError, EOFError, ValueError):
            _send(self._process.stdin, str(timeout_s).encode(), parcel)
            return _receive(self._process.stdout)
        self.kill()  # It has ended, but what it started may not have.
        code = self._process.returncode
        self._last_words.seek(0)
        words = self._last_words.read().decode(errors="replace")
        if words.startswith("Timeout"):
            return Failure("hung", "It gave no answer in the time allowed, and was stopped.", words)
        how = f"signal {-code}" if code < 0 else f"exit code {code}"
        return Failure("crashed", f"Its process ended with {how}.", words)

    def kill(self) -> None:
        if self._process.returncode is None:
            _kill_with_children(self._process.pid)
        self._process.wait()

    def close(self) -> None:
        self.kill()
        for file in self._process.stdin, self._process.stdout, self._last_words:
            with suppress(OSError):
                file and file.close()
        self._folder.cleanup()


@contextmanager
def time_limit(seconds: float) -> Iterator[Callable[[float], None]]:
    """Within a job, count it as hung if this block takes longer. Elsewhere it does nothing.

    It yields a function that allows at least so many seconds from now, and is cheap to call often.
    """

    def allow(seconds: float) -> None:
        # Arming starts a thread, so there is a little slack within which it need not be done again.
        if not seconds <= _deadlines[depth] - time.monotonic() <= _SLACK * seconds:
            _deadlines[depth] = time.monotonic() + _SLACK * seconds
            _arm()

    depth = len(_deadlines)
    _deadlines.append(time.monotonic() + seconds)
    _arm()
    try:
        yield allow
    finally:
        _deadlines.pop()
        _arm()


def _arm() -> None:
    # This watchdog is a C thread, so it also ends a job that holds the GIL, and it says where the job was.
    if _last_words and _deadlines:
        left_s = min(max(min(_deadlines) - time.monotonic(), 1e-3), 1e6)
        faulthandler.dump_traceback_later(left_s, exit=True, file=_last_words)
    elif _last_words:
        faulthandler.cancel_dump_traceback_later()


def serve() -> None:
    global _last_words
    tempfile.tempdir = sys.argv[1]
    logging.basicConfig(format="%(message)s")
    logging.getLogger("vrena").setLevel(int(sys.argv[2]))
    _last_words = Path(sys.argv[1], _LAST_WORDS).open("wb")  # noqa: SIM115 (it lives as long as the process)
    faulthandler.enable(_last_words)
    # What a job prints goes to stderr, and what it reads is empty.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    waiting: queue.Queue[tuple[float, bytes]] = queue.Queue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    while True:
        timeout_s, parcel = waiting.get()
        with time_limit(timeout_s):
            reply = _attempt(parcel)
        with suppress(BrokenPipeError):
            _send(replies, reply)


def _listen(requests: IO[bytes], waiting: queue.Queue[tuple[float, bytes]]) -> None:
    with suppress(EOFError):
        while True:
            waiting.put((float(_receive(requests)), _receive(requests)))
    # The parent has gone, so even a running job is of no use.
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    _kill_with_children(os.getpid())


def _kill_with_children(process_id: int) -> None:
    """A policy may have started processes of its own. They are in its group, except on Windows."""
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process_id, signal.SIGKILL)
        else:
            os.kill(process_id, signal.SIGTERM)


def _attempt(parcel: bytes) -> bytes:
    try:
        return pack(unpack(parcel)())
    except InputError as error:
        return pack(Failure("refused", str(error), traceback.format_exc()))
    except BaseException as error:  # A job that calls sys.exit has failed like any other.
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            return pack(FullDisk(error.errno, str(error.filename or sys.argv[1]).removeprefix("file:")))
        message = traceback.format_exception_only(error)[-1].strip()
        return pack(Failure("raised", message, traceback.format_exc()))


def _send(pipe: IO[bytes], *messages: bytes) -> None:
    for message in messages:
        pipe.write(len(message).to_bytes(8, "big"))
        pipe.write(message)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    header = pipe.read(8)
    size = int.from_bytes(header, "big")
    message = pipe.read(size)
    if len(header) < 8 or len(message) < size:
        raise EOFError
    return message

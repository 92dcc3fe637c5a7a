"""A process that runs jobs one after another, so that a job which hangs or crashes harms nothing else.

The process is the only worker of a loky executor, since a crash breaks a whole executor. Unlike
`multiprocessing`, loky does not run a user's script again. This module adds what loky lacks: a time limit
on each step of a job, a traceback after a hang or a crash, and ending with the parent.
It contains a job's faults, and is no defence against hostile code.
"""

import errno
import faulthandler
import logging
import os
import re
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import loky
import psutil
from loky.backend.context import LokyContext
from loky.process_executor import BrokenProcessPool, ShutdownExecutorError

from vrena_env.storage.errors import InputError
from vrena_evaluation.jobs.pickling import pack, unpack

# The worker writes these files into its folder, and its parent can read them after it has died.
CRASH_LOG = "crash-log"
PROCESS_ID = "process-id"
STEP_OWNER = "step-owner"

# With one thread, sums come out the same on any number of cores.
_REPEATABLE = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONHASHSEED"]
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_SLACK = 1.05
_LONGEST_S = 1e6


@dataclass(frozen=True)
class Failure:
    """What a job gives in place of its result when it fails."""

    kind: Literal["refused", "raised", "hung", "crashed"]
    """`refused` is an `InputError`, whose message is meant for the user as it is."""
    message: str
    details: str = ""
    """The traceback."""
    owner: int = 0
    """The number that the job gave to `start_step` for the step in which it failed."""


@dataclass(frozen=True)
class FullDisk:
    """What a job gives in place of its result when it could not write, which is not its own fault."""

    errno: int
    place: str


class JobProcess:
    """The parent's handle on one worker process."""

    def __init__(self, threads: int) -> None:
        # Its jobs' temporary files go here too, so that none is left when it is killed.
        self._folder = Path(tempfile.mkdtemp(prefix="vrena-job-"))
        environment = dict.fromkeys(_REPEATABLE, "1")
        environment["NUMBA_NUM_THREADS"] = os.environ.get("NUMBA_NUM_THREADS", str(threads))
        environment["PYTHONSAFEPATH"] = "1"  # A user's random.py must not stand in for Python's.
        self._executor = loky.ProcessPoolExecutor(
            max_workers=1,
            context=LokyContext(),  # The default may be that of joblib's own copy of loky.
            # In a session of its own, it leaves Ctrl-C to the parent, and its children are in its group.
            initializer=getattr(os, "setsid", None),
            env=environment,
        )
        # loky replaces a worker that has grown by 300 MB, which does no harm.
        warnings.filterwarnings("ignore", "A worker (stopped|was restarted) while", module="loky")
        self.alive = True

    def run(self, job: bytes, timeout_s: float) -> bytes | Failure | FullDisk:
        """Run a pickled job, and return its pickled result."""
        log_level = logging.getLogger("vrena").getEffectiveLevel()
        try:
            return self._executor.submit(
                _run_job, job, timeout_s, self._folder, log_level, os.getpid()
            ).result()
        except (BrokenProcessPool, ShutdownExecutorError) as error:
            self.kill()  # The worker has ended, but what it started may not have.
            log = _read(self._folder / CRASH_LOG)
            owner = _step_owner(self._folder)
            if log.startswith("Timeout"):
                return Failure("hung", "It gave no answer in the time allowed, and was stopped.", log, owner)
            return Failure("crashed", f"Its process ended{_exit_status(error)}.", log, owner)

    def kill(self) -> None:
        """End the worker and its children. It may be called while another thread is in `run`."""
        if self.alive:
            self.alive = False
            if process_id := _read(self._folder / PROCESS_ID):
                _kill_with_children(int(process_id))
        self._executor.shutdown(kill_workers=True)

    def close(self) -> None:
        self.kill()
        shutil.rmtree(self._folder, ignore_errors=True)


def start_step(limit_s: float, owner: int = 0) -> None:
    """Give the running job `limit_s` from now, in place of its earlier limit. It is cheap to call often.

    If the job fails before its next step, its `Failure` has this `owner`. Outside a job, it does nothing.
    """
    if _watchdog:
        _watchdog.start_step(limit_s, owner)


class _Watchdog:
    """Ends the worker when a step runs out of time, and leaves a traceback after that or after a crash.

    It uses `faulthandler`, whose timer is a C thread, and so also stops a job that holds the GIL.
    """

    def __init__(self, folder: Path) -> None:
        self._log = (folder / CRASH_LOG).open("wb")
        self._owner_file = (folder / STEP_OWNER).open("wb", buffering=0)
        self._deadline_s = 0.0
        faulthandler.enable(self._log)

    def start_step(self, limit_s: float, owner: int) -> None:
        self._owner_file.seek(0)
        self._owner_file.write(b"%8d" % owner)
        limit_s = min(limit_s, _LONGEST_S)
        # Setting the timer starts a thread, so there is a little slack within which it is left as it is.
        if not limit_s <= self._deadline_s - time.monotonic() <= _SLACK * limit_s:
            self._deadline_s = time.monotonic() + _SLACK * limit_s
            faulthandler.dump_traceback_later(_SLACK * limit_s, exit=True, file=self._log)

    def stop(self) -> None:
        self._deadline_s = 0.0
        faulthandler.cancel_dump_traceback_later()


_watchdog: _Watchdog | None = None
"""It exists only in a worker."""


def _run_job(
    job: bytes, timeout_s: float, folder: Path, log_level: int, parent_id: int
) -> bytes | Failure | FullDisk:
    """The worker's side of `JobProcess.run`."""
    global _watchdog
    if _watchdog is None:
        _set_up_worker(folder, log_level, parent_id)
        _watchdog = _Watchdog(folder)
    try:
        start_step(timeout_s)
        return pack(unpack(job)())
    except InputError as error:
        return Failure("refused", str(error), traceback.format_exc(), _step_owner(folder))
    except BaseException as error:  # A job that calls sys.exit has failed like any other.
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            return FullDisk(error.errno, str(error.filename or folder).removeprefix("file:"))
        message = traceback.format_exception_only(error)[-1].strip()
        return Failure("raised", message, traceback.format_exc(), _step_owner(folder))
    finally:
        _watchdog.stop()


def _set_up_worker(folder: Path, log_level: int, parent_id: int) -> None:
    threading.Thread(target=_end_with_parent, args=(parent_id, folder), daemon=True).start()
    (folder / PROCESS_ID).write_text(str(os.getpid()), encoding="utf-8")
    tempfile.tempdir = str(folder)
    del os.environ["PYTHONSAFEPATH"]
    logging.basicConfig(format="%(message)s")
    logging.getLogger("vrena").setLevel(log_level)
    # What a job reads is empty, and what it prints goes to stderr, since stdout is for the command's result.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr


def _end_with_parent(parent_id: int, folder: Path) -> None:
    """Wait until the parent has gone, as after a kill, and then clean up and end this worker."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    shutil.rmtree(folder, ignore_errors=True)
    _kill_with_children(os.getpid())


def _kill_with_children(process_id: int) -> None:
    """Kill a worker and any processes that a policy started. They are in its group, except on Windows."""
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process_id, signal.SIGKILL)
        else:
            os.kill(process_id, signal.SIGTERM)


def _exit_status(error: Exception) -> str:
    """How the worker ended, from loky's message, which has it as `{EXIT(7)}` or `{SIGSEGV(-11)}`."""
    found = re.search(r"\{\w+\((-?)(\d+)\)\}", str(error))
    if not found:
        return ""
    return f" with {'signal' if found[1] else 'exit code'} {found[2]}"


def _step_owner(folder: Path) -> int:
    return int(_read(folder / STEP_OWNER) or 0)


def _read(path: Path) -> str:
    """A file that the worker writes. It is empty if the worker ended before it got that far."""
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""

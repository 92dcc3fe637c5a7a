"""The one way to run jobs: on local processes, or on Dask workers that share no folder with this machine.

    with Workers(jobs=4) as workers:
        for name, result in workers.run((name, partial(measure, run)) for name, run in runs.items()):
            print(name, result.message if isinstance(result, Failure) else result)

A job is anything that can be called with no arguments. It carries its data and returns its result, and names
no file. Either way it runs in a `JobProcess`, so the results are the same.
"""

import multiprocessing
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import cache
from importlib.metadata import version
from itertools import islice
from typing import Any, Self, TypeVar

import loky

from vrena_env.storage.errors import InputError, require_extra
from vrena_evaluation.jobs.pickling import pack, unpack
from vrena_evaluation.jobs.process import Failure, FullDisk, JobProcess

Key = TypeVar("Key")
Result = TypeVar("Result")
Reply = bytes | Failure | FullDisk
"""What a `JobProcess` answers."""
MOST_JOBS = 256
CONNECT_S = 10.0
NO_WORKERS_S = 60.0
"""How long a cluster may have no worker before we give up on it."""


class Workers:
    """Runs jobs on `jobs` local processes (by default one for each core), or on the Dask `cluster`."""

    def __init__(self, jobs: int | None = None, cluster: str | None = None) -> None:
        if jobs is not None and not 1 <= jobs <= MOST_JOBS:
            raise InputError(f"The number of jobs must be from 1 to {MOST_JOBS}, not {jobs}.")
        cores = loky.cpu_count()
        self.cluster = cluster
        self._jobs = jobs or min(cores, MOST_JOBS)
        self._processes = _ProcessPool(threads=max(cores // self._jobs, 1))
        self._stack = ExitStack()
        self._executor: Executor
        if cluster:
            self._client = self._stack.enter_context(_connect(cluster))
            self._executor = self._client.get_executor(pure=False)
        else:
            self._executor = self._stack.enter_context(ThreadPoolExecutor(self._jobs))
        self._stack.callback(self._processes.stop)
        self._last_worker_s = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(
        self, jobs: Iterable[tuple[Key, Callable[[], Result]]], *, timeout_s: float = 3600.0
    ) -> Iterator[tuple[Key, Result | Failure]]:
        """Yield each job's key with its result, as they finish. Jobs start in order, as workers come free.

        One that raises, runs past `timeout_s` or crashes twice gives a `Failure`, and the others go on.
        A full disk is not the job's fault, and raises here.
        """
        waiting = iter(jobs)
        running: dict[Future[Reply], Key] = {}
        self._last_worker_s = time.monotonic()
        try:
            while True:
                for key, job in islice(waiting, max(self._capacity() - len(running), 0)):
                    running[self._submit(job, timeout_s)] = key
                if not running:
                    return
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), self._result(future)
        finally:
            for future in running:
                future.cancel()

    def _capacity(self) -> int:
        """How many jobs may be under way at once."""
        if not self.cluster:
            return self._jobs
        try:
            threads = sum(self._client.nthreads().values())
        except Exception as error:  # Dask has errors of many kinds for a lost connection.
            raise self._cluster_error(error) from None
        if threads:
            self._last_worker_s = time.monotonic()
        elif time.monotonic() - self._last_worker_s > NO_WORKERS_S:
            raise InputError(
                f"The cluster at {self.cluster} has no workers. Start some with `dask worker {self.cluster}`."
            )
        return threads + 1

    def _submit(self, job: Callable[[], Any], timeout_s: float) -> Future[Reply]:
        try:
            pickled = pack(job)
        except Exception as error:  # An object's own __reduce__ can raise anything.
            failed: Future[Reply] = Future()
            failed.set_result(Failure("raised", f"It cannot be sent to another process ({error})."))
            return failed
        if not self.cluster:
            return self._executor.submit(self._processes.run, pickled, timeout_s)
        with warnings.catch_warnings():
            # Dask would rather scatter large data, but scattered data dies with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._executor.submit(run_on_dask, pickled, timeout_s, version("vrena"))

    def _result(self, future: Future[Reply]) -> Any:
        try:
            reply = future.result()
        except Exception as error:
            if not self.cluster:
                raise
            if type(error).__name__ == "KilledWorker":
                return Failure("crashed", "Every Dask worker that ran it died.")
            raise self._cluster_error(error) from None
        result = unpack(reply) if isinstance(reply, bytes) else reply
        if isinstance(result, FullDisk):
            raise OSError(result.errno, os.strerror(result.errno), result.place)
        return result

    def _cluster_error(self, error: Exception) -> InputError:
        return InputError(
            f"The cluster at {self.cluster} cannot run jobs ({type(error).__name__}: {error}). "
            "Check that its scheduler is up, and that it and the workers have this version of Vrena."
        )


class _ProcessPool:
    """Starts a process whenever none is idle, and keeps it for later jobs, with its kernels loaded."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._stopped = False
        self._lock = threading.Lock()
        self._idle: list[JobProcess] = []
        self._busy: set[JobProcess] = set()

    def run(self, pickled: bytes, timeout_s: float) -> Reply:
        reply = self._run_once(pickled, timeout_s)
        # A crash gets a second try, since the system may have killed the process to free memory.
        crashed = isinstance(reply, Failure) and reply.kind == "crashed"
        return self._run_once(pickled, timeout_s) if crashed else reply

    def _run_once(self, pickled: bytes, timeout_s: float) -> Reply:
        with self._lock:
            if self._stopped:
                return Failure("crashed", "The workers were stopped.")
            process = self._idle.pop() if self._idle else JobProcess(self._threads)
            self._busy.add(process)
        reply = process.run(pickled, timeout_s)
        with self._lock:
            self._busy.remove(process)
            if process.alive and not self._stopped:
                self._idle.append(process)
            else:
                process.close()
        return reply

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for process in self._busy:
                process.kill()
            while self._idle:
                self._idle.pop().close()


def run_on_dask(pickled: bytes, timeout_s: float, senders_version: str) -> Reply:
    """Run a job on a Dask worker, in a process of its own, as it would run locally."""
    if senders_version != version("vrena"):
        raise RuntimeError(f"a worker has Vrena {version('vrena')}, and this machine has {senders_version}")
    return _dask_workers_processes().run(pickled, timeout_s)


@cache
def _dask_workers_processes() -> _ProcessPool:
    multiprocessing.current_process().daemon = False  # Dask's are daemons, which may not start processes.
    return _ProcessPool(threads=1)


def _connect(address: str) -> Any:
    require_extra("distributed", "cluster", "--cluster")
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). "
            "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None

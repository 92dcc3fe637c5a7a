"""The one way to run jobs: on local processes, or on Dask workers that share no folder with this machine.

    with Workers(jobs=4) as workers:
        for name, result in workers.run((name, partial(measure, run)) for name, run in runs.items()):
            print(name, result.message if isinstance(result, Failure) else result)

A job is anything that can be called with no arguments. It carries its data and returns its result, and names
no file. Either way it runs in a `JobProcess`, so the results are the same.
"""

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

from vrena_env.storage.errors import InputError, require_extra
from vrena_evaluation.jobs.parcel import pack, unpack
from vrena_evaluation.jobs.process import Failure, FullDisk, JobProcess

Key = TypeVar("Key")
Result = TypeVar("Result")
MOST_JOBS = 256
CONNECT_S = 10.0
NO_WORKERS_S = 60.0
"""How long a cluster may have no worker before we give up on it."""


class Workers:
    """`jobs` local processes (by default one for each core), or the Dask scheduler at `cluster`."""

    def __init__(self, jobs: int | None = None, cluster: str | None = None) -> None:
        if jobs is not None and not 1 <= jobs <= MOST_JOBS:
            raise InputError(f"The number of jobs must be from 1 to {MOST_JOBS}, not {jobs}.")
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.cluster, self._jobs = cluster, jobs or min(cores, MOST_JOBS)
        self._processes = _Processes(threads=max(cores // self._jobs, 1))
        self._stack = ExitStack()
        self._client: Any = self._stack.enter_context(_connect(cluster)) if cluster else None
        self._executor: Executor = (
            self._client.get_executor(pure=False)
            if self._client
            else self._stack.enter_context(ThreadPoolExecutor(self._jobs))
        )
        self._stack.callback(self._processes.stop)
        self._last_worker_s = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(
        self, jobs: Iterable[tuple[Key, Callable[[], Result]]], *, timeout_s: float = 3600.0
    ) -> Iterator[tuple[Key, Result | Failure]]:
        """Each job's key with its result, as they finish. Jobs are taken in order, as room comes free.

        One that raises, runs past `timeout_s` or crashes twice gives a `Failure`, and the others go on.
        A full disk is not the job's fault, and raises here.
        """
        waiting = iter(jobs)
        running: dict[Future[bytes | Failure], Key] = {}
        self._last_worker_s = time.monotonic()
        try:
            while True:
                for key, job in islice(waiting, max(self._room() - len(running), 0)):
                    running[self._submit(job, timeout_s)] = key
                if not running:
                    return
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), self._result(future)
        finally:
            for future in running:
                future.cancel()

    def _room(self) -> int:
        if not self.cluster:
            return self._jobs
        try:
            threads = sum(self._client.nthreads().values())
        except Exception as error:  # Dask has errors of many kinds for a lost connection.
            raise self._lost(error) from None
        if threads:
            self._last_worker_s = time.monotonic()
        elif time.monotonic() - self._last_worker_s > NO_WORKERS_S:
            raise InputError(
                f"The cluster at {self.cluster} has no workers. Start some with `dask worker {self.cluster}`."
            )
        return threads + 1

    def _submit(self, job: Callable[[], Any], timeout_s: float) -> Future[bytes | Failure]:
        try:
            parcel = pack(job)
        except Exception as error:  # An object's own __reduce__ can raise anything.
            failed: Future[bytes | Failure] = Future()
            failed.set_result(Failure("raised", f"It cannot be sent to another process ({error})."))
            return failed
        if not self.cluster:
            return self._executor.submit(self._processes.run, parcel, timeout_s)
        with warnings.catch_warnings():
            # Dask would rather scatter large data, but scattered data dies with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._executor.submit(run_on_dask, parcel, timeout_s, version("vrena"))

    def _result(self, future: Future[bytes | Failure]) -> Any:
        try:
            reply = future.result()
        except Exception as error:
            if not self.cluster:
                raise
            if type(error).__name__ == "KilledWorker":
                return Failure("crashed", "Every Dask worker that ran it died.")
            raise self._lost(error) from None
        result = reply if isinstance(reply, Failure) else unpack(reply)
        if isinstance(result, FullDisk):
            raise OSError(result.errno, os.strerror(result.errno), result.place)
        return result

    def _lost(self, error: Exception) -> InputError:
        return InputError(
            f"The cluster at {self.cluster} cannot run jobs ({type(error).__name__}: {error}). "
            "Check that its scheduler is up, and that it and the workers have this version of Vrena."
        )


class _Processes:
    """Starts a process whenever none is idle, and keeps it for later jobs, with its kernels loaded."""

    def __init__(self, threads: int) -> None:
        self._threads, self._stopped, self._lock = threads, False, threading.Lock()
        self._idle: list[JobProcess] = []
        self._busy: set[JobProcess] = set()

    def run(self, parcel: bytes, timeout_s: float) -> bytes | Failure:
        reply = self._try(parcel, timeout_s)
        # The job may be innocent, as when the system kills a process to free memory.
        crashed = isinstance(reply, Failure) and reply.kind == "crashed"
        return self._try(parcel, timeout_s) if crashed else reply

    def _try(self, parcel: bytes, timeout_s: float) -> bytes | Failure:
        with self._lock:
            if self._stopped:
                return Failure("crashed", "The workers were stopped.")
            process = self._idle.pop() if self._idle else JobProcess(self._threads)
            self._busy.add(process)
        reply = process.run(parcel, timeout_s)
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


def run_on_dask(parcel: bytes, timeout_s: float, senders_version: str) -> bytes | Failure:
    if senders_version != version("vrena"):
        raise RuntimeError(f"a worker has Vrena {version('vrena')}, and this machine has {senders_version}")
    return _dask_workers_processes().run(parcel, timeout_s)


@cache
def _dask_workers_processes() -> _Processes:
    return _Processes(threads=1)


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

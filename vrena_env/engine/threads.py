"""Spreading a kernel over threads. They are our own, because Numba's OpenMP threads do not survive `fork`.

Waking a thread can take as long as a step of a thousand worlds. So each side spins for a moment
before it sleeps. The flags for that are only hints: the queues carry the calls and the answers.
"""

import atexit
import os
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import accumulate
from queue import SimpleQueue
from threading import Thread
from time import perf_counter
from typing import Any

import numba
import numpy as np

from vrena_env.engine.compiled import kernel

_CALLED, _ANSWERED, _UNUSED = range(3)
"""A worker's flags. No one reads the last, so it is for a side that has nothing to signal."""
_MOST_PAUSES = 1000  # About half a millisecond.
_PAUSES_FOR_THE_GIL = 12  # The caller holds it until its own share starts. Asking sooner means sleep.
_REBALANCE_STEP = 0.02  # The share by which a thread's part grows or shrinks after each call.
_pause = numba.types.ExternalFunction("SwitchToThread" if os.name == "nt" else "sched_yield", numba.int32())


def in_threads(function: Callable[..., None], count: int, *arguments: Any, least: int = 128) -> None:
    """Call `function(*arguments, start, stop)` on shares of `range(count)`, each of at least `least` items.

    The number of threads follows `NUMBA_NUM_THREADS`.
    """
    shares = min(numba.config.NUMBA_NUM_THREADS, count // least)
    if shares <= 1:
        function(*arguments, 0, count)
        return
    parts = _parts_of(function, shares)
    cuts = [0, *(int(count * part) for part in accumulate(parts[:-1])), count]
    workers = [_worker(os.getpid(), share) for share in range(1, shares)]
    answers = SimpleQueue[Any]()
    began = perf_counter()
    ends = [0.0] * shares

    def run(share: int) -> None:
        function(*arguments, cuts[share], cuts[share + 1])
        ends[share] = perf_counter()

    for share, worker in enumerate(workers, 1):
        worker.call((run, share, answers))
    try:
        run(0)
    finally:
        for worker in workers:
            _flag_and_wait(worker.flags, _UNUSED, _ANSWERED, 0)
        faults = [answers.get() for _ in workers]
    for fault in filter(None, faults):
        raise fault
    _rebalance(parts, [end - began for end in ends])


@lru_cache(maxsize=64)
def _parts_of(function: Callable[..., None], shares: int) -> list[float]:
    """Each thread's part of a function's items. Cores differ in speed, and a worker starts late."""
    return [1 / shares] * shares


def _rebalance(parts: list[float], seconds: list[float]) -> None:
    """Shift the parts a little toward all threads ending together, so that one stall changes little."""
    mean_s = sum(seconds) / len(seconds)
    least = 0.2 / len(parts)  # A thread without work could not show its speed.
    factors = [1 + _REBALANCE_STEP if own_s < mean_s else 1 - _REBALANCE_STEP for own_s in seconds]
    weights = [max(part * factor, least) for part, factor in zip(parts, factors, strict=True)]
    parts[:] = [weight / sum(weights) for weight in weights]


class _KernelThread:
    """A thread that runs one share of each call."""

    def __init__(self) -> None:
        self.flags = np.ones(3, np.int64)
        _flag_and_wait(self.flags, _UNUSED, _UNUSED, 0)  # Loads the kernel, in the caller's thread.
        self._calls: SimpleQueue[Any] = SimpleQueue()
        self._thread = Thread(target=self._work, name="vrena", daemon=True)
        self._thread.start()
        atexit.register(self._stop)

    def call(self, call: tuple[Any, ...] | None) -> None:
        self._calls.put(call)
        self.flags[_ANSWERED] = 0
        self.flags[_CALLED] = 1

    def _work(self) -> None:
        while self._answer():
            self.flags[_CALLED] = not self._calls.empty()
            _flag_and_wait(self.flags, _ANSWERED, _CALLED, _PAUSES_FOR_THE_GIL)

    def _answer(self) -> bool:
        """Run the next call, and report its exception or None. Returns False when told to stop."""
        if (call := self._calls.get()) is None:
            return False
        run, share, answers = call
        try:
            run(share)
        except Exception as fault:
            answers.put(fault)
        else:
            answers.put(None)
        return True

    def _stop(self) -> None:
        self.call(None)
        self._thread.join(1)


@cache
def _worker(process_id: int, share: int) -> _KernelThread:
    """A share always goes to the same thread, whose cache is warm. A forked process starts its own."""
    return _KernelThread()


@kernel
def _flag_and_wait(flags: np.ndarray, own: int, awaited: int, pauses_after: int) -> None:
    """Set one flag, and spin without the GIL until another is set or the time is up."""
    flags[own] = 1
    for _ in range(_MOST_PAUSES):
        if flags[awaited]:
            break
        _pause()  # Whoever else needs this core gets it.
    for _ in range(pauses_after):
        _pause()

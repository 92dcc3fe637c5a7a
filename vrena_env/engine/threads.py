"""Spreading a kernel over threads. They are our own, because Numba's OpenMP threads do not survive `fork`."""

import os
from collections.abc import Callable
from functools import cache
from queue import SimpleQueue
from threading import Thread
from typing import Any

import numba


def in_threads(function: Callable[..., None], count: int, *arguments: Any, least: int = 128) -> None:
    """Call `function(*arguments, start, stop)` on shares of `range(count)`, each of at least `least` items.

    The number of threads follows `NUMBA_NUM_THREADS`.
    """
    shares = min(numba.config.NUMBA_NUM_THREADS, count // least)
    if shares <= 1:
        function(*arguments, 0, count)
        return
    cuts, faults = [count * share // shares for share in range(shares + 1)], SimpleQueue[Exception | None]()
    for share in range(1, shares):
        _worker(os.getpid(), share).put((function, (*arguments, cuts[share], cuts[share + 1]), faults))
    try:
        function(*arguments, 0, cuts[1])
    finally:
        reports = [faults.get() for _ in range(1, shares)]
    for fault in filter(None, reports):
        raise fault


@cache
def _worker(process_id: int, share: int) -> SimpleQueue:
    """A share always goes to the same thread, whose cache is warm."""
    calls = SimpleQueue[Any]()

    def work() -> None:
        while True:
            _answer(*calls.get())

    Thread(target=work, name=f"vrena-{share}", daemon=True).start()
    return calls


def _answer(function: Callable[..., None], arguments: tuple[Any, ...], faults: SimpleQueue) -> None:
    try:
        function(*arguments)
    except Exception as fault:
        faults.put(fault)
    else:
        faults.put(None)

"""The library's own process. Playing a policy or refining a bot in the server's would stall the game."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from multiprocessing.connection import Connection
from typing import Any

from vrena_env.arena.arena import Arena
from vrena_play.library import Library, Unavailable
from vrena_play.settings import PlaySettings

MOST_WAITING = 32
_furnishing: tuple[Arena, PlaySettings]


class Librarian:
    """Starts the process at the first request, and again if it dies."""

    def __init__(self, arena: Arena, settings: PlaySettings) -> None:
        self._arena, self._settings = arena, settings
        self._pool: ProcessPoolExecutor | None = None
        self._waiting = 0

    def submit(self, method: Callable[..., Any], *arguments: Any) -> Future:
        """Call a method of `Library` there."""
        if self._pool is None:
            context = multiprocessing.get_context("spawn")
            self._watched, self._lifeline = context.Pipe(duplex=False)
            self._pool = ProcessPoolExecutor(1, context, _open, (self._watched,))
            self._pool.submit(_furnish, self._arena, self._settings)
        return self._pool.submit(_call, method, *arguments)

    async def ask(self, method: Callable[..., Any], *arguments: Any) -> Any:
        if self._waiting >= MOST_WAITING:
            raise Unavailable("The server is busy. Try again in a moment.")
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self.submit(method, *arguments))
        except BrokenProcessPool:
            self.close()
            raise
        finally:
            self._waiting -= 1

    def close(self) -> None:
        if self._pool:
            self._lifeline.close()
            self._pool.shutdown(cancel_futures=True)
            self._watched.close()
            self._pool = None


def _open(lifeline: Connection) -> None:
    def leave_with_the_server() -> None:
        multiprocessing.connection.wait([lifeline])  # It closes even if the server is killed.
        os._exit(0)

    threading.Thread(target=leave_with_the_server, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _furnish(arena: Arena, settings: PlaySettings) -> None:
    """Apart from `_open`, because starting a process waits until it has read that one's arguments."""
    global _furnishing
    _furnishing = arena, settings


@cache
def _library() -> Library:
    """Made inside a call, so that whoever asked hears of its error."""
    return Library(*_furnishing)


def _call(method: Callable[..., Any], *arguments: Any) -> Any:
    return method(_library(), *arguments)

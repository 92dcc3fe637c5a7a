"""Keeps an object in a process of its own, so that slow or hanging code cannot stall the game."""

import atexit
import ctypes
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from numba.core import event

from vrena_env.storage.errors import InputError

_POLL_S = 0.1
_SPAWN = multiprocessing.get_context("spawn")


class BackgroundTimeout(InputError):
    """A call took longer than its limit, so its process was killed."""


class BackgroundWorker:
    """Calls the methods of `factory()` in another process, one call at a time.

    The process starts at the first call. If it dies or is killed, the next call starts a new one, with a new
    object. `name` says in messages what runs there.
    """

    def __init__(self, name: str, factory: Callable[[], Any]) -> None:
        self._name = name
        self._factory = factory
        self._caller = ThreadPoolExecutor(1, thread_name_prefix="vrena-worker")
        self._process: BaseProcess | None = None
        self._starting = threading.Lock()
        self._closed = False
        atexit.register(self.close)  # Python would otherwise wait for the process as it exits.

    def submit(self, method: Callable[..., Any], *arguments: Any, limit_s: float = float("inf")) -> Future:
        """Call `method(object, *arguments)`. Time spent compiling kernels does not count toward `limit_s`."""
        return self._caller.submit(self._call, method, arguments, limit_s)

    def close(self) -> None:
        """Kill the process. Calls that are under way or waiting fail at once."""
        atexit.unregister(self.close)
        with self._starting:
            self._closed = True
            if process := self._process:
                process.kill()
                process.join()

    def _call(self, method: Callable[..., Any], arguments: tuple, limit_s: float) -> Any:
        try:
            if self._process is None:
                self._start()
            self._pipe.send((method, arguments))
            self._wait_for_reply(limit_s)
            result, error = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._discard_process()
            cause = "The server is stopping" if self._closed else "It crashed, or was killed"
            raise InputError(f"The process of {self._name} has ended. {cause}.") from None
        if error:
            raise error
        return result

    def _start(self) -> None:
        with self._starting:
            if self._closed:
                raise EOFError
            self._pipe, other_end = _SPAWN.Pipe()
            self._compiling = _SPAWN.RawValue(ctypes.c_int, 0)
            process = _SPAWN.Process(target=_serve_calls, args=(other_end, self._compiling))
            process.start()
            other_end.close()
            self._process = process
        # The factory can be large. As an argument, it would block `start` if the process died early.
        self._pipe.send(self._factory)

    def _wait_for_reply(self, limit_s: float) -> None:
        waited_s = 0.0
        while not self._pipe.poll(_POLL_S):
            if not self._compiling.value:
                waited_s += _POLL_S
            if waited_s > limit_s:
                self._discard_process()
                raise BackgroundTimeout(
                    f"There was no answer from {self._name} within {limit_s:g} s. Look for a hang."
                )

    def _discard_process(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None


class _CompileCounter(event.Listener):
    """Keeps a shared count above zero while Numba compiles a kernel or loads one from its cache."""

    def __init__(self, count: ctypes.c_int) -> None:
        self._count = count

    def on_start(self, event: Any) -> None:
        self._count.value += 1

    def on_end(self, event: Any) -> None:
        self._count.value -= 1


def _serve_calls(pipe: Connection, compiling: ctypes.c_int) -> None:
    """The main function of the worker's process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the server, which then ends this process.
    threading.Thread(target=_exit_with_the_server, daemon=True).start()
    event.register("numba:compiler_lock", _CompileCounter(compiling))
    try:
        # The object is made inside a call, so that the caller hears of any error.
        hosted = cache(pipe.recv())
        while True:
            method, arguments = pipe.recv()
            pipe.send(_attempt(method, hosted, arguments))
    except (EOFError, ConnectionError):
        return


def _attempt(method: Callable[..., Any], hosted: Callable[[], Any], arguments: tuple) -> tuple[Any, Any]:
    """The call's result and its error, one of which is None."""
    try:
        return method(hosted(), *arguments), None
    except InputError as error:
        return None, error
    except Exception:  # A user's own exception may not survive pickling, but its text does.
        return None, RuntimeError(traceback.format_exc())


def _exit_with_the_server() -> None:
    server = multiprocessing.parent_process()
    assert server
    server.join()  # This returns even if the server is killed.
    os._exit(0)

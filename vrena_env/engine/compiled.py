"""How code is compiled and cached."""

import ast
import hashlib
import inspect
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import overload, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Reference counts are atomic, so threads that share an array would queue for it. Without them
# compiled code cannot allocate: callers pass in the arrays to fill.
OPTIONS = {"_nrt": False, "error_model": "numpy"}
_NEVER_COMPILED = "vrena_env.storage"
_VERSIONS: dict[Callable[..., Any], dict[type, Callable[..., Any]]] = {}


def inline(function: Function) -> Function:
    """Let compiled code call a function. Called from Python, it stays plain Python."""
    return register_jitable(forceinline=True, **OPTIONS)(function)


def subroutine(function: Function) -> Function:
    """Like `inline`, for a function too long to be copied into each caller."""
    return register_jitable(**OPTIONS)(function)


def dispatched(declared: Function) -> Function:
    """Make a function that runs the version which `implements` it for the type of its argument `physics`."""
    position = list(inspect.signature(declared).parameters).index("physics")
    versions: dict[type, Callable[..., Any]] = {}

    @wraps(declared)
    def call(*arguments: Any) -> Any:
        return versions[type(arguments[position])](*arguments)

    @overload(call, jit_options=OPTIONS | {"forceinline": True}, strict=False)
    def choose_version(*types: Any) -> Callable[..., Any]:
        return versions[types[position].instance_class]

    _VERSIONS[call] = versions
    return cast(Function, call)


def implements(declared: Callable[..., Any]) -> Callable[[Function], Function]:
    """Register a version of a `dispatched` function, for the type that its `physics` is annotated with."""

    def register(version: Function) -> Function:
        _VERSIONS[declared][version.__annotations__["physics"]] = version
        return inline(version)

    return register


@cache
def kernel(function: Function) -> Function:
    """Compile a function at its first call, and keep the result on disk. It runs without the GIL."""
    # Numba's cache notices edits to the function's own file alone, so the name covers its imports too.
    copy = FunctionType(function.__code__, function.__globals__, argdefs=function.__defaults__)
    copy.__qualname__ = f"{function.__qualname__}_{_source_digest(function.__module__)}"
    compiled = numba.njit(nogil=True, **OPTIONS)(copy)
    # The cache is beside the source, or else in the user's cache folder. Where neither can be written,
    # each process compiles for itself.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def _source_digest(module_name: str) -> str:
    """A hash of a module's source, and of all that it imports from Vrena, directly or not."""
    found = set()
    waiting = [module_name]
    while waiting:
        name = waiting.pop()
        if name not in found:
            found.add(name)
            waiting += _imported_by(name)
    return hashlib.sha256(b"".join(_source_of(name) for name in sorted(found))).hexdigest()[:10]


@cache
def _imported_by(module_name: str) -> list[str]:
    """The modules of Vrena that a module's top-level statements import, or import names from."""
    names = []
    for statement in ast.parse(_source_of(module_name)).body:
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            names += [statement.module, *(f"{statement.module}.{alias.name}" for alias in statement.names)]
    ours = [name for name in names if name.startswith("vrena_") and name in sys.modules]
    return [name for name in ours if not name.startswith(_NEVER_COMPILED)]


def _source_of(module_name: str) -> bytes:
    return Path(str(sys.modules[module_name].__file__)).read_bytes()


class _Announcer(event.Listener):
    """Explains the first run's pause, to whoever listens to the `vrena` logger."""

    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__module__.startswith("vrena_"):
            self.said = True
            cached = compiling.data["dispatcher"].stats.cache_path
            later = "Later runs load them from the cache" if cached else "Set NUMBA_CACHE_DIR to keep them"
            logging.getLogger("vrena").info("Compiling kernels. %s.", later)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())

"""Pickling code and data for a process that may be on another machine, with none of this one's files."""

import dataclasses
import hashlib
import io
import marshal
import pickle
import sys
import sysconfig
import threading
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import builtin_arenas, load_arena

_MOST_ARENAS = 4
_arenas: dict[str, Arena] = {}
_registry_lock = threading.Lock()


def pack(thing: object) -> bytes:
    """Pickle something together with the user's own code that it needs. Installed packages go by name."""
    with _registry_lock:
        users_modules = {module for module in list(sys.modules.values()) if _is_users_module(module)}
        for module in users_modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return _dumps(thing)
        except Exception:  # A module's globals hold a lock, say. It can still be imported where it lies.
            pass
        finally:
            for module in users_modules:
                cloudpickle.unregister_pickle_by_value(module)
        return _dumps(thing)


def unpack(pickled: bytes) -> Any:
    """Unpickle what `pack` made in this run. Nothing that is stored comes through here."""
    return pickle.loads(pickled)


def _dumps(thing: object) -> bytes:
    buffer = io.BytesIO()
    _JobPickler(buffer).dump(thing)
    return buffer.getvalue()


class _JobPickler(cloudpickle.Pickler):
    """Cloudpickle, with special treatment for code and for arenas."""

    def reducer_override(self, thing: Any) -> Any:
        if type(thing) is CodeType:  # Cloudpickle would drop the file's name, which a traceback needs.
            return marshal.loads, (marshal.dumps(thing),)
        if type(thing) is not Arena:
            return super().reducer_override(thing)
        return _same_arena, (_fields(thing),)


def arena_digest(arena: Arena) -> str:
    """A hash of everything in an arena: its shape, its physics, its markers and the rest."""
    digest = hashlib.sha256()
    for value in _fields(arena).values():
        digest.update(value.tobytes() if hasattr(value, "tobytes") else repr(value).encode())
    return digest.hexdigest()


def _fields(arena: Arena) -> dict[str, Any]:
    return {field.name: getattr(arena, field.name) for field in dataclasses.fields(arena)}


def _same_arena(fields: dict[str, Any]) -> Arena:
    """Unpickle equal arenas as one object, since ray trees and path fields are cached by its identity."""
    arena = Arena(**fields)
    key = arena_digest(arena)
    if arena.name in builtin_arenas() and key == arena_digest(load_arena(arena.name)):
        return load_arena(arena.name)
    if key not in _arenas and len(_arenas) == _MOST_ARENAS:
        del _arenas[next(iter(_arenas))]
    return _arenas.setdefault(key, arena)


def _is_users_module(module: object) -> bool:
    """Whether a module is a user's file, which no installation on another machine would have."""
    if type(module) is not ModuleType or sys.modules.get(module.__name__) is not module:
        return False
    file = module.__dict__.get("__file__")
    ours = module.__name__.startswith(("vrena_", "__main__"))
    return isinstance(file, str) and file.endswith(".py") and not ours and not _is_installed(file)


@cache
def _is_installed(file: str) -> bool:
    return not Path(file).is_absolute() or "-packages" in file or file.startswith(_installed_folders())


@cache
def _installed_folders() -> tuple[str, ...]:
    paths = sysconfig.get_paths()
    return tuple(paths[name] for name in ("stdlib", "platstdlib", "purelib", "platlib"))

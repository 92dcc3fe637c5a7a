"""From what a user calls an arena to the arena itself."""

import logging
import os
from collections.abc import Hashable
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Protocol

from vrena_env.arena.arena import Arena
from vrena_env.arena.source import ArenaSource, read_source
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import is_file

ArenaLike = Arena | str | os.PathLike[str]
_BUILTIN = Path(__file__).parent / "builtin"
_BUILTIN_NAMES = sorted(path.stem for path in _BUILTIN.glob("*.toml"))
_KEPT = 4
_recent: dict[tuple[object, ...], Arena] = {}


class NamesArena(Protocol):
    """What a recording or a bot stores of its arena."""

    @property
    def arena(self) -> str | None: ...
    @property
    def arena_file(self) -> str | None: ...
    @property
    def arena_fingerprint(self) -> str | None: ...


def builtin_arenas() -> list[str]:
    return list(_BUILTIN_NAMES)


def load_arena(arena: ArenaLike = "contrast") -> Arena:
    """A built-in arena by its name, or a user's by its .glb, .gltf, .obj or .toml file."""
    if isinstance(arena, Arena):
        return arena
    if isinstance(arena, str) and arena.lower() in builtin_arenas():
        return _builtin(arena.lower())
    source = find_source(arena)
    loaded = source.arena()
    # Search trees and paths are cached for each Arena object, so an unchanged file gives the same one again.
    plain = (value for value in vars(loaded).values() if isinstance(value, Hashable))
    key = (*plain, loaded.triangles.shape, hash(loaded.triangles.tobytes()), hash(loaded.colours.tobytes()))
    if key not in _recent:
        for warning in source.level.warnings if source.level else ():
            logging.getLogger("vrena").warning("%s Only colours are lost without it.", warning)
    kept = _recent[key] = _recent.pop(key, loaded)
    for oldest in list(_recent)[:-_KEPT]:
        _recent.pop(oldest, None)
    return kept


def find_source(arena: str | os.PathLike[str]) -> ArenaSource:
    """What an arena is made from."""
    if isinstance(arena, str) and arena.lower() in builtin_arenas():
        return read_source(_BUILTIN / f"{arena.lower()}.toml")
    path = Path(arena)
    if not is_file(path):
        names = ", ".join(builtin_arenas())
        raise InputError(f"{arena}: no such arena. Give a level's file, or one of: {names}.")
    # A link to a level keeps its own name and folder, so that the TOML file beside the link is found.
    return read_source(path.parent.resolve() / path.name)


def find_arena(stored: NamesArena, label: str, arena: ArenaLike | None = None) -> Arena:
    """`arena` if it is the one that was stored, by its surfaces or else by its name. By default, that one."""
    where = stored.arena_file or str(stored.arena)
    if arena is None and where.lower() not in builtin_arenas() and not is_file(where):
        raise InputError(f"{label} was played in {where}, which is not here. Give it with --arena.")
    loaded = load_arena(where if arena is None else arena)
    if stored.arena_fingerprint == loaded.fingerprint:
        return loaded
    if str(stored.arena).lower() != loaded.name.lower():
        raise InputError(
            f"{label} was played in {stored.arena}, not in {loaded.name}. "
            "Use recordings of one arena, and give that arena with --arena."
        )
    if stored.arena_fingerprint and arena is None:
        raise InputError(
            f"{label} was played in {where}, whose surfaces have changed since. "
            "Give the level as it was with --arena, or as it is if the change does not matter."
        )
    if stored.arena_fingerprint:
        _warn_of_change(loaded)
    return loaded


@lru_cache(maxsize=_KEPT)
def _warn_of_change(arena: Arena) -> None:
    """Once, and not for each recording."""
    logging.getLogger("vrena").warning("%s had other surfaces when this play was recorded.", arena.label)


@cache
def _builtin(name: str) -> Arena:
    return replace(find_source(name).arena(), file=None)

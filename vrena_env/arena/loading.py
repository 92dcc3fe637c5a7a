"""From what a user calls an arena to the arena itself."""

import logging
import os
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from vrena_env.arena.arena import Arena
from vrena_env.arena.source import ArenaSource, read_source
from vrena_env.errors import InputError
from vrena_env.recording.recording import Recording

ArenaLike = Arena | str | os.PathLike[str]
_BUILTIN = Path(__file__).parent / "builtin"
_KEPT = 4
_recent: dict[tuple[object, ...], Arena] = {}


def builtin_arenas() -> list[str]:
    return sorted(path.stem for path in _BUILTIN.glob("*.toml"))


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
    if not path.is_file():
        names = ", ".join(builtin_arenas())
        raise InputError(f"{arena}: no such arena. Give a level's file, or one of: {names}.")
    # A link to a level keeps its own name and folder, so that the TOML file beside the link is found.
    return read_source(path.parent.resolve() / path.name)


def arena_of(recordings: Sequence[Recording], arena: ArenaLike | None = None) -> Arena:
    """The arena that recordings were played in: `arena` if they agree with it, or else the one they name."""
    named = [recording for recording in recordings if recording.info.arena]
    if arena is None:
        if not named:
            raise InputError(f"{recordings[0].name} does not name its arena. Give one with --arena.")
        arena = named[0].info.arena_file or str(named[0].info.arena)
        if arena.lower() not in builtin_arenas() and not Path(arena).is_file():
            raise InputError(
                f"{named[0].name} was played in {arena}, which is not here. Give it with --arena."
            )
    loaded = load_arena(arena)
    for recording in named:
        played_in = str(recording.info.arena)
        if played_in.lower() != loaded.name.lower():
            raise InputError(
                f"{recording.name} was played in {played_in}, not in {loaded.name}. "
                "Use recordings of one arena, and give that arena with --arena."
            )
    return loaded


@cache
def _builtin(name: str) -> Arena:
    return replace(find_source(name).arena(), file=None)

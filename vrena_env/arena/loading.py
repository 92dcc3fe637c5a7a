"""From what a user calls an arena to the arena itself."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from vrena_env.arena.arena import Arena
from vrena_env.arena.arena_file import read_arena_file
from vrena_env.errors import InputError
from vrena_env.recording.recording import Recording

ArenaLike = Arena | str | os.PathLike[str]
_BUILTIN = Path(__file__).parent / "builtin"


def builtin_arenas() -> list[str]:
    return sorted(path.stem for path in _BUILTIN.glob("*.toml"))


def load_arena(arena: ArenaLike = "contrast") -> Arena:
    """A built-in arena by its name, or a user's by its file."""
    if isinstance(arena, Arena):
        return arena
    if isinstance(arena, str) and arena.lower() in builtin_arenas():
        return _builtin(arena.lower())
    if not Path(arena).is_file():
        names = ", ".join(builtin_arenas())
        raise InputError(f"{arena}: no such arena. Give a level's file, or one of: {names}.")
    return read_arena_file(Path(arena).resolve())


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
    return replace(read_arena_file(_BUILTIN / f"{name}.toml"), file=None)

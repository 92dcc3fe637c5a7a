"""What a check finds, and the wording of the problems that both ways of travel share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from vrena_env.arena.arena import Arena, Flag, Pickup, Spawn
from vrena_env.arena.sectors import Point
from vrena_env.games.flag_run.rules import FLAG_RADIUS_M
from vrena_env.recording.recording import Recording

Marker = Spawn | Flag | Pickup


@dataclass(frozen=True)
class Problem:
    kind: str
    """A fixed name, for scripts."""
    message: str
    mend: str
    position: Point | None = None
    """The position of the marker at fault."""
    proposed: Point | None = None
    """A place where the marker would work."""


@dataclass(eq=False)
class ArenaCheck:
    """What `check_arena` returns."""

    arena: Arena
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What is worth knowing, but is no obstacle to play."""
    paths: list[np.ndarray] = field(default_factory=list)
    """The shortest way to the goal, from each start that has one."""
    planner_runs: list[Recording] = field(default_factory=list)
    """The planner's trial runs. It is tried only if nothing else would stop it."""
    ground: np.ndarray | None = None
    """In an arena for walkers, the places for feet from which all of the main area can be reached."""
    pits: np.ndarray | None = None
    """In an arena for walkers, the places for feet that can be reached, but have no way back."""


NO_FLOOR = Problem(
    "no_floor",
    "There is no flat floor with room for a player above it.",
    "Check the level's scale and its up axis, or add a floor as a [[box]] in its TOML file.",
)


def missing_marker(kind: str, place: Point | None, is_frame_right: bool) -> Problem:
    """The lack of a spawn or a flag. The mend gives no position that another scale or up axis would move."""
    name = "spawn_blue" if kind == "spawn" else "flag_red"
    where = f" with position = {shown(place)}" if place and is_frame_right else ""
    mend = f"Add an empty node named {name} to the level, or a [[{kind}]]{where} to its TOML file."
    return Problem(f"no_{kind}", f"There is no {kind}.", mend, proposed=place)


def misplaced_marker(marker: Marker, kind: str, fault: str, place: Point | None) -> Problem:
    """A marker that must move, to `place` if there is one."""
    mend = f"Move it on to open floor{_for_example(place)}."
    return Problem(kind, f"{named(marker)} {fault}.", mend, marker.position, place)


def spawn_at_flag(spawn: Spawn, far_place: Point | None) -> Problem:
    message = f"{named(spawn)} is so near the flag that runs can end at once."
    mend = f"Move it away{_for_example(far_place)}, or lower its spread_m."
    return Problem("spawn_at_flag", message, mend, spawn.position, far_place)


def is_at_flag(spawn: Spawn, flag: Flag) -> bool:
    return math.dist(spawn.position, flag.position) < FLAG_RADIUS_M + spawn.spread_m


def goal_flag(arena: Arena) -> Flag:
    """The flag at which a run ends."""
    return next(flag for flag in arena.flags if (arena.standing_at(flag.position) == arena.goal).all())


def positions(markers: Sequence[Marker]) -> np.ndarray:
    return np.reshape([marker.position for marker in markers], (-1, 3))


def named(marker: Marker) -> str:
    """Such as "The blue spawn at [1, 0, 2]"."""
    which = marker.kind if isinstance(marker, Pickup) else marker.team
    words = ["The", which, type(marker).__name__.lower(), "at", shown(marker.position)]
    return " ".join(filter(None, words))


def shown(point: Point) -> str:
    """A position as it is written in a TOML file."""
    return f"[{', '.join(f'{round(value, 2) + 0.0:g}' for value in point)}]"


def listed(points: Sequence[Point]) -> str:
    """The first three positions."""
    return ", ".join(map(shown, points[:3])) + (" and more" if len(points) > 3 else "")


def _for_example(place: Point | None) -> str:
    return f", for example to {shown(place)}" if place else ""

"""What would keep bots from playing in an arena, each with its mend."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from vrena_env.arena.arena import Arena, Flag, Pickup, Spawn
from vrena_env.arena.loading import find_source
from vrena_env.arena.sectors import Point
from vrena_env.arena.source import ArenaSource
from vrena_env.engine.queries import cast_rays
from vrena_env.games.flag_run.rules import FLAG_RADIUS_M
from vrena_env.locomotion.hooks.navigation import goal_field, read_field
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike
from vrena_evaluation.arena_check.frame import UNITS, better_scale, lies_on_its_side, span_m
from vrena_evaluation.arena_check.places import UP, Places, has_room, is_enclosed, look_around
from vrena_evaluation.arena_check.reach import body_fits, hooks_carry

Marker = Spawn | Flag | Pickup


@dataclass(frozen=True)
class Problem:
    kind: str
    """A fixed name, for scripts."""
    message: str
    mend: str
    position: Point | None = None
    """Of the marker at fault."""
    proposed: Point | None = None
    """A place where the marker would work."""


@dataclass(eq=False)
class ArenaCheck:
    """What `check_arena` returns."""

    arena: Arena
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Worth knowing, but no obstacle to play."""
    paths: list[np.ndarray] = field(default_factory=list)
    """The shortest way through the air to the goal, from each start that has one."""


def check_arena(arena: PathLike) -> ArenaCheck:
    """List the problems of a level, a TOML file or a built-in arena. Only an unreadable file raises."""
    return check_source(find_source(arena))


def check_source(source: ArenaSource) -> ArenaCheck:
    arena = source.arena()
    check, places = ArenaCheck(arena), Places(arena)
    check.problems += _frame(source, arena)
    check.problems += [*_missing(places, is_final=not check.problems), *_misplaced(places)]
    if arena.spawns and arena.flags:
        misplaced = {problem.position for problem in check.problems}
        if goal_flag(arena).position not in misplaced:
            _follow_routes(check, places, [each for each in arena.starts if each.position not in misplaced])
    if level := source.level:
        check.notes += [f"{warning} Only colours are lost without it." for warning in level.warnings]
        check.notes += level.notes
        if flat := len(level.triangles) + len(source.spec.surfaces()[0]) - len(arena.triangles):
            check.notes.append(f"Triangles without area are left out: {flat:,}.")
    return check


def goal_flag(arena: Arena) -> Flag:
    return next(flag for flag in arena.flags if (arena.standing_at(flag.position) == arena.goal).all())


def _frame(source: ArenaSource, arena: Arena) -> Iterator[Problem]:
    if factor := better_scale(arena):
        reason = f", as if it were in {UNITS[factor]}" if UNITS.get(factor) else ""
        mend = f"Set scale = {source.spec.scale * factor:.6g} in its TOML file, which makes it"
        mend = (
            f"{mend} {span_m(arena) * factor:.0f} m." if source.level else "Give all its lengths in metres."
        )
        if factor < 1 and source.level:
            mend += ' If a sky or a backdrop is the cause, leave that out: ignore = ["Sky*"].'
        yield Problem(
            "implausible_scale",
            f"The scale is implausible: the level is {float(f'{span_m(arena):.3g}'):,g} m across{reason}, "
            f"and a player is {arena.physics.height_m:g} m tall.",
            mend,
        )
    if source.level and "up" not in source.spec.model_fields_set and lies_on_its_side(arena):
        yield Problem(
            "on_its_side",
            "The level seems to lie on its side: it is flat along Z, and +Y is up here.",
            'Set up = "z" in its TOML file, or up = "y" if it is meant so.',
        )


def _missing(places: Places, is_final: bool) -> Iterator[Problem]:
    """Positions are given only if the frame `is_final`, since another scale would move them."""
    arena = places.arena
    if arena.spawns and arena.flags:
        return
    start = arena.starts[0].position if arena.spawns else places.farthest(arena.goal if arena.flags else None)
    wanted = [("spawn", "spawn_blue", start)] if not arena.spawns else []
    wanted += [("flag", "flag_red", places.farthest(start))] if not arena.flags else []
    for kind, name, place in wanted:
        where = f" with position = {_shown(place)}" if place and is_final else ""
        mend = f"Add an empty node named {name} to the level, or a [[{kind}]]{where} to its TOML file."
        yield Problem(f"no_{kind}", f"There is no {kind}.", mend, proposed=place)
    if start is None:
        yield Problem(
            "no_floor",
            "There is no flat floor with room for a player above it.",
            "Check the level's scale and its up axis, or add a floor as a [[box]] in its TOML file.",
        )


def _misplaced(places: Places) -> Iterator[Problem]:
    arena = places.arena
    pairs: list[tuple[Sequence[Marker], Sequence[Marker]]]
    pairs = [(arena.spawns, arena.flags), (arena.flags, arena.spawns), (arena.pickups, arena.spawns)]
    for markers, others in pairs:
        regions = set(_regions(places, others).tolist()) - {-1}
        is_open_air = not is_enclosed(arena, _centres(arena, others)).all()
        for marker, region in zip(markers, _regions(places, markers), strict=True):
            kind, centre = type(marker).__name__.lower(), arena.standing_at(marker.position)
            # A flag is touched from a distance, so only a spawn needs room for the whole body.
            cramped = kind == "spawn" and not has_room(arena, marker.position, 0.7)
            if cramped or (region not in regions and _is_in_solid(arena, centre, is_open_air)):
                fault = "is inside" if kind == "spawn" else "is unreachable: it is inside"
                yield _to_move(places, marker, f"{kind}_in_wall", f"{fault} a wall or a closed mesh")
            elif kind == "spawn" and cast_rays(arena, centre, -UP)[0] == math.inf:
                yield _to_move(places, marker, "spawn_over_nothing", "has no floor under it")


def _centres(arena: Arena, markers: Sequence[Marker]) -> np.ndarray:
    return arena.standing_at(np.reshape([marker.position for marker in markers], (-1, 3)))


def _regions(places: Places, markers: Sequence[Marker]) -> np.ndarray:
    points = places.lattice_points(_centres(places.arena, markers))
    return np.where(points >= 0, places.regions[points], -1)


def _is_in_solid(arena: Arena, centre: np.ndarray, is_open_air: bool) -> bool:
    """A wide closed mesh is taken for a room, unless other markers show that play is outside of it."""
    if not is_enclosed(arena, centre):
        return False
    return is_open_air or bool(look_around(arena, centre)[0].max() < span_m(arena) / 3)


def _follow_routes(check: ArenaCheck, places: Places, starts: list[Spawn]) -> None:
    arena, flag = check.arena, goal_flag(check.arena)
    try:
        costs, onward = places.space.paths_to(arena.goal)
    except InputError:
        fault = "is unreachable: it is far outside the level, or has no room around it"
        check.problems.append(_to_move(places, flag, "unreachable_goal", fault))
        return
    stuck: dict[tuple[str, str], list[Spawn]] = {}
    verdicts: dict[int, tuple[str, str] | None] = {}
    for spawn in starts:
        centre = arena.standing_at(spawn.position)
        point = int(places.lattice_points(centre[None])[0])
        if math.dist(centre, arena.goal) < FLAG_RADIUS_M + spawn.spread_m:
            message = f"{_named(spawn)} is so near the flag that runs can end at once."
            far = places.farthest(flag.position)
            mend = f"Move it away{f', for example to {_shown(far)}' if far else ''}, or lower its spread_m."
            check.problems.append(Problem("spawn_at_flag", message, mend, spawn.position, far))
            continue
        if point not in verdicts:
            verdicts[point] = _obstacle(places, centre, point if costs[point] < math.inf else -1)
        if obstacle := verdicts[point]:
            stuck.setdefault(obstacle, []).append(spawn)
            continue
        path = [point]
        while onward[path[-1]] != path[-1]:
            path.append(onward[path[-1]])
        check.paths.append(np.vstack([centre, places.space.points[path], arena.goal]))
    for (cause, mend), spawns in stuck.items():
        origin = ", ".join(_shown(spawn.position) for spawn in spawns[:3]) + " and more" * (len(spawns) > 3)
        message = f"{_named(flag)} is unreachable from the spawn at {origin}: {cause}."
        check.problems.append(Problem("unreachable_goal", message, mend, flag.position))


def _obstacle(places: Places, start: np.ndarray, point: int) -> tuple[str, str] | None:
    """Why the goal is out of reach, and the mend. `point` is the start on the lattice, or −1 for no path."""
    arena, physics, goal = places.arena, places.arena.physics, places.arena.goal

    def to_goal(points: np.ndarray) -> np.ndarray:
        costs = read_field(goal_field(arena), points)[0]
        return np.where(costs < math.inf, costs, 1e7 + np.linalg.norm(points - goal, axis=1))

    fits = body_fits(arena, start, goal, to_goal)
    if fits is None and has_room(arena, goal_flag(arena).position, 0.7):  # The flag's side may be smaller.
        fits = body_fits(arena, goal, start, lambda points: np.linalg.norm(points - start, axis=1))
    if point < 0 and fits:
        return (
            f"the way is too narrow for bots to find, as they plan in steps of {places.space.cell_m:.1f} m",
            "Widen the way, or leave distant scenery out with `ignore`, which makes the steps finer.",
        )
    if point < 0:
        return "walls seal them off from each other", "Open a way between them, or move one of the two."
    if fits is False:
        return (
            f"no opening fits a body that is {2 * physics.radius_m:g} m wide and {physics.height_m:g} m tall",
            "Widen the opening, or lower radius_m and height_m under [physics].",
        )
    if not hooks_carry(places.space, places.regions == places.regions[point], start, goal):
        return (
            f"a gap on the way is more than a flight and a hook's {physics.reach_m:g} m can cross",
            "Add a [[box]] or a mesh to hook on to, move the flag, or raise reach_m under [physics].",
        )
    return None


def _to_move(places: Places, marker: Marker, kind: str, fault: str) -> Problem:
    arena = places.arena
    others = arena.flags if isinstance(marker, Spawn) else arena.spawns if isinstance(marker, Flag) else ()
    apart_m = FLAG_RADIUS_M + max((spawn.spread_m for spawn in arena.spawns), default=0) + 1
    place = places.nearest(marker.position, [other.position for other in others], apart_m)
    mend = f"Move it on to open floor{f', for example to {_shown(place)}' if place else ''}."
    return Problem(kind, f"{_named(marker)} {fault}.", mend, marker.position, place)


def _named(marker: Marker) -> str:
    which = marker.kind if isinstance(marker, Pickup) else marker.team
    return f"The {f'{which} ' if which else ''}{type(marker).__name__.lower()} at {_shown(marker.position)}"


def _shown(point: Point) -> str:
    return f"[{', '.join(f'{round(value, 2) + 0.0:g}' for value in point)}]"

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
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike
from vrena_evaluation.arena_check.frame import UNITS, better_scales, lies_on_its_side, span_m
from vrena_evaluation.arena_check.places import UP, Places, has_room, is_enclosed, look_around
from vrena_evaluation.arena_check.reach import Obstacle, routes_to_goal
from vrena_evaluation.arena_check.trial import candidate_courses, goal_flag, play_planner, playable_course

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
    """The shortest way through the air to the goal, from each start that has one."""
    planner_runs: list[Recording] = field(default_factory=list)
    """The planner's trial runs. It is tried only if nothing else is wrong."""


def check_arena(arena: PathLike, *, try_planner: bool = True) -> ArenaCheck:
    """List what would keep bots from playing in an arena. Only a file that cannot be read raises an error.

    Args:
        arena: A level's file, a TOML file, or the name of a built-in arena.
        try_planner: Whether to let the planner play, both to test the markers and to choose those that are
            proposed. Without it, only the geometry is checked, which is quicker.
    """
    return check_source(find_source(arena), try_planner=try_planner)


def check_source(source: ArenaSource, *, try_planner: bool = True) -> ArenaCheck:
    """As `check_arena`, for files that have been read."""
    arena = source.arena()
    places = Places(arena)
    check = ArenaCheck(arena, list(_frame_problems(source, arena)), list(_level_notes(source, arena)))
    is_frame_right = not check.problems
    on_hooks = arena.physics.travel == "hooks"
    if not arena.spawns or (on_hooks and not arena.flags):  # A walker can roam without a flag.
        _propose_missing_markers(check, places, is_frame_right, try_planner and on_hooks)
    check.problems += _misplaced_markers(places)
    if not on_hooks:
        check.notes.append("The routes of walkers are not checked, and no bot was tried.")
    elif arena.spawns and arena.flags:
        _check_routes(check, places)
        if try_planner and not check.problems:
            _try_planner(check)
    return check


def _level_notes(source: ArenaSource, arena: Arena) -> Iterator[str]:
    if level := source.level:
        yield from (f"{warning} Only colours are lost without it." for warning in level.warnings)
        yield from level.notes
        box_and_panel_triangles, _ = source.spec.surfaces()
        if without_area := len(level.triangles) + len(box_and_panel_triangles) - len(arena.triangles):
            yield f"Triangles without area are left out: {without_area:,}."


def _frame_problems(source: ArenaSource, arena: Arena) -> Iterator[Problem]:
    if factors := better_scales(arena):
        across_m = float(f"{span_m(arena):.3g}")
        message = (
            f"The scale is implausible: the level is {across_m:,g} m across, "
            f"and a player is {arena.physics.height_m:g} m tall."
        )
        mend = _scale_mend(source, arena, factors) if source.level else "Give all its lengths in metres."
        yield Problem("implausible_scale", message, mend)
    if source.level and "up" not in source.spec.model_fields_set and lies_on_its_side(arena):
        yield Problem(
            "on_its_side",
            "The level seems to lie on its side: it is flat along Z, and +Y is up here.",
            'Set up = "z" in its TOML file, or up = "y" if it is meant so.',
        )


def _scale_mend(source: ArenaSource, arena: Arena, factors: list[float]) -> str:
    choices = []
    for factor in factors:
        unit = f" if it is in {UNITS[factor]}" if factor in UNITS else ""
        choices.append(f"scale = {source.spec.scale * factor:.6g}{unit} ({span_m(arena) * factor:.0f} m)")
    mend = f"In its TOML file, set {', or '.join(choices)}."
    if len(factors) > 1:
        mend += " --write-toml takes the first, unless --scale gives another."
    if factors[0] < 1:
        mend += ' If a sky or a backdrop is the cause, leave that out: ignore = ["Sky*"].'
    return mend


def _propose_missing_markers(
    check: ArenaCheck, places: Places, is_frame_right: bool, try_planner: bool
) -> None:
    """Add a problem for each missing marker. Mends give no position that another frame would move."""
    arena = check.arena
    courses = candidate_courses(places)
    course = courses[0] if courses else None
    if course and is_frame_right and try_planner:
        if playable := playable_course(arena, courses):
            course = playable
        else:
            check.notes.append(
                "The planner finished none of the courses that were tried, so the proposed markers may not "
                "work either. A level plays best with something overhead to hook on to."
            )
    spawn, flag = course or (None, None)
    missing = []
    if not arena.spawns:
        missing.append(("spawn", "spawn_blue", spawn))
    if not arena.flags and arena.physics.travel == "hooks":
        missing.append(("flag", "flag_red", flag))
    for kind, name, place in missing:
        where = f" with position = {_shown(place)}" if place and is_frame_right else ""
        mend = f"Add an empty node named {name} to the level, or a [[{kind}]]{where} to its TOML file."
        check.problems.append(Problem(f"no_{kind}", f"There is no {kind}.", mend, proposed=place))
    if course is None:
        message = "There is no flat floor with room for a player above it."
        mend = "Check the level's scale and its up axis, or add a floor as a [[box]] in its TOML file."
        check.problems.append(Problem("no_floor", message, mend))


def _misplaced_markers(places: Places) -> Iterator[Problem]:
    """Markers that are inside a solid, and spawns without a floor."""
    arena = places.arena
    counterparts: list[tuple[Sequence[Marker], Sequence[Marker]]] = [
        (arena.spawns, arena.flags),
        (arena.flags, arena.spawns),
        (arena.pickups, arena.spawns),
    ]
    for markers, others in counterparts:
        # A marker that shares its space with a counterpart is in a room, whichever way the walls face.
        played_regions = set(places.regions_at(_positions(others)).tolist()) - {-1}
        play_is_outside = not is_enclosed(arena, arena.standing_at(_positions(others))).all()
        for marker, region in zip(markers, places.regions_at(_positions(markers)), strict=True):
            kind = type(marker).__name__.lower()
            centre = arena.standing_at(marker.position)
            # A flag is touched from a distance, so only a spawn needs room for the whole body.
            is_cramped = kind == "spawn" and not has_room(arena, marker.position, 0.7)
            if is_cramped or (region not in played_regions and _is_in_solid(arena, centre, play_is_outside)):
                fault = "is inside" if kind == "spawn" else "is unreachable: it is inside"
                yield _misplaced(places, marker, f"{kind}_in_wall", f"{fault} a wall or a closed mesh")
            elif kind == "spawn" and cast_rays(arena, centre, -UP)[0] == math.inf:
                yield _misplaced(places, marker, "spawn_over_nothing", "has no floor under it")


def _is_in_solid(arena: Arena, centre: np.ndarray, play_is_outside: bool) -> bool:
    """Whether a point is in a closed mesh. A wide one counts as a room, unless play is outside of it."""
    if not is_enclosed(arena, centre):
        return False
    distances, _ = look_around(arena, centre)
    return play_is_outside or bool(distances.max() < span_m(arena) / 3)


def _check_routes(check: ArenaCheck, places: Places) -> None:
    """Add the path from each well-placed spawn to the flag, or else a problem."""
    arena = check.arena
    flag = goal_flag(arena)
    misplaced = {problem.position for problem in check.problems}
    if flag.position in misplaced:
        return
    spawns = []
    for spawn in arena.starts:
        if spawn.position in misplaced:
            continue
        if math.dist(spawn.position, flag.position) >= FLAG_RADIUS_M + spawn.spread_m:
            spawns.append(spawn)
            continue
        far = next(iter(places.away_from(flag.position)), None)
        message = f"{_named(spawn)} is so near the flag that runs can end at once."
        mend = f"Move it away{_for_example(far)}, or lower its spread_m."
        check.problems.append(Problem("spawn_at_flag", message, mend, spawn.position, far))

    try:
        routes = routes_to_goal(places, spawns)
    except InputError:
        fault = "is unreachable: it is far outside the level, or has no room around it"
        check.problems.append(_misplaced(places, flag, "unreachable_goal", fault))
        return
    blocked: dict[Obstacle, list[Spawn]] = {}
    for spawn, route in zip(spawns, routes, strict=True):
        if isinstance(route, Obstacle):
            blocked.setdefault(route, []).append(spawn)
        else:
            check.paths.append(route)
    for obstacle, origins in blocked.items():
        listed = ", ".join(_shown(spawn.position) for spawn in origins[:3])
        more = " and more" if len(origins) > 3 else ""
        message = f"{_named(flag)} is unreachable from the spawn at {listed}{more}: {obstacle.cause}."
        check.problems.append(Problem("unreachable_goal", message, obstacle.mend, flag.position))


def _try_planner(check: ArenaCheck) -> None:
    """Let the planner play, and add a problem if it fails in most of its runs."""
    runs = check.planner_runs = play_planner(check.arena)
    reached = sum(run.succeeded for run in runs)
    if reached >= len(runs) / 2:
        return
    fell = sum(run.info.outcome == "fell" for run in runs)
    message = (
        f"The planner reached the flag in only {reached} of {len(runs)} runs. "
        f"It fell in {fell}, and ran out of time in {len(runs) - reached - fell}."
    )
    mend = (
        "Add something overhead to hook on to, widen the way, or move the markers. --out draws the runs, "
        "and for an arena without a spawn and a flag, --write-toml proposes a pair that works."
    )
    check.problems.append(Problem("planner_fails", message, mend, goal_flag(check.arena).position))


def _misplaced(places: Places, marker: Marker, kind: str, fault: str) -> Problem:
    """The problem of a marker that must move, with the nearest place that keeps spawns and flags apart."""
    arena = places.arena
    others = {Spawn: arena.flags, Flag: arena.spawns}.get(type(marker), ())
    apart_m = FLAG_RADIUS_M + max((spawn.spread_m for spawn in arena.spawns), default=0) + 1
    place = places.nearest(marker.position, [other.position for other in others], apart_m)
    mend = f"Move it on to open floor{_for_example(place)}."
    return Problem(kind, f"{_named(marker)} {fault}.", mend, marker.position, place)


def _positions(markers: Sequence[Marker]) -> np.ndarray:
    return np.reshape([marker.position for marker in markers], (-1, 3))


def _named(marker: Marker) -> str:
    """Such as "The blue spawn at [1, 0, 2]"."""
    which = marker.kind if isinstance(marker, Pickup) else marker.team
    words = ["The", which, type(marker).__name__.lower(), "at", _shown(marker.position)]
    return " ".join(filter(None, words))


def _for_example(place: Point | None) -> str:
    return f", for example to {_shown(place)}" if place else ""


def _shown(point: Point) -> str:
    return f"[{', '.join(f'{round(value, 2) + 0.0:g}' for value in point)}]"

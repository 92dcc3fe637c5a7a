"""Checking the markers of an arena in which players travel by hook."""

import math
from collections.abc import Iterator, Sequence

from vrena_env.arena.sectors import Point
from vrena_env.engine.queries import cast_rays
from vrena_env.storage.errors import InputError
from vrena_evaluation.arena_check.findings import (
    NO_FLOOR,
    ArenaCheck,
    Marker,
    Problem,
    goal_flag,
    is_at_flag,
    listed,
    misplaced_marker,
    missing_marker,
    named,
    positions,
    spawn_at_flag,
)
from vrena_evaluation.arena_check.places import (
    UP,
    Places,
    has_room,
    is_enclosed,
    is_in_solid,
    nearest_place_for,
)
from vrena_evaluation.arena_check.reach import Obstacle, routes_to_goal
from vrena_evaluation.arena_check.trial import candidate_courses, playable_course


def check_for_hooks(check: ArenaCheck, is_frame_right: bool, try_planner: bool) -> None:
    """Add the problems of the arena's markers to `check`, and the paths between them."""
    arena = check.arena
    places = Places(arena)
    has_both = arena.spawns and arena.flags
    if not has_both:
        _propose_missing_markers(check, places, is_frame_right, try_planner)
    check.problems += _misplaced_markers(places)
    if has_both:
        _check_routes(check, places)


def _propose_missing_markers(
    check: ArenaCheck, places: Places, is_frame_right: bool, try_planner: bool
) -> None:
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
    if not arena.spawns:
        check.problems.append(missing_marker("spawn", spawn, is_frame_right))
    if not arena.flags:
        check.problems.append(missing_marker("flag", flag, is_frame_right))
    if course is None:
        check.problems.append(NO_FLOOR)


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
        played_regions = set(places.regions_at(positions(others)).tolist()) - {-1}
        play_is_outside = not is_enclosed(arena, arena.standing_at(positions(others))).all()
        for marker, region in zip(markers, places.regions_at(positions(markers)), strict=True):
            kind = type(marker).__name__.lower()
            centre = arena.standing_at(marker.position)
            # A flag is touched from a distance, so only a spawn needs room for the whole body.
            is_cramped = kind == "spawn" and not has_room(arena, marker.position, 0.7)
            if is_cramped or (region not in played_regions and is_in_solid(arena, centre, play_is_outside)):
                fault = "is inside" if kind == "spawn" else "is unreachable: it is inside"
                yield _misplaced(places, marker, f"{kind}_in_wall", f"{fault} a wall or a closed mesh")
            elif kind == "spawn" and cast_rays(arena, centre, -UP)[0] == math.inf:
                yield _misplaced(places, marker, "spawn_over_nothing", "has no floor under it")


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
        if is_at_flag(spawn, flag):
            far_place = next(iter(places.away_from(flag.position)), None)
            check.problems.append(spawn_at_flag(spawn, far_place))
        else:
            spawns.append(spawn)

    try:
        routes = routes_to_goal(places, spawns)
    except InputError:
        fault = "is unreachable: it is far outside the level, or has no room around it"
        check.problems.append(_misplaced(places, flag, "unreachable_goal", fault))
        return
    blocked: dict[Obstacle, list[Point]] = {}
    for spawn, route in zip(spawns, routes, strict=True):
        if isinstance(route, Obstacle):
            blocked.setdefault(route, []).append(spawn.position)
        else:
            check.paths.append(route)
    for obstacle, origins in blocked.items():
        message = f"{named(flag)} is unreachable from the spawn at {listed(origins)}: {obstacle.cause}."
        check.problems.append(Problem("unreachable_goal", message, obstacle.mend, flag.position))


def _misplaced(places: Places, marker: Marker, kind: str, fault: str) -> Problem:
    return misplaced_marker(marker, kind, fault, nearest_place_for(marker, places.arena, places.feet))

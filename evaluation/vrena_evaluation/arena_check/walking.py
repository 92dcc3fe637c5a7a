"""Checking an arena for walkers, on the graph of where they can step, jump, drop or be carried."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import connected_components, dijkstra

from vrena_env.arena.arena import Pickup, Spawn
from vrena_env.arena.carriers import Teleporter
from vrena_env.arena.sectors import Point
from vrena_env.engine.queries import cast_rays
from vrena_env.games.flag_run.rules import FLAG_RADIUS_M
from vrena_env.locomotion.walking.graph import WalkGraph, walk_graph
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
    positions,
    shown,
    spawn_at_flag,
)
from vrena_evaluation.arena_check.places import (
    UP,
    as_point,
    has_room,
    is_enclosed,
    is_in_solid,
    nearest_place,
    nearest_place_for,
    play_weights,
)

_SAMPLED_NODES = 3000
_LEAST_PIT_M2 = 1.0
_PICKUP_TOUCH_M = 1.0
"""How far beyond the body's edge a pickup counts as reached."""


class _Ground:
    """The graph's nodes, sorted by how they are joined to the main area, which is where play goes on."""

    def __init__(self, graph: WalkGraph) -> None:
        self.graph = graph
        self.arena = arena = graph.arena
        self.links = graph.matrix()
        self.feet = graph.nodes - arena.standing_at((0, 0, 0))
        spawn_nodes = graph.nearest(arena.standing_at(positions(arena.spawns)))
        from_spawns = np.isfinite(dijkstra(self.links, indices=spawn_nodes, min_only=True))

        # An area's nodes all reach each other. Those that a spawn leads to count for more, but not so much
        # that a spawn in a pit would make the pit the main area.
        _, areas = connected_components(self.links, connection="strong")
        sample = np.random.default_rng(0).permutation(len(areas))[:_SAMPLED_NODES]
        weights = play_weights(arena, graph.nodes[sample]) * np.where(from_spawns[sample], 10, 1)
        self.is_main = areas == np.bincount(areas[sample], weights).argmax()
        main_node = self.is_main.argmax()
        self.leads_to_main = np.isfinite(dijkstra(self.links.T, indices=main_node))
        self.is_reached = np.isfinite(dijkstra(self.links, indices=main_node))

        is_roomy = self.is_main & graph.is_open
        self.places = self.feet[is_roomy if is_roomy.any() else self.is_main]
        """The feet that suit a marker."""
        self.play_is_outside = not is_enclosed(arena, graph.nodes[sample[self.is_main[sample]]]).all()

    def node_at(self, feet: Point) -> int:
        return int(self.graph.nearest(self.arena.standing_at(feet)))

    def is_in_wall(self, feet: Point) -> bool:
        """Whether a body there cuts a surface, or is shut in a closed mesh."""
        if not has_room(self.arena, feet, 0.7):
            return True
        is_cut_off = not self.leads_to_main[self.node_at(feet)]
        return is_cut_off and is_in_solid(self.arena, self.arena.standing_at(feet), self.play_is_outside)

    def has_floor_under(self, feet: np.ndarray) -> bool:
        """Whether there is a floor under any part of a body at any of these feet."""
        corners = np.array([(0, 0, 0), (1, 0, 1), (1, 0, -1), (-1, 0, 1), (-1, 0, -1)])
        origins = self.arena.standing_at(feet)[..., None, :] + corners * self.arena.physics.radius_m
        return bool(np.isfinite(cast_rays(self.arena, origins, -UP)[0]).any())

    def farthest_from(self, position: Point) -> Point:
        return as_point(self.places[np.linalg.norm(self.places - position, axis=1).argmax()])

    def misplaced(self, marker: Marker, kind: str, fault: str) -> Problem:
        return misplaced_marker(marker, kind, fault, nearest_place_for(marker, self.arena, self.places))


def check_for_walkers(check: ArenaCheck, is_frame_right: bool) -> None:
    """Add the problems of the arena's markers and teleporters to `check`, and its ground and its pits."""
    arena = check.arena
    try:
        ground = _Ground(walk_graph(arena))
    except InputError:
        check.problems.append(NO_FLOOR)
        return
    if not arena.spawns:
        middle = nearest_place(ground.places, ground.places.mean(axis=0))
        place = ground.farthest_from(goal_flag(arena).position) if arena.flags else middle
        check.problems.append(missing_marker("spawn", place, is_frame_right))
    for spawn in arena.spawns:
        check.problems += _spawn_problems(ground, spawn)
    if arena.spawns and arena.flags:
        _check_routes(check, ground)
    for teleporter in arena.teleporters:
        check.problems += _teleporter_problems(ground, teleporter)
    for pickup in arena.pickups:
        if not _is_within_touch(ground, pickup):
            check.problems.append(
                ground.misplaced(pickup, "pickup_unreachable", "is out of a walker's reach")
            )

    check.ground = ground.feet[ground.is_main]
    pits = _pits(ground)
    check.pits = np.concatenate([np.empty((0, 3)), *pits])
    if pits:
        middles = [as_point(np.median(pit, axis=0).round(1)) for pit in pits]
        check.notes.append(
            f"Pits that a walker can get into, but not back from: {len(pits)}, at {listed(middles)}. "
            "Unless that is meant, add stairs, a lift, a pad or a teleporter."
        )


def _spawn_problems(ground: _Ground, spawn: Spawn) -> Iterator[Problem]:
    if ground.is_in_wall(spawn.position):
        yield ground.misplaced(spawn, "spawn_in_wall", "is inside a wall or a closed mesh")
    elif not ground.has_floor_under(np.array(spawn.position)):
        yield ground.misplaced(spawn, "spawn_over_nothing", "has no floor under it")
    elif not ground.leads_to_main[ground.node_at(spawn.position)]:
        yield ground.misplaced(spawn, "spawn_trapped", "has no way out to the rest of the arena")


def _check_routes(check: ArenaCheck, ground: _Ground) -> None:
    """Add the path from each well-placed spawn to the flag, or else a problem."""
    arena = check.arena
    nodes = ground.graph.nodes
    flag = goal_flag(arena)
    end = ground.node_at(flag.position)
    costs, onward = dijkstra(ground.links.T, indices=end, return_predecessors=True)
    is_in_touch = np.linalg.norm(nodes[end] - arena.goal) < FLAG_RADIUS_M + _jump_height_m(ground)
    misplaced = {problem.position for problem in check.problems}
    cut_off = []
    for spawn in arena.starts:
        path = [ground.node_at(spawn.position)]
        if spawn.position in misplaced:
            continue
        if is_at_flag(spawn, flag):
            check.problems.append(spawn_at_flag(spawn, ground.farthest_from(flag.position)))
        elif is_in_touch and np.isfinite(costs[path[0]]):
            while path[-1] != end:
                path.append(onward[path[-1]])
            check.paths.append(nodes[path])
        else:
            cut_off.append(spawn.position)
    if cut_off:
        fault = f"is unreachable from the spawn at {listed(cut_off)}: no steps, jumps or carriers lead there"
        check.problems.append(ground.misplaced(flag, "unreachable_goal", fault))


def _teleporter_problems(ground: _Ground, teleporter: Teleporter) -> Iterator[Problem]:
    first_second = teleporter.to + np.linspace(0, 1, 11)[:, None] * teleporter.velocity
    if ground.is_in_wall(teleporter.to):
        kind = "teleporter_in_wall"
        fault = "is inside a wall or a closed mesh"
    elif not ground.has_floor_under(first_second):
        kind = "teleporter_over_nothing"
        fault = "has no floor under it"
    else:
        return
    place = nearest_place(ground.places, teleporter.to)
    assert place is not None
    message = f"The exit of the teleporter at {shown(teleporter.low)} {fault}."
    yield Problem(kind, message, f"Set its `to` on open floor, such as {shown(place)}.", teleporter.to, place)


def _is_within_touch(ground: _Ground, pickup: Pickup) -> bool:
    """Whether a walker from the main area can touch a pickup, standing or with a jump."""
    physics = ground.arena.physics
    offsets = pickup.position - ground.feet[ground.is_reached]
    is_beside = np.hypot(offsets[:, 0], offsets[:, 2]) < physics.radius_m + _PICKUP_TOUCH_M
    rise_m = offsets[:, 1]
    is_level = (rise_m > -_PICKUP_TOUCH_M) & (rise_m < physics.height_m + _jump_height_m(ground))
    return bool((is_beside & is_level).any())


def _jump_height_m(ground: _Ground) -> float:
    physics = ground.arena.physics
    return physics.jump_speed_mps**2 / (2 * physics.gravity_mps2)


def _pits(ground: _Ground) -> list[np.ndarray]:
    """The feet of each patch of ground that has a way in from the main area and none back, largest first."""
    stranded = np.flatnonzero(ground.is_reached & ~ground.is_main)
    count, patches = connected_components(ground.links[stranded][:, stranded], directed=False)
    pits = [ground.feet[stranded[patches == patch]] for patch in range(count)]
    least_nodes = _LEAST_PIT_M2 / ground.graph.grid.cell_m**2
    return sorted((pit for pit in pits if len(pit) >= least_nodes), key=len, reverse=True)

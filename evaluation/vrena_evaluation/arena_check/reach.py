"""Whether hooks can get a player from a spawn to the flag. Each test errs toward yes, so a no is sure."""

import heapq
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from vrena_env.arena.arena import Arena, Spawn
from vrena_env.engine.queries import can_see, clearance
from vrena_env.games.flag_run.rules import FLAG_RADIUS_M
from vrena_env.locomotion.hooks.navigation import FreeSpace, goal_field, read_field
from vrena_evaluation.arena_check.places import UP, Places, has_room

_MOST_CELLS = 150_000
_MOST_HOLDS = 1500
_MOVES = np.vstack([np.eye(3, dtype=np.int64), -np.eye(3, dtype=np.int64)])


class Obstacle(NamedTuple):
    """Why the flag cannot be reached."""

    cause: str
    mend: str


def routes_to_goal(places: Places, spawns: Sequence[Spawn]) -> list[np.ndarray | Obstacle]:
    """For each spawn, the points of its shortest path to the goal, or else what is in the way.

    It raises an `InputError` if the goal is not in open space.
    """
    arena = places.arena
    costs, onward = places.space.paths_to(arena.goal)
    obstacles: dict[int, Obstacle | None] = {}
    routes: list[np.ndarray | Obstacle] = []
    for spawn in spawns:
        start = arena.standing_at(spawn.position)
        point = int(places.lattice_points(start[None])[0])
        if point not in obstacles:
            has_path = point >= 0 and costs[point] < math.inf
            obstacles[point] = _obstacle(places, start, point if has_path else None)
        if obstacle := obstacles[point]:
            routes.append(obstacle)
            continue
        path = [point]
        while onward[path[-1]] != path[-1]:
            path.append(onward[path[-1]])
        routes.append(np.vstack([start, places.space.points[path], arena.goal]))
    return routes


def _obstacle(places: Places, start: np.ndarray, point: int | None) -> Obstacle | None:
    """What keeps a body at `start` from the goal. `point` is its lattice point, if that has a path."""
    arena = places.arena
    physics = arena.physics
    goal = arena.goal

    def distance_to_goal(points: np.ndarray) -> np.ndarray:
        costs, _ = read_field(goal_field(arena), points)
        return np.where(costs < math.inf, costs, 1e7 + np.linalg.norm(points - goal, axis=1))

    fits = _body_fits(arena, start, goal, distance_to_goal)
    if fits is None and has_room(arena, goal - UP * physics.height_m / 2, 0.7):
        # The flag's side may be small enough to search to its end.
        fits = _body_fits(arena, goal, start, lambda points: np.linalg.norm(points - start, axis=1))
    if point is None and fits:
        return Obstacle(
            f"the way is too narrow for bots to find, as they plan in steps of {places.space.cell_m:.1f} m",
            "Widen the way, or leave distant scenery out with `ignore`, which makes the steps finer.",
        )
    if point is None:
        return Obstacle(
            "walls seal them off from each other", "Open a way between them, or move one of the two."
        )
    if fits is False:
        return Obstacle(
            f"no opening fits a body that is {2 * physics.radius_m:g} m wide and {physics.height_m:g} m tall",
            "Widen the opening, or lower radius_m and height_m under [physics].",
        )
    if not _hooks_bridge_gaps(places.space, places.regions == places.regions[point], start, goal):
        return Obstacle(
            f"a gap on the way is more than a flight and a hook's {physics.reach_m:g} m can cross",
            "Add a [[box]] or a mesh to hook on to, move the flag, or raise reach_m under [physics].",
        )
    return None


def _body_fits(
    arena: Arena, start: np.ndarray, end: np.ndarray, distance_to_end: Callable[[np.ndarray], np.ndarray]
) -> bool | None:
    """Whether the capsule can be carried from one centre to within touch of another. None if it gives up.

    The lattice links points by lines, which pass through any slit. This best-first search moves the body
    itself, by half its radius and at three quarters of its width. So it misses no opening, and crosses no
    surface.
    """
    body = arena.physics.constants()
    step_m = body.radius_m / 2
    margin_m = arena.physics.height_m + 2 * step_m
    low = np.min([arena.bounds[0], start, end], axis=0) - margin_m
    high = np.max([arena.bounds[1], start, end], axis=0) + margin_m

    # It begins at all cells around the start, since a marker may graze a wall or be sunk in the floor.
    cells = np.array(list(np.ndindex(5, 5, 5))) - 2
    cells = cells[can_see(arena, start, start + cells * step_m, margin_m=0)]
    seen = set(map(tuple, cells.tolist()))
    frontier: list[tuple[float, tuple[int, ...]]] = []
    while len(seen) < _MOST_CELLS:
        points = start + cells * step_m
        is_free = np.isinf(clearance(arena, points, 0.75 * body.radius_m, body.half_axis_m)[0])
        is_free &= ((low < points) & (points < high)).all(axis=1)
        points = points[is_free]
        within_touch = points[np.linalg.norm(points - end, axis=1) < FLAG_RADIUS_M]
        if can_see(arena, within_touch, end, margin_m=0).any():
            return True
        for distance, cell in zip(distance_to_end(points).tolist(), cells[is_free].tolist(), strict=True):
            heapq.heappush(frontier, (distance, tuple(cell)))
        if not frontier:
            return False
        batch_size = min(len(frontier), 4 + len(seen) // 400)
        best = np.array([heapq.heappop(frontier)[1] for _ in range(batch_size)])
        unseen = set(map(tuple, (best[:, None] + _MOVES).reshape(-1, 3).tolist())) - seen
        seen |= unseen
        cells = np.array(sorted(unseen), np.int64).reshape(-1, 3)
    return None


def _hooks_bridge_gaps(space: FreeSpace, region: np.ndarray, start: np.ndarray, end: np.ndarray) -> bool:
    """Whether a chain of surfaces leads to the end, each within a flight and a hook's reach of the last.

    `region` marks the lattice points that are connected to the start.
    """
    physics = space.arena.physics
    if physics.gravity_mps2 == 0:
        return True
    holds = space.points[region & (space.clearance_m < 1.5 * space.cell_m)]
    spacing_m = space.cell_m
    while len(holds) > _MOST_HOLDS:
        spacing_m *= 1.3
        holds = holds[np.unique(holds // spacing_m, axis=0, return_index=True)[1]]
    holds = np.vstack([start, end, holds])
    offsets = holds[None] - holds[:, None]
    across_m = np.hypot(offsets[..., 0], offsets[..., 2])
    rise_m = offsets[..., 1]
    reach_m = np.full(len(holds), physics.reach_m + 2 * spacing_m)
    reach_m[1] = FLAG_RADIUS_M + physics.height_m + 2 * spacing_m  # A hook takes no hold of a flag.

    # The parabola of safety bounds every flight at one speed. It is moved out and up by the reach.
    apex_m = physics.hook_speed_mps**2 / (2 * physics.gravity_mps2)
    highest_m = apex_m - np.maximum(across_m - reach_m, 0) ** 2 / (4 * apex_m)
    reached = breadth_first_order(csr_array(rise_m - reach_m <= highest_m), 0, return_predecessors=False)
    return 1 in reached

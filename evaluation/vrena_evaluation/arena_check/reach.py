"""Whether a body can get from one place to another. Each test errs toward yes, so that a no is sure."""

import heapq
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import can_see, clearance
from vrena_env.games.flag_run.rules import FLAG_RADIUS_M
from vrena_env.locomotion.hooks.navigation import FreeSpace

Estimate = Callable[[np.ndarray], np.ndarray]
_MOST_STEPS = 150_000
_MOST_HOLDS = 1500
_MOVES = np.vstack([np.eye(3, dtype=np.int64), -np.eye(3, dtype=np.int64)])


def body_fits(arena: Arena, start: np.ndarray, end: np.ndarray, estimate: Estimate) -> bool | None:
    """Whether the capsule can be carried from a centre to within touch of another. None if that stays open.

    The path lattice links points by lines, which pass through any slit. This search moves the body itself,
    by half its radius and at three quarters of its width: it misses no opening, and crosses no surface.
    `estimate` ranks points by how near they are to the end.
    """
    body = arena.physics.constants()
    step_m, (low, high) = body.radius_m / 2, arena.bounds
    margin_m = arena.physics.height_m + 2 * step_m
    low, high = np.min([low, start, end], axis=0) - margin_m, np.max([high, start, end], axis=0) + margin_m
    fresh = np.array(list(np.ndindex(5, 5, 5))) - 2  # A marker may graze a wall, or be sunk in the floor.
    fresh = fresh[can_see(arena, start, start + fresh * step_m, margin_m=0)]
    seen = set(map(tuple, fresh.tolist()))
    waiting: list[tuple[float, tuple[int, ...]]] = []
    while len(seen) < _MOST_STEPS:
        points = start + fresh * step_m
        free = np.isinf(clearance(arena, points, 0.75 * body.radius_m, body.half_axis_m)[0])
        free &= ((low < points) & (points < high)).all(axis=1)
        fresh, points = fresh[free], points[free]
        if can_see(arena, points[np.linalg.norm(points - end, axis=1) < FLAG_RADIUS_M], end, 0).any():
            return True
        for cost, cell in zip(estimate(points).tolist(), fresh.tolist(), strict=True):
            heapq.heappush(waiting, (cost, tuple(cell)))
        if not waiting:
            return False
        best = [heapq.heappop(waiting)[1] for _ in range(min(len(waiting), 4 + len(seen) // 400))]
        cells = set(map(tuple, (np.array(best)[:, None] + _MOVES).reshape(-1, 3).tolist())) - seen
        seen |= cells
        fresh = np.array(sorted(cells), np.int64).reshape(-1, 3)
    return None


def hooks_carry(space: FreeSpace, region: np.ndarray, start: np.ndarray, end: np.ndarray) -> bool:
    """Whether surfaces lie close enough all the way: within a flight at the hook's speed, and then its reach.

    `region` marks the lattice points that are connected to the start.
    """
    physics = space.arena.physics
    if physics.gravity_mps2 == 0:
        return True
    holds, slack_m = space.points[region & (space.clearance_m < 1.5 * space.cell_m)], space.cell_m
    while len(holds) > _MOST_HOLDS:
        slack_m *= 1.3
        holds = holds[np.unique(holds // slack_m, axis=0, return_index=True)[1]]
    holds = np.vstack([start, end, holds])
    offsets = holds[None] - holds[:, None]
    across, rise = np.hypot(offsets[..., 0], offsets[..., 2]), offsets[..., 1]
    reach = np.full(len(holds), physics.reach_m + 2 * slack_m)
    reach[1] = FLAG_RADIUS_M + physics.height_m + 2 * slack_m  # A hook takes no hold of a flag.
    # The parabola of safety, which bounds every flight at one speed, moved out and up by the reach.
    speed, gravity = physics.hook_speed_mps, physics.gravity_mps2
    highest = speed**2 / (2 * gravity) - gravity * np.maximum(across - reach, 0) ** 2 / (2 * speed**2)
    return 1 in breadth_first_order(csr_array(rise - reach <= highest), 0, return_predecessors=False)

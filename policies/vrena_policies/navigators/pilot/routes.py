"""Finds different routes through any arena, by making each known route costly and searching again."""

from functools import lru_cache

import numpy as np
from scipy.sparse.csgraph import dijkstra

from vrena_env.arena.arena import Arena
from vrena_env.locomotion.hooks.navigation import FreeSpace, PathField, free_space

ROUTES = 3
_WIDTH_M = 7.0  # How far a route extends from its line. It is measured through free space, so walls bound it.
_DETOUR_COST = 2.0


@lru_cache(maxsize=2)
def routes(arena: Arena) -> tuple[PathField, ...]:
    """Return a field for each route, in which a metre on it costs 1 and a metre elsewhere costs more."""
    space = free_space(arena)
    start = space.nearest(arena.standing_at(arena.starts[len(arena.starts) // 2].position))
    cost_per_m = 1 + (1 - space.clearance_m / space.clearance_m.max())
    fields = []
    for _ in range(ROUTES):
        _, onward = space.paths_to(arena.goal, cost_per_m)
        on_route = _around_path(space, start, onward)
        fields.append(space.field_to(arena.goal, np.where(on_route, 1.0, _DETOUR_COST)))
        cost_per_m = cost_per_m + _DETOUR_COST * on_route
    return tuple(fields)


def _around_path(space: FreeSpace, start: int, onward: np.ndarray) -> np.ndarray:
    """Whether each point of free space is near the path that `onward` leads along from `start`."""
    path = [start]
    while onward[path[-1]] != path[-1]:
        path.append(onward[path[-1]])
    return np.isfinite(dijkstra(space.links, indices=path, min_only=True, limit=_WIDTH_M))

"""Which sectors a table could cover: those in which a section can begin."""

from functools import lru_cache

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import GROUND_SLOPE_COS
from vrena_env.arena.sectors import SectorGrid
from vrena_env.engine.queries import cast_rays
from vrena_env.locomotion.choice import locomotion_of
from vrena_env.locomotion.hooks.navigation import free_space, goal_field


def playable_sectors(arena: Arena, grid: SectorGrid) -> np.ndarray:
    """Return the indices of the sectors that a standing player's head can be in."""
    return np.unique(grid.index(_standing_heads(arena)), axis=0)


@lru_cache(maxsize=2)
def _standing_heads(arena: Arena) -> np.ndarray:
    """Return head positions above the floors that are in play: on hooks, those that lead to the flag."""
    if arena.physics.travel == "walk":
        return locomotion_of(arena).places() + np.array([0, arena.physics.eye_m, 0])
    space = free_space(arena)
    points = space.points[np.isfinite(goal_field(arena).values[..., 0].ravel())]
    drops, floors = cast_rays(arena, points, (0, -1, 0), space.cell_m + arena.physics.radius_m)
    on_floor = (floors >= 0) & (np.abs(arena.normals[floors, 1]) > GROUND_SLOPE_COS)
    rise = arena.physics.height_m / 2 + arena.physics.eye_m - drops[on_floor]
    return points[on_floor] + rise[:, None] * (0, 1, 0)

"""Ceiling lamps. A level brings no lights, so they are hung in rows wherever it has a roof."""

from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import cast_rays

_SPACING_M, _HALF_SIZE_M = (5.0, 9.0), (0.22, 1.6)  # Across the arena, then along it.
_MOST_COLUMNS, _MOST_STOREYS = 1500, 12
_LEAST_HEADROOM_M, _DROP_M = 2.4, 0.04
_UP, _DOWN = (0, 1, 0), (0, -1, 0)


class Lamps(NamedTuple):
    triangles: np.ndarray
    sources: np.ndarray
    """(lamps, 4): where the light comes from, and the height of the room there."""


def hang_lamps(arena: Arena) -> Lamps:
    extent = np.ptp(arena.bounds, axis=0)
    axes = np.eye(3)[[0, 2] if extent[2] >= extent[0] else [2, 0]]
    spacing = np.array(_SPACING_M)
    spacing *= max(1.0, np.sqrt(np.prod(axes @ extent / spacing + 1) / _MOST_COLUMNS))
    across, along = (np.arange(-count, count + 1) for count in axes @ extent / 2 // spacing)
    steps = np.stack(np.meshgrid(across, along), axis=-1).reshape(-1, 2)
    points = arena.bounds.mean(axis=0) + steps * spacing @ axes
    points[:, 1] = arena.bounds[1, 1] + 1
    outline = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * _HALF_SIZE_M @ axes

    ceilings = []
    for _ in range(_MOST_STOREYS):
        drop = cast_rays(arena, points, _DOWN)[0]
        points = (points - np.outer(np.nan_to_num(drop, posinf=0) + _DROP_M, _UP))[np.isfinite(drop)]
        ceilings.append(points)
    centres = np.concatenate(ceilings)

    headroom = cast_rays(arena, centres, _DOWN)[0]
    below = centres - (0, 1, 0)
    rises = cast_rays(arena, below[:, None] + outline, _UP, 2.0)[0]
    walls = cast_rays(arena, below[:, None], np.vstack([axes, -axes, outline]), 1.9)[0]
    fits = np.isfinite(headroom) & (headroom > _LEAST_HEADROOM_M)
    fits &= np.isfinite(rises).all(axis=1) & np.isinf(walls).all(axis=1)
    corners = below[fits, None] + outline + (rises[fits, :, None] - _DROP_M) * _UP
    triangles = corners[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3, 3)
    return Lamps(triangles, np.column_stack([below[fits], headroom[fits]]))

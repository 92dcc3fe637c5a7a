"""Placing lights. A level brings none, so lamps hang wherever it has a roof, and strips run along walls."""

from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import cast_rays, clearance

_SPACING_M = 7.5, 8.0  # Across the arena, then along it.
_HALF_SIZE_M = 0.3, 1.5
_MOST_COLUMNS = 1500
_MOST_STOREYS = 12
_MOST_STRIPS = 2000
_LEAST_HEADROOM_M = 2.4
_STANDOFF_M = 0.03  # How far a light is from the surface that it is fixed to.
_STRIP_M = 0.45, 0.6  # From the floor or the ceiling.
_LAMP_COLOUR = (255, 251, 238)
_UP = 0, 1, 0
_DOWN = 0, -1, 0


class Fittings(NamedTuple):
    """The glowing faces of lamps and strips."""

    triangles: np.ndarray
    colours: np.ndarray


def fit_lights(arena: Arena) -> tuple[Fittings, np.ndarray]:
    """The lights' fittings, and a row for each lamp with where it shines from and its room's height."""
    lamps, sources = _lamps(arena)
    strips, strip_colours = _strips(arena)
    quads = np.concatenate([lamps, strips])
    triangles = quads[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3, 3)
    colours = np.concatenate([np.tile(_LAMP_COLOUR, (len(lamps), 1)), strip_colours])
    return Fittings(triangles, np.repeat(colours, 2, axis=0)[:, None]), sources


def _lamps(arena: Arena) -> tuple[np.ndarray, np.ndarray]:
    """The four corners of each lamp, and its row for the lightmap."""
    extent = np.ptp(arena.bounds, axis=0)
    axes = np.eye(3)[[0, 2] if extent[2] >= extent[0] else [2, 0]]
    below = _ceilings(arena, axes) - _UP
    # In a corridor a lamp moves to the middle. Lamps that meet there become one.
    left, _ = cast_rays(arena, below, -axes[0], 12.0)
    right, _ = cast_rays(arena, below, axes[0], 12.0)
    narrow = left + right < 12
    below[narrow] += np.outer(right[narrow] - left[narrow], axes[0] / 2)
    below = below[np.unique(below.round(), axis=0, return_index=True)[1]]

    outline = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * _HALF_SIZE_M @ axes
    headroom = cast_rays(arena, below, _DOWN)[0] + 1
    rises = cast_rays(arena, below[:, None] + np.vstack([outline, (0, 0, 0)]), _UP, 2.0)[0]
    walls = cast_rays(arena, below[:, None], np.vstack([axes, -axes, outline]), 1.7)[0]
    fits = np.isfinite(headroom) & (headroom > _LEAST_HEADROOM_M)
    fits &= np.isfinite(rises).all(axis=1) & np.isinf(walls).all(axis=1)
    below = below[fits]
    rises = rises[fits]
    headroom = headroom[fits]
    # Under a crease in the ceiling, it hangs low enough to clear the crease.
    drop = _STANDOFF_M + np.maximum(rises[:, :4].mean(axis=1) - rises[:, 4], 0)
    corners = below[:, None] + outline + (rises[:, :4] - drop[:, None])[..., None] * _UP
    return corners, np.column_stack([below, headroom])


def _ceilings(arena: Arena, axes: np.ndarray) -> np.ndarray:
    """The points just under each surface, in a grid of columns around the arena's middle."""
    extent = axes @ np.ptp(arena.bounds, axis=0)
    spacing = np.array(_SPACING_M)
    spacing *= max(1.0, np.sqrt(np.prod(extent / spacing + 1) / _MOST_COLUMNS))
    across, along = (np.arange(-count, count + 1) for count in extent / 2 // spacing)
    columns = np.stack(np.meshgrid(across, along), -1).reshape(-1, 2)
    points = arena.bounds.mean(axis=0) + columns * spacing @ axes
    points[:, 1] = arena.bounds[1, 1] + 1
    found = []
    for _ in range(_MOST_STOREYS):
        drop, _ = cast_rays(arena, points, _DOWN)
        hit = np.isfinite(drop)
        points = points[hit] - np.outer(drop[hit] + _STANDOFF_M, _UP)
        found.append(points)
    return np.concatenate(found)


def _strips(arena: Arena) -> tuple[np.ndarray, np.ndarray]:
    """The corners and colours of strips along the foot and the top of tall walls, on both their sides."""
    tall = (np.abs(arena.normals[:, 1]) < 0.05) & (np.ptp(arena.triangles[..., 1], axis=1) > 3)
    # Of each tall triangle's three edges, take those that are long, level, and at the end of a wall.
    walls = np.repeat(np.flatnonzero(tall), 3)
    starts, ends, others = (np.roll(arena.triangles[tall], -turn, axis=1).reshape(-1, 3) for turn in range(3))
    run_m = np.linalg.norm((ends - starts)[:, ::2], axis=1)
    inward = np.outer(np.sign(others[:, 1] - starts[:, 1]), _UP)
    level = (run_m > 1) & (np.abs(ends - starts)[:, 1] < 0.3 * run_m)
    level &= np.abs(others[:, 1] - (starts + ends)[:, 1] / 2) > 3
    wall_ends = np.isinf(clearance(arena, (starts + ends) / 2 - 0.1 * inward, 0.02)[0])
    chosen = np.flatnonzero(level & wall_ends)
    chosen = chosen[np.argsort(-run_m[chosen], kind="stable")[:_MOST_STRIPS]]

    near, far = _STRIP_M
    rims = (starts, near), (ends, near), (ends, far), (starts, far)
    corners = np.stack([(points + gap * inward)[chosen] for points, gap in rims], axis=1)
    lift = _STANDOFF_M / 2 * arena.normals[walls[chosen], None]
    paint = arena.colours[walls[chosen]] + 0.02
    tints = 255 * (0.45 + 0.55 * (paint / paint.max(axis=1, keepdims=True)) ** 1.5)
    return np.concatenate([corners + lift, corners - lift]), np.concatenate([tints, tints])

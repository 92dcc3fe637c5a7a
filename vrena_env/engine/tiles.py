"""Joining the two triangles of each parallelogram, so that a level built of boxes has half the surfaces."""

from typing import NamedTuple

import numpy as np


class Tiles(NamedTuple):
    """Parallelograms, each spanned by its first corner's two sides. A triangle is a halved one."""

    corners: np.ndarray
    """(tiles, 3, 3)."""
    halved: np.ndarray
    """1 for a triangle, and 0 for a whole parallelogram."""
    of_triangle: np.ndarray
    """The tile that each triangle went into."""


def tiles_of(triangles: np.ndarray) -> Tiles:
    """Join each pair of triangles that share their longest side and form a parallelogram."""
    # Turn each triangle's corners so that its longest side runs from the second to the third.
    opposite_m = np.linalg.norm(np.roll(triangles, 1, axis=1) - np.roll(triangles, 2, axis=1), axis=2)
    turn = (opposite_m.argmax(axis=1)[:, None] + np.arange(3)) % 3
    corners = np.take_along_axis(triangles, turn[..., None], axis=1)

    # Sorted by the middle of that side, the two halves of a parallelogram are neighbours.
    order = np.lexsort((corners[:, 1] + corners[:, 2]).T)
    one = corners[order[:-1]]
    other = corners[order[1:]]
    same_side = (one[:, 1:] == other[:, 1:]).all(axis=(1, 2))
    reversed_side = (one[:, 1:] == other[:, :0:-1]).all(axis=(1, 2))
    parallel = np.abs(one[:, 0] + other[:, 0] - one[:, 1] - one[:, 2]).max(axis=1) < 1e-12
    joined = (same_side | reversed_side) & parallel
    joined[1:] &= ~joined[:-1]
    first_halves = order[:-1][joined]
    second_halves = order[1:][joined]

    kept = np.ones(len(corners), bool)
    kept[second_halves] = False
    halved = np.ones(len(corners))
    halved[first_halves] = 0
    of_triangle = kept.cumsum() - 1
    of_triangle[second_halves] = of_triangle[first_halves]
    return Tiles(corners[kept], halved[kept], of_triangle)

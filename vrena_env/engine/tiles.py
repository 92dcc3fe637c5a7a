"""Joining the two triangles of each parallelogram, so that a level built of boxes has half the surfaces."""

from typing import NamedTuple

import numpy as np


class Tiles(NamedTuple):
    """Parallelograms, each spanned by its first corner's two sides. A triangle is a halved one."""

    corners: np.ndarray
    halved: np.ndarray
    of_triangle: np.ndarray
    """The tile that each triangle went into."""


def tiles_of(triangles: np.ndarray) -> Tiles:
    opposite_m = np.linalg.norm(np.roll(triangles, 1, axis=1) - np.roll(triangles, 2, axis=1), axis=2)
    turn = (opposite_m.argmax(axis=1)[:, None] + np.arange(3)) % 3
    corners = np.take_along_axis(triangles, turn[..., None], axis=1)  # The longest side comes last.
    order = np.lexsort((corners[:, 1] + corners[:, 2]).T)
    one, other = corners[order[:-1]], corners[order[1:]]
    same_side = (one[:, 1:] == other[:, 1:]).all(axis=(1, 2)) | (one[:, 1:] == other[:, :0:-1]).all(
        axis=(1, 2)
    )
    joined = same_side & (np.abs(one[:, 0] + other[:, 0] - one[:, 1] - one[:, 2]).max(axis=1) < 1e-12)
    joined[1:] &= ~joined[:-1]
    kept, halved = np.ones(len(corners), bool), np.ones(len(corners))
    kept[order[1:][joined]], halved[order[:-1][joined]] = False, 0
    of_triangle = kept.cumsum() - 1
    of_triangle[order[1:][joined]] = of_triangle[order[:-1][joined]]
    return Tiles(corners[kept], halved[kept], of_triangle)

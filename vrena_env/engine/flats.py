"""The common contacts, for all lanes at once: a floor, a wall, or the corner between two.

No face is nearer than its plane. So a body that clears a neighbourhood's planes is free, and one that stands
squarely before a tile in the nearest plane touches just that. The rest need a look at the faces.
"""

import math
from typing import NamedTuple

import numpy as np

from vrena_env.engine.bvh import NORMAL, TO_U, TO_V, A
from vrena_env.engine.compiled import inline
from vrena_env.engine.hierarchy import faces_of
from vrena_env.engine.lanes import WIDTH, Lanes, Mask, aligned, columns, looked_up, where
from vrena_env.engine.tiles import Tiles
from vrena_env.engine.vectors import Vec, choose, dot, lesser, scale

CROWDED, EMPTY, LISTED = range(3)
"""Neighbourhoods: of more faces than a block holds, of none, and the first of those that list theirs."""
_SAME_PLANE = 1e-11


class Flats(NamedTuple):
    planes: np.ndarray
    """(neighbourhoods, 8): two planes, each a unit normal and an offset."""
    shares: np.ndarray
    """(2 × neighbourhoods, 8): for the largest tile in each plane, its sides' shares u and v, likewise."""
    halved: np.ndarray


def build_flats(tiles: Tiles, neighbourhoods: np.ndarray) -> Flats:
    """`neighbourhoods` has a row of triangles for each from `LISTED` on."""
    faces = faces_of(tiles.corners)
    vectors = np.stack([faces[:, at : at + 3] for at in (NORMAL, TO_U, TO_V)], axis=1)
    forms = np.dstack([vectors, -(vectors * faces[:, None, A : A + 3]).sum(axis=2)])
    areas = (2 - tiles.halved) / np.linalg.norm(np.cross(vectors[:, 1], vectors[:, 2]), axis=1)
    members = tiles.of_triangle[neighbourhoods]
    members = np.take_along_axis(members, np.argsort(-areas[members], axis=1, kind="stable"), axis=1)

    def outside_the_plane_of(tile: np.ndarray) -> np.ndarray:
        planes, plane = forms[members, 0], forms[tile, None, 0]
        return np.minimum(abs(planes - plane).max(axis=2), abs(planes + plane).max(axis=2)) > _SAME_PLANE

    others = outside_the_plane_of(members[:, 0])
    pairs = np.column_stack([members[:, 0], members[np.arange(len(members)), others.argmax(axis=1)]])
    # Planes of all zeros are near to every body, and no body stands before them.
    chosen, halved = np.zeros((LISTED + len(pairs), 2, 3, 4)), np.ones((LISTED + len(pairs), 2))
    just_two = np.flatnonzero(~(others & outside_the_plane_of(pairs[:, 1])).any(axis=1))
    chosen[LISTED + just_two], halved[LISTED:] = forms[pairs[just_two]], tiles.halved[pairs]
    chosen[EMPTY, :, 0, 3] = math.inf
    planes, shares = chosen[:, :, 0].reshape(-1, WIDTH), chosen[:, :, 1:].reshape(-1, WIDTH)
    return Flats(aligned(planes), aligned(shares), halved.ravel().astype(np.int32))


@inline
def nearest_plane(
    flats: Flats, neighbourhood: Lanes, centre: Vec, half_axis: float
) -> tuple[Lanes, Vec, Lanes]:
    """From a vertical segment to the nearer plane: the distance, the way out, and the plane's tile."""
    row = columns(flats.planes, neighbourhood)
    gap, way_out = _from_plane(row[:3], row[3], centre, half_axis)
    other_gap, other_way = _from_plane(row[4:7], row[7], centre, half_axis)
    other = other_gap < gap
    return (
        lesser(other_gap, gap),
        choose(other, other_way, way_out),
        2 * neighbourhood + where(other, 1.0, 0.0),
    )


@inline
def is_before(flats: Flats, tile: Lanes, centre: Vec, half_axis: float, way_out: Vec) -> Mask:
    """Whether the segment's nearer end lies squarely before the tile."""
    row, end = (
        columns(flats.shares, tile),
        (centre[0], centre[1] - math.copysign(half_axis, way_out[1]), centre[2]),
    )
    u, v = dot(row[:3], end) + row[3], dot(row[4:7], end) + row[7]
    return lesser(lesser(u, v), lesser(1 - u - looked_up(flats.halved, tile) * v, 1 - v)) >= 0


@inline
def _from_plane(normal: Vec, offset: Lanes, centre: Vec, half_axis: float) -> tuple[Lanes, Vec]:
    height = dot(centre, normal) + offset
    return abs(height) - half_axis * abs(normal[1]), scale(normal, math.copysign(1.0, height))

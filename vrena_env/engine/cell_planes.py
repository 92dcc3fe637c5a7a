"""The common contacts, for all lanes at once: a floor, a wall, or the corner between two.

A neighbourhood is the set of faces near a grid cell. Most lie in at most two planes, and no face is nearer
than its plane. So a body that clears both planes is free, and a body whose nearest point on the nearer plane
lies inside a tile touches just that tile. Only the other cases have to test the faces.
"""

import math
from typing import NamedTuple

import numpy as np

from vrena_env.engine.bvh import NORMAL, TO_U, TO_V, A
from vrena_env.engine.bvh_building import faces_of
from vrena_env.engine.compiled import inline
from vrena_env.engine.lanes import WIDTH, Lanes, Mask, aligned, columns, looked_up, where
from vrena_env.engine.tiles import Tiles
from vrena_env.engine.vectors import Vec, choose, dot, lesser, scale

CROWDED, EMPTY, LISTED = range(3)
"""Numbers of neighbourhoods: one with more faces than a block holds, one with none, and the first other."""
_SAME_PLANE = 1e-11


class CellPlanes(NamedTuple):
    planes: np.ndarray
    """(neighbourhoods, 8): two planes, each a unit normal and an offset."""
    shares: np.ndarray
    """(2 × neighbourhoods, 8): for the largest tile in each plane, its sides' shares u and v, likewise."""
    halved: np.ndarray
    """(2 × neighbourhoods,): `Tiles.halved` for the same tiles."""


def build_cell_planes(tiles: Tiles, neighbourhoods: np.ndarray) -> CellPlanes:
    """Find each neighbourhood's two planes. There is a row of triangles for each from `LISTED` on."""
    faces = faces_of(tiles.corners)
    vectors = np.stack([faces[:, at : at + 3] for at in (NORMAL, TO_U, TO_V)], axis=1)
    equations = np.dstack([vectors, -(vectors * faces[:, None, A : A + 3]).sum(axis=2)])
    areas = (2 - tiles.halved) / np.linalg.norm(np.cross(vectors[:, 1], vectors[:, 2]), axis=1)
    members = tiles.of_triangle[neighbourhoods]
    largest_first = np.argsort(-areas[members], axis=1, kind="stable")
    members = np.take_along_axis(members, largest_first, axis=1)

    def outside_the_plane_of(tile: np.ndarray) -> np.ndarray:
        planes = equations[members, 0]
        plane = equations[tile, None, 0]
        # A plane is the same with its normal turned round.
        return np.minimum(abs(planes - plane).max(axis=2), abs(planes + plane).max(axis=2)) > _SAME_PLANE

    others = outside_the_plane_of(members[:, 0])
    largest_other = members[np.arange(len(members)), others.argmax(axis=1)]
    pairs = np.column_stack([members[:, 0], largest_other])
    # Planes of all zeros are near to every body, and hold no tile, so the faces decide.
    chosen = np.zeros((LISTED + len(pairs), 2, 3, 4))
    halved = np.ones((LISTED + len(pairs), 2))
    in_third_plane = others & outside_the_plane_of(pairs[:, 1])
    just_two = np.flatnonzero(~in_third_plane.any(axis=1))
    chosen[LISTED + just_two] = equations[pairs[just_two]]
    halved[LISTED:] = tiles.halved[pairs]
    chosen[EMPTY, :, 0, 3] = math.inf
    planes = chosen[:, :, 0].reshape(-1, WIDTH)
    shares = chosen[:, :, 1:].reshape(-1, WIDTH)
    return CellPlanes(aligned(planes), aligned(shares), halved.ravel().astype(np.int32))


@inline
def nearest_plane(
    cell_planes: CellPlanes, neighbourhood: Lanes, centre: Vec, half_axis: float
) -> tuple[Lanes, Vec, Lanes]:
    """From a vertical segment to the nearer plane: the distance, the way out, and the plane's tile."""
    row = columns(cell_planes.planes, neighbourhood)
    gap, way_out = _from_plane(row[:3], row[3], centre, half_axis)
    other_gap, other_way = _from_plane(row[4:7], row[7], centre, half_axis)
    other = other_gap < gap
    tile = 2 * neighbourhood + where(other, 1.0, 0.0)
    return lesser(other_gap, gap), choose(other, other_way, way_out), tile


@inline
def is_over_tile(cell_planes: CellPlanes, tile: Lanes, centre: Vec, half_axis: float, way_out: Vec) -> Mask:
    """Whether the point of the plane that is nearest to the segment lies inside the tile."""
    row = columns(cell_planes.shares, tile)
    end = centre[0], centre[1] - math.copysign(half_axis, way_out[1]), centre[2]
    u = dot(row[:3], end) + row[3]
    v = dot(row[4:7], end) + row[7]
    to_far_sides = lesser(1 - u - looked_up(cell_planes.halved, tile) * v, 1 - v)
    return lesser(lesser(u, v), to_far_sides) >= 0


@inline
def _from_plane(normal: Vec, offset: Lanes, centre: Vec, half_axis: float) -> tuple[Lanes, Vec]:
    height = dot(centre, normal) + offset
    return abs(height) - half_axis * abs(normal[1]), scale(normal, math.copysign(1.0, height))

"""The distance from an upright capsule to static triangles, eight at a time.

A capsule is a vertical segment with a radius, so every distance here is measured from the segment.
A way out is the unit direction from the surface toward the segment.
"""

import math

import numpy as np

from vrena_env.engine.bvh import NORMAL, ROOT, TO_U, TO_V, A, B, Bvh, C, traverse
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.lanes import Lanes, Mask, bits, least, lowest_bit, where
from vrena_env.engine.vectors import (
    ZERO,
    Vec,
    along,
    choose,
    clamp,
    dot,
    greater,
    length,
    lesser,
    load_lanes,
    scale,
    sub,
    unit,
    vector_in,
)

_SAME_PLANE_M = 1e-12


@subroutine
def nearest_surface(bvh: Bvh, centre: Vec, half_axis: float, within: float) -> tuple[float, Vec]:
    """From a vertical segment to the nearest face: the distance (inf beyond `within`), and the way out."""
    nearest = within
    way_out = ZERO
    place = ROOT
    while place[0] >= 0:
        place, leaf = traverse(bvh, place, boxes_within(bvh.boxes[place[0]], centre, half_axis, nearest))
        if leaf >= 0:
            nearest, way_out = nearer_face(bvh.leaves[leaf], centre, half_axis, nearest, way_out)
    return (nearest if nearest < within else math.inf), way_out


@inline
def boxes_within(boxes: np.ndarray, centre: Vec, half_axis: float, within: float) -> Mask:
    """Which of a node's boxes lie within a distance of the segment."""
    return _within(load_lanes(boxes), load_lanes(boxes, 3), centre, half_axis, within)


@inline
def nearer_face(
    faces: np.ndarray, centre: Vec, half_axis: float, nearest: float, way_out: Vec
) -> tuple[float, Vec]:
    """The distance and the way out of the nearest of eight faces, if that is nearer than the one given."""
    plane_gaps = gaps_to_planes(faces, centre, half_axis)
    gaps, ways_out = _gaps_to_interiors(faces, centre, half_axis)
    gap = least(gaps)
    # No face is nearer than its plane or its box, so the edges seldom have to be tested.
    bound = lesser(gap - _SAME_PLANE_M, nearest)
    undecided = plane_gaps < bound
    if bits(undecided) and bits(undecided & _faces_within(faces, centre, half_axis, bound)):
        gaps, ways_out = gaps_to_faces(faces, centre, half_axis)
        gap = least(gaps)
    if gap < nearest:
        return gap, vector_in(ways_out, lowest_bit(bits(gaps <= gap)))
    return nearest, way_out


@inline
def gaps_to_planes(faces: np.ndarray, centre: Vec, half_axis: float) -> Lanes:
    """The segment's distance from each face's plane. It is negative where the segment crosses the plane."""
    normal = load_lanes(faces, NORMAL)
    return abs(dot(sub(centre, load_lanes(faces, A)), normal)) - half_axis * abs(normal[1])


@subroutine
def gaps_to_faces(faces: np.ndarray, centre: Vec, half_axis: float) -> tuple[Lanes, Vec]:
    """The segment's distance from each face, and the way out."""
    a = load_lanes(faces, A)
    b = load_lanes(faces, B)
    c = load_lanes(faces, C)
    offset = _shorter(_from_edge(a, b, centre, half_axis), _from_edge(b, c, centre, half_axis))
    offset = _shorter(offset, _from_edge(c, a, centre, half_axis))
    gaps, outward = _gaps_to_interiors(faces, centre, half_axis)
    inside = gaps < math.inf
    return where(inside, gaps, length(offset)), choose(inside, outward, unit(offset, outward))


@inline
def _gaps_to_interiors(faces: np.ndarray, centre: Vec, half_axis: float) -> tuple[Lanes, Vec]:
    """`gaps_to_faces` for faces whose nearest point is inside them, not on an edge. Other gaps are inf."""
    offset = sub(centre, load_lanes(faces, A))
    normal = load_lanes(faces, NORMAL)
    height = dot(offset, normal)
    plane_gaps = gaps_to_planes(faces, centre, half_axis)
    outward = scale(normal, math.copysign(1.0, height))
    # The point of the segment that is nearest to the plane: an end, or where it goes through.
    rise = math.copysign(lesser(abs(height / normal[1]), half_axis), -outward[1])
    point = offset[0], offset[1] + rise, offset[2]
    u = dot(point, load_lanes(faces, TO_U))
    v = dot(point, load_lanes(faces, TO_V))
    return where((u >= 0) & (v >= 0) & (u + v <= 1), plane_gaps, math.inf), outward


@inline
def _faces_within(faces: np.ndarray, centre: Vec, half_axis: float, within: float) -> Mask:
    """Which faces have a bounding box within a distance of the segment."""
    ax, ay, az = load_lanes(faces, A)
    bx, by, bz = load_lanes(faces, B)
    cx, cy, cz = load_lanes(faces, C)
    low = lesser(lesser(ax, bx), cx), lesser(lesser(ay, by), cy), lesser(lesser(az, bz), cz)
    high = greater(greater(ax, bx), cx), greater(greater(ay, by), cy), greater(greater(az, bz), cz)
    return _within(low, high, centre, half_axis, within)


@inline
def _within(low: Vec, high: Vec, centre: Vec, half_axis: float, within: float) -> Mask:
    below = sub(low, centre)
    above = sub(centre, high)
    gaps = (
        greater(greater(below[0], above[0]), 0.0),
        greater(greater(below[1], above[1]) - half_axis, 0.0),
        greater(greater(below[2], above[2]), 0.0),
    )
    return dot(gaps, gaps) <= greater(within, 0.0) ** 2


@inline
def _shorter(a: Vec, b: Vec) -> Vec:
    return choose(dot(b, b) < dot(a, a), b, a)


@inline
def _from_edge(start: Vec, end: Vec, centre: Vec, half_axis: float) -> Vec:
    """The shortest vector from an edge to the vertical segment around `centre`."""
    edge = sub(end, start)
    offset = sub(centre, start)
    # Seen from above, the segment is a point. Find how far along the edge that point is nearest.
    level_squared = edge[0] * edge[0] + edge[2] * edge[2]
    level_share = (offset[0] * edge[0] + offset[2] * edge[2]) / level_squared
    level_share = where(level_squared > 1e-18, clamp(level_share, 0.0, 1.0), 0.0)
    # Then take the segment's point at that height, and the edge's point that is nearest to it.
    rise = clamp(level_share * edge[1] - offset[1], -half_axis, half_axis)
    on_axis = offset[0], offset[1] + rise, offset[2]
    share = clamp(dot(on_axis, edge) / dot(edge, edge), 0.0, 1.0)
    x, y, z = along(offset, edge, -share)
    return x, y - clamp(y, -half_axis, half_axis), z

"""The distance from an upright capsule to static triangles."""

import math

import numpy as np

from vrena_env.engine.bvh import Bvh
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.vectors import (
    ZERO,
    Vec,
    along,
    clamp,
    cross,
    dot,
    greater,
    length,
    load,
    scale,
    sub,
    unit,
)


@subroutine
def nearest_surface(bvh: Bvh, centre: Vec, half_axis: float, within: float) -> tuple[float, Vec]:
    """From a vertical segment to the nearest face: the distance (inf beyond `within`), and the way out."""
    nearest, way_out, node = within, ZERO, 0
    while node < len(bvh.links):
        gaps = _gaps_to_box(bvh.boxes[node], centre, half_axis)
        if dot(gaps, gaps) > greater(nearest, 0.0) ** 2:
            node = np.int64(bvh.links[node, 0])  # type: ignore[assignment]
            continue
        for face in range(bvh.links[node, 1], bvh.links[node, 2]):
            nearest, way_out = nearer_face(bvh.faces[face], centre, half_axis, nearest, way_out)
        node += 1
    return (nearest if nearest < within else math.inf), way_out


@inline
def _gaps_to_box(box: np.ndarray, centre: Vec, half_axis: float) -> Vec:
    x, y, z = centre
    return (
        greater(greater(box[0] - x, x - box[3]), 0.0),
        greater(greater(box[1] - y, y - box[4]) - half_axis, 0.0),
        greater(greater(box[2] - z, z - box[5]), 0.0),
    )


@inline
def nearer_face(
    face: np.ndarray, centre: Vec, half_axis: float, nearest: float, way_out: Vec
) -> tuple[float, Vec]:
    a, normal = load(face), load(face, 9)
    height = dot(sub(centre, a), normal)
    plane_gap = abs(height) - half_axis * abs(normal[1])
    if plane_gap >= nearest:
        return nearest, way_out
    b, c = load(face, 3), load(face, 6)
    outward = scale(normal, math.copysign(1.0, height))
    # The point of the segment that is nearest to the plane: an end, or where it goes through.
    rise = math.copysign(half_axis if plane_gap >= 0 else abs(height / normal[1]), -outward[1])
    point = centre[0], centre[1] + rise, centre[2]
    if _is_left(a, b, point, normal) and _is_left(b, c, point, normal) and _is_left(c, a, point, normal):
        return plane_gap, outward
    for start, end in (a, b), (b, c), (c, a):
        offset = _from_edge(start, end, centre, half_axis)
        if dot(offset, offset) < nearest * abs(nearest):
            nearest, way_out = length(offset), unit(offset, outward)
    return nearest, way_out


@inline
def _is_left(start: Vec, end: Vec, point: Vec, normal: Vec) -> bool:
    return dot(cross(sub(end, start), sub(point, start)), normal) >= 0


@inline
def _from_edge(start: Vec, end: Vec, centre: Vec, half_axis: float) -> Vec:
    """The shortest vector from an edge to the vertical segment around `centre`."""
    edge, offset = sub(end, start), sub(centre, start)
    flat = edge[0] * edge[0] + edge[2] * edge[2]
    share = clamp((offset[0] * edge[0] + offset[2] * edge[2]) / flat, 0.0, 1.0) if flat > 1e-18 else 0.0
    on_axis = offset[0], offset[1] + clamp(share * edge[1] - offset[1], -half_axis, half_axis), offset[2]
    x, y, z = along(offset, edge, -clamp(dot(on_axis, edge) / dot(edge, edge), 0.0, 1.0))
    return x, y - clamp(y, -half_axis, half_axis), z

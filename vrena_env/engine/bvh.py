"""A bounding volume hierarchy over triangles, and rays through it."""

import math
from typing import NamedTuple

import numpy as np

from vrena_env.engine.compiled import inline, kernel, subroutine
from vrena_env.engine.vectors import Vec, add, cross, dot, load, store, sub

_LEAF_SIZE = 1
_BINS = 16
_EDGE = 1e-9  # Triangles overlap by this share of their size, so that no ray slips between two.


class Bvh(NamedTuple):
    """Nodes in depth-first order, so that a walk needs no stack: it goes to the next node, or skips ahead."""

    boxes: np.ndarray
    """(nodes, 6): the low corner, then the high one."""
    links: np.ndarray
    """(nodes, 3): the node to skip to, then the start and stop of a leaf's faces."""
    faces: np.ndarray
    """(triangles, 12): three corners, then the unit normal."""
    order: np.ndarray
    """Each face's index among the triangles that were given."""


def build_bvh(triangles: np.ndarray) -> Bvh:
    count = len(triangles)
    extents = np.hstack([triangles.min(axis=1), triangles.max(axis=1)])
    order = np.arange(count)
    boxes, links = np.empty((2 * count, 6)), np.zeros((2 * count, 3), np.int64)
    waiting, bins = np.empty((count + 1, 2), np.int64), np.empty((_BINS, 8))
    nodes = _grow(extents, order, boxes, links, waiting, bins)
    boxes, links = boxes[:nodes], links[:nodes]
    # A node's subtree ends before the first node whose faces start where its own stop.
    links[:, 0] = np.searchsorted(links[:, 1], links[:, 2])
    inner = links[:, 0] > np.arange(nodes) + 1
    links[inner, 2] = links[inner, 1]
    corners = triangles[order]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    faces = np.hstack([corners.reshape(-1, 9), normals / np.linalg.norm(normals, axis=1, keepdims=True)])
    return Bvh(boxes + np.repeat([-1e-6, 1e-6], 3), links.astype(np.uint32), faces, order)


@subroutine
def first_hit(bvh: Bvh, origin: Vec, direction: Vec, reach: float) -> tuple[float, int]:
    """The distance along a unit direction to the first face within reach, and that face; or inf and −1."""
    inverse = _inverse(direction[0]), _inverse(direction[1]), _inverse(direction[2])
    nearest, found, node = reach, -1, 0
    while node < len(bvh.links):
        if not _enters(bvh.boxes[node], origin, inverse, nearest):
            node = np.int64(bvh.links[node, 0])  # type: ignore[assignment]
            continue
        for face in range(bvh.links[node, 1], bvh.links[node, 2]):
            distance = _distance_to_face(bvh.faces[face], origin, direction)
            if distance <= nearest:
                nearest, found = distance, np.int64(face)  # type: ignore[assignment]
        node += 1
    return (nearest if found >= 0 else math.inf), found


@inline
def _inverse(value: float) -> float:
    return 1.0 / value if abs(value) > 1e-30 else 1e30


@inline
def _enters(box: np.ndarray, origin: Vec, inverse: Vec, reach: float) -> bool:
    near, far = 0.0, reach
    for axis in range(3):
        a, b = (box[axis] - origin[axis]) * inverse[axis], (box[axis + 3] - origin[axis]) * inverse[axis]
        entering, leaving = (a, b) if a < b else (b, a)
        near, far = (entering if entering > near else near), (leaving if leaving < far else far)
    return near <= far


@inline
def _distance_to_face(face: np.ndarray, origin: Vec, direction: Vec) -> float:
    """Möller and Trumbore, "Fast, Minimum Storage Ray/Triangle Intersection". A miss is NaN."""
    corner = load(face)
    side_u, side_v, offset = sub(load(face, 3), corner), sub(load(face, 6), corner), sub(origin, corner)
    p, q = cross(direction, side_v), cross(offset, side_u)
    inverse = 1.0 / dot(side_u, p)
    u, v, distance = dot(offset, p) * inverse, dot(direction, q) * inverse, dot(side_v, q) * inverse
    hit = (u >= -_EDGE) & (v >= -_EDGE) & (u + v <= 1 + _EDGE) & (distance >= 0)
    return distance if hit else math.nan


@inline
def _union(low: Vec, high: Vec, box: np.ndarray) -> tuple[Vec, Vec]:
    low = min(low[0], box[0]), min(low[1], box[1]), min(low[2], box[2])
    return low, (max(high[0], box[3]), max(high[1], box[4]), max(high[2], box[5]))


@inline
def _empty() -> tuple[Vec, Vec]:
    return (1e30, 1e30, 1e30), (-1e30, -1e30, -1e30)


@inline
def _area(low: Vec, high: Vec) -> float:
    x, y, z = add(sub(high, low), (0.5, 0.5, 0.5))  # Padded, since bodies ask about boxes and not points.
    return x * y + y * z + z * x


@inline
def _bin(extent: np.ndarray, box: np.ndarray, axis: int) -> int:
    share = ((extent[axis] + extent[axis + 3]) / 2 - box[axis]) / (box[axis + 3] - box[axis] + 1e-9)
    return min(int(share * _BINS), _BINS - 1)


@subroutine
def _best_cut(extents: np.ndarray, members: np.ndarray, box: np.ndarray, bins: np.ndarray) -> tuple[int, int]:
    """The axis and bin at which to divide, by the surface area heuristic. A bin is a box, a count, a cost."""
    best_cost, best = math.inf, (0, 0)
    for axis in range(3):
        for row in bins:
            store(row, _empty()[0])
            store(row, _empty()[1], 3)
            row[6] = 0
        for member in members:
            row = bins[_bin(extents[member], box, axis)]
            low, high = _union(load(row), load(row, 3), extents[member])
            store(row, low)
            store(row, high, 3)
            row[6] += 1
        (low, high), count = _empty(), 0.0
        for cut in range(_BINS):
            bins[cut, 7] = count * _area(low, high)
            (low, high), count = _union(low, high, bins[cut]), count + bins[cut, 6]
        (low, high), count = _empty(), 0.0
        for cut in range(_BINS - 1, 0, -1):
            (low, high), count = _union(low, high, bins[cut]), count + bins[cut, 6]
            cost = bins[cut, 7] + count * _area(low, high)
            if 0 < count < len(members) and cost < best_cost:
                best_cost, best = cost, (axis, cut)
    return best


@kernel
def _grow(
    extents: np.ndarray,
    order: np.ndarray,
    boxes: np.ndarray,
    links: np.ndarray,
    waiting: np.ndarray,
    bins: np.ndarray,
) -> int:
    waiting[0, 0], waiting[0, 1] = 0, len(order)
    nodes, depth = 0, 1
    while depth:
        depth -= 1
        start, stop = waiting[depth, 0], waiting[depth, 1]
        members, box = order[start:stop], boxes[nodes]
        low, high = _empty()
        for member in members:
            low, high = _union(low, high, extents[member])
        store(box, low)
        store(box, high, 3)
        links[nodes, 1], links[nodes, 2] = start, stop
        nodes += 1
        if len(members) <= _LEAF_SIZE:
            continue
        axis, cut = _best_cut(extents, members, box, bins)
        left = 0
        for i in range(len(members)):
            if _bin(extents[members[i]], box, axis) < cut:
                members[left], members[i] = members[i], members[left]
                left += 1
        middle = start + (left if left else len(members) // 2)
        waiting[depth, 0], waiting[depth, 1] = middle, stop
        waiting[depth + 1, 0], waiting[depth + 1, 1] = start, middle
        depth += 2
    return nodes

"""Building the bounding volume hierarchy, by the surface area heuristic."""

import math

import numpy as np

from vrena_env.engine.bvh import Bvh
from vrena_env.engine.compiled import inline, kernel, subroutine
from vrena_env.engine.lanes import WIDTH, as_blocks
from vrena_env.engine.vectors import Vec, add, load, store, sub

_BINS = 16
_NOWHERE = 1e30


def build_bvh(triangles: np.ndarray) -> Bvh:
    extents = np.hstack([triangles.min(axis=1), triangles.max(axis=1)])
    order, most_nodes = np.arange(len(triangles)), len(triangles) // 4 + 2
    boxes, spans = np.zeros((most_nodes, WIDTH, 6)), np.zeros((most_nodes, WIDTH, 2), np.int64)
    nodes = _grow(extents, order, boxes, spans, np.empty((_BINS, 8)))
    starts, sizes = spans[:nodes, :, 0], np.diff(spans[:nodes])[..., 0]
    inner, leaf = sizes > WIDTH, (sizes > 0) & (sizes <= WIDTH)
    children = np.full(sizes.shape, ~0, np.int32)  # A free slot leads to the first leaf, which does no harm.
    children[inner], children[leaf] = np.arange(1, nodes), ~np.arange(leaf.sum())
    parents, slots = np.nonzero(inner)
    returns = np.vstack([(-1, 0), np.column_stack([parents, -2 << slots])]).astype(np.int32)
    members = order[starts[leaf, None] + np.arange(WIDTH) % sizes[leaf, None]]
    padded = np.where(sizes[..., None] > 0, boxes[:nodes] + np.repeat([-1e-6, 1e-6], 3), _NOWHERE)
    return Bvh(as_blocks(padded), children, returns, as_blocks(faces_of(triangles)[members]), members)


def faces_of(triangles: np.ndarray) -> np.ndarray:
    a, b, c = triangles.transpose(1, 0, 2)
    normal = np.cross(b - a, c - a)
    twice_area = np.linalg.norm(normal, axis=1, keepdims=True)
    normal /= twice_area
    return np.hstack(
        [a, normal, np.cross(c - a, normal) / twice_area, np.cross(normal, b - a) / twice_area, b, c]
    )


@kernel
def _grow(
    extents: np.ndarray, order: np.ndarray, boxes: np.ndarray, spans: np.ndarray, bins: np.ndarray
) -> int:
    """Sort `order` so that each child is a span of it, and count the nodes. They come breadth first."""
    spans[0, 0, 1] = len(order)
    node, nodes = 0, 1
    while node < nodes:
        _enclose(extents, order, spans[node, 0], boxes[node, 0])
        for slot in range(1, WIDTH):
            widest = _widest_crowd(boxes[node, :slot], spans[node])
            if widest < 0:
                break
            start, stop = spans[node, widest, 0], spans[node, widest, 1]
            middle = start + _divide(extents, order[start:stop], boxes[node, widest], bins)
            spans[node, widest, 1], spans[node, slot, 0], spans[node, slot, 1] = middle, middle, stop
            _enclose(extents, order, spans[node, widest], boxes[node, widest])
            _enclose(extents, order, spans[node, slot], boxes[node, slot])
        for span in spans[node]:
            if span[1] - span[0] > WIDTH:
                spans[nodes, 0, 0], spans[nodes, 0, 1] = span[0], span[1]
                nodes += 1
        node += 1
    return nodes


@inline
def _widest_crowd(boxes: np.ndarray, spans: np.ndarray) -> int:
    """The largest child with more triangles than a leaf holds, or −1."""
    widest, most = -1, 0.0
    for slot in range(len(boxes)):
        area = _area(load(boxes[slot]), load(boxes[slot], 3))
        if spans[slot, 1] - spans[slot, 0] > WIDTH and area > most:
            widest, most = slot, area
    return widest


@subroutine
def _enclose(extents: np.ndarray, order: np.ndarray, span: np.ndarray, box: np.ndarray) -> None:
    low, high = _empty()
    for member in order[span[0] : span[1]]:
        low, high = _union(low, high, extents[member])
    store(box, low)
    store(box, high, 3)


@inline
def _divide(extents: np.ndarray, members: np.ndarray, box: np.ndarray, bins: np.ndarray) -> int:
    """Move the members on one side of the best cut to the front, and count them."""
    axis, cut = _best_cut(extents, members, box, bins)
    left = 0
    for i in range(len(members)):
        if _bin(extents[members[i]], box, axis) < cut:
            members[left], members[i] = members[i], members[left]
            left += 1
    return left if left else len(members) // 2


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
def _leaves(count: float) -> float:
    """A leaf costs the same whether it is full or not."""
    return np.ceil(count / WIDTH)


@inline
def _bin(extent: np.ndarray, box: np.ndarray, axis: int) -> int:
    share = ((extent[axis] + extent[axis + 3]) / 2 - box[axis]) / (box[axis + 3] - box[axis] + 1e-9)
    return min(int(share * _BINS), _BINS - 1)


@subroutine
def _best_cut(extents: np.ndarray, members: np.ndarray, box: np.ndarray, bins: np.ndarray) -> tuple[int, int]:
    """The axis and bin at which to divide. A bin is a box, a count, a cost."""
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
            bins[cut, 7] = _leaves(count) * _area(low, high)
            (low, high), count = _union(low, high, bins[cut]), count + bins[cut, 6]
        (low, high), count = _empty(), 0.0
        for cut in range(_BINS - 1, 0, -1):
            (low, high), count = _union(low, high, bins[cut]), count + bins[cut, 6]
            cost = bins[cut, 7] + _leaves(count) * _area(low, high)
            if 0 < count < len(members) and cost < best_cost:
                best_cost, best = cost, (axis, cut)
    return best

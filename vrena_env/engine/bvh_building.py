"""Building the bounding volume hierarchy, by the surface area heuristic."""

import math

import numpy as np

from vrena_env.engine.bvh import Bvh
from vrena_env.engine.compiled import inline, kernel, subroutine
from vrena_env.engine.lanes import WIDTH, as_blocks
from vrena_env.engine.vectors import Vec, add, load, store, sub

_BINS = 16
_COUNT = 6
_LEFT_COST = 7
"""A bin's row has a box, then its count of triangles, then the cost of all bins before it."""
_NOWHERE = 1e30
_PADDING_M = np.repeat([-1e-6, 1e-6], 3)


def build_bvh(triangles: np.ndarray) -> Bvh:
    """The hierarchy of triangles with the shape (triangles, 3, 3)."""
    extents = np.hstack([triangles.min(axis=1), triangles.max(axis=1)])
    order = np.arange(len(triangles))
    most_nodes = len(triangles) // 4 + 2
    boxes = np.zeros((most_nodes, WIDTH, 6))
    spans = np.zeros((most_nodes, WIDTH, 2), np.int64)
    nodes = _split_nodes(extents, order, boxes, spans, np.empty((_BINS, 8)))

    starts = spans[:nodes, :, 0]
    sizes = np.diff(spans[:nodes])[..., 0]
    is_inner = sizes > WIDTH
    is_leaf = (sizes > 0) & (sizes <= WIDTH)
    children = np.full(sizes.shape, ~0, np.int32)  # A free slot leads to the first leaf, which does no harm.
    children[is_inner] = np.arange(1, nodes)
    children[is_leaf] = ~np.arange(is_leaf.sum())

    parents, slots = np.nonzero(is_inner)
    later_siblings = -2 << slots
    returns = np.vstack([(-1, 0), np.column_stack([parents, later_siblings])]).astype(np.int32)
    members = order[starts[is_leaf, None] + np.arange(WIDTH) % sizes[is_leaf, None]]
    padded = np.where(sizes[..., None] > 0, boxes[:nodes] + _PADDING_M, _NOWHERE)
    return Bvh(as_blocks(padded), children, returns, as_blocks(faces_of(triangles)[members]), members)


def faces_of(triangles: np.ndarray) -> np.ndarray:
    """A row for each triangle, with the vectors that `bvh.FACE_SIZE` counts."""
    a, b, c = triangles.transpose(1, 0, 2)
    normal = np.cross(b - a, c - a)
    twice_area = np.linalg.norm(normal, axis=1, keepdims=True)
    normal /= twice_area
    to_u = np.cross(c - a, normal) / twice_area
    to_v = np.cross(normal, b - a) / twice_area
    return np.hstack([a, normal, to_u, to_v, b, c])


@kernel
def _split_nodes(
    extents: np.ndarray, order: np.ndarray, boxes: np.ndarray, spans: np.ndarray, bins: np.ndarray
) -> int:
    """Sort `order` so that each child is a span of it, and count the nodes. They come breadth first."""
    spans[0, 0, 1] = len(order)
    node = 0
    nodes = 1
    while node < nodes:
        _enclose(extents, order, spans[node, 0], boxes[node, 0])
        for slot in range(1, WIDTH):
            largest = _child_to_split(boxes[node, :slot], spans[node])
            if largest < 0:
                break
            start = spans[node, largest, 0]
            stop = spans[node, largest, 1]
            middle = start + _divide(extents, order[start:stop], boxes[node, largest], bins)
            spans[node, largest, 1] = middle
            spans[node, slot, 0] = middle
            spans[node, slot, 1] = stop
            _enclose(extents, order, spans[node, largest], boxes[node, largest])
            _enclose(extents, order, spans[node, slot], boxes[node, slot])
        for span in spans[node]:
            if span[1] - span[0] > WIDTH:
                spans[nodes, 0, 0] = span[0]
                spans[nodes, 0, 1] = span[1]
                nodes += 1
        node += 1
    return nodes


@inline
def _child_to_split(boxes: np.ndarray, spans: np.ndarray) -> int:
    """The largest child with more triangles than a leaf holds, or −1."""
    largest = -1
    most = 0.0
    for slot in range(len(boxes)):
        area = _area(load(boxes[slot]), load(boxes[slot], 3))
        if spans[slot, 1] - spans[slot, 0] > WIDTH and area > most:
            largest = slot
            most = area
    return largest


@subroutine
def _enclose(extents: np.ndarray, order: np.ndarray, span: np.ndarray, box: np.ndarray) -> None:
    """Set `box` to the bounding box of the triangles in a span of `order`."""
    low, high = _empty_box()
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
    high = max(high[0], box[3]), max(high[1], box[4]), max(high[2], box[5])
    return low, high


@inline
def _empty_box() -> tuple[Vec, Vec]:
    return (1e30, 1e30, 1e30), (-1e30, -1e30, -1e30)


@inline
def _area(low: Vec, high: Vec) -> float:
    """Half of a box's surface area."""
    x, y, z = add(sub(high, low), (0.5, 0.5, 0.5))  # Padded, since bodies ask about boxes and not points.
    return x * y + y * z + z * x


@inline
def _leaf_count(count: float) -> float:
    """How many leaves this many triangles fill. A leaf costs the same whether it is full or not."""
    return np.ceil(count / WIDTH)


@inline
def _bin(extent: np.ndarray, box: np.ndarray, axis: int) -> int:
    middle = (extent[axis] + extent[axis + 3]) / 2
    share = (middle - box[axis]) / (box[axis + 3] - box[axis] + 1e-9)
    return min(int(share * _BINS), _BINS - 1)


@subroutine
def _best_cut(extents: np.ndarray, members: np.ndarray, box: np.ndarray, bins: np.ndarray) -> tuple[int, int]:
    """The axis and the bin at which a division costs least."""
    best_cost = math.inf
    best = 0, 0
    for axis in range(3):
        for row in bins:
            low, high = _empty_box()
            store(row, low)
            store(row, high, 3)
            row[_COUNT] = 0
        for member in members:
            row = bins[_bin(extents[member], box, axis)]
            low, high = _union(load(row), load(row, 3), extents[member])
            store(row, low)
            store(row, high, 3)
            row[_COUNT] += 1
        low, high = _empty_box()
        count = 0.0
        for cut in range(_BINS):
            bins[cut, _LEFT_COST] = _leaf_count(count) * _area(low, high)
            low, high = _union(low, high, bins[cut])
            count = count + bins[cut, _COUNT]
        low, high = _empty_box()
        count = 0.0
        for cut in range(_BINS - 1, 0, -1):
            low, high = _union(low, high, bins[cut])
            count = count + bins[cut, _COUNT]
            cost = bins[cut, _LEFT_COST] + _leaf_count(count) * _area(low, high)
            if 0 < count < len(members) and cost < best_cost:
                best_cost = cost
                best = axis, cut
    return best

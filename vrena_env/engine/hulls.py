"""Sweeping an upright box, which is a walker's body, through an arena.

Each surface is grown beforehand by the size of the box, into a convex hull. The box then touches the
surface when its centre enters the hull, so a sweep is a ray against hulls. A hull is the intersection of
slabs, one for each axis that can separate a box from a triangle, and the slabs are tested as lanes.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.lanes import WIDTH, as_blocks, bits, lanes_at, least, lowest_bit, where
from vrena_env.engine.vectors import ZERO, Vec, add, along, dot, greater, lesser, load_lanes, scale

SKIN_M = 0.001
"""A sweep stops this far from a surface. The box touches a surface that is nearer than half of it."""
_PIECE_M = 0.6  # A longer sweep looks into several cells.
_MOST_CELLS = 400_000
_MOST_ENTRIES = 2_000_000
_LOW, _HIGH = 3, 4
_NOWHERE = 1e30


class Hulls(NamedTuple):
    slabs: np.ndarray
    """(blocks, 5, lanes): each slab's unit axis, then its low and its high end along that axis."""
    first_slabs: np.ndarray
    """Each hull's first block of slabs. The next hull's is where it stops."""
    first_groups: np.ndarray
    """Each grid cell's first group of nearby hulls, with z counting fastest."""
    groups: np.ndarray
    """(groups, lanes): the numbers of hulls."""
    boxes: np.ndarray
    """(groups, 6, lanes): the low and the high corner of those hulls."""
    origin: Vec
    counts: tuple[int, int, int]
    cells_per_m: float


def build_hulls(corners: np.ndarray, halved: np.ndarray, half_size: np.ndarray) -> Hulls:
    """The hulls of tiles, for a box that reaches `half_size` from its centre."""
    fourth = np.where(halved[:, None] > 0, corners[:, 0], corners[:, 1] + corners[:, 2] - corners[:, 0])
    outline = np.concatenate([corners, fourth[:, None]], axis=1)
    slabs, first_slabs = _slabs(outline, half_size)
    low = outline.min(axis=1) - half_size - SKIN_M / 2
    high = outline.max(axis=1) + half_size + SKIN_M / 2
    origin = low.min(axis=0) - _PIECE_M
    cell_m = 4 * float(half_size[0])
    while True:
        first = ((low - _PIECE_M / 2 - origin) / cell_m).astype(np.int64)
        spans = ((high + _PIECE_M / 2 - origin) / cell_m).astype(np.int64) - first + 1
        counts = (first + spans).max(axis=0)
        entries = spans.prod(axis=1, dtype=float).sum()
        if counts.prod(dtype=float) <= _MOST_CELLS and entries <= max(_MOST_ENTRIES, 8 * len(low)):
            break
        cell_m *= 1.25
    first_groups, groups = _grouped_by_cell(first, spans, counts)
    boxes = np.vstack([np.hstack([low, high]), np.full(6, _NOWHERE)])[groups]
    shape = int(counts[0]), int(counts[1]), int(counts[2])
    grid = first_groups, groups, as_blocks(boxes), tuple(origin.tolist()), shape, 1 / cell_m
    return Hulls(slabs, first_slabs, *grid)


def _slabs(outline: np.ndarray, half_size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The separating axes are the box's own, the tile's normal, and the cross products of their edges."""
    edges = outline[:, [1, 2, 2]] - outline[:, [0, 0, 1]]
    own = np.broadcast_to(np.eye(3), edges.shape)
    normal = np.cross(edges[:, :1], edges[:, 1:2])
    crossed = np.cross(edges[:, :, None], own[:, None]).reshape(-1, 9, 3)
    axes = np.concatenate([own, normal, crossed], axis=1)
    lengths = np.linalg.norm(axes, axis=-1)
    axes /= np.maximum(lengths, 1e-12)[..., None]
    needed = lengths > 1e-12
    for later in range(3, axes.shape[1]):
        likeness = np.abs(np.einsum("taj,tj->ta", axes[:, :later], axes[:, later]))
        needed[:, later] &= likeness.max(axis=1) < 1 - 1e-12
    counts = needed.sum(axis=1)
    order = np.argsort(~needed, axis=1, kind="stable")
    order = np.take_along_axis(order, np.arange(2 * WIDTH) % counts[:, None], axis=1)
    axes = np.take_along_axis(axes, order[..., None], axis=1)
    heights = np.einsum("taj,tcj->tac", axes, outline)
    reach = np.abs(axes) @ half_size + SKIN_M / 2
    rows = np.dstack([axes, heights.min(axis=-1) - reach, heights.max(axis=-1) + reach])
    used = np.column_stack([counts > 0, counts > WIDTH])
    first = np.concatenate([[0], used.sum(axis=1).cumsum()]).astype(np.uint32)
    return as_blocks(rows.reshape(-1, 2, WIDTH, 5)[used]), first


def _grouped_by_cell(first: np.ndarray, spans: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, ...]:
    """List the hulls of each cell in groups of `WIDTH`. A spare place holds a number past the last hull."""
    sizes = spans.prod(axis=1)
    hull = np.arange(len(sizes)).repeat(sizes)
    within = np.arange(len(hull)) - (sizes.cumsum() - sizes)[hull]
    rest, z = np.divmod(within, spans[hull, 2])
    x, y = np.divmod(rest, spans[hull, 1])
    cell = np.ravel_multi_index(tuple((first[hull] + np.column_stack([x, y, z])).T), tuple(counts))
    order = np.argsort(cell, kind="stable")
    in_cell = np.bincount(cell, minlength=counts.prod())
    first_groups = np.concatenate([[0], np.ceil(in_cell / WIDTH).cumsum()]).astype(np.uint32)
    rank = np.arange(len(order)) - (in_cell.cumsum() - in_cell)[cell[order]]
    groups = np.full((first_groups[-1], WIDTH), len(sizes), np.uint32)
    groups.ravel()[first_groups[cell[order]].astype(np.int64) * WIDTH + rank] = hull[order]
    return first_groups, groups


@inline
def sweep(hulls: Hulls, start: Vec, motion: Vec) -> tuple[float, Vec]:
    """The share of a motion that the box can make, and the normal of what stops it.

    A box that starts inside a surface may leave it or move along it, but goes no deeper.
    """
    end = add(start, motion)
    low = lesser(start[0], end[0]), lesser(start[1], end[1]), lesser(start[2], end[2])
    high = greater(start[0], end[0]), greater(start[1], end[1]), greater(start[2], end[2])
    longest_m = greater(greater(abs(motion[0]), abs(motion[1])), abs(motion[2]))
    pieces = int(longest_m * (1 / _PIECE_M)) + 1
    piece = 1.0 if pieces == 1 else 1 / pieces
    share = 1.0
    normal = ZERO
    for number in range(pieces):
        cell = _cell_at(hulls, along(start, motion, (number + 0.5) * piece))
        for group in range(hulls.first_groups[cell], hulls.first_groups[cell + np.uint64(1)]):
            near = _overlapping(hulls.boxes[np.uint32(group)], low, high)
            while near:
                hull = hulls.groups[np.uint32(group), np.uint32(lowest_bit(near))]
                near &= near - 1
                entry, facing = _entry(hulls, hull, start, motion)
                if entry < share:
                    share = entry
                    normal = facing
        if share <= (number + 1) * piece:
            break
    if share < 1:
        share = greater(share + SKIN_M / 2 / dot(motion, normal), 0.0)
    return share, normal


@subroutine
def fits(hulls: Hulls, centre: Vec) -> bool:
    """Whether the box is clear of every surface."""
    cell = _cell_at(hulls, centre)
    for group in range(hulls.first_groups[cell], hulls.first_groups[cell + np.uint64(1)]):
        near = _overlapping(hulls.boxes[group], centre, centre)
        while near:
            if _way_out(hulls, hulls.groups[group, lowest_bit(near)], centre)[0] > SKIN_M / 2:
                return False
            near &= near - 1
    return True


@inline
def _cell_at(hulls: Hulls, point: Vec) -> Any:
    """Outside the grid, the nearest cell."""
    cell = 0
    for axis in range(3):
        place = (point[axis] - hulls.origin[axis]) * hulls.cells_per_m
        cell = cell * hulls.counts[axis] + int(lesser(greater(place, 0.0), hulls.counts[axis] - 1.0))
    return np.uint64(cell)


@inline
def _overlapping(boxes: np.ndarray, low: Vec, high: Vec) -> int:
    """A bit for each of a group's boxes that overlaps the box from `low` to `high`."""
    from_x, from_y, from_z = load_lanes(boxes)
    to_x, to_y, to_z = load_lanes(boxes, 3)
    begins_before = (from_x < high[0]) & (from_y < high[1]) & (from_z < high[2])
    return bits(begins_before & (to_x > low[0]) & (to_y > low[1]) & (to_z > low[2]))


@inline
def _entry(hulls: Hulls, hull: Any, start: Vec, motion: Vec) -> tuple[float, Vec]:
    """The share of a motion at which it enters a hull, or inf, and the hull's normal there."""
    enters = -math.inf
    leaves = math.inf
    normal = ZERO
    for block in range(hulls.first_slabs[hull], hulls.first_slabs[hull + np.uint32(1)]):
        slabs = hulls.slabs[np.uint32(block)]
        axes = load_lanes(slabs)
        height = dot(axes, start)
        rate = dot(axes, motion)
        inverse = 1.0 / where(abs(rate) > 1e-15, rate, 1e-15)
        at_low = (lanes_at(slabs, _LOW) - height) * inverse
        at_high = (lanes_at(slabs, _HIGH) - height) * inverse
        entries = lesser(at_low, at_high)
        leaves = lesser(leaves, least(greater(at_low, at_high)))
        last = -least(-entries)
        if last > enters:
            enters = last
            normal = _axis(slabs, lowest_bit(bits(entries >= last)))
    if enters >= leaves or leaves <= 0:
        return math.inf, ZERO
    if enters < 0:
        normal = _way_out(hulls, hull, start)[1]
        return (0.0 if dot(motion, normal) < -1e-12 else math.inf), normal
    return enters, scale(normal, -math.copysign(1.0, dot(motion, normal)))


@subroutine
def _way_out(hulls: Hulls, hull: Any, point: Vec) -> tuple[float, Vec]:
    """How deep a point is in a hull, which is negative outside it, and the shortest direction out."""
    depth_m = math.inf
    outward = ZERO
    for block in range(hulls.first_slabs[hull], hulls.first_slabs[hull + 1]):
        slabs = hulls.slabs[block]
        for slot in range(WIDTH):
            height = dot(_axis(slabs, slot), point)
            above_m = height - slabs[_LOW, slot]
            below_m = slabs[_HIGH, slot] - height
            if min(above_m, below_m) < depth_m:
                depth_m = min(above_m, below_m)
                outward = scale(_axis(slabs, slot), 1.0 if below_m < above_m else -1.0)
    return depth_m, outward


@inline
def _axis(slabs: np.ndarray, slot: int) -> Vec:
    lane = np.uint64(slot)
    return slabs[0, lane], slabs[1, lane], slabs[2, lane]

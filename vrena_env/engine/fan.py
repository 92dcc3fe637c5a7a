"""The fan of rays that a player senses with.

Its directions never change, so the surfaces are sorted beforehand. Seen along one direction a ray is a
point, and a flat grid lists the few surfaces around it. One look serves the opposite ray too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vrena_env.engine.compiled import inline
from vrena_env.engine.lanes import (
    WIDTH,
    Lanes,
    as_blocks,
    lane,
    lanes_at,
    least,
    multiply_add,
    prefetch,
    spread,
    where,
    with_lane,
)
from vrena_env.engine.projection import project, tiles_of
from vrena_env.engine.vectors import Vec, clamp, dot, lesser, load, load_lanes, vector_in, with_vector

_AXES = np.array(
    [(0, 1, 0), (1, 0, 0), (0, 0, 1), (1, 0, 1), (-1, 0, 1), (1, 1, 0), (-1, 1, 0), (0, 1, 1), (0, 1, -1)],
    float,
)
_AXES /= np.linalg.norm(_AXES, axis=1, keepdims=True)
RAYS = np.stack([_AXES, -_AXES], axis=1).reshape(-1, 3)
"""The directions, each followed by its opposite."""

_EDGE = 1e-9
_MOST_BLOCKS = 50_000  # 32 MB. More would miss the processor's cache, where scattered planes take less room.


class Fan(NamedTuple):
    views: np.ndarray
    """(axes, 15): `Projection.view`, and then the view's first cell."""
    cells: np.ndarray
    """(cells, 2): the start and the stop of each cell's groups."""
    groups: np.ndarray
    """(groups, lanes): rows of `planes`."""
    planes: np.ndarray
    """(projected tiles, 10): `Projection.planes`."""
    blocks: np.ndarray
    """(groups, 10, lanes): each group's planes side by side. A large level goes without."""


def build_fan(triangles: np.ndarray) -> Fan:
    tiles = tiles_of(triangles)
    views, cells, groups, planes = zip(*(project(tiles, axis) for axis in _AXES), strict=True)
    members, table = _joined(groups, planes), np.vstack(planes)
    blocks = as_blocks(table[members if len(members) <= _MOST_BLOCKS else members[:0]])
    return Fan(np.column_stack([views, _firsts(cells)]), _joined(cells, groups), members, table, blocks)


def _firsts(tables: Sequence[np.ndarray]) -> np.ndarray:
    return np.cumsum([0, *map(len, tables[:-1])])


def _joined(rows: Sequence[np.ndarray], tables: Sequence[np.ndarray]) -> np.ndarray:
    """Row numbers in several tables, as row numbers in their concatenation."""
    return np.vstack(
        [(own + first).astype(np.uint32) for own, first in zip(rows, _firsts(tables), strict=True)]
    )


@inline
def sense(fan: Fan, origin: Vec, reach: float, shares: np.ndarray) -> None:
    """Fill a row of `shares` for each lane of `origin`: each ray's free distance, as a share of `reach`."""
    for axis in range(len(fan.views)):
        view = fan.views[axis]
        seen = dot(origin, load(view)), dot(origin, load(view, 3)), dot(origin, load(view, 6))
        column = np.floor(clamp((seen[1] - view[9]) * view[11], 0.0, view[12] - 1))
        row = np.floor(clamp((seen[2] - view[10]) * view[11], 0.0, view[13] - 1))
        cell = view[14] + column * view[13] + row
        if not len(fan.blocks):
            _prepare(fan, cell, len(shares))
        for slot in range(len(shares)):
            ahead, behind = _look(fan, fan.cells[np.uint32(lane(cell, slot))], vector_in(seen, slot), reach)
            shares[slot, 2 * axis], shares[slot, 2 * axis + 1] = ahead * (1 / reach), behind * (1 / reach)


@inline
def _prepare(fan: Fan, cell: Lanes, slots: int) -> None:
    """Fetch what all lanes need, one link of the chain at a time, so that the waits for memory overlap."""
    for slot in range(slots):
        prefetch(fan.groups[fan.cells[np.uint32(lane(cell, slot)), 0]])
    for slot in range(slots):
        start, stop = fan.cells[np.uint32(lane(cell, slot)), 0], fan.cells[np.uint32(lane(cell, slot)), 1]
        for group in range(start, stop):
            for member in range(WIDTH):
                prefetch(fan.planes[fan.groups[group, member]])
                prefetch(fan.planes[fan.groups[group, member], 9:])


@inline
def _look(fan: Fan, cell: np.ndarray, seen: Vec, reach: float) -> tuple[float, float]:
    """The distances to the nearest of a cell's tiles, ahead and behind."""
    (depth, x, y), group = seen, cell[0]
    ahead = behind = spread(reach)
    while True:
        for_u, for_v, for_depth, halved = _planes(fan, group)
        u, v, distance = _at(for_u, x, y), _at(for_v, x, y), _at(for_depth, x, y) - depth
        inside = lesser(lesser(u, v), lesser(1 - u - halved * v, 1 - v)) >= -_EDGE
        ahead = where(inside & (distance >= 0), lesser(distance, ahead), ahead)
        behind = where(inside & (distance <= 0), lesser(-distance, behind), behind)
        group = np.uint32(group + 1)
        if group == cell[1]:
            return least(ahead), least(behind)


@inline
def _planes(fan: Fan, group: int) -> tuple[Vec, Vec, Vec, Lanes]:
    if len(fan.blocks):
        block = fan.blocks[group]
        return load_lanes(block), load_lanes(block, 3), load_lanes(block, 6), lanes_at(block, 9)
    halved = spread(0.0)
    u = v = depth = halved, halved, halved
    for slot in range(WIDTH):
        plane = fan.planes[fan.groups[group, slot]]
        u, v = with_vector(u, slot, load(plane)), with_vector(v, slot, load(plane, 3))
        depth, halved = with_vector(depth, slot, load(plane, 6)), with_lane(halved, slot, plane[9])
    return u, v, depth, halved


@inline
def _at(plane: Vec, x: float, y: float) -> Lanes:
    return multiply_add(plane[0], x, multiply_add(plane[1], y, plane[2]))

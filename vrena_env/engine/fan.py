"""The fan of rays that a player senses with.

Its directions never change, so the surfaces are sorted beforehand. Seen along one direction a ray is a
point, and a flat grid lists the few surfaces around it. One look serves the opposite ray too.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vrena_env.engine.compiled import inline
from vrena_env.engine.lanes import (
    WIDTH,
    Lanes,
    as_blocks,
    lanes_at,
    least_of_each,
    listed,
    listed_indices,
    multiply_add,
    prefetch,
    spread,
    where,
    with_lane,
)
from vrena_env.engine.projection import project
from vrena_env.engine.tiles import Tiles
from vrena_env.engine.vectors import Vec, clamp, dot, gather, greater, lesser, load, load_lanes, with_vector

_AXES = np.array(
    [(0, 1, 0), (1, 0, 0), (0, 0, 1), (1, 0, 1), (-1, 0, 1), (1, 1, 0), (-1, 1, 0), (0, 1, 1), (0, 1, -1)],
    float,
)
_AXES /= np.linalg.norm(_AXES, axis=1, keepdims=True)
RAYS = np.stack([_AXES, -_AXES], axis=1).reshape(-1, 3)
"""The directions, each followed by its opposite."""

_EDGE = 1e-9
_MOST_BLOCKS = 50_000  # 32 MB. More would miss the processor's cache, where scattered planes take less room.
_Planes = tuple[Vec, Vec, Vec, Lanes]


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


def build_fan(tiles: Tiles) -> Fan:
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
def sense(fan: Fan, origins: np.ndarray, reach: float, shares: np.ndarray) -> None:
    """Fill a row of `shares` for each of a party's origins: each ray's free distance, over `reach`."""
    if len(fan.blocks):  # The choice is made out here, so that each way is compiled for itself.
        _sense(fan, origins, reach, shares, True)
    else:
        _sense(fan, origins, reach, shares, False)


@inline
def _sense(fan: Fan, origins: np.ndarray, reach: float, shares: np.ndarray, in_blocks: bool) -> None:
    origin = gather(origins)
    for axis in range(len(fan.views)):
        view = fan.views[axis]
        depth, x, y = dot(origin, load(view)), dot(origin, load(view, 3)), dot(origin, load(view, 6))
        column = np.floor(clamp((x - view[9]) * view[11], 0.0, view[12] - 1))
        row = np.floor(clamp((y - view[10]) * view[11], 0.0, view[13] - 1))
        cells = listed_indices(view[14] + column * view[13] + row)
        to_zero, xs, ys = listed(depth * (-1 / reach)), listed(x), listed(y)
        if not in_blocks:
            _prepare(fan, cells, len(origins))
        for slot in range(len(origins)):
            cell, seen = fan.cells[np.uint64(cells[slot])], (to_zero[slot], xs[slot], ys[slot])
            ahead, behind = _look(fan, cell, seen, reach, in_blocks)
            shares[slot, 2 * axis], shares[slot, 2 * axis + 1] = ahead, behind


@inline
def _prepare(fan: Fan, cells: Sequence[int], count: int) -> None:
    """Fetch what all lanes need, one link of the chain at a time, so that the waits for memory overlap."""
    for slot in range(count):
        prefetch(fan.groups[fan.cells[cells[slot], 0]], 0)
    for slot in range(count):
        for group in range(fan.cells[cells[slot], 0], fan.cells[cells[slot], 1]):
            for member in range(WIDTH):
                prefetch(fan.planes[fan.groups[group, member]], 0)
                prefetch(fan.planes[fan.groups[group, member]], 9)


@inline
def _look(fan: Fan, cell: np.ndarray, seen: Vec, reach: float, in_blocks: bool) -> tuple[float, float]:
    """The shares of `reach` to the nearest of a cell's tiles, ahead and behind."""
    ahead, behind = _nearest(_planes(fan, cell[0], in_blocks), seen, 1 / reach, spread(1.0), spread(1.0))
    if cell[1] - cell[0] > 1:
        for group in range(cell[0] + 1, cell[1]):
            ahead, behind = _nearest(
                _planes(fan, np.uint32(group), in_blocks), seen, 1 / reach, ahead, behind
            )
    return least_of_each(ahead, behind)


@inline
def _nearest(planes: _Planes, seen: Vec, per_m: float, ahead: Lanes, behind: Lanes) -> tuple[Lanes, Lanes]:
    (to_zero, x, y), (for_u, for_v, for_depth, halved) = seen, planes
    u, v, share = _at(for_u, x, y), _at(for_v, x, y), multiply_add(_at(for_depth, x, y), per_m, to_zero)
    inside = (lesser(u, v) >= -_EDGE) & (greater(multiply_add(halved, v, u), v) <= 1 + _EDGE)
    return (
        where(inside & (share >= 0), lesser(share, ahead), ahead),
        where(inside & (share <= 0), lesser(-share, behind), behind),
    )


@inline
def _planes(fan: Fan, group: Any, in_blocks: bool) -> _Planes:
    if in_blocks:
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

"""The fan of rays that a player senses with.

The rays' directions never change, so the surfaces are sorted beforehand. Seen along one direction, a ray is a
point, and a flat grid lists the few surfaces around that point. One look-up serves the opposite ray too.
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

_OVERLAP = 1e-9
_MOST_BLOCKS = 50_000  # 32 MB. More would miss the processor's cache, where scattered planes take less room.
_ACROSS = 3
_UP = 6
_LOW_X = 9
_LOW_Y = 10
_CELLS_PER_M = 11
_COLUMNS = 12
_ROWS = 13
_FIRST_CELL = 14
"""Where things stand in a row of `Fan.views`."""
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
    """Project a level's tiles along each of the fan's axes."""
    views, cells, groups, planes = zip(*(project(tiles, axis) for axis in _AXES), strict=True)
    members = _joined(groups, planes)
    table = np.vstack(planes)
    in_blocks = members if len(members) <= _MOST_BLOCKS else members[:0]
    blocks = as_blocks(table[in_blocks])
    return Fan(np.column_stack([views, _first_rows(cells)]), _joined(cells, groups), members, table, blocks)


def _first_rows(tables: Sequence[np.ndarray]) -> np.ndarray:
    """The row at which each table begins in their concatenation."""
    return np.cumsum([0, *map(len, tables[:-1])])


def _joined(rows: Sequence[np.ndarray], tables: Sequence[np.ndarray]) -> np.ndarray:
    """Row numbers in several tables, as row numbers in their concatenation."""
    return np.vstack(
        [(own + first).astype(np.uint32) for own, first in zip(rows, _first_rows(tables), strict=True)]
    )


@inline
def cast_fan_rays(fan: Fan, origins: np.ndarray, reach: float, shares: np.ndarray) -> None:
    """Fill a row of `shares` for each origin, with each ray's free distance as a share of `reach`.

    There are at most `LANE_COUNT` origins.
    """
    if len(fan.blocks):  # The choice is made out here, so that each way is compiled for itself.
        _sense(fan, origins, reach, shares, True)
    else:
        _sense(fan, origins, reach, shares, False)


@inline
def _sense(fan: Fan, origins: np.ndarray, reach: float, shares: np.ndarray, in_blocks: bool) -> None:
    origin = gather(origins)
    for axis in range(len(fan.views)):
        view = fan.views[axis]
        depth = dot(origin, load(view))
        x = dot(origin, load(view, _ACROSS))
        y = dot(origin, load(view, _UP))
        column = np.floor(clamp((x - view[_LOW_X]) * view[_CELLS_PER_M], 0.0, view[_COLUMNS] - 1))
        row = np.floor(clamp((y - view[_LOW_Y]) * view[_CELLS_PER_M], 0.0, view[_ROWS] - 1))
        cells = listed_indices(view[_FIRST_CELL] + column * view[_ROWS] + row)
        depth_offset = listed(depth * (-1 / reach))
        xs = listed(x)
        ys = listed(y)
        if not in_blocks:
            _prefetch_planes(fan, cells, len(origins))
        for slot in range(len(origins)):
            cell = fan.cells[np.uint64(cells[slot])]
            projected = depth_offset[slot], xs[slot], ys[slot]
            ahead, behind = _cast_both_ways(fan, cell, projected, reach, in_blocks)
            shares[slot, 2 * axis] = ahead
            shares[slot, 2 * axis + 1] = behind


@inline
def _prefetch_planes(fan: Fan, cells: Sequence[int], count: int) -> None:
    """Prefetch the groups of all lanes, and then their planes, so that the waits for memory overlap."""
    for slot in range(count):
        prefetch(fan.groups[fan.cells[cells[slot], 0]], 0)
    for slot in range(count):
        for group in range(fan.cells[cells[slot], 0], fan.cells[cells[slot], 1]):
            for member in range(WIDTH):
                prefetch(fan.planes[fan.groups[group, member]], 0)
                prefetch(fan.planes[fan.groups[group, member]], 9)


@inline
def _cast_both_ways(
    fan: Fan, cell: np.ndarray, projected: Vec, reach: float, in_blocks: bool
) -> tuple[float, float]:
    """The shares of `reach` to the nearest of a cell's tiles, ahead and behind."""
    planes = _planes_of(fan, cell[0], in_blocks)
    ahead, behind = _nearest(planes, projected, 1 / reach, spread(1.0), spread(1.0))
    if cell[1] - cell[0] > 1:
        for group in range(cell[0] + 1, cell[1]):
            planes = _planes_of(fan, np.uint32(group), in_blocks)
            ahead, behind = _nearest(planes, projected, 1 / reach, ahead, behind)
    return least_of_each(ahead, behind)


@inline
def _nearest(
    planes: _Planes, projected: Vec, per_m: float, ahead: Lanes, behind: Lanes
) -> tuple[Lanes, Lanes]:
    """Lower each lane of `ahead` and `behind` to its tile's distance, if the ray meets that tile."""
    depth_offset, x, y = projected
    for_u, for_v, for_depth, halved = planes
    u = _plane_at(for_u, x, y)
    v = _plane_at(for_v, x, y)
    share = multiply_add(_plane_at(for_depth, x, y), per_m, depth_offset)
    inside = (lesser(u, v) >= -_OVERLAP) & (greater(multiply_add(halved, v, u), v) <= 1 + _OVERLAP)
    return (
        where(inside & (share >= 0), lesser(share, ahead), ahead),
        where(inside & (share <= 0), lesser(-share, behind), behind),
    )


@inline
def _planes_of(fan: Fan, group: Any, in_blocks: bool) -> _Planes:
    """A group's planes, one in each lane."""
    if in_blocks:
        block = fan.blocks[group]
        return load_lanes(block), load_lanes(block, 3), load_lanes(block, 6), lanes_at(block, 9)
    halved = spread(0.0)
    u = v = depth = halved, halved, halved
    for slot in range(WIDTH):
        plane = fan.planes[fan.groups[group, slot]]
        u = with_vector(u, slot, load(plane))
        v = with_vector(v, slot, load(plane, 3))
        depth = with_vector(depth, slot, load(plane, 6))
        halved = with_lane(halved, slot, plane[9])
    return u, v, depth, halved


@inline
def _plane_at(plane: Vec, x: float, y: float) -> Lanes:
    """The value of a·x + b·y + c."""
    return multiply_add(plane[0], x, multiply_add(plane[1], y, plane[2]))

"""Finding the surface that a player's body touches.

Three tests are tried, from the cheapest: a grid cell's two planes, the cell's faces, and the hierarchy.
"""

import math

import numpy as np

from vrena_env.engine.bvh import Bvh
from vrena_env.engine.capsule import boxes_within, nearer_face, nearest_surface
from vrena_env.engine.cell_planes import CROWDED, LISTED, is_over_tile, nearest_plane
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.contact_grid import SLOTS, ContactGrid
from vrena_env.engine.lanes import Lanes, Mask, bits, lane, looked_up, lowest_bit, where, with_lane
from vrena_env.engine.vectors import ZERO, Vec, choose, clamp, scale, sub, vector_in, with_vector


@inline
def nearest_contact(
    bvh: Bvh, grid: ContactGrid, centre: Vec, half_axis: float, within: float, asked: Mask
) -> tuple[Lanes, Vec]:
    """`nearest_surface` for the lanes in `asked`. The body must be the one that the grid was built for."""
    x, y, z = scale(sub(centre, grid.low), 1 / grid.cell_m)
    nx, ny, nz = grid.counts
    cell = (_cell_index(x, nx) * ny + _cell_index(y, ny)) * nz + _cell_index(z, nz)
    neighbourhood = looked_up(grid.cells, cell)
    gaps, ways_out, tile = nearest_plane(grid.cell_planes, neighbourhood, centre, half_axis)
    near = asked & (gaps < within)
    undecided = bits(near)
    if undecided:
        undecided &= ~bits((gaps > 0) & is_over_tile(grid.cell_planes, tile, centre, half_axis, ways_out))
    while undecided:
        slot = lowest_bit(undecided)
        undecided &= undecided - 1
        point = vector_in(centre, slot)
        if lane(neighbourhood, slot) == CROWDED:
            nodes = grid.crowded_nodes[int(lane(cell, slot))]
            gap, way_out = _nearest_in_crowded_cell(bvh, nodes, point, half_axis, within)
        else:
            faces = grid.blocks[int(lane(neighbourhood, slot)) - LISTED]
            gap, way_out = nearer_face(faces, point, half_axis, within, ZERO)
        gaps = with_lane(gaps, slot, gap)
        ways_out = with_vector(ways_out, slot, way_out)
    near = asked & (gaps < within)
    return where(near, gaps, math.inf), choose(near, ways_out, ZERO)


@subroutine
def _nearest_in_crowded_cell(
    bvh: Bvh, nodes: np.ndarray, centre: Vec, half_axis: float, within: float
) -> tuple[float, Vec]:
    """`nearest_surface` from the nodes that a crowded cell lists, or from the root if it has too many."""
    if nodes[0] > SLOTS:
        return nearest_surface(bvh, centre, half_axis, within)
    nearest = within
    way_out = ZERO
    for node in nodes[1 : 1 + nodes[0]]:
        near = bits(boxes_within(bvh.boxes[node], centre, half_axis, nearest))
        while near:
            child = bvh.children[node, lowest_bit(near)]
            near &= near - 1
            if child < 0:
                nearest, way_out = nearer_face(bvh.leaves[~child], centre, half_axis, nearest, way_out)
    return nearest, way_out


@inline
def _cell_index(cells: Lanes, count: float) -> Lanes:
    """The whole number of a cell on one axis. A point outside the grid gets the nearest cell."""
    return np.floor(clamp(cells, 0.0, count - 1))

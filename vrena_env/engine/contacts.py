"""What a player's body touches. The planes answer first, then a cell's faces, and last the hierarchy."""

import math

import numpy as np

from vrena_env.engine.bvh import Bvh
from vrena_env.engine.capsule import (
    boxes_within,
    nearer_face,
    nearest_surface,
)
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.flats import CROWDED, LISTED, is_before, nearest_plane
from vrena_env.engine.lanes import (
    Lanes,
    Mask,
    bits,
    lane,
    looked_up,
    lowest_bit,
    where,
    with_lane,
)
from vrena_env.engine.vectors import (
    ZERO,
    Vec,
    choose,
    clamp,
    scale,
    sub,
    vector_in,
    with_vector,
)
from vrena_env.engine.vicinity import SLOTS, Vicinity


@inline
def nearest_contact(
    bvh: Bvh, vicinity: Vicinity, centre: Vec, half_axis: float, within: float, asked: Mask
) -> tuple[Lanes, Vec]:
    """`nearest_surface` in each lane that is asked, for the body that the grid was built for."""
    x, y, z = scale(sub(centre, vicinity.low), 1 / vicinity.cell_m)
    nx, ny, nz = vicinity.counts
    cell = (_index(x, nx) * ny + _index(y, ny)) * nz + _index(z, nz)
    neighbourhood = looked_up(vicinity.cells, cell)
    gaps, ways_out, tile = nearest_plane(vicinity.flats, neighbourhood, centre, half_axis)
    near = asked & (gaps < within)
    doubtful = bits(near)
    if doubtful:
        doubtful &= ~bits((gaps > 0) & is_before(vicinity.flats, tile, centre, half_axis, ways_out))
    while doubtful:
        slot, doubtful = lowest_bit(doubtful), doubtful & doubtful - 1
        point = vector_in(centre, slot)
        if lane(neighbourhood, slot) == CROWDED:
            crowd = vicinity.crowds[int(lane(cell, slot))]
            gap, way_out = _nearest_in_crowd(bvh, crowd, point, half_axis, within)
        else:
            faces = vicinity.blocks[int(lane(neighbourhood, slot)) - LISTED]
            gap, way_out = nearer_face(faces, point, half_axis, within, ZERO)
        gaps, ways_out = with_lane(gaps, slot, gap), with_vector(ways_out, slot, way_out)
    near = asked & (gaps < within)
    return where(near, gaps, math.inf), choose(near, ways_out, ZERO)


@subroutine
def _nearest_in_crowd(
    bvh: Bvh, crowd: np.ndarray, centre: Vec, half_axis: float, within: float
) -> tuple[float, Vec]:
    if crowd[0] > SLOTS:
        return nearest_surface(bvh, centre, half_axis, within)
    nearest, way_out = within, ZERO
    for node in crowd[1 : 1 + crowd[0]]:
        near = bits(boxes_within(bvh.boxes[node], centre, half_axis, nearest))
        while near:
            child, near = bvh.children[node, lowest_bit(near)], near & near - 1
            if child < 0:
                nearest, way_out = nearer_face(bvh.leaves[~child], centre, half_axis, nearest, way_out)
    return nearest, way_out


@inline
def _index(cells: Lanes, count: float) -> Lanes:
    return np.floor(clamp(cells, 0.0, count - 1))

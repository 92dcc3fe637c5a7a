"""A grid that lists the few faces which a player's body could touch in each cell.

It answers most contact queries in one look. Where a level is too detailed for it, the hierarchy answers.
"""

import math
from typing import NamedTuple

import numpy as np

from vrena_env.arena.physics import Constants
from vrena_env.engine.bvh import FACE_SIZE, NORMAL, ROOT, A, Bvh, walk
from vrena_env.engine.capsule import (
    boxes_within,
    gaps_to_faces,
    gaps_to_planes,
    nearer_face,
    nearest_surface,
)
from vrena_env.engine.compiled import inline, kernel, subroutine
from vrena_env.engine.hierarchy import faces_of
from vrena_env.engine.lanes import WIDTH, Lanes, Mask, as_blocks, bits, lane, lowest_bit, where, with_lane
from vrena_env.engine.threads import in_threads
from vrena_env.engine.vectors import (
    ZERO,
    Vec,
    choose,
    clamp,
    load,
    load_lanes,
    scale,
    sub,
    vector_in,
    with_vector,
)

_MOST_CELLS = 400_000
_SLOTS = 7


class Vicinity(NamedTuple):
    cells: np.ndarray
    """For each cell, with z counting fastest: its block, or `~row` of `crowds`."""
    blocks: np.ndarray
    """(blocks, FACE_SIZE, lanes): faces. The first block is out of reach, and the last always near."""
    crowds: np.ndarray
    """For more faces than a block holds: a count, then their leaves' parents if there are slots for all."""
    low: Vec
    counts: Vec
    cell_m: float


def build_vicinity(bvh: Bvh, triangles: np.ndarray, physics: Constants) -> Vicinity:
    body = np.add(physics.radius_m, (0, physics.half_axis_m, 0))
    low, size = triangles.min(axis=(0, 1)) - body, np.ptp(triangles, axis=(0, 1)) + 2 * body
    cell_m = 2 * physics.radius_m
    while np.prod(np.ceil(size / cell_m)) > _MOST_CELLS:
        cell_m *= 1.1
    counts = np.ceil(size / cell_m)
    centres = low + (np.indices(counts.astype(int)).reshape(3, -1).T + 0.5) * cell_m
    nodes, faces = (np.zeros((len(centres), 1 + slots), np.uint32) for slots in (_SLOTS, WIDTH))
    in_threads(_survey, len(centres), bvh, physics, np.ascontiguousarray(centres), cell_m / 2, nodes, faces)

    crowded = faces[:, 0] > WIDTH
    few = (faces[:, 0] > 0) & ~crowded
    lists, listed = np.unique(faces[few].view(f"V{faces.strides[0]}").ravel(), return_inverse=True)
    lists = lists.view(np.uint32).reshape(-1, 1 + WIDTH)
    members = np.take_along_axis(lists, 1 + np.arange(WIDTH) % lists[:, :1], axis=1)
    far, near = np.zeros((2, 1, WIDTH, FACE_SIZE))
    far[..., A], far[..., NORMAL] = 1e30, 1
    cells = np.zeros(len(centres), np.int32)
    cells[few], cells[crowded] = 1 + listed, ~np.arange(crowded.sum())
    blocks = as_blocks(np.vstack([far, faces_of(triangles)[members], near]))
    return Vicinity(cells, blocks, nodes[crowded], tuple(low.tolist()), tuple(counts.tolist()), cell_m)


@inline
def nearest_contact(
    bvh: Bvh, vicinity: Vicinity, centre: Vec, half_axis: float, within: float, asked: Mask
) -> tuple[Lanes, Vec]:
    """`nearest_surface` in each lane that is asked, for the body that the grid was built for."""
    x, y, z = scale(sub(centre, vicinity.low), 1 / vicinity.cell_m)
    nx, ny, nz = vicinity.counts
    cell = (_index(x, nx) * ny + _index(y, ny)) * nz + _index(z, nz)
    # Who touches a plane cannot be predicted, so all lanes are asked that first, without a branch.
    waiting, near = bits(asked), 0
    while waiting:
        slot, waiting = lowest_bit(waiting), waiting & waiting - 1
        block = vicinity.blocks[max(vicinity.cells[np.uint32(lane(cell, slot))], -1)]
        near |= (bits(gaps_to_planes(block, vector_in(centre, slot), half_axis) < within) > 0) << slot
    gaps, ways_out = where(asked, math.inf, math.inf), choose(asked, ZERO, ZERO)
    while near:
        slot, near = lowest_bit(near), near & near - 1
        block, point = vicinity.cells[np.uint32(lane(cell, slot))], vector_in(centre, slot)
        if block >= 0:
            gap, way_out = nearer_face(vicinity.blocks[block], point, half_axis, within, ZERO)
        else:
            gap, way_out = _nearest_in_crowd(bvh, vicinity.crowds[~block], point, half_axis, within)
        gaps, ways_out = with_lane(gaps, slot, gap), with_vector(ways_out, slot, way_out)
    return where(gaps < within, gaps, math.inf), ways_out


@subroutine
def _nearest_in_crowd(
    bvh: Bvh, crowd: np.ndarray, centre: Vec, half_axis: float, within: float
) -> tuple[float, Vec]:
    if crowd[0] > _SLOTS:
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


@kernel
def _survey(
    bvh: Bvh,
    physics: Constants,
    centres: np.ndarray,
    half_m: float,
    nodes: np.ndarray,
    faces: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """List the faces near each cell and their leaves' parents, each after a count, while there is room."""
    # A capsule this large holds the body anywhere in the cell.
    half_axis, radius = physics.half_axis_m + half_m, physics.radius_m + math.sqrt(2) * half_m
    for cell in range(start, stop):
        centre, place = load(centres[cell]), ROOT
        while place[0] >= 0 and (nodes[cell, 0] <= _SLOTS or faces[cell, 0] <= WIDTH):
            place, leaf = walk(bvh, place, boxes_within(bvh.boxes[place[0]], centre, half_axis, radius))
            if leaf < 0:
                continue
            block = bvh.leaves[leaf]
            x, _, z = load_lanes(block, NORMAL)
            by_plane = gaps_to_planes(block, centre, half_axis) < physics.radius_m + half_m * (
                abs(x) + abs(z)
            )
            near = bits(by_plane & (gaps_to_faces(block, centre, half_axis)[0] < radius))
            while near:
                slot, near = lowest_bit(near), near & near - 1
                _include(faces[cell], bvh.triangles[leaf, slot])
                _include(nodes[cell], place[0])


@inline
def _include(listed: np.ndarray, item: int) -> None:
    for other in listed[1 : 1 + listed[0]]:
        if other == item:
            return
    listed[0] += 1
    listed[min(listed[0], len(listed) - 1)] = item

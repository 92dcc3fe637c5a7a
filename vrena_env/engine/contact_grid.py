"""A grid that lists the few faces which a player's body could touch in each cell."""

import math
from typing import NamedTuple

import numpy as np

from vrena_env.arena.physics import Constants
from vrena_env.engine.bvh import NORMAL, ROOT, Bvh, traverse
from vrena_env.engine.bvh_building import faces_of
from vrena_env.engine.capsule import boxes_within, gaps_to_faces, gaps_to_planes
from vrena_env.engine.cell_planes import CROWDED, EMPTY, LISTED, CellPlanes, build_cell_planes
from vrena_env.engine.compiled import inline, kernel
from vrena_env.engine.lanes import WIDTH, as_blocks, bits, lowest_bit
from vrena_env.engine.threads import in_threads
from vrena_env.engine.tiles import Tiles
from vrena_env.engine.vectors import Vec, load, load_lanes

_MOST_CELLS = 400_000
SLOTS = 7
"""The most nodes that a crowded cell lists."""


class ContactGrid(NamedTuple):
    cells: np.ndarray
    """The neighbourhood of each cell, with z counting fastest. Cells with the same faces share one."""
    cell_planes: CellPlanes
    blocks: np.ndarray
    """The faces of each neighbourhood from `LISTED` on."""
    crowded_nodes: np.ndarray
    """For each cell that is `CROWDED`: a count, then its leaves' parents if there are slots for them all."""
    low: Vec
    """The grid's low corner."""
    counts: Vec
    """The number of cells along each axis."""
    cell_m: float


def build_contact_grid(bvh: Bvh, triangles: np.ndarray, tiles: Tiles, physics: Constants) -> ContactGrid:
    """The grid for a body of the size that `physics` gives."""
    body = np.add(physics.radius_m, (0, physics.half_axis_m, 0))
    low = triangles.min(axis=(0, 1)) - body
    size = np.ptp(triangles, axis=(0, 1)) + 2 * body
    cell_m = 2 * physics.radius_m
    while np.prod(np.ceil(size / cell_m)) > _MOST_CELLS:
        cell_m *= 1.1
    counts = np.ceil(size / cell_m)
    centres = low + (np.indices(counts.astype(int)).reshape(3, -1).T + 0.5) * cell_m
    nodes = np.zeros((len(centres), 1 + SLOTS), np.uint32)
    faces = np.zeros((len(centres), 1 + WIDTH), np.uint32)
    centres = np.ascontiguousarray(centres)
    in_threads(_list_near_faces, len(centres), bvh, physics, centres, cell_m / 2, nodes, faces)

    crowded = faces[:, 0] > WIDTH
    few = (faces[:, 0] > 0) & ~crowded
    rows_as_bytes = faces[few].view(f"V{faces.strides[0]}").ravel()  # These sort faster than rows do.
    lists, listed = np.unique(rows_as_bytes, return_inverse=True)
    lists = lists.view(np.uint32).reshape(-1, 1 + WIDTH)
    members = np.take_along_axis(lists, 1 + np.arange(WIDTH) % lists[:, :1], axis=1)
    cells = np.full(len(centres), EMPTY, np.int32)
    cells[few] = LISTED + listed
    cells[crowded] = CROWDED
    blocks = as_blocks(faces_of(triangles)[members])
    cell_planes = build_cell_planes(tiles, members)
    crowded_nodes = nodes if crowded.any() else nodes[:0]
    return ContactGrid(
        cells, cell_planes, blocks, crowded_nodes, tuple(low.tolist()), tuple(counts.tolist()), cell_m
    )


@kernel
def _list_near_faces(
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
    half_axis = physics.half_axis_m + half_m
    radius = physics.radius_m + math.sqrt(2) * half_m
    for cell in range(start, stop):
        centre = load(centres[cell])
        place = ROOT
        while place[0] >= 0 and (nodes[cell, 0] <= SLOTS or faces[cell, 0] <= WIDTH):
            place, leaf = traverse(bvh, place, boxes_within(bvh.boxes[place[0]], centre, half_axis, radius))
            if leaf < 0:
                continue
            block = bvh.leaves[leaf]
            x, _, z = load_lanes(block, NORMAL)
            plane_m = physics.radius_m + half_m * (abs(x) + abs(z))
            by_plane = gaps_to_planes(block, centre, half_axis) < plane_m
            near = bits(by_plane & (gaps_to_faces(block, centre, half_axis)[0] < radius))
            while near:
                slot = lowest_bit(near)
                near &= near - 1
                _include(faces[cell], bvh.triangles[leaf, slot])
                _include(nodes[cell], place[0])


@inline
def _include(listed: np.ndarray, item: int) -> None:
    """Add an item to a list that begins with its count, unless it is there. A full list only counts on."""
    for other in listed[1 : 1 + listed[0]]:
        if other == item:
            return
    listed[0] += 1
    listed[min(listed[0], len(listed) - 1)] = item

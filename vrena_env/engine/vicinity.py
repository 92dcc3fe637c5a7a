"""A grid that lists the few faces which a player's body could touch in each cell.

It answers most contact queries in one look. Where a level is too detailed for it, the hierarchy answers.
"""

import math
from typing import NamedTuple

import numpy as np

from vrena_env.arena.physics import Constants
from vrena_env.engine.bvh import Bvh
from vrena_env.engine.capsule import nearer_face, nearest_surface
from vrena_env.engine.compiled import inline, kernel
from vrena_env.engine.vectors import ZERO, Vec, along, dot, load, scale, sub

_MOST_CELLS = 400_000
_SLOTS = 7


class Vicinity(NamedTuple):
    cells: np.ndarray
    """(x, y, z, 1 + slots): a count, and then the faces if there are slots for them all."""
    low: Vec
    cell_m: float


def build_vicinity(bvh: Bvh, physics: Constants) -> Vicinity:
    body = np.add(physics.radius_m, (0, physics.half_axis_m, 0))
    low, size = bvh.boxes[0, :3] - body, bvh.boxes[0, 3:] - bvh.boxes[0, :3] + 2 * body
    cell_m = 2 * physics.radius_m
    while np.prod(np.ceil(size / cell_m)) > _MOST_CELLS:
        cell_m *= 1.1
    vicinity = Vicinity(
        np.zeros((*np.ceil(size / cell_m).astype(int), 1 + _SLOTS), np.uint32), tuple(low.tolist()), cell_m
    )
    _fill(vicinity, bvh, physics)
    return vicinity


@inline
def nearest_contact(
    bvh: Bvh, vicinity: Vicinity, centre: Vec, half_axis: float, within: float
) -> tuple[float, Vec]:
    """`nearest_surface`, for the body that the grid was built for."""
    x, y, z = scale(sub(centre, vicinity.low), 1 / vicinity.cell_m)
    sizes = vicinity.cells.shape
    if not ((x >= 0) & (x < sizes[0]) & (y >= 0) & (y < sizes[1]) & (z >= 0) & (z < sizes[2])):
        return math.inf, ZERO
    cell = vicinity.cells[np.uint32(x), np.uint32(y), np.uint32(z)]
    if cell[0] > _SLOTS:
        return nearest_surface(bvh, centre, half_axis, within)
    nearest, way_out = within, ZERO
    for slot in range(1, cell[0] + 1):
        nearest, way_out = nearer_face(bvh.faces[cell[slot]], centre, half_axis, nearest, way_out)
    return (nearest if nearest < within else math.inf), way_out


@kernel
def _fill(vicinity: Vicinity, bvh: Bvh, physics: Constants) -> None:
    half = vicinity.cell_m / 2
    within = (
        physics.radius_m + math.sqrt(2) * half
    )  # A capsule this large holds the body anywhere in the cell.
    for face in range(len(bvh.faces)):
        corners = bvh.faces[face]
        normal = load(corners, 9)
        plane_gap = (
            physics.radius_m
            + half * (abs(normal[0]) + abs(normal[2]))
            + (half + physics.half_axis_m) * abs(normal[1])
        )
        for x in _span(vicinity, corners, 0, physics.radius_m):
            for y in _span(vicinity, corners, 1, physics.radius_m + physics.half_axis_m):
                for z in _span(vicinity, corners, 2, physics.radius_m):
                    cell, centre = (
                        vicinity.cells[x, y, z],
                        along(vicinity.low, (x + 0.5, y + 0.5, z + 0.5), vicinity.cell_m),
                    )
                    if cell[0] > _SLOTS or abs(dot(sub(centre, load(corners)), normal)) > plane_gap:
                        continue
                    if nearer_face(corners, centre, physics.half_axis_m + half, within, ZERO)[0] < within:
                        cell[0] += 1
                        cell[min(cell[0], _SLOTS)] = face


@inline
def _span(vicinity: Vicinity, corners: np.ndarray, axis: int, margin: float) -> range:
    """The cells along an axis that come within a margin of a face's box."""
    a, b, c = corners[axis], corners[axis + 3], corners[axis + 6]
    first = int((min(a, b, c) - margin - vicinity.low[axis]) / vicinity.cell_m)
    last = int((max(a, b, c) + margin - vicinity.low[axis]) / vicinity.cell_m)
    return range(first, min(last + 1, vicinity.cells.shape[axis]))

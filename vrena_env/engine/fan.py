"""The fan of rays that a player senses with.

Its directions never change, so the triangles are sorted beforehand. Seen along one direction a ray is a
point, and a flat grid lists the few triangles around it. One look serves the opposite ray too, and it
costs about the same in a level of any size.
"""

import math
from typing import NamedTuple

import numpy as np

from vrena_env.engine.compiled import inline
from vrena_env.engine.vectors import Vec, dot, greater, lesser, load

_AXES = np.array(
    [(0, 1, 0), (1, 0, 0), (0, 0, 1), (1, 0, 1), (-1, 0, 1), (1, 1, 0), (-1, 1, 0), (0, 1, 1), (0, 1, -1)],
    float,
)
_AXES /= np.linalg.norm(_AXES, axis=1, keepdims=True)
RAYS = np.stack([_AXES, -_AXES], axis=1).reshape(-1, 3)
"""The directions, each followed by its opposite."""

_EDGE = 1e-9
_FAR = 1e30
_LEAST_CELLS = 1024  # More would shorten the lists, but push them out of the processor's cache.
_MOST_PAIRS = 2_000_000  # Of a triangle and a cell, for each view. Beyond it the cells grow.


class Fan(NamedTuple):
    views: np.ndarray
    """(axes, 14): the axis and two vectors across it; the grid's corner, cells per metre and two sizes."""
    first_cell: np.ndarray
    starts: np.ndarray
    """Where each cell's list begins in `members`."""
    members: np.ndarray
    planes: np.ndarray
    """(projected triangles, 9): u, v and depth, each as a·x + b·y + c."""


def build_fan(triangles: np.ndarray) -> Fan:
    views, counts, members, planes = zip(*(_view(triangles, axis) for axis in _AXES), strict=True)
    first_plane = np.cumsum([0, *map(len, planes)])
    return Fan(
        np.array(views),
        np.cumsum([0, *map(len, counts)]),
        np.concatenate([[0], *counts]).cumsum().astype(np.uint32),
        np.concatenate([each + first for each, first in zip(members, first_plane, strict=False)]).astype(
            np.uint32
        ),
        np.concatenate(planes),
    )


@inline
def sense(fan: Fan, origin: Vec, reach: float, shares: np.ndarray) -> None:
    """Fill `shares` with each ray's free distance, as a share of `reach`."""
    for axis in range(len(fan.views)):
        view = fan.views[axis]
        depth, x, y = dot(origin, load(view)), dot(origin, load(view, 3)), dot(origin, load(view, 6))
        column, row = (x - view[9]) * view[11], (y - view[10]) * view[11]
        ahead = behind = reach
        if 0 <= column < view[12] and 0 <= row < view[13]:
            cell = fan.first_cell[axis] + int(column) * int(view[13]) + int(row)
            for member in range(fan.starts[cell], fan.starts[cell + 1]):
                plane = fan.planes[fan.members[member]]
                u, v = plane[0] * x + plane[1] * y + plane[2], plane[3] * x + plane[4] * y + plane[5]
                distance = plane[6] * x + plane[7] * y + plane[8] - depth
                # Whatever does not count is pushed far away, since branches here cannot be predicted.
                outside = greater(-_EDGE - lesser(lesser(u, v), 1 - u - v), 0.0) * _FAR
                ahead = lesser(ahead, greater(greater(distance, -distance * _FAR), outside))
                behind = lesser(behind, greater(greater(-distance, distance * _FAR), outside))
        shares[2 * axis], shares[2 * axis + 1] = ahead / reach, behind / reach


def _view(triangles: np.ndarray, axis: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    across = np.cross(axis, np.eye(3)[np.abs(axis).argmin()])
    frame = np.array([axis, across, np.cross(axis, across)])
    seen = triangles @ frame.T
    low, high = seen[..., 1:].min(axis=(0, 1)) - 1e-3, seen[..., 1:].max(axis=(0, 1)) + 1e-3
    corners = np.dstack([seen[..., 1:], np.ones(seen.shape[:2])])
    facing = np.abs(np.linalg.det(corners)) > 1e-9
    corners, depths = corners[facing], seen[facing, :, 0]
    values = np.dstack([np.broadcast_to(np.eye(3)[:, 1:], (len(corners), 3, 2)), depths])
    planes = np.linalg.solve(corners, values).transpose(0, 2, 1)

    cell_m = math.sqrt(np.prod(high - low + 1) / max(_LEAST_CELLS, 4 * len(planes)))
    extents = corners[..., :2].min(axis=1) - low - 1e-6, corners[..., :2].max(axis=1) - low + 1e-6
    while True:
        first, last = ((extent // cell_m).astype(np.int64) for extent in extents)
        spans = last - first + 1
        if spans.prod(axis=1).sum() <= max(_MOST_PAIRS, 4 * len(planes)):
            break
        cell_m *= 1.5
    shape = ((high - low) // cell_m).astype(np.int64) + 1

    sizes = spans.prod(axis=1)
    member = np.repeat(np.arange(len(planes)), sizes)
    within = np.arange(len(member)) - np.repeat(sizes.cumsum() - sizes, sizes)
    place = first[member] + np.column_stack(np.divmod(within, spans[member, 1]))
    touching = _touches(planes, member, low + (place + 0.5) * cell_m, cell_m)
    cells, member = place[touching] @ (shape[1], 1), member[touching]
    view = np.concatenate([frame.ravel(), low, [1 / cell_m], shape])
    counts = np.bincount(cells, minlength=shape.prod())
    return view, counts, member[np.argsort(cells, kind="stable")], planes.reshape(-1, 9)


def _touches(planes: np.ndarray, member: np.ndarray, centres: np.ndarray, cell_m: float) -> np.ndarray:
    """Whether each cell has a corner on the inner side of all three edges of its triangle."""
    touching = np.ones(len(member), bool)
    for edge in planes[:, 0], planes[:, 1], (0, 0, 1) - planes[:, 0] - planes[:, 1]:
        a, b, c = edge[member].T
        touching &= a * centres[:, 0] + b * centres[:, 1] + c + (abs(a) + abs(b)) * cell_m / 2 >= -1e-6
    return touching

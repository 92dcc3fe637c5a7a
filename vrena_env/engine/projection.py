"""A level seen along one direction: its surfaces as planes over a flat grid, which lists them by cell."""

import math
from typing import NamedTuple

import numpy as np

from vrena_env.engine.lanes import WIDTH
from vrena_env.engine.tiles import Tiles

_LEAST_CELLS = 1024  # More would shorten the lists, but push them out of the processor's cache.
_CELLS_PER_TILE = 2
_MOST_PAIRS = 2_000_000  # Of a tile and a cell. Beyond it the cells grow.
_MOST_SHARING_CELLS = 2 * _LEAST_CELLS
_NO_TILE = (0, 0, -1, 0, 0, -1, 0, 0, 0, 1)


class Projection(NamedTuple):
    view: np.ndarray
    """The direction and two vectors across it; then the grid's corner, cells per metre and two sizes."""
    cells: np.ndarray
    """(cells, 2): the start and the stop of each cell's groups. It has at least one."""
    groups: np.ndarray
    """(groups, lanes): rows of `planes`. They hold all the tiles that touch the cell, and maybe others."""
    planes: np.ndarray
    """(tiles, 10): the sides' shares u and v, and the depth, each as a·x + b·y + c; then `halved`."""


def project(tiles: Tiles, axis: np.ndarray) -> Projection:
    """The tiles as they are seen along a unit direction."""
    across = np.cross(axis, np.eye(3)[np.abs(axis).argmin()])
    frame = np.array([axis, across, np.cross(axis, across)])
    in_frame = tiles.corners @ frame.T
    flat = in_frame[..., 1:]

    # The bounding rectangle of each tile, and of them all.
    fourth_corner = np.where(tiles.halved[:, None], flat[:, 0], flat[:, 1] + flat[:, 2] - flat[:, 0])
    lows = np.minimum(flat.min(axis=1), fourth_corner)
    highs = np.maximum(flat.max(axis=1), fourth_corner)
    low = lows.min(axis=0) - 1e-3
    size = highs.max(axis=0) - lows.min(axis=0) + 2e-3

    # Solve for u, v and the depth as planes over the view. No ray meets a tile that is seen edge on.
    corners = np.dstack([flat, np.ones(in_frame.shape[:2])])
    facing = np.abs(np.linalg.det(corners)) > 1e-9
    corner_shares = np.broadcast_to(np.eye(3)[:, 1:], (facing.sum(), 3, 2))
    corner_values = np.dstack([corner_shares, in_frame[facing, :, 0]])
    planes = np.linalg.solve(corners[facing], corner_values).transpose(0, 2, 1)

    # List the tiles that touch each cell.
    cell_m = math.sqrt(np.prod(size + 1) / max(_LEAST_CELLS, _CELLS_PER_TILE * len(planes)))
    tile, place, cell_m = _cells_under(lows[facing] - low - 1e-6, highs[facing] - low + 1e-6, cell_m)
    touching = _touches(planes, tiles.halved[facing], tile, low + (place + 0.5) * cell_m, cell_m)
    shape = (size // cell_m).astype(np.int64) + 1
    cell = place[touching] @ (shape[1], 1)
    counts = np.bincount(cell, minlength=shape.prod())
    members = tile[touching][np.argsort(cell, kind="stable")] + 1  # Row 0 is `_NO_TILE`.

    make_groups = _shared_groups if len(counts) <= _MOST_SHARING_CELLS else _own_groups
    cells, groups = make_groups(counts, members)
    view = np.concatenate([frame.ravel(), low, [1 / cell_m], shape])
    rows = np.column_stack([planes.reshape(-1, 9), tiles.halved[facing]])
    return Projection(view, cells, groups, np.vstack([_NO_TILE, rows]))


def _cells_under(lows: np.ndarray, highs: np.ndarray, cell_m: float) -> tuple[np.ndarray, np.ndarray, float]:
    """Every pair of a box and a cell under it, and the size of cell at which those are not too many."""
    while True:
        first = (lows // cell_m).astype(np.int64)
        spans = (highs // cell_m).astype(np.int64) - first + 1
        sizes = spans.prod(axis=1)
        if sizes.sum() <= max(_MOST_PAIRS, 4 * len(sizes)):
            break
        cell_m *= 1.5
    box = np.repeat(np.arange(len(sizes)), sizes)
    within = np.arange(len(box)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return box, first[box] + np.column_stack(np.divmod(within, spans[box, 1])), cell_m


def _touches(
    planes: np.ndarray, halved: np.ndarray, tile: np.ndarray, centres: np.ndarray, cell_m: float
) -> np.ndarray:
    """Whether each cell has a corner on the inner side of all the edges of its tile."""
    touching = np.ones(len(tile), bool)
    u = planes[:, 0]
    v = planes[:, 1]
    for edge in u, v, (0, 0, 1) - u - halved[:, None] * v, (0, 0, 1) - v:
        a, b, c = edge[tile].T
        at_centre = a * centres[:, 0] + b * centres[:, 1] + c
        at_best_corner = at_centre + (abs(a) + abs(b)) * cell_m / 2
        touching &= at_best_corner >= -1e-6
    return touching


def _own_groups(counts: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut each list of members into groups, filled up with row 0. Empty lists share a group of just that."""
    sizes = -(-counts // WIDTH)
    starts = np.where(counts, sizes.cumsum() - sizes + 1, 0)
    groups = np.zeros((sizes.sum() + 1) * WIDTH, np.int64)
    shifts = starts * WIDTH - (counts.cumsum() - counts)
    groups[np.arange(len(members)) + np.repeat(shifts, counts)] = members
    return np.column_stack([starts, starts + np.maximum(sizes, 1)]), groups.reshape(-1, WIDTH)


def _shared_groups(counts: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Let cells share groups while these have room, so that a small level fits the processor's cache."""
    lists = [tuple(listed.tolist()) for listed in np.split(members, counts.cumsum()[:-1])]
    holds = np.zeros((len(lists), members.max(initial=0) + 1), bool)
    sizes = np.zeros(len(lists), np.int64)
    shared = {}
    used = 0
    for listed in sorted(set(lists), key=lambda listed: (-len(listed), listed)):
        missing = len(listed) - holds[: used + 1, listed].sum(axis=1)
        fits = sizes[: used + 1] + missing <= WIDTH * math.ceil(len(listed) / WIDTH)
        best = int(np.where(fits, missing, np.inf).argmin())
        shared[listed] = best
        holds[best, listed] = True
        sizes[best] += missing[best]
        used = max(used, best + 1)
    cells, groups = _own_groups(sizes[:used], np.nonzero(holds[:used])[1])
    return cells[[shared[listed] for listed in lists]], groups

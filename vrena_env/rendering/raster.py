"""Which triangle each sample of the picture sees.

It follows Olano and Greer, "Triangle Scan Conversion using 2D Homogeneous Coordinates", which needs no
clipping: a triangle's edges are three linear functions of the pixel, and their sum is one over the depth.
"""

import math
from typing import NamedTuple

import numpy as np

from vrena_env.engine.compiled import inline, kernel, subroutine
from vrena_env.engine.vectors import Vec, add, along, cross, dot, load, scale, store, sub
from vrena_env.rendering.camera import Lens

SAMPLES = ((0.375, 0.125), (0.875, 0.375), (0.125, 0.625), (0.625, 0.875))
"""Where a pixel is sampled: a rotated grid, which smooths level and upright edges best."""
SKY = -1
_NEAR_M = 0.01
_IN_FRONT = np.float32(1 + 1e-5)  # Of two surfaces in one plane the first wins, so that they do not flicker.

FACE = np.dtype([("edges", "f8", 9), ("triangle", "i4"), ("side", "i4")], align=True)


class Faces(NamedTuple):
    """The triangles in view."""

    records: np.ndarray
    rows: np.ndarray
    """(faces, 2): the first pixel row, and the one after the last."""

    @classmethod
    def room_for(cls, count: int) -> "Faces":
        return cls(np.empty(count, FACE), np.empty((count, 2), np.int32))


@kernel
def project(triangles: np.ndarray, first_number: int, lens: Lens, faces: Faces, count: int) -> int:
    """Add the triangles in view to the `count` faces so far, and return the new count."""
    for number in range(len(triangles)):
        corners = triangles[number]
        a, b, c = _to_pixels(lens, corners[0]), _to_pixels(lens, corners[1]), _to_pixels(lens, corners[2])
        box = math.inf, -math.inf, math.inf, -math.inf
        left, right, top, bottom = _widen(_widen(_widen(box, a, b), b, c), c, a)
        if right < 0 or left > lens.width or bottom < 0 or top > lens.height:
            continue
        volume = dot(a, cross(b, c))
        if not abs(volume) > 1e-12:
            continue
        face = faces.records[count]
        store(face["edges"], scale(cross(b, c), 1 / volume))
        store(face["edges"], scale(cross(c, a), 1 / volume), 3)
        store(face["edges"], scale(cross(a, b), 1 / volume), 6)
        face["triangle"], face["side"] = first_number + number, volume > 0
        faces.rows[count, 0], faces.rows[count, 1] = int(max(top, 0.0)), int(min(bottom, lens.height)) + 1
        count += 1
    return count


@subroutine
def cover(faces: Faces, top: int, nearness: np.ndarray, seen: np.ndarray) -> None:
    """Fill `seen`, of shape (rows from `top`, samples, width), with the nearest face at each sample."""
    for row in range(len(seen)):
        for sample in range(len(SAMPLES)):
            for x in range(seen.shape[2]):
                nearness[row, sample, x], seen[row, sample, x] = 0, SKY
    for face in range(len(faces.rows)):
        for y in range(max(faces.rows[face, 0], top), min(faces.rows[face, 1], top + len(seen))):
            edges = faces.records[face]["edges"]
            for sample in range(len(SAMPLES)):
                at = SAMPLES[sample][0], y + SAMPLES[sample][1], 1.0
                _cover_line(edges, np.int32(face), at, nearness[y - top, sample], seen[y - top, sample])


@inline
def nearness_of(edges: np.ndarray) -> Vec:
    """Its dot product with (x, y, 1) is one over the depth."""
    return add(add(load(edges), load(edges, 3)), load(edges, 6))


@inline
def _cover_line(edges: np.ndarray, face: np.int32, at: Vec, nearness: np.ndarray, seen: np.ndarray) -> None:
    low, high = 0.0, len(seen) - 1.0
    for edge in range(0, 9, 3):
        slope, value = edges[edge], dot(load(edges, edge), at)
        if slope > 0:
            low = max(low, -value / slope)
        elif slope < 0:
            high = min(high, -value / slope)
        elif value < 0:
            return
    if low > high:
        return
    start, plane = math.ceil(low), nearness_of(edges)
    first, step = np.float32(dot(plane, at) + plane[0] * start), np.float32(plane[0])
    nearness, seen = nearness[start : int(high) + 1], seen[start:]
    for x in range(len(nearness)):
        here, before, other = first + step * np.float32(np.int32(x)), nearness[x], seen[x]
        wins = here > before * _IN_FRONT
        nearness[x], seen[x] = (here if wins else before), (face if wins else other)


@inline
def _to_pixels(lens: Lens, point: np.ndarray) -> Vec:
    offset = sub(load(point), lens.eye)
    return dot(lens.to_pixels[0], offset), dot(lens.to_pixels[1], offset), dot(lens.to_pixels[2], offset)


Box = tuple[float, float, float, float]


@inline
def _widen(box: Box, start: Vec, end: Vec) -> Box:
    """Take in an edge's start, and the point where the edge passes behind the camera."""
    if start[2] >= _NEAR_M:
        box = _take_in(box, start)
    if (start[2] >= _NEAR_M) != (end[2] >= _NEAR_M):
        box = _take_in(box, along(start, sub(end, start), (_NEAR_M - start[2]) / (end[2] - start[2])))
    return box


@inline
def _take_in(box: Box, point: Vec) -> Box:
    x, y = point[0] / point[2], point[1] / point[2]
    return min(box[0], x), max(box[1], x), min(box[2], y), max(box[3], y)

"""Rasterising: finding which triangle each sample of the picture sees.

It follows Olano and Greer, "Triangle Scan Conversion using 2D Homogeneous Coordinates", which needs no
clipping. A triangle's edges are three linear functions of the pixel. Their sum is one over the depth, which
is here called nearness. The picture is cut into blocks, and most lie within one face and need no samples.
"""

import math
from typing import NamedTuple

import numpy as np

from vrena_env.engine.compiled import inline, kernel, subroutine
from vrena_env.engine.vectors import Vec, add, along, cross, dot, load, scale, store, sub
from vrena_env.rendering.lens import Lens

SAMPLES = ((0.375, 0.125), (0.875, 0.375), (0.125, 0.625), (0.625, 0.875))
"""Where a pixel is sampled: a rotated grid, which smooths level and upright edges best."""
BLOCK_WIDTH = 16
BAND_ROWS = 8
ROW_SAMPLES = len(SAMPLES) * BLOCK_WIDTH
SKY = -1
FACE = np.dtype(
    [("edges", "f8", 9), ("nearest", "f8"), ("distance", "u2"), ("triangle", "i4"), ("side", "i4")],
    align=True,
)

_NEAR_M = 0.01
_OVERLAP_PIXELS = 1e-3  # So that rounding leaves no crack between neighbours.
_ROW, _SAMPLE, _COLUMN = np.indices((BAND_ROWS, len(SAMPLES), BLOCK_WIDTH)).reshape(3, -1)
_PLACES = np.array(np.transpose(SAMPLES)[:, _SAMPLE] + [_COLUMN, _ROW], np.float32, order="C")

Box = tuple[float, float, float, float]
Ramp = tuple[np.float32, np.float32, np.float32]


class Faces(NamedTuple):
    """The triangles in view."""

    records: np.ndarray
    boxes: np.ndarray
    """(4, faces): the first and last row of pixels, then the first and last column of blocks."""

    @classmethod
    def room_for(cls, count: int) -> "Faces":
        return cls(np.empty(count, FACE), np.empty((4, count), np.int16))

    def nearest_first(self, count: int) -> "Faces":
        """The first `count`, in the order in which they hide the most of the others."""
        order = np.argsort(self.records["distance"][:count], kind="stable")
        return Faces(self.records.take(order), self.boxes.take(order, axis=1))


class Band(NamedTuple):
    """One row of blocks."""

    owner: np.ndarray
    """For each block, the nearest face that covers all of it."""
    behind: np.ndarray
    """For each block, the nearness below which everything is hidden."""
    work: np.ndarray
    """For each block, the samples tested since `behind` was brought up to date."""
    mixed: np.ndarray
    """For each block, whether other faces may show in it. Only then are its samples filled in."""
    seen: np.ndarray
    """(blocks, rows × samples × columns): the face that each sample sees."""
    nearness: np.ndarray
    """The depth buffer, in the same layout."""
    members: np.ndarray
    """Room for a list of the faces that reach into the band."""
    places: np.ndarray
    """(2, rows × samples × columns): each sample's x and y within a block."""

    @classmethod
    def room_for(cls, width: int, faces: int) -> "Band":
        blocks = math.ceil(width / BLOCK_WIDTH)
        samples = blocks, BAND_ROWS * ROW_SAMPLES
        return cls(
            owner=np.empty(blocks, np.int32),
            behind=np.empty(blocks),
            work=np.empty(blocks, int),
            mixed=np.empty(blocks, bool),
            seen=np.empty(samples, np.int32),
            nearness=np.empty(samples, np.float32),
            members=np.empty(faces, np.int32),
            places=_PLACES,
        )


@kernel
def project(triangles: np.ndarray, first_number: int, lens: Lens, faces: Faces, count: int) -> int:
    """Add the triangles in view to the `count` faces so far, and return the new count."""
    for number in range(len(triangles)):
        corners = triangles[number]
        a = _to_pixels(lens, corners[0])
        b = _to_pixels(lens, corners[1])
        c = _to_pixels(lens, corners[2])
        box = math.inf, -math.inf, math.inf, -math.inf
        left, right, top, bottom = _include_edge(_include_edge(_include_edge(box, a, b), b, c), c, a)
        volume = dot(a, cross(b, c))
        if right < 0 or left >= lens.width or bottom < 0 or top >= lens.height or not abs(volume) > 1e-12:
            continue
        # Each face is moved slightly nearer, by its number, so that two in one plane do not flicker.
        face = faces.records[count]
        inverse = (1 - 5e-7 * (number % 61)) / volume
        store(face["edges"], scale(cross(b, c), inverse))
        store(face["edges"], scale(cross(c, a), inverse), 3)
        store(face["edges"], scale(cross(a, b), inverse), 6)
        face["nearest"] = 1 / max(min(a[2], b[2], c[2]), 1e-9)
        face["distance"] = min(max(16 * (a[2] + b[2] + c[2]), 0.0), 65535.0)  # 16 bits sort fastest.
        face["triangle"] = first_number + number
        face["side"] = volume > 0
        faces.boxes[0, count] = max(top, 0.0)
        faces.boxes[1, count] = min(bottom, lens.height - 1.0)
        faces.boxes[2, count] = max(left, 0.0) / BLOCK_WIDTH
        faces.boxes[3, count] = min(right, lens.width - 1.0) / BLOCK_WIDTH
        count += 1
    return count


@subroutine
def rasterise_band(faces: Faces, top: int, band: Band) -> None:
    """Find what shows in the band that starts at the row `top`."""
    for block in range(len(band.owner)):
        band.owner[block] = SKY
        band.behind[block] = 0.0
        band.mixed[block] = False
    members = 0
    for face in range(len(faces.records)):
        if (faces.boxes[0, face] < top + BAND_ROWS) & (faces.boxes[1, face] >= top):
            band.members[members] = face
            members += 1
    # First find each block's owner, which hides all that is behind it.
    for face in band.members[:members]:
        plane = nearness_of(faces.records[face]["edges"])
        first, last = _blocks(faces, face, top, -1.0)
        for block in range(first, last + 1):
            least = _extreme(plane, block, top, -1.0)
            if least > band.behind[block]:
                band.owner[block] = face
                band.behind[block] = least
    # Then sample the faces that may show before an owner.
    for face in band.members[:members]:
        plane = nearness_of(faces.records[face]["edges"])
        nearest = faces.records[face]["nearest"]
        first, last = _blocks(faces, face, top, 1.0)
        for block in range(first, last + 1):
            if face == band.owner[block]:
                continue
            if min(_extreme(plane, block, top, 1.0), nearest) > band.behind[block]:
                if not band.mixed[block]:
                    _start_sampling(faces, block, top, band)
                _sample(faces, face, block, top, band)


@inline
def nearness_of(edges: np.ndarray) -> Vec:
    """A face's plane of nearness. Its dot product with (x, y, 1) is one over the depth."""
    return add(add(load(edges), load(edges, 3)), load(edges, 6))


@inline
def _extreme(plane: Vec, block: int, top: int, sign: float) -> float:
    """A linear function's greatest value in a block or, with a sign of −1, its least."""
    middle = dot(plane, ((block + 0.5) * BLOCK_WIDTH, top + BAND_ROWS / 2, 1.0))
    return middle + sign * (abs(plane[0]) * BLOCK_WIDTH + abs(plane[1]) * BAND_ROWS) / 2


@inline
def _blocks(faces: Faces, face: int, top: int, sign: float) -> tuple[int, int]:
    """The first and last block that a face touches or, with a sign of −1, covers."""
    first = float(faces.boxes[2, face])
    last = float(faces.boxes[3, face])
    if sign < 0 and faces.boxes[1, face] - faces.boxes[0, face] < BAND_ROWS - 1:
        return 0, -1
    for edge in range(0, 9 if sign < 0 or last > first else 0, 3):
        plane = load(faces.records[face]["edges"], edge)
        slope = plane[0] * BLOCK_WIDTH
        value = _extreme(plane, 0, top, sign)
        if slope > 0:
            first = max(first, -value / slope)
        elif slope < 0:
            last = min(last, -value / slope)
        elif value < 0:
            return 0, -1
    return (math.ceil(first), math.floor(last)) if first <= last else (0, -1)


@inline
def _ramp(plane: Vec, block: int, top: int, slack: float) -> Ramp:
    """A linear function measured from a block's corner, where single precision is enough."""
    corner = dot(plane, (float(block * BLOCK_WIDTH), float(top), 1.0))
    corner += slack * (abs(plane[0]) + abs(plane[1]))
    return np.float32(plane[0]), np.float32(plane[1]), np.float32(corner)


@inline
def _value(ramp: Ramp, x: np.float32, y: np.float32) -> np.float32:
    return ramp[0] * x + ramp[1] * y + ramp[2]


@inline
def _start_sampling(faces: Faces, block: int, top: int, band: Band) -> None:
    """Mark a block as mixed, and fill its samples from its owner."""
    owner = band.owner[block]
    seen = band.seen[block]
    nearness = band.nearness[block]
    plane = (0.0, 0.0, 0.0) if owner == SKY else nearness_of(faces.records[owner]["edges"])
    depth = _ramp(plane, block, top, 0.0)
    for sample in range(len(seen)):
        seen[sample] = owner
        nearness[sample] = _value(depth, band.places[0, sample], band.places[1, sample])
    band.mixed[block] = True
    band.work[block] = 0


@inline
def _sample(faces: Faces, face: np.int32, block: int, top: int, band: Band) -> None:
    """Test a face against a block's samples, and keep it where it is the nearest."""
    edges = faces.records[face]["edges"]
    a = _ramp(load(edges), block, top, _OVERLAP_PIXELS)
    b = _ramp(load(edges, 3), block, top, _OVERLAP_PIXELS)
    c = _ramp(load(edges, 6), block, top, _OVERLAP_PIXELS)
    depth = _ramp(nearness_of(edges), block, top, 0.0)
    zero = np.float32(0)
    first = max(faces.boxes[0, face] - top, 0.0)
    last = min(faces.boxes[1, face] - top, BAND_ROWS - 1.0)
    first, last = _narrow_rows(c, first, last)
    first, last = _narrow_rows(b, first, last)
    first, last = _narrow_rows(a, first, last)
    start = int(first) * ROW_SAMPLES
    stop = (int(last) + 1) * ROW_SAMPLES
    seen = band.seen[block, start:stop]
    nearness = band.nearness[block, start:]
    xs = band.places[0, start:]
    ys = band.places[1, start:]
    for sample in range(len(seen)):
        x = xs[sample]
        y = ys[sample]
        before = nearness[sample]
        other = seen[sample]
        inside = (_value(a, x, y) >= zero) & (_value(b, x, y) >= zero) & (_value(c, x, y) >= zero)
        gain = _value(depth, x, y) - before
        wins = inside & (gain > zero)
        # A sum, because a choice would compile to a masked store, which is slow on AMD's processors.
        nearness[sample] = before + (gain if wins else zero)
        seen[sample] = face if wins else other
    band.work[block] += len(seen)
    if band.work[block] > 3 * BAND_ROWS * ROW_SAMPLES:
        band.work[block] = 0
        band.behind[block] = _least(band.nearness[block])


@inline
def _least(values: np.ndarray) -> float:
    """The least of positive floats. They order as their bits do, and integers compile to SIMD minima."""
    bits = values.view(np.int32)
    least = bits[0]
    for number in range(len(bits)):
        least = min(least, bits[number])
    return np.int32(least).view(np.float32)  # type: ignore[return-value]


@inline
def _narrow_rows(ramp: Ramp, first: float, last: float) -> tuple[float, float]:
    """Narrow a range of a block's rows to those that reach the inner side of an edge."""
    best = float(ramp[2]) + max(float(ramp[0]) * BLOCK_WIDTH, 0.0)
    slope = float(ramp[1])
    if slope > 0:
        return max(first, min(-best / slope, BAND_ROWS)), last
    return first, (min(last, max(-best / slope, 0.0)) if slope < 0 else last)


@inline
def _to_pixels(lens: Lens, point: np.ndarray) -> Vec:
    offset = sub(load(point), lens.eye)
    return dot(lens.to_pixels[0], offset), dot(lens.to_pixels[1], offset), dot(lens.to_pixels[2], offset)


@inline
def _include_edge(box: Box, start: Vec, end: Vec) -> Box:
    """Grow a box by an edge's start, and by the point where the edge passes behind the camera."""
    if start[2] >= _NEAR_M:
        box = _include_point(box, start)
    if (start[2] >= _NEAR_M) != (end[2] >= _NEAR_M):
        box = _include_point(box, along(start, sub(end, start), (_NEAR_M - start[2]) / (end[2] - start[2])))
    return box


@inline
def _include_point(box: Box, point: Vec) -> Box:
    x = point[0] / point[2]
    y = point[1] / point[2]
    return min(box[0], x), max(box[1], x), min(box[2], y), max(box[3], y)

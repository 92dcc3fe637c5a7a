"""From faces to pixels, a band at a time.

Each pixel is shaded once, in runs that see one face. One on an edge then mixes in its other samples.
"""

from typing import NamedTuple

import numpy as np

from vrena_env.engine.compiled import inline, kernel
from vrena_env.engine.vectors import ZERO, Vec, add, scale
from vrena_env.rendering.raster import BAND_ROWS, BLOCK_WIDTH, ROW_SAMPLES, SAMPLES, Band, cover
from vrena_env.rendering.shading import Stage, between, plain_colour, shade_run


class _Canvas(NamedTuple):
    faces: np.ndarray
    """(rows, width): what each pixel's first sample sees."""
    colours: np.ndarray
    """(rows, rgb, width)"""


def paint(stage: Stage, picture: np.ndarray, start: int, stop: int) -> None:
    """Draw a range of the picture's bands."""
    band = Band.room_for(stage.lens.width, len(stage.faces.records))
    width = len(band.owner) * BLOCK_WIDTH
    canvas = _Canvas(np.empty((BAND_ROWS, width), np.int32), np.empty((BAND_ROWS, 3, width), np.float32))
    _paint(stage, band, canvas, picture.reshape(len(picture), -1), start, stop)


@kernel
def _paint(stage: Stage, band: Band, canvas: _Canvas, rows: np.ndarray, start: int, stop: int) -> None:
    for top in range(start * BAND_ROWS, stop * BAND_ROWS, BAND_ROWS):
        cover(stage.faces, top, band)
        _paint_band(stage, band, top, canvas, rows[top : top + BAND_ROWS])


@inline
def _paint_band(stage: Stage, band: Band, top: int, canvas: _Canvas, rows: np.ndarray) -> None:
    width = stage.lens.width
    for row in range(len(rows)):
        faces, line, pixels = canvas.faces[row], canvas.colours[row], rows[row]
        _first_samples(band, row, faces)
        start = 0
        while start < width:
            stop = min(_end_of_run(band, faces, start), width)
            at = start + SAMPLES[0][0], top + row + SAMPLES[0][1], 1.0
            shade_run(stage, faces[start], at, line[0, start:stop], line[1, start:stop], line[2, start:stop])
            start = stop
        for x in range(width):
            _put(pixels, x, (line[0, x], line[1, x], line[2, x]))
    for block in range(len(band.mixed)):
        for row in range(len(rows) if band.mixed[block] else 0):
            seen = band.seen[block, row * ROW_SAMPLES :]
            for column in range(min(BLOCK_WIDTH, width - block * BLOCK_WIDTH)):
                differs = 0
                for sample in range(1, len(SAMPLES)):
                    differs |= seen[sample * BLOCK_WIDTH + column] ^ seen[column]
                if differs:
                    x = block * BLOCK_WIDTH + column
                    _put(rows[row], x, _edge_colour(stage, canvas, seen[column:], x, top, row, len(rows)))


@inline
def _first_samples(band: Band, row: int, faces: np.ndarray) -> None:
    for block in range(len(band.mixed)):
        out, seen, owner = (
            faces[block * BLOCK_WIDTH :],
            band.seen[block, row * ROW_SAMPLES :],
            band.owner[block],
        )
        if band.mixed[block]:
            for column in range(BLOCK_WIDTH):
                out[column] = seen[column]
        else:
            for column in range(BLOCK_WIDTH):
                out[column] = owner


@inline
def _end_of_run(band: Band, faces: np.ndarray, start: int) -> int:
    stop = start
    while stop < len(faces) and faces[stop] == faces[start]:
        stop += 1 if band.mixed[stop // BLOCK_WIDTH] else BLOCK_WIDTH
    return stop


@inline
def _edge_colour(
    stage: Stage, canvas: _Canvas, seen: np.ndarray, x: int, top: int, row: int, rows: int
) -> Vec:
    """The mean of a pixel's samples. Each borrows its colour from a neighbour that sees the same face."""
    total = ZERO
    for sample in range(len(SAMPLES)):
        face = seen[sample * BLOCK_WIDTH]
        for right, down in (0, 0), (1, 0), (0, 1), (-1, 0), (0, -1):
            u, v = x + right, row + down
            if 0 <= u < stage.lens.width and 0 <= v < rows and canvas.faces[v, u] == face:
                total = add(
                    total, (canvas.colours[v, 0, u], canvas.colours[v, 1, u], canvas.colours[v, 2, u])
                )
                break
        else:
            at = x + SAMPLES[sample][0], top + row + SAMPLES[sample][1], 1.0
            total = add(total, plain_colour(stage, face, at))
    return scale(total, 1 / len(SAMPLES))


@inline
def _put(pixels: np.ndarray, x: int, colour: Vec) -> None:
    pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2] = _byte(colour[0]), _byte(colour[1]), _byte(colour[2])


@inline
def _byte(value: float) -> np.int32:
    return np.int32(between(np.float32(value), np.float32(0), np.float32(255)))

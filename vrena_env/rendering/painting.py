"""Painting a picture's pixels from the faces that they see, one band of rows at a time.

Each pixel is shaded once, in runs that see one face. A pixel on an edge then mixes in its other samples.
"""

from typing import NamedTuple

import numpy as np

from vrena_env.engine.compiled import inline, kernel
from vrena_env.engine.vectors import ZERO, Vec, add, scale
from vrena_env.rendering.raster import BAND_ROWS, BLOCK_WIDTH, ROW_SAMPLES, SAMPLES, Band, rasterise_band
from vrena_env.rendering.shading import ShadingInputs, between, plain_colour, shade_run


class _Canvas(NamedTuple):
    """One band as it is first shaded, for its edges to borrow colours from."""

    faces: np.ndarray
    """(rows, width): what each pixel's first sample sees."""
    colours: np.ndarray
    """(rows, rgb, width)"""


def paint(inputs: ShadingInputs, picture: np.ndarray, start: int, stop: int) -> None:
    """Draw a range of the picture's bands."""
    band = Band.room_for(inputs.lens.width, len(inputs.faces.records))
    width = len(band.owner) * BLOCK_WIDTH
    canvas = _Canvas(np.empty((BAND_ROWS, width), np.int32), np.empty((BAND_ROWS, 3, width), np.float32))
    _paint(inputs, band, canvas, picture.reshape(len(picture), -1), start, stop)


@kernel
def _paint(
    inputs: ShadingInputs, band: Band, canvas: _Canvas, rows: np.ndarray, start: int, stop: int
) -> None:
    for top in range(start * BAND_ROWS, stop * BAND_ROWS, BAND_ROWS):
        rasterise_band(inputs.faces, top, band)
        band_rows = rows[top : top + BAND_ROWS]
        _paint_band(inputs, band, top, canvas, band_rows)
        _smooth_edges(inputs, band, top, canvas, band_rows)


@inline
def _paint_band(inputs: ShadingInputs, band: Band, top: int, canvas: _Canvas, rows: np.ndarray) -> None:
    """Paint each pixel in the colour of its first sample."""
    width = inputs.lens.width
    for row in range(len(rows)):
        faces = canvas.faces[row]
        line = canvas.colours[row]
        pixels = rows[row]
        _first_samples(band, row, faces)
        start = 0
        while start < width:
            stop = min(_end_of_run(band, faces, start), width)
            at = start + SAMPLES[0][0], top + row + SAMPLES[0][1], 1.0
            shade_run(inputs, faces[start], at, line[0, start:stop], line[1, start:stop], line[2, start:stop])
            start = stop
        for x in range(width):
            _set_pixel(pixels, x, (line[0, x], line[1, x], line[2, x]))


@inline
def _smooth_edges(inputs: ShadingInputs, band: Band, top: int, canvas: _Canvas, rows: np.ndarray) -> None:
    """Paint again each pixel whose samples see more than one face."""
    width = inputs.lens.width
    for block in range(len(band.mixed)):
        for row in range(len(rows) if band.mixed[block] else 0):
            seen = band.seen[block, row * ROW_SAMPLES :]
            for column in range(min(BLOCK_WIDTH, width - block * BLOCK_WIDTH)):
                differs = 0
                for sample in range(1, len(SAMPLES)):
                    differs |= seen[sample * BLOCK_WIDTH + column] ^ seen[column]
                if differs:
                    x = block * BLOCK_WIDTH + column
                    _set_pixel(
                        rows[row], x, _edge_colour(inputs, canvas, seen[column:], x, top, row, len(rows))
                    )


@inline
def _first_samples(band: Band, row: int, faces: np.ndarray) -> None:
    """Fill `faces` with what the first sample of each pixel in a row sees."""
    for block in range(len(band.mixed)):
        out = faces[block * BLOCK_WIDTH :]
        seen = band.seen[block, row * ROW_SAMPLES :]
        owner = band.owner[block]
        if band.mixed[block]:
            for column in range(BLOCK_WIDTH):
                out[column] = seen[column]
        else:
            for column in range(BLOCK_WIDTH):
                out[column] = owner


@inline
def _end_of_run(band: Band, faces: np.ndarray, start: int) -> int:
    """Where the run of pixels that see the same face ends."""
    stop = start
    while stop < len(faces) and faces[stop] == faces[start]:
        stop += 1 if band.mixed[stop // BLOCK_WIDTH] else BLOCK_WIDTH
    return stop


@inline
def _edge_colour(
    inputs: ShadingInputs, canvas: _Canvas, seen: np.ndarray, x: int, top: int, row: int, rows: int
) -> Vec:
    """The mean of a pixel's samples. Each borrows its colour from a neighbour that sees the same face."""
    total = ZERO
    for sample in range(len(SAMPLES)):
        face = seen[sample * BLOCK_WIDTH]
        for right, down in (0, 0), (1, 0), (0, 1), (-1, 0), (0, -1):
            u = x + right
            v = row + down
            if 0 <= u < inputs.lens.width and 0 <= v < rows and canvas.faces[v, u] == face:
                colour = canvas.colours[v, 0, u], canvas.colours[v, 1, u], canvas.colours[v, 2, u]
                total = add(total, colour)
                break
        else:
            at = x + SAMPLES[sample][0], top + row + SAMPLES[sample][1], 1.0
            total = add(total, plain_colour(inputs, face, at))
    return scale(total, 1 / len(SAMPLES))


@inline
def _set_pixel(pixels: np.ndarray, x: int, colour: Vec) -> None:
    pixels[3 * x] = _byte(colour[0])
    pixels[3 * x + 1] = _byte(colour[1])
    pixels[3 * x + 2] = _byte(colour[2])


@inline
def _byte(value: float) -> np.int32:
    return np.int32(between(np.float32(value), np.float32(0), np.float32(255)))

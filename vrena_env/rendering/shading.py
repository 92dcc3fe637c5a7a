"""The colour of each pixel.

A row is shaded in runs that see one face, so that the loops over pixels compile to vector instructions.
Only pixels on an edge shade more than one of their samples.
"""

import math
from typing import NamedTuple

import numpy as np

from vrena_env.engine.compiled import inline, kernel, subroutine
from vrena_env.engine.vectors import Vec, along, clamp, dot, length, load, scale, sub
from vrena_env.rendering.camera import Lens
from vrena_env.rendering.lightmap import Lightmap
from vrena_env.rendering.raster import SAMPLES, SKY, Faces, cover, nearness_of

BAND_ROWS = 8
SPOT = np.dtype([("centre", "f8", 3), ("radius", "f8"), ("gain", "f8", 3), ("box", "i8", 4)])
"""A soft ball that darkens or brightens the surfaces in it. Its box in pixels is left, top, right, bottom."""

_STRIDE = 16  # Light changes slowly, so it is looked up this many pixels apart.
_HAZE, _HAZE_M = (176.0, 194.0, 218.0), 420.0
_ZENITH, _NADIR = (66.0, 118.0, 196.0), (84.0, 98.0, 124.0)

f32 = np.float32  # A plain number would turn a whole loop to double precision, at half the speed.
_0, _HALF, _1 = f32(0), f32(0.5), f32(1)
_TILES_PER_M, _SEAM, _SEAM_DEPTH, _MOTTLE = f32(0.5), f32(0.022), f32(0.3), f32(0.1)


class Stage(NamedTuple):
    """All that one picture needs."""

    lens: Lens
    faces: Faces
    lightmap: Lightmap
    prop_colours: np.ndarray
    """(triangles, corners, rgb), for the triangles that are numbered after the arena's."""
    spots: np.ndarray


def paint(stage: Stage, picture: np.ndarray, start: int, stop: int) -> None:
    """Draw a range of the picture's bands."""
    shape = BAND_ROWS, len(SAMPLES), stage.lens.width
    scratch = np.empty(shape, f32), np.empty(shape, np.int32), np.empty((2, 3, shape[2] + _STRIDE), f32)
    _paint(stage, picture.reshape(len(picture), -1), *scratch, start, stop)


@kernel
def _paint(
    stage: Stage,
    picture: np.ndarray,
    nearness: np.ndarray,
    seen: np.ndarray,
    lines: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for top in range(start * BAND_ROWS, stop * BAND_ROWS, BAND_ROWS):
        cover(stage.faces, top, nearness, seen)
        for y in range(top, min(top + BAND_ROWS, len(picture))):
            line, pixels = lines[0], picture[y]
            _shade_row(stage, y, seen[y - top], line, lines[1])
            for x in range(stage.lens.width):
                for channel in range(3):
                    pixels[3 * x + channel] = np.int32(_between(line[channel, x], _0, f32(255)))


@inline
def _shade_row(stage: Stage, y: int, seen: np.ndarray, line: np.ndarray, spare: np.ndarray) -> None:
    start, width = 0, stage.lens.width
    while start < width:
        face, stop = seen[0, start], _end_of_run(seen[0], start, width)
        _shade_run(stage, face, SAMPLES[0][0], y + SAMPLES[0][1], start, stop, line)
        _blend_edges(stage, face, y, seen, start, stop, line, spare)
        start = stop


@inline
def _blend_edges(
    stage: Stage,
    face: int,
    y: int,
    seen: np.ndarray,
    start: int,
    stop: int,
    line: np.ndarray,
    spare: np.ndarray,
) -> None:
    """Mix in the other samples of a run's pixels, where they see other faces than the first."""
    for sample in range(1, len(SAMPLES)):
        at = start
        while at < stop:
            other, end = seen[sample, at], _end_of_run(seen[sample], at, stop)
            if other != face:
                _shade_run(stage, other, SAMPLES[sample][0], y + SAMPLES[sample][1], at, end, spare)
            for x in range(at, end if other != face else at):
                # The first sample's colour stands in for each later one that agreed with it.
                weight = sample + 1
                for later in range(sample + 1, len(SAMPLES)):
                    weight += seen[later, x] == face
                for channel in range(3):
                    line[channel, x] += (spare[channel, x] - line[channel, x]) / weight
            at = end


@inline
def _end_of_run(seen: np.ndarray, start: int, limit: int) -> int:
    face, stop = seen[start], start + 1
    while stop + 32 <= limit:
        block, differs = seen[stop:], np.int32(0)
        for x in range(32):
            differs = np.int32(differs | (block[x] ^ face))
        if differs:
            break
        stop += 32
    while stop < limit and seen[stop] == face:
        stop += 1
    return stop


@subroutine
def _shade_run(
    stage: Stage, face: int, shift: float, y: float, start: int, stop: int, line: np.ndarray
) -> None:
    """Colour `line` from `start` to `stop`. What lies after `stop` is not kept."""
    at, count = (start + shift, y, 1.0), stop - start
    red, green, blue = line[0, start:stop], line[1, start:stop], line[2, start:stop]
    prop = -1 if face == SKY else stage.faces.records[face]["triangle"] - len(stage.lightmap.charts)
    if prop >= 0:
        for x in range(count):
            here = at[0] + x, y, 1.0
            red[x], green[x], blue[x] = _blend(
                stage.faces.records[face]["edges"], stage.prop_colours[prop], here
            )
        return
    before, behind = (0.0, 0.0, 0.0), 0
    for knot in range(0, count + _STRIDE - 1, _STRIDE):
        ahead = min(knot, count - 1)
        colour = _light(stage, face, (at[0] + ahead, y, 1.0))
        step = scale(sub(colour, before), 1 / max(ahead - behind, 1))
        if knot:
            for channel in range(3):
                stretch, first, slope = (
                    line[channel, start + behind :],
                    f32(before[channel]),
                    f32(step[channel]),
                )
                for x in range(_STRIDE):
                    stretch[x] = first + slope * f32(x)
        red[ahead], green[ahead], blue[ahead] = colour
        before, behind = colour, ahead
    if face != SKY:
        record = stage.faces.records[face]
        plane = nearness_of(record["edges"])
        _tile(stage.lens, plane, stage.lightmap.charts[record["triangle"]]["axes"], at, red, green, blue)
        for spot in stage.spots:
            _spot(stage.lens, spot, plane, at, red, green, blue)


@inline
def _blend(edges: np.ndarray, colours: np.ndarray, at: Vec) -> Vec:
    a, b, c = dot(load(edges), at), dot(load(edges, 3), at), dot(load(edges, 6), at)
    return scale(
        along(along(scale(load(colours[0]), a), load(colours[1]), b), load(colours[2]), c), 1 / (a + b + c)
    )


@inline
def _sight(lens: Lens, at: Vec) -> Vec:
    return along(along(lens.corner, lens.right, at[0]), lens.down, at[1])


@inline
def _mix(a: Vec, b: Vec, share: float) -> Vec:
    return along(a, sub(b, a), share)


@inline
def _light(stage: Stage, face: int, at: Vec) -> Vec:
    """The sky's colour, or a surface's from its chart, seen through the haze."""
    sight = _sight(stage.lens, at)
    if face == SKY:
        rise = sight[1] / length(sight)
        return _mix(_HAZE, _ZENITH if rise > 0 else _NADIR, 1.3 * abs(rise) / (abs(rise) + 0.3))
    record, lightmap = stage.faces.records[face], stage.lightmap
    chart, texels = lightmap.charts[record["triangle"]], lightmap.texels[record["side"]]
    depth = 1 / max(dot(nearness_of(record["edges"]), at), 1e-9)
    point = scale(along(stage.lens.eye, sight, depth), lightmap.cells_per_m)
    columns, rows = chart["shape"][0], chart["shape"][1]
    u = clamp(_pick(point, chart["axes"][0]) - chart["low"][0], 0.0, columns - 1.0)
    v = clamp(_pick(point, chart["axes"][1]) - chart["low"][1], 0.0, rows - 1.0)
    texel = chart["first"] + int(v) * columns + int(u)
    across, up = int(u < columns - 1), columns * int(v < rows - 1)
    lower = _mix(load(texels[texel]), load(texels[texel + across]), u - int(u))
    upper = _mix(load(texels[texel + up]), load(texels[texel + up + across]), u - int(u))
    return _mix(_mix(lower, upper, v - int(v)), _HAZE, 0.7 * depth / (depth + _HAZE_M))


@inline
def _pick(vector: Vec, axis: int) -> float:
    return vector[0] if axis == 0 else vector[1] if axis == 1 else vector[2]


@inline
def _between(value: f32, low: f32, high: f32) -> f32:
    value = value if value > low else low
    return value if value < high else high


@inline
def _tile(
    lens: Lens, plane: Vec, axes: np.ndarray, at: Vec, red: np.ndarray, green: np.ndarray, blue: np.ndarray
) -> None:
    """Seams between mottled tiles. Both are averaged over the pixel, so that they never shimmer."""
    sight, first = _sight(lens, at), f32(dot(plane, at))
    slopes = f32(plane[0]), f32(plane[1])
    along_u, along_v = _tile_axis(lens, sight, axes[0]), _tile_axis(lens, sight, axes[1])
    for x in range(len(red)):
        steps = f32(np.int32(x))
        depth = _1 / (first + slopes[0] * steps)
        column, seam_u, blur_u = _seam(along_u, slopes, steps, depth)
        row, seam_v, blur_v = _seam(along_v, slopes, steps, depth)
        noise = column * (f32(0.618) + row * f32(0.137)) + row * f32(0.382)
        mottle = (noise - np.floor(noise) - _HALF) * _between(_1 - f32(3) * (blur_u + blur_v), _0, _1)
        gain = (_1 + _MOTTLE * mottle) * (_1 - _SEAM_DEPTH * (seam_u + seam_v - seam_u * seam_v))
        red[x], green[x], blue[x] = red[x] * gain, green[x] * gain, blue[x] * gain


@inline
def _tile_axis(lens: Lens, sight: Vec, axis: int) -> tuple[f32, f32, f32, f32]:
    """The eye, the line of sight and its change by column and by row, on one axis and in tiles."""
    return (
        f32(_pick(lens.eye, axis) * _TILES_PER_M + 0.13),  # Keeps seams off walls at whole metres.
        f32(_pick(sight, axis) * _TILES_PER_M),
        f32(_pick(lens.right, axis) * _TILES_PER_M),
        f32(_pick(lens.down, axis) * _TILES_PER_M),
    )


@inline
def _seam(
    axis: tuple[f32, f32, f32, f32], slopes: tuple[f32, f32], steps: f32, depth: f32
) -> tuple[f32, f32, f32]:
    """A pixel's tile on one axis, the share of it that a seam covers, and its width in tiles."""
    eye, sight, right, down = axis
    offset = (sight + right * steps) * depth
    blur = (abs(right - offset * slopes[0]) + abs(down - offset * slopes[1])) * depth + f32(0.004)
    tile = np.floor(eye + offset)
    gap = _HALF - abs(eye + offset - tile - _HALF)
    covered = _between(_HALF * (_SEAM + blur) - gap, _0, _SEAM if blur > _SEAM else blur) / blur
    return tile, covered, blur


@inline
def _spot(
    lens: Lens, spot: np.ndarray, plane: Vec, at: Vec, red: np.ndarray, green: np.ndarray, blue: np.ndarray
) -> None:
    box, column = spot["box"], math.floor(at[0])
    if not box[1] <= at[1] < box[3]:
        return
    offset, gain = sub(lens.eye, load(spot["centre"])), load(spot["gain"])
    for x in range(max(box[0] - column, 0), min(box[2] - column, len(red))):
        here = at[0] + x, at[1], 1.0
        apart = along(offset, _sight(lens, here), 1 / dot(plane, here))
        share = 1 - dot(apart, apart) / spot["radius"] ** 2
        if share > 0:
            red[x] *= 1 + gain[0] * share * share
            green[x] *= 1 + gain[1] * share * share
            blue[x] *= 1 + gain[2] * share * share

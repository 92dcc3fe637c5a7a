"""The colour of a face: its baked light, its tiles, and the shadows and glows upon it."""

import math
from typing import NamedTuple

import numpy as np

from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.vectors import Vec, along, clamp, dot, load, scale, sub, unit
from vrena_env.rendering.lens import Lens
from vrena_env.rendering.lightmap import Lightmap
from vrena_env.rendering.raster import SKY, Faces, nearness_of

SPOT = np.dtype([("centre", "f8", 3), ("radius", "f8"), ("gain", "f8", 3), ("box", "i8", 4)])
"""A soft ball that darkens or brightens the surfaces in it. Its box in pixels is left, top, right, bottom."""

_STRIDE = 16  # Light changes slowly, so it is looked up this many pixels apart.
_HAZE = 176.0, 194.0, 218.0
_HAZE_M = 700.0
_VIGNETTE = 0.5
_ZENITH = 58.0, 112.0, 194.0
_NADIR = 70.0, 92.0, 130.0
_CLOUD = 226.0, 232.0, 242.0

f32 = np.float32  # A plain number would turn a whole loop to double precision, at half the speed.
_0 = f32(0)
_HALF = f32(0.5)
_1 = f32(1)
_TILES_PER_M = f32(0.5)
_SEAM = f32(0.022)
_SEAM_DEPTH = f32(0.3)
_MOTTLE = f32(0.1)


class ShadingInputs(NamedTuple):
    """All that shading one picture needs."""

    lens: Lens
    faces: Faces
    lightmap: Lightmap
    prop_colours: np.ndarray
    """(triangles, corners, rgb), for the triangles that are numbered after the arena's."""
    spots: np.ndarray


@inline
def shade_run(
    inputs: ShadingInputs, face: int, at: Vec, red: np.ndarray, green: np.ndarray, blue: np.ndarray
) -> None:
    """Colour a run of pixels that starts at (x, y, 1) and sees one face."""
    prop = _prop_number(inputs, face)
    if prop >= 0:
        edges = inputs.faces.records[face]["edges"]
        colours = inputs.prop_colours[prop]
        for x in range(len(red)):
            red[x], green[x], blue[x] = _interpolate(edges, colours, (at[0] + x, at[1], 1.0))
        return
    before = 0.0, 0.0, 0.0
    behind = 0
    for knot in range(0, len(red) + _STRIDE - 1, _STRIDE):
        ahead = min(knot, len(red) - 1)
        colour = _lit_colour(inputs, face, (at[0] + ahead, at[1], 1.0))
        step = scale(sub(colour, before), 1 / max(ahead - behind, 1))
        _fill_gradient(red[behind:ahead], green[behind:], blue[behind:], before, step)
        before = colour
        behind = ahead
    red[behind], green[behind], blue[behind] = before
    if face != SKY:
        record = inputs.faces.records[face]
        plane = nearness_of(record["edges"])
        axes = inputs.lightmap.charts[record["triangle"]]["axes"]
        _draw_tiles(inputs.lens, plane, axes, at, red, green, blue)
        for spot in inputs.spots:
            _apply_spot(inputs.lens, spot, plane, at, red, green, blue)


@subroutine
def plain_colour(inputs: ShadingInputs, face: int, at: Vec) -> Vec:
    """One sample's colour, without tiles or spots."""
    prop = _prop_number(inputs, face)
    if prop >= 0:
        return _interpolate(inputs.faces.records[face]["edges"], inputs.prop_colours[prop], at)
    return _lit_colour(inputs, face, at)


@inline
def _prop_number(inputs: ShadingInputs, face: int) -> int:
    """A face's index among the props' triangles. It is negative for the level and the sky."""
    return -1 if face == SKY else inputs.faces.records[face]["triangle"] - len(inputs.lightmap.charts)


@inline
def _fill_gradient(red: np.ndarray, green: np.ndarray, blue: np.ndarray, first: Vec, step: Vec) -> None:
    """Fill a run of pixels with a linear gradient."""
    for x in range(len(red)):
        steps = f32(np.int32(x))
        red[x] = f32(first[0]) + f32(step[0]) * steps
        green[x] = f32(first[1]) + f32(step[1]) * steps
        blue[x] = f32(first[2]) + f32(step[2]) * steps


@inline
def _interpolate(edges: np.ndarray, colours: np.ndarray, at: Vec) -> Vec:
    """Interpolate the colours of a triangle's corners, with perspective."""
    a = dot(load(edges), at)
    b = dot(load(edges, 3), at)
    c = dot(load(edges, 6), at)
    total = scale(load(colours[0]), a)
    total = along(total, load(colours[1]), b)
    total = along(total, load(colours[2]), c)
    return scale(total, 1 / (a + b + c))


@inline
def _sight(lens: Lens, at: Vec) -> Vec:
    """The line of sight through a point of the picture, at a depth of 1."""
    return along(along(lens.corner, lens.right, at[0]), lens.down, at[1])


@inline
def _mix(a: Vec, b: Vec, share: float) -> Vec:
    return along(a, sub(b, a), share)


@inline
def _lit_colour(inputs: ShadingInputs, face: int, at: Vec) -> Vec:
    """The sky's colour, or a surface's from its chart, seen through the haze."""
    sight = _sight(inputs.lens, at)
    if face == SKY:
        return _sky(unit(sight))
    record = inputs.faces.records[face]
    lightmap = inputs.lightmap
    chart = lightmap.charts[record["triangle"]]
    texels = lightmap.texels[record["side"]]
    depth = 1 / max(dot(nearness_of(record["edges"]), at), 1e-9)
    point = scale(along(inputs.lens.eye, sight, depth), lightmap.cells_per_m)
    columns = chart["shape"][0]
    rows = chart["shape"][1]
    u = clamp(_component(point, chart["axes"][0]) - chart["low"][0], 0.0, columns - 1.0)
    v = clamp(_component(point, chart["axes"][1]) - chart["low"][1], 0.0, rows - 1.0)
    texel = chart["first"] + int(v) * columns + int(u)
    across = int(u < columns - 1)
    up = columns * int(v < rows - 1)
    lower = _mix(load(texels[texel]), load(texels[texel + across]), u - int(u))
    upper = _mix(load(texels[texel + up]), load(texels[texel + up + across]), u - int(u))
    colour = _mix(_mix(lower, upper, v - int(v)), _HAZE, 0.7 * depth / (depth + _HAZE_M))
    off_centre = (at[0] / inputs.lens.width - 0.5) ** 2 + (at[1] / inputs.lens.height - 0.5) ** 2
    return scale(colour, 1 - _VIGNETTE * off_centre)


@subroutine
def _sky(direction: Vec) -> Vec:
    """The sky's colour. Soft clouds show that the camera turns, when nothing else is in view."""
    x, rise, z = direction
    colour = _mix(_HAZE, _ZENITH if rise > 0 else _NADIR, 1.3 * abs(rise) / (abs(rise) + 0.3))
    u = x / (abs(rise) + 0.3)
    v = z / (abs(rise) + 0.3)
    billow = math.sin(3.1 * u + 1.4 * math.sin(4.3 * v)) + math.sin(5.3 * v + 2 * u + 1.2 * math.sin(7.7 * u))
    cloud = clamp(0.55 * billow, 0.0, 1.0) ** 2 * min(5 * abs(rise), 1.0)
    return _mix(colour, _CLOUD, cloud * (0.45 if rise > 0 else 0.2))


@inline
def _component(vector: Vec, axis: int) -> float:
    return vector[0] if axis == 0 else vector[1] if axis == 1 else vector[2]


@inline
def between(value: f32, low: f32, high: f32) -> f32:
    """`clamp` in single precision."""
    value = value if value > low else low
    return value if value < high else high


@inline
def _draw_tiles(
    lens: Lens, plane: Vec, axes: np.ndarray, at: Vec, red: np.ndarray, green: np.ndarray, blue: np.ndarray
) -> None:
    """Draw seams between mottled tiles. Both are averaged over the pixel, so that they never shimmer."""
    sight = _sight(lens, at)
    first = f32(dot(plane, at))
    slopes = f32(plane[0]), f32(plane[1])
    along_u = _tile_axis(lens, sight, axes[0])
    along_v = _tile_axis(lens, sight, axes[1])
    for x in range(len(red)):
        steps = f32(np.int32(x))
        depth = _1 / (first + slopes[0] * steps)
        column, seam_u, blur_u = _seam(along_u, slopes, steps, depth)
        row, seam_v, blur_v = _seam(along_v, slopes, steps, depth)
        noise = column * (f32(0.618) + row * f32(0.137)) + row * f32(0.382)
        mottle = (noise - np.floor(noise) - _HALF) * between(_1 - f32(3) * (blur_u + blur_v), _0, _1)
        gain = (_1 + _MOTTLE * mottle) * (_1 - _SEAM_DEPTH * (seam_u + seam_v - seam_u * seam_v))
        red[x] = red[x] * gain
        green[x] = green[x] * gain
        blue[x] = blue[x] * gain


@inline
def _tile_axis(lens: Lens, sight: Vec, axis: int) -> tuple[f32, f32, f32, f32]:
    """The eye, the line of sight and its change by column and by row, on one axis and in tiles."""
    return (
        f32(_component(lens.eye, axis) * _TILES_PER_M + 0.13),  # Keeps seams off walls at whole metres.
        f32(_component(sight, axis) * _TILES_PER_M),
        f32(_component(lens.right, axis) * _TILES_PER_M),
        f32(_component(lens.down, axis) * _TILES_PER_M),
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
    covered = between(_HALF * (_SEAM + blur) - gap, _0, _SEAM if blur > _SEAM else blur) / blur
    return tile, covered, blur


@inline
def _apply_spot(
    lens: Lens, spot: np.ndarray, plane: Vec, at: Vec, red: np.ndarray, green: np.ndarray, blue: np.ndarray
) -> None:
    """Apply a shadow or a glow to a run of pixels on one plane."""
    box = spot["box"]
    column = math.floor(at[0])
    if not box[1] <= at[1] < box[3]:
        return
    offset = sub(lens.eye, load(spot["centre"]))
    gain = load(spot["gain"])
    for x in range(max(box[0] - column, 0), min(box[2] - column, len(red))):
        here = at[0] + x, at[1], 1.0
        apart = along(offset, _sight(lens, here), 1 / dot(plane, here))
        share = 1 - dot(apart, apart) / spot["radius"] ** 2
        if share > 0:
            red[x] *= 1 + gain[0] * share * share
            green[x] *= 1 + gain[1] * share * share
            blue[x] *= 1 + gain[2] * share * share

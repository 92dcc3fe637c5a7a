"""The light on an arena's surfaces, baked once: lamps, sun, shadows and ambient occlusion.

Each side of each triangle has a chart, which is a rectangle of texels. Texels lie on a grid that is fixed in
the world, seen along the axis nearest to the triangle's normal, so neighbours in one plane agree at the seam.
"""

import math
from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.engine.bvh import Bvh, first_hit
from vrena_env.engine.compiled import inline, kernel
from vrena_env.engine.queries import bvh_of, cast_rays
from vrena_env.engine.threads import in_threads
from vrena_env.engine.vectors import ZERO, Vec, add, along, cross, dot, length, load, scale, store, sub, unit

CHART = np.dtype(
    [
        ("axes", "i8", 2),  # The world's axes that run along its columns and rows.
        ("low", "f8", 2),  # Its first texel on those axes, in cells.
        ("shape", "i8", 2),
        ("first", "i8"),
    ]
)
_FINEST_CELL_M = 0.55
_TEXEL_BUDGET = 160_000
_CHUNK = 100_000
_LIFT_M = 0.03
_SHADE_REACH_M = 3.5
_SUN = 0.42, 0.78, -0.46
_SUNLIGHT = 1.0, 0.9, 0.74
_LAMPLIGHT = 1.0, 0.95, 0.86
_AMBIENT = 0.36, 0.39, 0.45
_SUN_RAYS = 4
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Lightmap(NamedTuple):
    charts: np.ndarray
    texels: np.ndarray
    """(2 sides, texels, rgb): the lit colour, in sRGB from 0 to 255. Side 0 is the one the normal leaves."""
    cells_per_m: float


def bake(arena: Arena, lamps: np.ndarray) -> Lightmap:
    # The weights settle ties, so that all triangles of a 45° wall are seen along the same axis.
    """Light every texel. `lamps` has each lamp's position, and then the height of its room."""
    dropped = np.argmax(np.abs(arena.normals) * (1.0, 1.02, 1.01), axis=1)
    axes = np.array([[2, 1], [0, 2], [0, 1]])[dropped]
    outlines = np.take_along_axis(arena.triangles, axes[:, None], axis=2)
    area_m2 = np.ptp(outlines, axis=1).prod(axis=1).sum()
    cell_m = max(_FINEST_CELL_M, math.sqrt(area_m2 / _TEXEL_BUDGET))
    charts = _lay_out(outlines / cell_m, axes)
    while charts["shape"].prod(axis=1).sum() > 2 * _TEXEL_BUDGET + 4 * len(axes):
        cell_m *= 1.25
        charts = _lay_out(outlines / cell_m, axes)

    owners = np.repeat(np.arange(len(charts)), charts["shape"].prod(axis=1))
    texels = np.zeros((2, len(owners), 3), np.float32)
    shade_rays = 20 if len(owners) < 1.5 * _TEXEL_BUDGET else 8
    paint = np.clip(arena.colours, 0.12, 1).astype(np.float64) ** 2.2  # Black would hide the pattern.
    for start in range(0, len(owners), _CHUNK):
        numbers = np.arange(start, min(start + _CHUNK, len(owners)))
        numbers, wanted, inside = _texel_places(arena, charts, cell_m, numbers, owners[numbers])
        for side, sign in enumerate((1, -1)):
            normals = sign * arena.normals[owners[numbers]]
            points = _move_until_wall(arena, inside + _LIFT_M * normals, wanted - inside)
            light = np.empty_like(points)
            scene = bvh_of(arena), paint, lamps, shade_rays
            in_threads(_gather_light, len(points), *scene, points, normals, light)
            texels[side, numbers] = _tone_map(light * paint[owners[numbers]])
    return Lightmap(charts, texels, 1 / cell_m)


def _lay_out(outlines: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """A chart for each triangle, from its outline in cells."""
    charts = np.zeros(len(outlines), CHART)
    charts["axes"] = axes
    charts["low"] = np.floor(outlines.min(axis=1))
    charts["shape"] = np.ceil(outlines.max(axis=1)) - charts["low"] + 1
    tiny = np.ptp(outlines, axis=1).max(axis=1) < 0.5
    charts["low"][tiny] = outlines[tiny].mean(axis=1)
    charts["shape"][tiny] = 1
    sizes = charts["shape"].prod(axis=1)
    charts["first"] = np.cumsum(sizes) - sizes
    return charts


def _texel_places(
    arena: Arena, charts: np.ndarray, cell_m: float, numbers: np.ndarray, owners: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The texels that are near enough to their triangle to be seen, their places, and a place inside it."""
    chart = charts[owners]
    corners = arena.triangles[owners]
    row, column = np.divmod(numbers - chart["first"], chart["shape"][:, 0])
    flat = np.take_along_axis(corners, chart["axes"][:, None], axis=2) / cell_m
    flat -= (chart["low"] + np.column_stack([column, row]))[:, None]
    # A texel's barycentric weights are the areas that it forms with the triangle's sides.
    a = flat[:, [1, 2, 0]]
    b = flat[:, [2, 0, 1]]
    areas = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    whole = areas.sum(axis=1, keepdims=True)
    near = (areas * np.sign(whole) >= -1.01 * np.abs(a - b).sum(axis=2)).all(axis=1)
    weights = (areas / whole)[near]
    within = np.maximum(weights, 0.004)
    within /= within.sum(axis=1, keepdims=True)
    wanted = np.einsum("tc,tcx->tx", weights, corners[near])
    inside = np.einsum("tc,tcx->tx", within, corners[near])
    return numbers[near], wanted, inside


def _move_until_wall(arena: Arena, starts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Move points by offsets, but stop short of any wall, so that the light behind it does not leak in."""
    lengths = np.linalg.norm(offsets, axis=1) + 1e-9
    free = cast_rays(arena, starts, offsets, lengths + _LIFT_M)[0]
    return starts + offsets * np.clip((free - _LIFT_M) / lengths, 0, 1)[:, None]


def _tone_map(radiance: np.ndarray) -> np.ndarray:
    """Tone-map to sRGB, with a shoulder so that bright surfaces keep their shading."""
    return 255 * (1 - np.exp(-1.25 * radiance)) ** (1 / 2.2)


@kernel
def _gather_light(
    bvh: Bvh,
    paint: np.ndarray,
    lamps: np.ndarray,
    shade_rays: int,
    points: np.ndarray,
    normals: np.ndarray,
    light: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill `light` with all the light that reaches each point."""
    for texel in range(start, stop):
        point = load(points[texel])
        normal = load(normals[texel])
        total = _ambient(bvh, paint, point, normal, shade_rays)
        total = along(total, _SUNLIGHT, _sunshine(bvh, point, normal))
        store(light[texel], along(total, _LAMPLIGHT, _lamplight(bvh, lamps, point, normal)))


@inline
def _spiral_direction(axis: Vec, ray: int, rays: int, spread: float) -> Vec:
    """Directions around an axis. At a spread of 1 they fill the hemisphere, weighted by the cosine."""
    side = unit(cross(axis, (0.36, 0.48, 0.8)), (0.8, -0.6, 0.0))
    out = spread * math.sqrt((ray + 0.5) / rays)
    angle = ray * _GOLDEN_ANGLE
    across = along(scale(side, math.cos(angle)), cross(axis, side), math.sin(angle))
    return along(scale(across, out), axis, math.sqrt(1 - out * out))


@inline
def _ambient(bvh: Bvh, paint: np.ndarray, point: Vec, normal: Vec, rays: int) -> Vec:
    """Light from all around. A surface nearby takes some away, and gives back a little of its own colour."""
    total = ZERO
    for ray in range(rays):
        distance, triangle = first_hit(bvh, point, _spiral_direction(normal, ray, rays, 1.0), _SHADE_REACH_M)
        blocked = max(1 - distance / _SHADE_REACH_M, 0.0)
        total = along(total, _AMBIENT, 1 - blocked)
        if triangle >= 0:
            total = add(total, scale(load(paint[triangle]), 0.2 * blocked))
    return scale(total, (1 + 0.16 * (normal[2] ** 2 - normal[0] ** 2) + 0.06 * normal[0]) / rays)


@inline
def _sunshine(bvh: Bvh, point: Vec, normal: Vec) -> float:
    """The strength of the sun at a point. Several rays give its shadows soft edges."""
    facing = dot(normal, _SUN)
    lit = 0
    for ray in range(_SUN_RAYS if facing > 0 else 0):
        lit += first_hit(bvh, point, _spiral_direction(unit(_SUN), ray, _SUN_RAYS, 0.06), math.inf)[1] < 0
    return 1.15 * facing * lit / _SUN_RAYS


@inline
def _lamplight(bvh: Bvh, lamps: np.ndarray, point: Vec, normal: Vec) -> float:
    """The summed strength of the lamps that a point sees."""
    total = 0.0
    for lamp in range(len(lamps)):
        offset = sub(load(lamps[lamp]), point)
        height = min(lamps[lamp, 3], 20.0)
        fade = 1 - dot(offset, offset) / (height + 6) ** 2
        if fade > 0 and dot(offset, normal) > 0:
            distance = length(offset)
            direction = unit(offset)
            beam = 0.1 + max(direction[1], 0.0)
            if first_hit(bvh, point, direction, distance)[1] < 0:
                total += 7.0 * height * beam * fade * dot(direction, normal) / (distance**2 + 3)
    return total

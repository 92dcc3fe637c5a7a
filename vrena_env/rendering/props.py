"""Things that move. They are built from rounded solids, and lit from above and from the camera."""

import math
from typing import NamedTuple

import numpy as np

from vrena_env.engine.compiled import inline, kernel
from vrena_env.engine.vectors import (
    FORWARD,
    Quat,
    Vec,
    add,
    along,
    cross,
    dot,
    length,
    load,
    load_quat,
    looking_along,
    rotate,
    scale,
    store,
    sub,
    unit,
)

UPRIGHT = (0.0, 0.0, 0.0, 1.0)
_RINGS, _SEGMENTS = 10, 14
_KEY_LIGHT = (0.3, 0.9, -0.3)


class Paint(NamedTuple):
    red: float
    green: float
    blue: float
    glow: float = 0.0
    """At 1 it has no shading."""


class Spot(NamedTuple):
    """A shadow or a glow on the arena's surfaces."""

    centre: Vec
    radius_m: float
    gain: Vec
    """At the centre, each of red, green and blue is multiplied by one plus this."""


class Props:
    """What one picture shows besides the arena. Sizes are half widths in metres."""

    def __init__(self, eye: Vec, pixel_rad: float) -> None:
        self.eye, self._pixel_rad = eye, pixel_rad
        self.spots: list[Spot] = []
        self._solids: list[tuple[float, ...]] = []
        self._sheets: list[tuple[np.ndarray, np.ndarray]] = []

    def pixel_m(self, point: Vec) -> float:
        """How wide a pixel is at a point, for things that must stay visible from afar."""
        return length(sub(point, self.eye)) * self._pixel_rad

    def ball(self, centre: Vec, radius: float, paint: Paint) -> None:
        self.block(centre, UPRIGHT, (radius, radius, radius), paint, squareness=0.0)

    def block(self, centre: Vec, rotation: Quat, size: Vec, paint: Paint, squareness: float = 0.7) -> None:
        """Between an ellipsoid, at a squareness of 0, and a box with round edges, at 1."""
        self._solids.append((*centre, *size, *centre, *size, *rotation, *paint, squareness))

    def limb(self, start: Vec, end: Vec, start_radius: float, end_radius: float, paint: Paint) -> None:
        rotation = looking_along(unit(sub(end, start), FORWARD))
        self._solids.append((*start, *[start_radius] * 3, *end, *[end_radius] * 3, *rotation, *paint, 0.0))

    def sheet(self, triangles: np.ndarray, colours: np.ndarray) -> None:
        """Triangles with a finished colour at each corner."""
        self._sheets.append((triangles, colours))

    def mesh(self) -> tuple[np.ndarray, np.ndarray]:
        """All the triangles, and the colour at each corner."""
        solids = np.array(self._solids, np.float64).reshape(-1, 21)
        room = len(solids) * len(_TRIANGLES) + sum(len(triangles) for triangles, _ in self._sheets)
        both = np.empty((2, room, 3, 3))
        count = _tessellate(solids, self.eye, _BALL, _TRIANGLES, np.empty((2, len(_BALL), 3)), both)
        for triangles, colours in self._sheets:
            start, count = count, count + len(triangles)
            both[0, start:count], both[1, start:count] = triangles, colours
        return both[0, :count], both[1, :count]


def grid_triangles(rows: int, columns: int) -> np.ndarray:
    """The triangles of a grid of points that is numbered row by row."""
    corners = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1, 1)
    return (corners + np.array([[0, 1, columns], [1, columns + 1, columns]])).reshape(-1, 3)


def _ball() -> np.ndarray:
    """Points on a unit ball around Z. Its equator is doubled, so that the halves can be drawn apart."""
    half = np.linspace(1e-6, math.pi / 2, _RINGS // 2)
    latitude, longitude = np.meshgrid(
        np.r_[-half[::-1], half], np.linspace(0, 2 * math.pi, _SEGMENTS + 1), indexing="ij"
    )
    across = np.cos(latitude)
    return np.stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)], -1).reshape(
        -1, 3
    )


_BALL, _TRIANGLES = _ball(), grid_triangles(_RINGS, _SEGMENTS + 1)


@kernel
def _tessellate(
    solids: np.ndarray, eye: Vec, ball: np.ndarray, triangles: np.ndarray, points: np.ndarray, out: np.ndarray
) -> int:
    """Write out the triangles that face the eye, and count them.

    A solid is a centre and a size for each half, a rotation, a paint and a squareness.
    """
    count = 0
    for number in range(len(solids)):
        solid = solids[number]
        rotation = load_quat(solid, 12)
        for point in range(len(ball)):
            half = 0 if ball[point, 2] > 0 else 6
            size, (place, normal) = load(solid, half + 3), _squared(load(ball[point]), solid[20])
            place = add(load(solid, half), rotate(rotation, _times(place, size)))
            normal = unit(rotate(rotation, _times(normal, (1 / size[0], 1 / size[1], 1 / size[2]))))
            store(points[0, point], place)
            store(points[1, point], _lit(load(solid, 16), solid[19], normal, unit(sub(eye, place))))
        for corners in triangles:
            a, b, c = load(points[0, corners[0]]), load(points[0, corners[1]]), load(points[0, corners[2]])
            if dot(cross(sub(b, a), sub(c, a)), sub(eye, a)) > 0:
                for corner in range(3):
                    store(out[0, count, corner], load(points[0, corners[corner]]))
                    store(out[1, count, corner], load(points[1, corners[corner]]))
                count += 1
    return count


@inline
def _times(a: Vec, b: Vec) -> Vec:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inline
def _squared(point: Vec, squareness: float) -> tuple[Vec, Vec]:
    """A point of the ball pushed toward the surface x⁴ + y⁴ + z⁴ = 1, and the normal there."""
    squares = _times(point, point)
    reach = 1 / math.sqrt(math.sqrt(dot(squares, squares)))
    normal = along(scale(point, 1 - squareness), _times(squares, point), 2 * squareness)
    return scale(point, 1 + squareness * (reach - 1)), normal


@inline
def _lit(colour: Vec, glow: float, normal: Vec, to_eye: Vec) -> Vec:
    facing = max(dot(normal, to_eye), 0.0)
    diffuse = 0.6 + 0.22 * dot(normal, _KEY_LIGHT) + 0.33 * facing
    shine = 46 * max(dot(normal, unit(add(_KEY_LIGHT, to_eye))), 0.0) ** 12 * (1 - glow)
    return add(scale(colour, diffuse + glow * (1 - diffuse)), (shine, shine, shine))

"""Props are all that a picture shows besides the level, such as figures, ropes and shots.

They are built from rounded solids, and lit from above and from the camera.
"""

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
    clamp,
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
from vrena_env.rendering.lens import Lens

UPRIGHT = (0.0, 0.0, 0.0, 1.0)
_RINGS = 10
_SEGMENTS = 14
_KEY_LIGHT = (0.3, 0.9, -0.3)
_WIDEST_LINE = 0.025
_WIDEST_SPARK = 0.16
"""How wide these may look, as shares of the picture's height."""
_FIRST_HALF = 0
_SECOND_HALF = 6
_ROTATION = 12
_COLOUR = 16
_GLOW = 19
_SQUARENESS = 20
_SOLID_SIZE = 21
"""Where things stand in a solid's row. Each half has a centre and a size."""


class Paint(NamedTuple):
    """A colour, with each part from 0 to 255."""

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

    def __init__(self, lens: Lens) -> None:
        self.eye = lens.eye
        self.spots: list[Spot] = []
        self._pixel_rad = lens.pixel_rad
        self._rows = lens.height
        self._solids: list[tuple[float, ...]] = []
        self._sheets: list[tuple[np.ndarray, np.ndarray]] = []

    def pixel_m(self, point: Vec) -> float:
        """How wide a pixel is at a point, for things that must stay visible from afar."""
        return length(sub(point, self.eye)) * self._pixel_rad

    def ball(self, centre: Vec, radius: float, paint: Paint) -> None:
        self.block(centre, UPRIGHT, (radius, radius, radius), paint, squareness=0.0)

    def block(self, centre: Vec, rotation: Quat, size: Vec, paint: Paint, squareness: float = 0.7) -> None:
        """A solid between an ellipsoid, at a squareness of 0, and a box with round edges, at 1."""
        self._solids.append((*centre, *size, *centre, *size, *rotation, *paint, squareness))

    def limb(self, start: Vec, end: Vec, start_radius: float, end_radius: float, paint: Paint) -> None:
        """A rod with round ends, which may taper."""
        rotation = looking_along(unit(sub(end, start), FORWARD))
        self._solids.append((*start, *[start_radius] * 3, *end, *[end_radius] * 3, *rotation, *paint, 0.0))

    def line(
        self,
        start: Vec,
        end: Vec,
        start_radius: float,
        end_radius: float,
        paint: Paint,
        widest: float = _WIDEST_LINE,
    ) -> None:
        """A `limb` that looks thin however near to the camera it passes, such as a rope or a tracer.

        It narrows where it would look wider than `widest`, which is a share of the picture's height.
        """
        start_radius = self._narrowed(start, start_radius, widest)
        end_radius = self._narrowed(end, end_radius, widest)
        span = sub(end, start)
        share = clamp(dot(sub(self.eye, start), span) / (dot(span, span) + 1e-12), 0.0, 1.0)
        nearest = along(start, span, share)
        radius = start_radius + share * (end_radius - start_radius)
        narrowed = self._narrowed(nearest, radius, widest)
        if 0 < share < 1 and narrowed < radius:
            self.limb(start, nearest, start_radius, narrowed, paint)
            self.limb(nearest, end, narrowed, end_radius, paint)
        else:
            self.limb(start, end, start_radius, end_radius, paint)

    def spark(self, centre: Vec, radius: float, paint: Paint) -> None:
        """A `ball` that shrinks near the camera, so that it never hides the view."""
        self.ball(centre, self._narrowed(centre, radius, _WIDEST_SPARK), paint)

    def _narrowed(self, point: Vec, radius: float, widest: float) -> float:
        widest_pixels = max(widest * self._rows, 2.5)
        return clamp(radius, 1e-6, widest_pixels / 2 * self.pixel_m(point) + 1e-6)

    def sheet(self, triangles: np.ndarray, colours: np.ndarray) -> None:
        """Triangles with a finished colour at each corner."""
        self._sheets.append((triangles, colours))

    def mesh(self) -> tuple[np.ndarray, np.ndarray]:
        """All the triangles, and the colour at each corner."""
        solids = np.array(self._solids, np.float64).reshape(-1, _SOLID_SIZE)
        room = len(solids) * len(_TRIANGLES) + sum(len(triangles) for triangles, _ in self._sheets)
        mesh = np.empty((2, room, 3, 3))
        scratch = np.empty((2, len(_BALL), 3))
        count = _tessellate(solids, self.eye, _BALL, _TRIANGLES, scratch, mesh)
        for triangles, colours in self._sheets:
            rows = slice(count, count + len(triangles))
            mesh[0, rows] = triangles
            mesh[1, rows] = colours
            count += len(triangles)
        return mesh[0, :count], mesh[1, :count]


def grid_triangles(rows: int, columns: int) -> np.ndarray:
    """The triangles of a grid of points that is numbered row by row."""
    corners = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1, 1)
    return (corners + np.array([[0, 1, columns], [1, columns + 1, columns]])).reshape(-1, 3)


def _ball() -> np.ndarray:
    """Points on a unit ball around Z. Its equator is doubled, so that the halves can be drawn apart."""
    half = np.linspace(1e-6, math.pi / 2, _RINGS // 2)
    around = np.linspace(0, 2 * math.pi, _SEGMENTS + 1)
    latitude, longitude = np.meshgrid(np.r_[-half[::-1], half], around, indexing="ij")
    across = np.cos(latitude)
    points = np.stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)], -1)
    return points.reshape(-1, 3)


_BALL = _ball()
_TRIANGLES = grid_triangles(_RINGS, _SEGMENTS + 1)


@kernel
def _tessellate(
    solids: np.ndarray, eye: Vec, ball: np.ndarray, triangles: np.ndarray, points: np.ndarray, out: np.ndarray
) -> int:
    """Write the solids' triangles that face the eye to `out`, and count them.

    `points` is room for one solid's points. Both arrays have places first, and then colours.
    """
    count = 0
    for number in range(len(solids)):
        solid = solids[number]
        rotation = load_quat(solid, _ROTATION)
        for point in range(len(ball)):
            half = _FIRST_HALF if ball[point, 2] > 0 else _SECOND_HALF
            size = load(solid, half + 3)
            place, normal = _squared(load(ball[point]), solid[_SQUARENESS])
            place = add(load(solid, half), rotate(rotation, _times(place, size)))
            normal = unit(rotate(rotation, _times(normal, (1 / size[0], 1 / size[1], 1 / size[2]))))
            store(points[0, point], place)
            to_eye = unit(sub(eye, place))
            store(points[1, point], _lit(load(solid, _COLOUR), solid[_GLOW], normal, to_eye))
        for corners in triangles:
            a = load(points[0, corners[0]])
            b = load(points[0, corners[1]])
            c = load(points[0, corners[2]])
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
    """A colour under diffuse light, with a Blinn-Phong highlight."""
    facing = max(dot(normal, to_eye), 0.0)
    diffuse = 0.6 + 0.22 * dot(normal, _KEY_LIGHT) + 0.33 * facing
    shine = 46 * max(dot(normal, unit(add(_KEY_LIGHT, to_eye))), 0.0) ** 12 * (1 - glow)
    return add(scale(colour, diffuse + glow * (1 - diffuse)), (shine, shine, shine))

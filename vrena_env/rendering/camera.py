"""Where a picture is taken from."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import cast_rays
from vrena_env.engine.vectors import FORWARD, Quat, Vec, load, looking_along, rotate, unit
from vrena_env.rendering.avatar import figure_size

CHASE_FOV_DEG = 58.0
_BOOM_M, _BOOM_RISE, _BOOM_TURN = 4.4, 0.22, 0.3  # The turn keeps the body from hiding hands and ropes.


class Lens(NamedTuple):
    """A camera at one picture size. Pixel (x, y) looks along `corner + x * right + y * down`."""

    eye: Vec
    corner: Vec
    right: Vec
    down: Vec
    to_pixels: tuple[Vec, Vec, Vec]
    """Takes an offset from the eye to (x × depth, y × depth, depth)."""
    width: int
    height: int

    @property
    def pixel_rad(self) -> float:
        return math.hypot(*self.down)


class Camera(NamedTuple):
    position: Vec
    rotation: Quat
    """It looks along its −Z."""
    fov_deg: float = 60.0
    """From the top of the picture to the bottom."""

    @classmethod
    def facing(cls, position: ArrayLike, target: ArrayLike, fov_deg: float = 60.0) -> "Camera":
        direction = unit(load(np.subtract(target, position)), FORWARD)
        return cls(load(np.asarray(position)), looking_along(direction), fov_deg)

    def lens(self, width: int, height: int) -> Lens:
        pixel = 2 * math.tan(math.radians(self.fov_deg) / 2) / height
        own = (-pixel * width / 2, pixel * height / 2, -1.0), (pixel, 0.0, 0.0), (0.0, -pixel, 0.0)
        corner, right, down = (load(np.array(rotate(self.rotation, vector))) for vector in own)
        x, y, depth = map(load, np.linalg.inv(np.array([right, down, corner]).T))
        return Lens(load(np.array(self.position)), corner, right, down, (x, y, depth), width, height)


def chase_offsets(arena: Arena, subjects: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """From each subject to a camera behind it, or as nearly behind it as the walls allow."""
    boom_m = _BOOM_M * figure_size(arena.physics)
    turn, rise = (grid.ravel() for grid in np.meshgrid(np.linspace(-2, 2, 11), [-0.4, 0.0, 0.4, 0.8]))
    yaw = np.arctan2(-headings[:, :1], -headings[:, 2:]) + _BOOM_TURN + turn
    level, up = np.cos(_BOOM_RISE + rise), np.sin(_BOOM_RISE + rise)
    booms = np.stack(np.broadcast_arrays(np.sin(yaw) * level, up, np.cos(yaw) * level), axis=-1)
    room = np.minimum(cast_rays(arena, subjects[:, None], booms, boom_m)[0] / boom_m, 1)
    # A weighted mean moves smoothly where the best single boom would jump.
    weights = np.exp(9 * room - 1.5 * turn**2 - 9 * rise**2)
    offsets = np.einsum("sb,sbx->sx", weights, booms)
    offsets *= boom_m / np.linalg.norm(offsets, axis=1, keepdims=True)
    return offsets * clear_share(arena, subjects, offsets)[:, None]


def clear_share(
    arena: Arena, subjects: np.ndarray, offsets: np.ndarray, clearance_m: float = 0.35
) -> np.ndarray:
    """How much of each offset a camera can take and still be on its subject's side of every wall."""
    lengths = np.linalg.norm(offsets, axis=1) + 1e-9
    free = cast_rays(arena, subjects, offsets, lengths + clearance_m)[0]
    return np.minimum(np.maximum(free - clearance_m, free / 2) / lengths, 1)

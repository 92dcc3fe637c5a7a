"""Cameras: where a picture is taken from, and how a camera that follows a player keeps clear of walls."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import cast_rays
from vrena_env.engine.vectors import FORWARD, Quat, Vec, load, looking_along, rotate, unit
from vrena_env.rendering.avatar import Avatar, figure_size
from vrena_env.rendering.lens import Lens

CHASE_FOV_DEG = 58.0
FIRST_PERSON_FOV_DEG = 80.0
HEAD_CLEARANCE_M = 0.05
"""A first-person camera keeps this far from a wall that the head leans into."""
_BOOM_M = 4.4  # The boom is the line from a subject to its chase camera.
_BOOM_RISE_RAD = 0.22
_BOOM_TURN_RAD = 0.3  # It keeps the body from hiding hands and ropes.
_TURNS_RAD, _RISES_RAD = np.reshape(np.meshgrid(np.linspace(-2, 2, 11), [-0.4, 0.0, 0.4, 0.8]), (2, -1))
"""The booms that are tried, as departures from the best one."""


class Camera(NamedTuple):
    position: Vec
    rotation: Quat
    """It looks along its −Z."""
    fov_deg: float = 60.0
    """From the top of the picture to the bottom."""

    @classmethod
    def facing(cls, position: ArrayLike, target: ArrayLike, fov_deg: float = 60.0) -> "Camera":
        """A level camera that looks at a target."""
        direction = unit(load(np.subtract(target, position)), FORWARD)
        return cls(load(np.asarray(position)), looking_along(direction), fov_deg)

    def lens(self, width: int, height: int) -> Lens:
        pixel = 2 * math.tan(math.radians(self.fov_deg) / 2) / height
        corner = self._in_world((-pixel * width / 2, pixel * height / 2, -1.0))
        right = self._in_world((pixel, 0.0, 0.0))
        down = self._in_world((0.0, -pixel, 0.0))
        x, y, depth = map(load, np.linalg.inv(np.array([right, down, corner]).T))
        return Lens(load(np.array(self.position)), corner, right, down, (x, y, depth), width, height)

    def _in_world(self, direction: Vec) -> Vec:
        return load(np.array(rotate(self.rotation, direction)))


def first_person_camera(arena: Arena, avatar: Avatar) -> Camera:
    """The view from an avatar's head. Draw that avatar with `seen_from_inside`."""
    centre = np.array([avatar.position])
    to_head = avatar.head_position - centre
    eye = centre + to_head * clear_share(arena, centre, to_head, HEAD_CLEARANCE_M)
    return Camera(load(eye[0]), avatar.head_rotation, FIRST_PERSON_FOV_DEG)


def chase_camera(arena: Arena, avatar: Avatar) -> Camera:
    """A view from behind, for a single picture. It follows a walker's gaze, and else the way of travel."""
    centre = np.array(avatar.position)
    heading = np.multiply(avatar.facing, 4)
    target = np.add(centre, (0, arena.physics.eye_m, 0))
    if avatar.legs is None:
        heading += avatar.velocity
    else:
        target = (target + centre) / 2
    eye = centre + chase_offsets(arena, centre[None], heading[None])[0]
    return Camera.facing(eye, target, CHASE_FOV_DEG)


def boom_length_m(arena: Arena) -> float:
    """How far a chase camera is from its subject, where no wall is in the way."""
    return _BOOM_M * figure_size(arena.physics)


def chase_offsets(arena: Arena, subjects: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """The offset from each subject to a camera behind it, or as nearly behind it as the walls allow."""
    boom_m = boom_length_m(arena)
    yaw = np.arctan2(-headings[:, :1], -headings[:, 2:]) + _BOOM_TURN_RAD + _TURNS_RAD
    level = np.cos(_BOOM_RISE_RAD + _RISES_RAD)
    up = np.sin(_BOOM_RISE_RAD + _RISES_RAD)
    booms = np.stack(np.broadcast_arrays(np.sin(yaw) * level, up, np.cos(yaw) * level), axis=-1)
    free_m, _ = cast_rays(arena, subjects[:, None], booms, boom_m)
    room = np.minimum(free_m / boom_m, 1)
    # A weighted mean moves smoothly where the best single boom would jump.
    weights = np.exp(9 * room - 1.5 * _TURNS_RAD**2 - 9 * _RISES_RAD**2)
    offsets = np.einsum("sb,sbx->sx", weights, booms)
    offsets *= boom_m / np.linalg.norm(offsets, axis=1, keepdims=True)
    return offsets * clear_share(arena, subjects, offsets)[:, None]


def clear_share(
    arena: Arena, subjects: np.ndarray, offsets: np.ndarray, clearance_m: float = 0.35
) -> np.ndarray:
    """How much of each offset a camera can take and still be on its subject's side of every wall."""
    lengths = np.linalg.norm(offsets, axis=1) + 1e-9
    free_m, _ = cast_rays(arena, subjects, offsets, lengths + clearance_m)
    usable_m = np.maximum(free_m - clearance_m, free_m / 2)
    return np.minimum(usable_m / lengths, 1)

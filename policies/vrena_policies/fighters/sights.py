"""Aiming in degrees to the right of a direction and above it, for whole batches."""

import numpy as np

from vrena_env.arena.combat import WEAPONS
from vrena_env.arena.physics import TICK_S
from vrena_policies.navigators.directions import unit

_SPEEDS_MPS = np.array([weapon.speed_mps for weapon in WEAPONS])
_SETTLES_S, _DRIFT_MEMORY_S = 0.35, 0.3
_ON_TARGET = np.cos(np.radians(3))


def frame(direction: np.ndarray) -> np.ndarray:
    """Rows for right, up and ahead, of someone upright who faces along a unit direction."""
    x, y, z = direction[..., 0], direction[..., 1], direction[..., 2]
    yaw = np.arctan2(x, -z)
    sin, cos = np.sin(yaw), np.cos(yaw)
    rows = cos, 0 * y, sin, -y * sin, np.hypot(x, z), y * cos, x, y, z
    return np.stack(rows, axis=-1).reshape(*y.shape, 3, 3)


def level_frame(offset: np.ndarray) -> np.ndarray:
    """The frame of someone who faces toward a point, and looks neither up nor down."""
    return frame(unit(offset * np.array([1, 0, 1])))


def in_frame(axes: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return (axes @ vector[..., None])[..., 0]


def degrees_to(axes: np.ndarray, vector: np.ndarray) -> np.ndarray:
    right, up, ahead = np.moveaxis(in_frame(axes, vector), -1, 0)
    return np.degrees(np.stack([np.arctan2(right, ahead), np.arctan2(up, np.hypot(right, ahead))], axis=-1))


def turned(axes: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """The unit direction that `degrees_to` gives these degrees for."""
    sin, cos = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    local = np.stack([sin[..., 0] * cos[..., 1], sin[..., 1], cos[..., 0] * cos[..., 1]], axis=-1)
    return (local[..., None, :] @ axes)[..., 0, :]


def line_of_fire(offset: np.ndarray, velocity: np.ndarray, weapon: np.ndarray) -> np.ndarray:
    """Where to point a weapon at a target that keeps its velocity."""
    return unit(offset + velocity * (np.linalg.norm(offset, axis=-1) / _SPEEDS_MPS[weapon])[..., None])


def drifted(error: np.ndarray, rng: np.random.Generator, pace: float | np.ndarray = 1.0) -> np.ndarray:
    """A standard normal error one tick later. It wanders, as a hand does, and does not jump."""
    keep = np.exp(-pace * TICK_S / _DRIFT_MEMORY_S)
    return keep * error + np.sqrt(1 - keep**2) * rng.standard_normal(error.shape)


class Pursuit:
    """Hands that swing onto a moving line and then keep up with it."""

    def __init__(self, rows: int) -> None:
        self._pointing, self._line = np.zeros((2, rows, 3))

    def follow(self, line: np.ndarray, hand: np.ndarray, fresh: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each points, and whether it has settled. The `fresh` ones start from `hand`."""
        pointing = np.where(fresh[:, None], hand, self._pointing + line - self._line)
        self._pointing = unit(pointing + (line - pointing) * (1 - np.exp(-3 * TICK_S / _SETTLES_S)))
        self._line = line
        return self._pointing, (self._pointing * line).sum(axis=1) > _ON_TARGET

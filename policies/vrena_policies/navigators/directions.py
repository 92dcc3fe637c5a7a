"""Directions and rotations, for whole batches."""

import numpy as np
from numpy.typing import ArrayLike


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors of length one. A zero vector stays zero."""
    return vectors / np.maximum(np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)), 1e-12)


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def angle_deg(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The angle between vectors of any length, precise also when it is small."""
    (x, y, z), (u, v, w) = np.moveaxis(a, -1, 0), np.moveaxis(b, -1, 0)
    across = np.sqrt((y * w - z * v) ** 2 + (z * u - x * w) ** 2 + (x * v - y * u) ** 2)
    return np.degrees(np.arctan2(across, x * u + y * v + z * w))


def to_angles(direction: np.ndarray) -> np.ndarray:
    """Yaw and pitch in radians. Zero looks along −Z, yaw turns to the left and pitch up."""
    x, y, z = direction[..., 0], direction[..., 1], direction[..., 2]
    return np.stack([np.arctan2(-x, -z), np.arctan2(y, np.hypot(x, z))], axis=-1)


def from_angles(angles: np.ndarray) -> np.ndarray:
    yaw, pitch = angles[..., 0], angles[..., 1]
    return np.stack([-np.sin(yaw) * np.cos(pitch), np.sin(pitch), -np.cos(yaw) * np.cos(pitch)], axis=-1)


def wrap(angles: np.ndarray) -> np.ndarray:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def rotation_of(angles: np.ndarray, roll: ArrayLike = 0.0) -> np.ndarray:
    """The quaternion that rolls, then pitches, then yaws."""
    halves = angles[..., 0] / 2, angles[..., 1] / 2, np.divide(roll, 2)
    (sy, sp, sr), (cy, cp, cr) = map(np.sin, halves), map(np.cos, halves)
    x, y = cy * sp * cr + sy * cp * sr, sy * cp * cr - cy * sp * sr
    return np.stack([x, y, cy * cp * sr - sy * sp * cr, cy * cp * cr + sy * sp * sr], axis=-1)


def forward(rotation: np.ndarray) -> np.ndarray:
    """Where unit quaternions look."""
    x, y, z, w = (rotation[..., part] for part in range(4))
    return np.stack([-2 * (x * z + w * y), 2 * (w * x - y * z), 2 * (x * x + y * y) - 1], axis=-1)


def blend(a: np.ndarray, b: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Quaternions part of the way from `a` to `b`, by the shorter arc."""
    same_side = np.where((a * b).sum(axis=-1, keepdims=True) < 0, -b, b)
    return unit(a + (same_side - a) * share)

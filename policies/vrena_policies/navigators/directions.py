"""Vector, angle and quaternion arithmetic on the last axis of arrays of any shape."""

import numpy as np
from numpy.typing import ArrayLike


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale vectors to length one. A zero vector stays zero."""
    return vectors / np.maximum(np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)), 1e-12)


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def angle_deg(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the angle between vectors of any length. It is precise also when the angle is small."""
    (x, y, z) = np.moveaxis(a, -1, 0)
    (u, v, w) = np.moveaxis(b, -1, 0)
    across = np.sqrt((y * w - z * v) ** 2 + (z * u - x * w) ** 2 + (x * v - y * u) ** 2)
    return np.degrees(np.arctan2(across, x * u + y * v + z * w))


def to_angles(direction: np.ndarray) -> np.ndarray:
    """Return yaw and pitch in radians. Zero looks along −Z, yaw turns to the left and pitch turns up."""
    x = direction[..., 0]
    y = direction[..., 1]
    z = direction[..., 2]
    return np.stack([np.arctan2(-x, -z), np.arctan2(y, np.hypot(x, z))], axis=-1)


def from_angles(angles: np.ndarray) -> np.ndarray:
    """Return the unit vectors with these yaws and pitches."""
    yaw = angles[..., 0]
    pitch = angles[..., 1]
    return np.stack([-np.sin(yaw) * np.cos(pitch), np.sin(pitch), -np.cos(yaw) * np.cos(pitch)], axis=-1)


def wrap(angles: np.ndarray) -> np.ndarray:
    """Bring angles into the range from −π to π."""
    return (angles + np.pi) % (2 * np.pi) - np.pi


def rotation_of(angles: np.ndarray, roll: ArrayLike = 0.0) -> np.ndarray:
    """Return the quaternions that roll, then pitch, then yaw."""
    halves = angles[..., 0] / 2, angles[..., 1] / 2, np.divide(roll, 2)
    (sy, sp, sr) = map(np.sin, halves)
    (cy, cp, cr) = map(np.cos, halves)
    x = cy * sp * cr + sy * cp * sr
    y = sy * cp * cr - cy * sp * sr
    z = cy * cp * sr - sy * sp * cr
    w = cy * cp * cr + sy * sp * sr
    return np.stack([x, y, z, w], axis=-1)


def forward(rotation: np.ndarray) -> np.ndarray:
    """Return the directions in which unit quaternions look."""
    x, y, z, w = (rotation[..., part] for part in range(4))
    return np.stack([-2 * (x * z + w * y), 2 * (w * x - y * z), 2 * (x * x + y * y) - 1], axis=-1)


def blend(a: np.ndarray, b: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Interpolate quaternions by `share` of the way from `a` to `b`, along the shorter arc."""
    same_side = np.where((a * b).sum(axis=-1, keepdims=True) < 0, -b, b)
    return unit(a + (same_side - a) * share)

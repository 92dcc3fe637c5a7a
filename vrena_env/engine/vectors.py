"""Vectors and quaternions as tuples, which compiled code keeps in registers.

A vector's three numbers may be `Lanes`, which makes it several vectors.
"""

import math

import numpy as np

from vrena_env.engine.compiled import inline
from vrena_env.engine.lanes import Mask, lane, lane_count, lanes_at, mask_of, where, with_lane

Vec = tuple[float, float, float]
Quat = tuple[float, float, float, float]
ZERO = (0.0, 0.0, 0.0)
FORWARD = (0.0, 0.0, -1.0)
DOWN = (0.0, -1.0, 0.0)


@inline
def load(values: np.ndarray, at: int = 0) -> Vec:
    """The vector that begins at an index of an array."""
    return np.float64(values[at]), np.float64(values[at + 1]), np.float64(values[at + 2])


@inline
def store(values: np.ndarray, vector: Vec, at: int = 0) -> None:
    values[at], values[at + 1], values[at + 2] = vector


@inline
def add(a: Vec, b: Vec) -> Vec:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def sub(a: Vec, b: Vec) -> Vec:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scale(a: Vec, factor: float) -> Vec:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def along(start: Vec, direction: Vec, distance: float) -> Vec:
    """The point at a distance along a direction."""
    return add(start, scale(direction, distance))


@inline
def dot(a: Vec, b: Vec) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vec, b: Vec) -> Vec:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def length(a: Vec) -> float:
    return math.sqrt(dot(a, a))


@inline
def unit(a: Vec, otherwise: Vec = ZERO) -> Vec:
    """The vector at length 1, or `otherwise` if it has no length."""
    size = length(a)
    return choose(size > 1e-9, scale(a, 1.0 / greater(size, 1e-9)), otherwise)


@inline
def choose(mask: Mask, a: Vec, b: Vec) -> Vec:
    """`where` for vectors."""
    return where(mask, a[0], b[0]), where(mask, a[1], b[1]), where(mask, a[2], b[2])


@inline
def load_lanes(block: np.ndarray, at: int = 0) -> Vec:
    """The vectors in three rows of a block from `as_blocks`."""
    return lanes_at(block, at), lanes_at(block, at + 1), lanes_at(block, at + 2)


@inline
def gather(rows: np.ndarray) -> Vec:
    """The vector of each row, in `LANE_COUNT` lanes. Spare lanes repeat the last row."""
    vectors = choose(mask_of(0), ZERO, ZERO)
    for slot in range(lane_count()):
        vectors = with_vector(vectors, slot, load(rows[np.uint64(min(slot, len(rows) - 1))]))
    return vectors


@inline
def vector_in(a: Vec, index: int) -> Vec:
    """The vector in one lane."""
    return lane(a[0], index), lane(a[1], index), lane(a[2], index)


@inline
def with_vector(a: Vec, index: int, vector: Vec) -> Vec:
    """The same lanes, with the vector in one replaced."""
    return (
        with_lane(a[0], index, vector[0]),
        with_lane(a[1], index, vector[1]),
        with_lane(a[2], index, vector[2]),
    )


@inline
def lesser(a: float, b: float) -> float:
    """`min` as one instruction. The built-in also handles NaN, which costs a branch."""
    return where(a < b, a, b)


@inline
def greater(a: float, b: float) -> float:
    """`max` as one instruction."""
    return where(a > b, a, b)


@inline
def clamp(value: float, low: float, high: float) -> float:
    return lesser(greater(value, low), high)


@inline
def load_quat(values: np.ndarray, at: int = 0) -> Quat:
    x, y, z = load(values, at)
    return x, y, z, np.float64(values[at + 3])


@inline
def store_quat(values: np.ndarray, q: Quat) -> None:
    values[0], values[1], values[2], values[3] = q


@inline
def quat_dot(a: Quat, b: Quat) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@inline
def unit_quat(q: Quat) -> Quat:
    size = math.sqrt(quat_dot(q, q))
    return q[0] / size, q[1] / size, q[2] / size, q[3] / size


@inline
def rotate(q: Quat, a: Vec) -> Vec:
    """The vector, turned by a unit quaternion."""
    axis = q[0], q[1], q[2]
    twice = scale(cross(axis, a), 2.0)
    return add(along(a, twice, q[3]), cross(axis, twice))


@inline
def looking_along(direction: Vec) -> Quat:
    """The rotation, without roll, that turns −Z to a unit direction."""
    half_yaw = math.atan2(-direction[0], -direction[2]) / 2
    half_pitch = math.asin(clamp(direction[1], -1.0, 1.0)) / 2
    sin_yaw = math.sin(half_yaw)
    cos_yaw = math.cos(half_yaw)
    sin_pitch = math.sin(half_pitch)
    cos_pitch = math.cos(half_pitch)
    return cos_yaw * sin_pitch, sin_yaw * cos_pitch, -sin_yaw * sin_pitch, cos_yaw * cos_pitch


@inline
def pointed_along(q: Quat, direction: Vec) -> Quat:
    """`q`, turned the shortest way until it looks along a unit direction."""
    forward = rotate(q, FORWARD)
    axis = cross(forward, direction)
    w = 1.0 + dot(forward, direction)
    if w < 1e-6:
        return looking_along(direction)
    own = q[0], q[1], q[2]
    x, y, z = add(along(scale(own, w), axis, q[3]), cross(axis, own))
    return unit_quat((x, y, z, w * q[3] - dot(axis, own)))


@inline
def blend_quat(a: Quat, b: Quat, share: float) -> Quat:
    """A rotation part of the way from `a` to `b`."""
    keep = 1.0 - share
    take = math.copysign(share, quat_dot(a, b))
    x = a[0] * keep + b[0] * take
    y = a[1] * keep + b[1] * take
    z = a[2] * keep + b[2] * take
    w = a[3] * keep + b[3] * take
    return unit_quat((x, y, z, w))

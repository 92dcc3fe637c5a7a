"""Moving an upright capsule for one tick: it strides, is pushed out of what it meets, and slides."""

import math

from vrena_env.arena.physics import GROUND_SLOPE_COS, TICK_S, WALL_SLOPE_COS, Constants
from vrena_env.engine.bvh import Bvh
from vrena_env.engine.compiled import inline
from vrena_env.engine.vectors import Vec, along, dot, length, lesser, scale, sub
from vrena_env.engine.vicinity import Vicinity, nearest_contact

_SKIN_M = 1e-6
_MOST_PUSHES = 8
_STRIDE = 0.8  # Of the radius. The axis then never reaches a triangle in one stride, so nothing tunnels.


@inline
def slide(
    bvh: Bvh, vicinity: Vicinity, physics: Constants, position: Vec, velocity: Vec
) -> tuple[Vec, Vec, bool]:
    """Returns the position, the velocity, and whether the capsule met the ground."""
    strides, stride_s = 1, TICK_S
    if dot(velocity, velocity) * TICK_S**2 > (_STRIDE * physics.radius_m) ** 2:
        strides = int(length(velocity) * TICK_S / (_STRIDE * physics.radius_m)) + 1
        stride_s = TICK_S / strides
    grounded = False
    for _ in range(strides):
        start, free = position, False
        position = along(start, velocity, stride_s)
        for _ in range(_MOST_PUSHES):
            gap, normal = nearest_contact(
                bvh, vicinity, position, physics.half_axis_m, physics.radius_m - _SKIN_M
            )
            free = gap == math.inf
            if free:
                break
            position, velocity = _push_out(
                physics, position, velocity, normal, physics.radius_m - gap, stride_s
            )
            grounded |= normal[1] > GROUND_SLOPE_COS
        moved = sub(position, start)
        if not free or dot(moved, moved) >= physics.radius_m**2:  # It is wedged.
            position = start
    return position, velocity, grounded


@inline
def _push_out(
    physics: Constants, position: Vec, velocity: Vec, normal: Vec, depth: float, stride_s: float
) -> tuple[Vec, Vec]:
    """No bounce, and Coulomb friction: the speed along a surface falls in proportion to that into it."""
    position, into = along(position, normal, depth), -dot(velocity, normal)
    if into <= 0:
        return position, velocity
    friction = physics.wall_friction if abs(normal[1]) < WALL_SLOPE_COS else physics.friction
    sliding = along(velocity, normal, into)
    lost = scale(sliding, lesser(friction * into / (length(sliding) + 1e-30), 1.0))
    # Friction has acted since the moment of contact, which is what keeps a body still on a ramp.
    return along(position, lost, -lesser(depth / into, stride_s)), sub(sliding, lost)

"""Moving an upright capsule for one tick: it strides, is pushed out of what it meets, and slides.

The formulas take one capsule, or one in each lane.
"""

import math

import numpy as np

from vrena_env.arena.physics import GROUND_SLOPE_COS, TICK_S, WALL_SLOPE_COS, Constants
from vrena_env.engine.bvh import Bvh
from vrena_env.engine.compiled import inline
from vrena_env.engine.contacts import nearest_contact
from vrena_env.engine.lanes import Lanes, Mask, bits, where
from vrena_env.engine.vectors import Vec, along, choose, dot, greater, length, lesser, scale, sub
from vrena_env.engine.vicinity import Vicinity

_SKIN_M = 1e-6
_MOST_PUSHES = 8
_STRIDE = 0.8  # Of the radius. The axis then never reaches a triangle in one stride, so nothing tunnels.


@inline
def slide(
    bvh: Bvh, vicinity: Vicinity, physics: Constants, position: Vec, velocity: Vec, moving: Mask
) -> tuple[Vec, Vec, Mask]:
    """Returns the position, the velocity, and whether the capsule met the ground."""
    strides, stride_s, stride_m = where(moving, 1.0, 0.0), TICK_S, _STRIDE * physics.radius_m
    fast = moving & (dot(velocity, velocity) * TICK_S**2 > stride_m**2)
    if bits(fast):
        strides = where(fast, np.floor(length(velocity) * TICK_S / stride_m) + 1, strides)
        stride_s = TICK_S / greater(strides, 1.0)
    steepest_up = where(moving, 0.0, 0.0)
    while bits(strides > 0):
        start, touching = position, strides > 0
        position = choose(touching, along(start, velocity, stride_s), start)
        for _ in range(_MOST_PUSHES):
            gap, normal = nearest_contact(
                bvh, vicinity, position, physics.half_axis_m, physics.radius_m - _SKIN_M, touching
            )
            touching = gap < math.inf
            if not bits(touching):
                break
            depth = where(touching, physics.radius_m - gap, 0.0)
            position, velocity = _push_out(physics, position, velocity, normal, depth, stride_s)
            steepest_up = greater(steepest_up, normal[1])
        moved = sub(position, start)
        wedged = touching | (dot(moved, moved) >= physics.radius_m**2)
        if bits(wedged):  # As a branch, so that the next tick need not wait for the last look.
            position = choose(wedged, start, position)
        strides = strides - 1
    return position, velocity, steepest_up > GROUND_SLOPE_COS


@inline
def _push_out(
    physics: Constants, position: Vec, velocity: Vec, normal: Vec, depth: Lanes, stride_s: Lanes
) -> tuple[Vec, Vec]:
    """No bounce, and Coulomb friction: the speed along a surface falls in proportion to that into it."""
    position, into = along(position, normal, depth), greater(-dot(velocity, normal), 0.0)
    friction = where(abs(normal[1]) < WALL_SLOPE_COS, physics.wall_friction, physics.friction)
    sliding = along(velocity, normal, into)
    lost = scale(sliding, lesser(friction * into / (length(sliding) + 1e-30), 1.0))
    # Friction has acted since the moment of contact, which is what keeps a body still on a ramp.
    return along(position, lost, -lesser(depth / into, stride_s)), sub(sliding, lost)

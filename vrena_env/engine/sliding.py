"""Moving an upright capsule for one tick, in substeps. It is pushed out of what it meets, and slides along.

The formulas take one capsule, or one in each lane.
"""

import math

import numpy as np

from vrena_env.arena.physics import GROUND_SLOPE_COS, TICK_S, WALL_SLOPE_COS, Constants
from vrena_env.engine.bvh import Bvh
from vrena_env.engine.compiled import inline
from vrena_env.engine.contact_grid import ContactGrid
from vrena_env.engine.contacts import nearest_contact
from vrena_env.engine.lanes import Lanes, Mask, bits, where
from vrena_env.engine.vectors import Vec, along, choose, dot, greater, length, lesser, scale, sub

_SKIN_M = 1e-6
_MOST_PUSHES = 8
_LONGEST_SUBSTEP = 0.8
"""As a share of the radius. The axis then never reaches a triangle in one substep, so nothing tunnels."""


@inline
def slide(
    bvh: Bvh, grid: ContactGrid, physics: Constants, position: Vec, velocity: Vec, moving: Mask
) -> tuple[Vec, Vec, Mask]:
    """Move for one tick. Returns the position, the velocity, and whether the capsule met the ground."""
    substeps = where(moving, 1.0, 0.0)
    substep_s = TICK_S
    substep_m = _LONGEST_SUBSTEP * physics.radius_m
    fast = moving & (dot(velocity, velocity) * TICK_S**2 > substep_m**2)
    if bits(fast):
        substeps = where(fast, np.floor(length(velocity) * TICK_S / substep_m) + 1, substeps)
        substep_s = TICK_S / greater(substeps, 1.0)
    most_upward = where(moving, 0.0, 0.0)
    while bits(substeps > 0):
        start = position
        touching = substeps > 0
        position = choose(touching, along(start, velocity, substep_s), start)
        for _ in range(_MOST_PUSHES):
            gap, normal = nearest_contact(
                bvh, grid, position, physics.half_axis_m, physics.radius_m - _SKIN_M, touching
            )
            touching = gap < math.inf
            if not bits(touching):
                break
            depth = where(touching, physics.radius_m - gap, 0.0)
            position, velocity = _push_out(physics, position, velocity, normal, depth, substep_s)
            most_upward = greater(most_upward, normal[1])
        moved = sub(position, start)
        wedged = touching | (dot(moved, moved) >= physics.radius_m**2)
        if bits(wedged):  # As a branch, so that the next tick need not wait for the last contact test.
            position = choose(wedged, start, position)
        substeps = substeps - 1
    return position, velocity, most_upward > GROUND_SLOPE_COS


@inline
def _push_out(
    physics: Constants, position: Vec, velocity: Vec, normal: Vec, depth: Lanes, substep_s: Lanes
) -> tuple[Vec, Vec]:
    """Resolve one contact, with no bounce. By Coulomb friction, speed into it costs speed along it."""
    position = along(position, normal, depth)
    speed_into = greater(-dot(velocity, normal), 0.0)
    friction = where(abs(normal[1]) < WALL_SLOPE_COS, physics.wall_friction, physics.friction)
    sliding = along(velocity, normal, speed_into)
    lost = scale(sliding, lesser(friction * speed_into / (length(sliding) + 1e-30), 1.0))
    # Friction has acted since the moment of contact, which is what keeps a body still on a ramp.
    in_contact_s = lesser(depth / speed_into, substep_s)
    return along(position, lost, -in_contact_s), sub(sliding, lost)

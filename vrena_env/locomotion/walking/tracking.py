"""The keys that give a walker a wanted velocity: the inverse of `motion.accelerated`."""

import math

from vrena_env.arena.physics import TICK_S
from vrena_env.engine.compiled import inline
from vrena_env.engine.vectors import ZERO, Vec, add, along, dot, length, scale, sub, unit
from vrena_env.locomotion.walking.motion import accelerated
from vrena_env.locomotion.walking.walker import WalkConstants, Walker


@inline
def wish_toward(physics: WalkConstants, velocity: Vec, wanted: Vec, grounded: bool) -> Vec:
    """The wish in the world that brings the level velocity nearest to a wanted one within a tick.

    Where keys cannot add the wanted speed, as in Quake's air, the turn comes first.
    """
    x, _, z = accelerated(physics, velocity, ZERO, grounded)
    coasting = x, 0.0, z
    change = sub((wanted[0], 0.0, wanted[2]), coasting)
    speed_mps = length(coasting)
    limit_mps = physics.run_speed_mps if grounded else min(physics.air_speed_mps, physics.run_speed_mps)
    acceleration_per_s = physics.ground_acceleration_per_s if grounded else physics.air_acceleration_per_s
    most_mps = acceleration_per_s * physics.run_speed_mps * TICK_S
    if length(change) < 1e-6 or most_mps == 0:
        return ZERO
    change = scale(change, min(most_mps / length(change), 1.0))
    if speed_mps > 1e-6 and length(change) + dot(coasting, unit(change)) > limit_mps:
        forward = scale(coasting, 1 / speed_mps)
        ahead_mps = dot(change, forward)
        aside = along(change, forward, -ahead_mps)
        swerve_mps = _swerve_mps(speed_mps, ahead_mps, limit_mps, most_mps)
        if swerve_mps > length(aside):
            aside = scale(unit(aside, (-forward[2], 0.0, forward[0])), swerve_mps)
        for _ in range(3):  # A gain along a direction ends where the speed along it reaches the limit.
            gain_mps = math.sqrt(dot(aside, aside) + ahead_mps * ahead_mps)
            allowed_mps = (limit_mps - gain_mps) * gain_mps / speed_mps
            ahead_mps = min(ahead_mps, max(allowed_mps, min(ahead_mps, 0.0) - length(aside) / 4))
        change = add(aside, scale(forward, ahead_mps))
    direction = unit(change)
    by_limit = (length(change) + dot(coasting, direction)) / physics.run_speed_mps
    return scale(direction, min(max(by_limit, length(change) / most_mps), 1.0))


@inline
def _swerve_mps(speed_mps: float, ahead_mps: float, limit_mps: float, most_mps: float) -> float:
    """The gain aside that it takes to gain a speed ahead. Near the limit, only swerving gains any."""
    if ahead_mps <= 0:
        return 0.0
    room = limit_mps * limit_mps - 4 * speed_mps * ahead_mps
    if room < 0 and limit_mps < most_mps:  # As in Quake's air: the gain is small, and grows with the swerve.
        return min(ahead_mps / 2, limit_mps)
    gain_mps = min((limit_mps - math.sqrt(max(room, 0.0))) / 2, most_mps)
    ahead_mps = min(ahead_mps, gain_mps * (limit_mps - gain_mps) / speed_mps)
    return math.sqrt(max(gain_mps * gain_mps - ahead_mps * ahead_mps, 0.0))


@inline
def will_stand(walker: Walker, jumps: bool) -> bool:
    """Whether the next tick's friction and acceleration are the ground's."""
    return walker["grounded"] and not (jumps and not walker["jump_spent"])

"""One tick of a player's travel: gravity, drag, the hooks' pull, and then the engine's contacts."""

from vrena_env.arena.physics import TICK_S, Constants
from vrena_env.engine.compiled import inline
from vrena_env.engine.interface import Scene, move_capsule
from vrena_env.engine.vectors import DOWN, ZERO, Vec, along, dot, length, load, scale, store, sub, unit
from vrena_env.sim.player import Player

TERMINAL_SPEED_MPS = 100.0


@inline
def travel(scene: Scene, physics: Constants, player: Player) -> None:
    position, tug = load(player["position"]), ZERO
    for hand in range(2):
        if player["hooked"][hand]:
            rope = sub(load(player["anchor"][hand]), position)
            if physics.hook_ahead_m:
                rope = along(rope, unit((rope[0], 0.0, rope[2])), -physics.hook_ahead_m)
            rope_m = length(rope)
            if rope_m > physics.slack_m:
                tug = along(tug, rope, 1 / rope_m)
    velocity = _accelerated(physics, load(player["velocity"]), tug)
    position, velocity, player["grounded"] = move_capsule(scene, physics, position, velocity)
    store(player["position"], position)
    store(player["velocity"], velocity)


@inline
def _accelerated(physics: Constants, velocity: Vec, tug: Vec) -> Vec:
    """`tug` is the sum of the unit vectors along the taut ropes."""
    taut = tug != ZERO
    if taut and physics.reels:
        velocity = scale(unit(tug), physics.hook_speed_mps)
    velocity = scale(along(velocity, DOWN, physics.gravity_mps2 * TICK_S), 1 - physics.drag_per_s * TICK_S)
    most = TERMINAL_SPEED_MPS
    if taut and not physics.reels:
        # Above the top speed a hook still steers, but it adds no speed.
        most = min(most, max(physics.hook_speed_mps, length(velocity)))
        velocity = along(velocity, tug, physics.pull_mps2 * TICK_S)
    return scale(velocity, most / length(velocity)) if dot(velocity, velocity) > most * most else velocity

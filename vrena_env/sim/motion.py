"""One tick of a player's travel: gravity, drag, the hooks' pull, and then the engine's contacts.

The formulas take one player, or one in each lane.
"""

import numpy as np

from vrena_env.arena.physics import TICK_S, Constants
from vrena_env.engine.compiled import inline
from vrena_env.engine.interface import Scene, move_capsule
from vrena_env.engine.lanes import Mask, bits, mask_of, where, width
from vrena_env.engine.vectors import (
    DOWN,
    Vec,
    add,
    along,
    choose,
    dot,
    gather,
    greater,
    length,
    lesser,
    load,
    scale,
    store,
    sub,
    unit,
    vector_in,
)
from vrena_env.sim.player import Player

TERMINAL_SPEED_MPS = 100.0


@inline
def travel(scene: Scene, physics: Constants, player: Player) -> None:
    position, anchor, hooked = load(player["position"]), player["anchor"], player["hooked"]
    left = _tug(physics, position, load(anchor[0]), hooked[0] > 0)
    right = _tug(physics, position, load(anchor[1]), hooked[1] > 0)
    velocity = _accelerated(physics, load(player["velocity"]), add(left, right))
    position, velocity, player["grounded"] = move_capsule(scene, physics, position, velocity, True)
    store(player["position"], position)
    store(player["velocity"], velocity)


@inline
def travel_together(scene: Scene, physics: Constants, players: np.ndarray, chosen: int) -> None:
    """`travel` for each of up to `width()` players whose bit is set."""
    left = right = 0
    for slot in range(len(players)):
        left |= players[slot]["hooked"][0] << slot
        right |= players[slot]["hooked"][1] << slot
    position, anchors = gather(players["position"]), players["anchor"]
    tug = add(
        _tug(physics, position, gather(anchors[:, 0]), mask_of(left)),
        _tug(physics, position, gather(anchors[:, 1]), mask_of(right)),
    )
    velocity = _accelerated(physics, gather(players["velocity"]), tug)
    position, velocity, grounded = move_capsule(scene, physics, position, velocity, mask_of(chosen))
    for slot in range(width()):
        if chosen >> slot & 1:
            store(players[slot]["position"], vector_in(position, slot))
            store(players[slot]["velocity"], vector_in(velocity, slot))
            players[slot]["grounded"] = bits(grounded) >> slot & 1


@inline
def _tug(physics: Constants, position: Vec, anchor: Vec, hooked: Mask) -> Vec:
    """The unit vector along a rope if it is taut, or else zero."""
    rope = sub(anchor, position)
    if physics.hook_ahead_m:
        rope = along(rope, unit((rope[0], 0.0, rope[2])), -physics.hook_ahead_m)
    rope_m = length(rope)
    return scale(rope, where(hooked & (rope_m > physics.slack_m), 1 / greater(rope_m, physics.slack_m), 0.0))


@inline
def _accelerated(physics: Constants, velocity: Vec, tug: Vec) -> Vec:
    taut, most = dot(tug, tug) > 0, TERMINAL_SPEED_MPS
    if physics.reels:
        velocity = choose(taut, scale(unit(tug), physics.hook_speed_mps), velocity)
    velocity = scale(along(velocity, DOWN, physics.gravity_mps2 * TICK_S), 1 - physics.drag_per_s * TICK_S)
    if not physics.reels:
        # Above the top speed a hook still steers, but it adds no speed.
        most = where(taut, lesser(most, greater(physics.hook_speed_mps, length(velocity))), most)
        velocity = along(velocity, tug, physics.pull_mps2 * TICK_S)
    too_fast = dot(velocity, velocity) > most * most
    return scale(velocity, where(too_fast, most / length(velocity), 1.0)) if bits(too_fast) else velocity

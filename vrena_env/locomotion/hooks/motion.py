"""One tick of a player's travel: gravity, drag, the hooks' pull, and then the engine's contacts.

The formulas take one player, or one in each lane.
"""

from typing import NamedTuple

import numpy as np

from vrena_env.arena.physics import TICK_S, Constants
from vrena_env.engine.compiled import implements, inline
from vrena_env.engine.interface import Scene, move_capsule
from vrena_env.engine.lanes import Mask, bits, mask_of, where
from vrena_env.engine.vectors import (
    DOWN,
    ZERO,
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
from vrena_env.locomotion import rules
from vrena_env.locomotion.hooks.player import Player

TERMINAL_SPEED_MPS = 100.0


class PlayerLanes(NamedTuple):
    """Up to `LANE_COUNT` players, each in a lane, who stay in the processor's registers from tick to tick."""

    position: Vec
    velocity: Vec
    grounded: Mask
    anchors: tuple[Vec, Vec]
    hooked: tuple[Mask, Mask]


@implements(rules.put)
def put(scene: Scene, physics: Constants, player: Player, centre: Vec) -> None:
    """A nudge downward finds the ground, and frees a body that grazes a wall."""
    nudge = scale(DOWN, physics.gravity_mps2 * TICK_S)
    settled, _, player["grounded"] = move_capsule(scene, physics, centre, nudge)
    store(player["position"], settled if player["grounded"] else centre)
    store(player["velocity"], ZERO)


@implements(rules.travel)
def travel(scene: Scene, physics: Constants, player: Player) -> None:
    anchors = load(player["anchor"][0]), load(player["anchor"][1])
    hooked = player["hooked"][0] > 0, player["hooked"][1] > 0
    alone = PlayerLanes(load(player["position"]), load(player["velocity"]), False, anchors, hooked)
    moved = travel_group(scene, physics, alone, True)
    store(player["position"], moved.position)
    store(player["velocity"], moved.velocity)
    player["grounded"] = moved.grounded


@implements(rules.load_group)
def load_group(physics: Constants, players: np.ndarray) -> PlayerLanes:
    left = right = 0
    for slot in range(len(players)):
        left |= players[slot]["hooked"][0] << slot
        right |= players[slot]["hooked"][1] << slot
    anchors = gather(players["anchor"][:, 0]), gather(players["anchor"][:, 1])
    hooked = mask_of(left), mask_of(right)
    return PlayerLanes(gather(players["position"]), gather(players["velocity"]), mask_of(0), anchors, hooked)


@implements(rules.travel_group)
def travel_group(scene: Scene, physics: Constants, group: PlayerLanes, moving: Mask) -> PlayerLanes:
    left = _tug(physics, group.position, group.anchors[0], group.hooked[0])
    right = _tug(physics, group.position, group.anchors[1], group.hooked[1])
    velocity = _accelerated(physics, group.velocity, add(left, right))
    position, velocity, grounded = move_capsule(scene, physics, group.position, velocity, moving)
    return PlayerLanes(position, velocity, grounded, group.anchors, group.hooked)


@implements(rules.store_player)
def store_player(physics: Constants, group: PlayerLanes, slot: int, player: Player) -> None:
    store(player["position"], vector_in(group.position, slot))
    store(player["velocity"], vector_in(group.velocity, slot))
    player["grounded"] = bits(group.grounded) >> slot & 1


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
    taut = dot(tug, tug) > 0
    most = TERMINAL_SPEED_MPS
    if physics.reels:
        velocity = choose(taut, scale(unit(tug), physics.hook_speed_mps), velocity)
    velocity = scale(along(velocity, DOWN, physics.gravity_mps2 * TICK_S), 1 - physics.drag_per_s * TICK_S)
    if not physics.reels:
        # Above the top speed a hook still steers, but it adds no speed.
        most = where(taut, lesser(most, greater(physics.hook_speed_mps, length(velocity))), most)
        velocity = along(velocity, tug, physics.pull_mps2 * TICK_S)
    too_fast = dot(velocity, velocity) > most * most
    return scale(velocity, where(too_fast, most / length(velocity), 1.0)) if bits(too_fast) else velocity

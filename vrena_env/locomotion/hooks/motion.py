"""One tick of a player's travel: gravity, drag, the hooks' pull, and then the engine's contacts.

The formulas take one player, or one in each lane.
"""

from typing import NamedTuple

import numpy as np

from vrena_env.arena.physics import TICK_S, Constants
from vrena_env.engine.compiled import inline
from vrena_env.engine.interface import Scene, move_capsule
from vrena_env.engine.lanes import Mask, bits, mask_of, where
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
from vrena_env.locomotion.player import Player

TERMINAL_SPEED_MPS = 100.0


class PlayerLanes(NamedTuple):
    """Up to `LANE_COUNT` players, each in a lane, who stay in the processor's registers from tick to tick."""

    position: Vec
    velocity: Vec
    grounded: Mask
    anchors: tuple[Vec, Vec]
    hooked: tuple[Mask, Mask]


@inline
def travel(scene: Scene, physics: Constants, player: Player) -> None:
    anchors, hooked = player["anchor"], player["hooked"]
    position, velocity = load(player["position"]), load(player["velocity"])
    alone = PlayerLanes(
        position, velocity, False, (load(anchors[0]), load(anchors[1])), (hooked[0] > 0, hooked[1] > 0)
    )
    position, velocity, player["grounded"], _, _ = travelled(scene, physics, alone, True)
    store(player["position"], position)
    store(player["velocity"], velocity)


@inline
def load_lanes(players: np.ndarray) -> PlayerLanes:
    left = right = 0
    for slot in range(len(players)):
        left |= players[slot]["hooked"][0] << slot
        right |= players[slot]["hooked"][1] << slot
    anchors = gather(players["anchor"][:, 0]), gather(players["anchor"][:, 1])
    position, velocity = gather(players["position"]), gather(players["velocity"])
    return PlayerLanes(position, velocity, mask_of(0), anchors, (mask_of(left), mask_of(right)))


@inline
def travelled(scene: Scene, physics: Constants, party: PlayerLanes, moving: Mask) -> PlayerLanes:
    left = _tug(physics, party.position, party.anchors[0], party.hooked[0])
    right = _tug(physics, party.position, party.anchors[1], party.hooked[1])
    velocity = _accelerated(physics, party.velocity, add(left, right))
    position, velocity, grounded = move_capsule(scene, physics, party.position, velocity, moving)
    return PlayerLanes(position, velocity, grounded, party.anchors, party.hooked)


@inline
def write_back(party: PlayerLanes, slot: int, player: Player) -> None:
    store(player["position"], vector_in(party.position, slot))
    store(player["velocity"], vector_in(party.velocity, slot))
    player["grounded"] = bits(party.grounded) >> slot & 1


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

"""Health is picked up with the body, and a weapon with the hand that is to hold it."""

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.combat import FULL_HEALTH, NOBODY, RESTOCK_S, WEAPON_NAMES
from vrena_env.arena.physics import TICK_S, Constants
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.interface import Scene
from vrena_env.engine.vectors import Vec, add, along, dot, length, load, sub
from vrena_env.games.match.perception import in_line
from vrena_env.games.match.state import PICKUP, Match, tell
from vrena_env.games.match.weapons import from_axis
from vrena_env.locomotion.body import is_commanded, place_of
from vrena_env.locomotion.player import POSE_RANGE_M, Player

PICKUP_KINDS = (*WEAPON_NAMES, "health")
HEALTH = PICKUP_KINDS.index("health")
HEALTH_GAIN = 50
PICKUP_RADIUS_M = 1.2
_ARM_M = 0.5
_OUT_OF_REACH_M = 2 * POSE_RANGE_M + PICKUP_RADIUS_M


def pickup_table(arena: Arena) -> np.ndarray:
    """A row for each pickup: where it floats, which is as high as a body's centre, and its kind."""
    rows = [[*arena.standing_at(each.position), PICKUP_KINDS.index(each.kind)] for each in arena.pickups]
    return np.array(rows, np.float64).reshape(-1, 4)


@inline
def pick_up(
    scene: Scene, physics: Constants, pickups: np.ndarray, match: Match, slot: int, command: np.ndarray
) -> None:
    """Take one pickup at most. One that would change nothing is left for others."""
    centre = load(match.players[slot]["position"])
    for index in range(len(pickups)):
        offset = sub(load(pickups[index]), centre)
        near = dot(offset, offset) < _OUT_OF_REACH_M**2 and match.pickup_ticks[index] <= match.world["ticks"]
        if near and _touches(physics, match, slot, command, pickups[index]):
            if not in_line(scene, centre, load(pickups[index])):
                continue
            _take(physics, match, slot, command, pickups[index], index)
            return


@inline
def _touches(physics: Constants, match: Match, slot: int, command: np.ndarray, pickup: np.ndarray) -> bool:
    if pickup[3] != HEALTH:
        return _hand_in(physics, match, slot, command, pickup) != NOBODY
    gap_m = length(from_axis(physics, load(match.players[slot]["position"]), load(pickup))) - physics.radius_m
    return gap_m < PICKUP_RADIUS_M and match.status[slot]["health"] < FULL_HEALTH


@subroutine
def _take(
    physics: Constants, match: Match, slot: int, command: np.ndarray, pickup: np.ndarray, index: int
) -> None:
    status = match.status[slot]
    match.pickup_ticks[index] = match.world["ticks"] + round(RESTOCK_S / TICK_S)
    if pickup[3] == HEALTH:
        gain = min(HEALTH_GAIN, FULL_HEALTH - status["health"])
        status["health"] += gain
        tell(match, PICKUP, slot, index, load(pickup), gain)
    else:
        hand = _hand_in(physics, match, slot, command, pickup)
        status["weapon"][hand] = int(pickup[3])
        tell(match, PICKUP, slot, index, load(pickup), 0, hand, int(pickup[3]))


@inline
def _hand_in(physics: Constants, match: Match, slot: int, command: np.ndarray, pickup: np.ndarray) -> int:
    """The nearer of the hands that are in a weapon's spot and hold another weapon."""
    nearest, nearest_m = NOBODY, PICKUP_RADIUS_M
    for hand in range(2):
        distance = length(sub(load(pickup), _hand_at(physics, match.players[slot], command, hand)))
        if distance <= nearest_m and match.status[slot]["weapon"][hand] != pickup[3]:
            nearest, nearest_m = hand, distance
    return nearest


@inline
def _hand_at(physics: Constants, player: Player, command: np.ndarray, hand: int) -> Vec:
    """A hand whose pose is not commanded is at arm's length along its aim."""
    if is_commanded(command, hand):
        return add(load(player["position"]), place_of(physics, command, hand))
    chest = add(load(player["position"]), (0.0, physics.eye_m / 2, 0.0))
    return along(chest, load(player["aim"][hand]), _ARM_M)

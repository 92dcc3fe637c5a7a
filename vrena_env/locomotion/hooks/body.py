"""Head and hands: they follow a command's poses, and the body model poses whatever it leaves out."""

import math

import numpy as np

from vrena_env.arena.physics import TICK_S, Constants
from vrena_env.engine.compiled import implements, inline, subroutine
from vrena_env.engine.vectors import (
    FORWARD,
    Quat,
    Vec,
    add,
    along,
    blend_quat,
    clamp,
    load,
    load_quat,
    looking_along,
    pointed_along,
    quat_dot,
    rotate,
    scale,
    store,
    store_quat,
    sub,
    unit,
    unit_quat,
)
from vrena_env.locomotion import rules
from vrena_env.locomotion.hooks.player import AIM_COMMAND_SIZE, HEAD, POSE_RANGE_M, POSE_SIZE, Player

# The share of the way to its goal that a modelled part covers in a tick.
_HEAD_EASE = 1 - math.exp(-TICK_S / 0.16)
_HAND_EASE = 1 - math.exp(-TICK_S / 0.08)
_SHOULDER_OUT_M = 0.2
_SHOULDER_DOWN_M = 0.3
_ARM_M = 0.42


@inline
def is_commanded(physics: Constants, command: np.ndarray, part: int) -> bool:
    """A pose whose rotation is all zeros is left to the body model."""
    if not physics.takes_poses:
        return False
    rotation = load_quat(command, AIM_COMMAND_SIZE + part * POSE_SIZE + 3)
    return quat_dot(rotation, rotation) > 1e-12


@inline
def place_of(physics: Constants, command: np.ndarray, part: int) -> Vec:
    """The offset at which the rules take a part to be: where it is commanded, or else at the eyes."""
    if not is_commanded(physics, command, part):
        return 0.0, physics.eye_m, 0.0
    x, y, z = load(command, AIM_COMMAND_SIZE + part * POSE_SIZE)
    return scale((clamp(x, -1.0, 1.0), clamp(y, -1.0, 1.0), clamp(z, -1.0, 1.0)), POSE_RANGE_M)


@subroutine
def pose(physics: Constants, player: Player, command: np.ndarray, ticks_left: int) -> None:
    """Move head and hands for one tick. A commanded pose is reached on the step's last tick."""
    for part in range(3):
        if is_commanded(physics, command, part):
            rotation = unit_quat(load_quat(command, AIM_COMMAND_SIZE + part * POSE_SIZE + 3))
            _approach(player, part, place_of(physics, command, part), rotation, 1 / ticks_left)
        else:
            offset, rotation = _modelled(physics, player, part)
            _approach(player, part, offset, rotation, _HEAD_EASE if part == HEAD else _HAND_EASE)


@implements(rules.pose)
def pose_and_point(
    physics: Constants, player: Player, command: np.ndarray, ticks_left: int, fired: int
) -> None:
    pose(physics, player, command, ticks_left)
    for hand in range(2):
        if fired >> hand & 1:  # A hook leaves along the hand, so a hand that is late jumps.
            point_hand(player, hand)


@subroutine
def point_hand(player: Player, hand: int) -> None:
    """Turn a hand to its aim at once."""
    rotation = player["rotation"][hand]
    store_quat(rotation, pointed_along(load_quat(rotation), load(player["aim"][hand])))


@implements(rules.stand)
def stand(physics: Constants, player: Player, facing: Vec) -> None:
    store(player["eyes"], (0.0, physics.eye_m, 0.0))
    for hand in range(2):
        player["button"][hand] = player["hooked"][hand] = False
        store(player["anchor"][hand], (0.0, 0.0, 0.0))
        store(player["aim"][hand], facing)
    for part in range(HEAD, -1, -1):
        offset, rotation = _modelled(physics, player, part)
        store(player["offset"][part], offset)
        store_quat(player["rotation"][part], rotation)


@subroutine
def _modelled(physics: Constants, player: Player, part: int) -> tuple[Vec, Quat]:
    """A hand reaches along its rope or its aim. The head looks between them, mostly after a busy hand."""
    facing = rotate(load_quat(player["rotation"][HEAD]), FORWARD)
    if part == HEAD:
        left = 3.0 if player["button"][0] else 1.0
        right = 3.0 if player["button"][1] else 1.0
        x, y, z = along(scale(_pointing(player, 0), left), _pointing(player, 1), right)
        return (0.0, physics.eye_m, 0.0), looking_along(unit((x, y * 0.6, z), facing))
    to_right = unit((-facing[2], 0.0, facing[0]), (1.0, 0.0, 0.0))
    shoulder = along((0.0, physics.eye_m - _SHOULDER_DOWN_M, 0.0), to_right, (2 * part - 1) * _SHOULDER_OUT_M)
    x, y, z = add(shoulder, scale(_pointing(player, part), _ARM_M))
    inward = min(1.0, 0.95 * physics.radius_m / (math.hypot(x, z) + 1e-9))  # So that it stays out of walls.
    return (x * inward, y, z * inward), looking_along(_pointing(player, part))


@inline
def _pointing(player: Player, hand: int) -> Vec:
    aim = load(player["aim"][hand])
    return (
        unit(sub(load(player["anchor"][hand]), load(player["position"])), aim)
        if player["hooked"][hand]
        else aim
    )


@subroutine
def _approach(player: Player, part: int, offset: Vec, rotation: Quat, share: float) -> None:
    now = load(player["offset"][part])
    store(player["offset"][part], along(now, sub(offset, now), share))
    store_quat(player["rotation"][part], blend_quat(load_quat(player["rotation"][part]), rotation, share))

"""The three action modes of hooks, and how to build an action from directions and poses."""

from functools import cache

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from vrena_env.locomotion.hooks.player import AIM_COMMAND_SIZE, BODY_COMMAND_SIZE, HEAD, POSE_RANGE_M
from vrena_env.locomotion.interface import checked_actions, checked_choices

_ELEVATION, _HEADING = np.radians(np.meshgrid([-25, 10, 30, 55], np.arange(0, 360, 45), indexing="ij"))
_RING = np.dstack(
    [np.sin(_HEADING) * np.cos(_ELEVATION), np.sin(_ELEVATION), np.cos(_HEADING) * np.cos(_ELEVATION)]
)
DISCRETE_AIMS = np.vstack([(0, 0, 0), _RING.reshape(-1, 3), (0, 1, 0)])
"""What each discrete action aims at: 0 lets go, then four elevations of eight headings, then straight up."""
_ARRIVED_M = 2.0


@cache
def _action_shape(mode: str) -> tuple[int, ...]:
    return action_space(mode).shape or ()


def action_space(mode: str) -> spaces.Space:
    if mode == "discrete":
        return spaces.Discrete(len(DISCRETE_AIMS))
    return spaces.Box(-1, 1, (AIM_COMMAND_SIZE if mode == "aim" else BODY_COMMAND_SIZE,), np.float32)


def aim_action(aim: ArrayLike, button: ArrayLike) -> np.ndarray:
    """Build actions of the mode `aim`, for players on hooks.

    Args:
        aim: The direction of each hook in the world, of any length, with the shape `(..., 2, 3)`.
        button: Whether each hook's button is down, with the shape `(..., 2)`. Left comes first.
    """
    aim = np.asarray(aim, dtype=np.float64)
    hooks = np.empty((*np.broadcast_shapes(aim.shape[:-1], np.shape(button)), 4), np.float32)
    hooks[..., :3] = aim / np.maximum(np.linalg.norm(aim, axis=-1, keepdims=True), 1e-12)
    hooks[..., 3] = np.where(button, 1, -1)
    return hooks.reshape(*hooks.shape[:-2], AIM_COMMAND_SIZE)


def body_action(
    aim: ArrayLike,
    button: ArrayLike,
    *,
    head_offset: ArrayLike = 0,
    head_rotation: ArrayLike = 0,
    hand_offset: ArrayLike = 0,
    hand_rotation: ArrayLike = 0,
) -> np.ndarray:
    """Build actions of the mode `body`, which also pose the head and hands.

    The body model poses a part whose rotation is left out, or is all zeros.

    Args:
        aim: As in `aim_action`.
        button: As in `aim_action`.
        head_offset: Metres from the body's centre along the world's axes, with the shape `(..., 3)`.
        head_rotation: An `xyzw` quaternion, with the shape `(..., 4)`.
        hand_offset: The offset of each hand, with the shape `(..., 2, 3)`.
        hand_rotation: The rotation of each hand, with the shape `(..., 2, 4)`.
    """
    hooks = aim_action(aim, button)
    poses = np.empty((*hooks.shape[:-1], 3, 7), np.float32)
    poses[..., :HEAD, :3] = hand_offset
    poses[..., :HEAD, 3:] = hand_rotation
    poses[..., HEAD, :3] = head_offset
    poses[..., HEAD, 3:] = head_rotation
    poses[..., :3] /= POSE_RANGE_M
    return np.concatenate([hooks, poses.reshape(*hooks.shape[:-1], -1).clip(-1, 1)], axis=-1)


def to_commands(mode: str, actions: ArrayLike, players: np.ndarray) -> np.ndarray:
    """Check one action for each of `players`, and give the commands that the rules obey."""
    values = checked_actions(mode, actions, players.shape + _action_shape(mode))
    return from_discrete(values, players) if mode == "discrete" else values


def from_discrete(choices: np.ndarray, players: np.ndarray) -> np.ndarray:
    """Hold a hook that was fired this way and is still ahead. Otherwise let go, and fire the free hand."""
    aim = DISCRETE_AIMS[checked_choices(choices, len(DISCRETE_AIMS))][..., None, :]
    ahead_m = ((players["anchor"] - players["position"][..., None, :]) * aim).sum(axis=-1)
    holds = players["hooked"] & ((players["aim"] * aim).sum(axis=-1) > 0.999) & (ahead_m > _ARRIVED_M)
    free_hand = players["button"][..., 1:] == np.array([True, False])
    return aim_action(aim, np.where(holds.any(axis=-1, keepdims=True), holds, free_hand & aim.any(axis=-1)))

"""The three action modes, and how to build an action from directions and poses."""

from typing import Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from vrena_env.locomotion.player import AIM_COMMAND_SIZE, BODY_COMMAND_SIZE, HEAD, POSE_RANGE_M
from vrena_env.storage.errors import InputError

ActionMode = Literal["aim", "discrete", "body"]

_ELEVATION, _HEADING = np.radians(np.meshgrid([-25, 10, 30, 55], np.arange(0, 360, 45), indexing="ij"))
_RING = np.dstack(
    [np.sin(_HEADING) * np.cos(_ELEVATION), np.sin(_ELEVATION), np.cos(_HEADING) * np.cos(_ELEVATION)]
)
DISCRETE_AIMS = np.vstack([(0, 0, 0), _RING.reshape(-1, 3), (0, 1, 0)])
"""What each discrete action aims at: 0 lets go, then four elevations of eight headings, then straight up."""
_ARRIVED_M = 2.0


def action_space(mode: str) -> spaces.Space:
    if mode == "discrete":
        return spaces.Discrete(len(DISCRETE_AIMS))
    if mode in ("aim", "body"):
        return spaces.Box(-1, 1, (AIM_COMMAND_SIZE if mode == "aim" else BODY_COMMAND_SIZE,), np.float32)
    raise InputError(f"There is no action mode {mode!r}. Choose aim, discrete or body.")


def aim_action(aim: ArrayLike, button: ArrayLike) -> np.ndarray:
    """Actions of the mode `aim`, from directions `(..., 2, 3)` of any length and buttons `(..., 2)`."""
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
    """Actions of the mode `body`. Offsets are metres from the body's centre, along the world's axes.

    The body model poses a part whose rotation is left out, or is all zeros.
    """
    hooks = aim_action(aim, button)
    poses = np.empty((*hooks.shape[:-1], 3, 7), np.float32)
    poses[..., :HEAD, :3], poses[..., :HEAD, 3:] = hand_offset, hand_rotation
    poses[..., HEAD, :3], poses[..., HEAD, 3:] = head_offset, head_rotation
    poses[..., :3] /= POSE_RANGE_M
    return np.concatenate([hooks, poses.reshape(*hooks.shape[:-1], -1).clip(-1, 1)], axis=-1)


def to_commands(mode: str, actions: ArrayLike, players: np.ndarray) -> np.ndarray:
    """Check one action for each of `players`, and give the commands that the rules obey."""
    size = {"aim": (AIM_COMMAND_SIZE,), "body": (BODY_COMMAND_SIZE,), "discrete": ()}[mode]
    values = checked_actions(mode, actions, players.shape + size)
    return _from_discrete(values, players) if mode == "discrete" else values


def checked_actions(mode: str, actions: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """The actions as one array, if they are finite numbers of the right shape."""
    try:
        values = np.asarray(actions, dtype=np.float32, order="C")
    except (TypeError, ValueError):
        raise InputError(f"Actions must be an array of numbers, not {str(actions)[:60]!r}.") from None
    if values.shape != shape:
        raise InputError(f"Actions in the mode {mode!r} need the shape {shape}, not {values.shape}.")
    if np.count_nonzero(np.isfinite(values)) < values.size:  # For one action, this is quicker than `all`.
        raise InputError("An action holds NaN or infinity. Every value must be a finite number.")
    return values if values.flags.behaved else values.copy()  # Kernels are compiled for one kind of array.


def _from_discrete(choices: np.ndarray, players: np.ndarray) -> np.ndarray:
    """Hold a hook that was fired this way and is still ahead. Otherwise let go, and fire the free hand."""
    if ((choices < 0) | (choices >= len(DISCRETE_AIMS)) | (choices % 1 != 0)).any():
        raise InputError(f"A discrete action must be a whole number from 0 to {len(DISCRETE_AIMS) - 1}.")
    aim = DISCRETE_AIMS[choices.astype(np.int64)][..., None, :]
    ahead_m = ((players["anchor"] - players["position"][..., None, :]) * aim).sum(axis=-1)
    holds = players["hooked"] & ((players["aim"] * aim).sum(axis=-1) > 0.999) & (ahead_m > _ARRIVED_M)
    free_hand = players["button"][..., 1:] == np.array([True, False])
    return aim_action(aim, np.where(holds.any(axis=-1, keepdims=True), holds, free_hand & aim.any(axis=-1)))

"""A match's action is one of FlagRun's, followed by a direction to look in and a trigger for each hand."""

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from vrena_env.locomotion.player import AIM_COMMAND_SIZE, BODY_COMMAND_SIZE
from vrena_env.storage.errors import InputError

COMBAT_SIZE = 5
GAZE, TRIGGERS = 0, 3
ACTION_SIZES = {"aim": AIM_COMMAND_SIZE + COMBAT_SIZE, "body": BODY_COMMAND_SIZE + COMBAT_SIZE}


def action_space(mode: str) -> spaces.Box:
    if mode not in ACTION_SIZES:
        raise InputError(f"A match has no action mode {mode!r}. Choose aim or body.")
    return spaces.Box(-1, 1, (ACTION_SIZES[mode],), np.float32)


def match_action(movement: np.ndarray, trigger: ArrayLike = False, gaze: ArrayLike = 0) -> np.ndarray:
    """Add triggers `(..., 2)` and a gaze `(..., 3)` of any length to an `aim_action` or a `body_action`.

    A weapon shoots along its hand's aim. A commanded head looks its own way, whatever the gaze.
    With neither, the player looks between its two aims.
    """
    combat = np.empty((*movement.shape[:-1], COMBAT_SIZE), np.float32)
    combat[..., :TRIGGERS], combat[..., TRIGGERS:] = gaze, np.where(trigger, 1, -1)
    combat[..., :TRIGGERS] /= np.maximum(
        np.linalg.norm(combat[..., :TRIGGERS], axis=-1, keepdims=True), 1e-12
    )
    return np.concatenate([movement, combat], axis=-1, dtype=np.float32)


def as_body(actions: np.ndarray) -> np.ndarray:
    """The same actions in the mode `body`, so that players of both modes can share a match."""
    body = np.zeros((*actions.shape[:-1], ACTION_SIZES["body"]), np.float32)
    body[..., : actions.shape[-1] - COMBAT_SIZE] = actions[..., :-COMBAT_SIZE]
    body[..., -COMBAT_SIZE:] = actions[..., -COMBAT_SIZE:]
    return body

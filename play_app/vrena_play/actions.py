"""Turns a page's commands into the simulator's actions."""

from collections.abc import Collection

import numpy as np

from vrena_env.locomotion.hooks.actions import body_action
from vrena_env.locomotion.player import HEAD
from vrena_play.protocol import CommandMessage

_UNTRACKED = (0.0,) * 7


def body_actions(commands: Collection[CommandMessage]) -> np.ndarray:
    """A hook action of the mode `body` for each command."""
    poses = np.array([[*(hand or _UNTRACKED for hand in each.hands), each.head] for each in commands])
    offsets = poses[..., :3]
    rotations = poses[..., 3:]
    return body_action(
        [each.aims for each in commands],
        [each.buttons for each in commands],
        hand_offset=offsets[:, :HEAD],
        hand_rotation=rotations[:, :HEAD],
        head_offset=offsets[:, HEAD],
        head_rotation=rotations[:, HEAD],
    )

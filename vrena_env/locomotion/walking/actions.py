"""A walker's two action modes, and how to build an action."""

import numpy as np
from numpy.typing import ArrayLike

from vrena_env.locomotion.walking.walker import AHEAD, COMMAND_SIZE, JUMP, PITCH, TURN, wrapped


def walk_action(
    move: ArrayLike, jump: ArrayLike = False, turn: ArrayLike = 0, pitch: ArrayLike = 0
) -> np.ndarray:
    """Build actions of the mode `aim`, for walkers.

    Args:
        move: The wished velocity, to the walker's right and ahead, with the shape `(..., 2)`.
            A length of 1 is the running speed, and a longer one is cut to that.
        jump: Whether the jump button is down. It has to come up between two jumps.
        turn: The angle in radians by which the view turns left during the step, the shorter way round.
        pitch: The view's angle above the horizon at the end of the step, in radians.
    """
    move = np.asarray(move, np.float64)
    shape = np.broadcast_shapes(move.shape[:-1], np.shape(jump), np.shape(turn), np.shape(pitch))
    actions = np.empty((*shape, COMMAND_SIZE), np.float32)
    actions[..., : AHEAD + 1] = move / np.maximum(np.linalg.norm(move, axis=-1, keepdims=True), 1)
    actions[..., JUMP] = np.where(jump, 1, -1)
    actions[..., TURN] = wrapped(np.asarray(turn)) / np.pi
    actions[..., PITCH] = np.clip(np.divide(pitch, np.pi / 2), -1, 1)
    return actions


_TURNS = np.radians([0, 15, -15, 45, -45, 90, -90])
DISCRETE_ACTIONS = np.vstack(
    [
        walk_action([(0, 0), (-1, 0), (1, 0), (0, -1)]),
        walk_action((0, 1), False, _TURNS),
        walk_action((0, 1), True, _TURNS),
    ]
)
"""Stand, step left, right and back; then run ahead with each of seven turns; then those with a jump."""

"""Turns a wanted velocity and view into a walker's action, for the bots that act on every tick."""

import numpy as np
from numpy.typing import ArrayLike

from vrena_env.engine.compiled import kernel
from vrena_env.engine.vectors import load, store
from vrena_env.locomotion.walking.actions import walk_action
from vrena_env.locomotion.walking.observation import WalkerSenses, to_own_frame
from vrena_env.locomotion.walking.tracking import wish_toward
from vrena_env.locomotion.walking.walker import WalkConstants


def action_for(
    physics: WalkConstants,
    senses: WalkerSenses,
    velocity: np.ndarray,
    jump: np.ndarray,
    turn: ArrayLike,
    pitch: ArrayLike,
) -> np.ndarray:
    """Return the actions of one tick that bring the level velocity nearest to `velocity`.

    The jump button is let up where it has been spent. `turn` and `pitch` are those of `walk_action`.
    """
    jump = jump & ~senses.jump_spent
    wishes = np.empty(senses.velocity.shape)
    wanted = np.array(velocity, np.float64, order="C")
    _fill_wishes(physics, np.ascontiguousarray(senses.velocity), wanted, senses.grounded & ~jump, wishes)
    return walk_action(to_own_frame(wishes, senses.yaw), jump, turn, pitch)


@kernel
def _fill_wishes(
    physics: WalkConstants, velocity: np.ndarray, wanted: np.ndarray, stands: np.ndarray, wishes: np.ndarray
) -> None:
    for row in range(len(wishes)):
        store(wishes[row], wish_toward(physics, load(velocity[row]), load(wanted[row]), stands[row]))

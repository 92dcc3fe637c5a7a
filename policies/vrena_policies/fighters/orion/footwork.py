"""Close combat as the inputs and outputs of a hidden Markov model."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from vrena_env.arena.physics import TICK_S
from vrena_policies.fighters.encounters import Encounters, spells
from vrena_policies.fighters.sights import in_frame, level_frame

STEP_TICKS = 12
INPUTS = "near", "near and hurt", "far", "far and hurt"
MOVES = "stand", "right", "up", "toward", "left", "down", "away"
STAND = 0
_DIRECTIONS = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
_HURT_S, _MOVING_MPS = 1.0, 1.5


def situation(distance_m: np.ndarray, since_hurt_s: np.ndarray, close_m: float) -> np.ndarray:
    """Indices into `INPUTS`. Far is the outer half of the range of close combat."""
    return 2 * (distance_m > close_m / 2) + (since_hurt_s < _HURT_S)


def move_of(velocity: np.ndarray, to_enemy: np.ndarray) -> np.ndarray:
    """Indices into `MOVES`."""
    local = in_frame(level_frame(to_enemy), velocity)
    return np.where(
        np.linalg.norm(velocity, axis=-1) < _MOVING_MPS, STAND, (local @ _DIRECTIONS.T).argmax(axis=-1)
    )


def direction_of(move: np.ndarray, to_enemy: np.ndarray) -> np.ndarray:
    return (_DIRECTIONS[move, None] @ level_frame(to_enemy))[:, 0]


def sequences(life: Encounters, close_m: float) -> list[np.ndarray]:
    """For each spell of close combat, a row of an input and a move for each step."""
    wounded, ticks = np.diff(life["health"], prepend=0) < 0, round(_HURT_S / TICK_S)
    hurt = maximum_filter1d(wounded, ticks, mode="constant", origin=(ticks - 1) // 2)
    inputs = situation(life.distance_m, np.where(hurt, 0, np.inf), close_m)
    steps = np.column_stack([inputs, move_of(life["velocity"], life.offset)])
    return [steps[rows[::STEP_TICKS]] for rows in spells(life.fighting & (life.distance_m < close_m))]

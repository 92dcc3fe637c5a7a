"""The aim of `falcon`: an unsteady hand, helped by gravity, sticky and lock targeting."""

from typing import Literal

import numpy as np

from vrena_env.arena.physics import TICK_S
from vrena_policies.fighters.sights import drifted, frame, turned
from vrena_policies.navigators.directions import unit

Assist = Literal["all", "gravity", "sticky", "lock", "none"]
_PULL = 0.4
_PULL_DEG = 6.0
_STICKY_PACE = 0.4
_BODY_M = 0.7
_LOCK = 0.6
_LOCK_DEG = 3.0
_LOCKS_IN_S = 0.4


class AimAssist:
    def __init__(self, rows: int, assist: Assist, rng: np.random.Generator) -> None:
        self._gravity = assist in ("all", "gravity")
        self._sticky = assist in ("all", "sticky")
        self._locks = assist in ("all", "lock")
        self._error = rng.standard_normal((rows, 2))
        self._lock = np.zeros(rows)
        self._on_enemy = np.zeros(rows, bool)

    def aim(
        self,
        pointing: np.ndarray,
        error_deg: np.ndarray,
        line: np.ndarray,
        distance_m: np.ndarray,
        lines: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Add the hand's error to `pointing`, apply the assists, and return the aim.

        `line` leads to the chosen enemy. `lines` lead to all the enemies, and are zero for those out of
        sight.
        """
        # Sticky: the hand slows while it is over the enemy, and so stays there longer.
        pace = np.where(self._on_enemy & self._sticky, _STICKY_PACE, 1)
        self._error = drifted(self._error, rng, pace[:, None])
        aim = turned(frame(pointing), self._error * error_deg[:, None])
        self._on_enemy = _degrees_between(aim, line) < np.degrees(np.arctan2(_BODY_M, distance_m))
        if self._gravity:  # Every enemy in sight draws the aim, the more the nearer to it.
            pulls = np.exp(-((_degrees_between(aim[:, None], lines) / _PULL_DEG) ** 2))
            pulls *= _PULL / np.maximum(pulls.sum(axis=1, keepdims=True), 1)
            aim = unit(aim + (pulls[..., None] * (lines - aim[:, None])).sum(axis=1))
        if self._locks:  # An aim that dwells on the chosen enemy is moved onto it.
            wanted = _LOCK * (_degrees_between(aim, line) < _LOCK_DEG)
            self._lock += (wanted - self._lock) * TICK_S / _LOCKS_IN_S
            aim = unit(aim + self._lock[:, None] * (line - aim))
        return aim


def _degrees_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.degrees(np.arccos((a * b).sum(axis=-1).clip(-1, 1)))

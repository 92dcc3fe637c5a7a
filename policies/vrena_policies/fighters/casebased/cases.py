"""A fighter's cases. Routes are found by place, and fights by how the enemy stands to the player.

Both keys hold health, weapons, flags and the enemies in sight, scaled so that 1 matters like a metre.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from vrena_env.arena.combat import HOME, WEAPONS
from vrena_env.games.match.duellist.errands import WORTH
from vrena_policies.fighters.sights import in_frame, level_frame
from vrena_policies.navigators.casebased.cases import CASE_TICKS
from vrena_policies.navigators.directions import unit

_RETRIEVED = 12
_LOYALTY, _WHIM = 5.0, 1.0


def route_key(state: np.ndarray) -> np.ndarray:
    # Another side's routes, or a raider's for a carrier, lead the wrong way however near they are.
    purpose = 200.0 * state["side"], 200.0 * state["carrying"]
    return np.column_stack([state["position"], 0.45 * state["velocity"], *purpose, 0.4 * _condition(state)])


def fight_key(state: np.ndarray) -> np.ndarray:
    offset, axes = state["enemy_offset"], level_frame(state["enemy_offset"])
    range_ = 8 * np.log1p(np.linalg.norm(offset, axis=1)), 8 * unit(offset)[:, 1]
    motion = (0.25 * in_frame(axes, state[name]) for name in ("velocity", "enemy_velocity"))
    return np.column_stack([*range_, *motion, _condition(state)])


def _condition(state: np.ndarray) -> np.ndarray:
    best = np.array(WORTH)[state["weapon"]].max(axis=1)
    return np.column_stack(
        [
            0.15 * state["health"],
            12.0 * np.eye(len(WEAPONS))[best],
            10.0 * state["carrying"],
            4.0 * (state["flag_state"] != HOME),
            5.0 * np.minimum(state["enemies"], 3),
        ]
    )


class MatchCases:
    """A case begins every 0.2 s in the `usable` rows, if they go on for that long."""

    def __init__(self, rows: np.ndarray, usable: np.ndarray, key: Callable[[np.ndarray], np.ndarray]) -> None:
        self._rows, self._key = rows, key
        number = np.arange(len(rows))
        ends = np.where(usable & (rows["rows_left"] > 0), len(rows), number)
        self._goes_on = np.minimum.accumulate(ends[::-1])[::-1] - number >= CASE_TICKS
        self.row = np.flatnonzero(self._goes_on)[::CASE_TICKS]
        self._index = KDTree(key(rows[self.row])) if len(self.row) else None

    def __len__(self) -> int:
        return len(self.row)

    def retrieve(
        self, state: np.ndarray, playing: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each state some rows to play from, and what each costs.

        The last is the row that it is `playing`, which is favoured, so that sequences stay whole.
        """
        assert self._index is not None
        keys = self._key(state)
        misfit, found = self._index.query(keys, np.arange(_RETRIEVED) % len(self) + 1, eps=0.3)
        staying = np.linalg.norm(self._key(self._rows[playing]) - keys, axis=1) - _LOYALTY
        staying[(playing < 0) | ~self._goes_on[playing]] = np.inf
        cost = np.column_stack([misfit - _WHIM * rng.gumbel(size=misfit.shape), staying])
        return np.column_stack([self.row[found], playing]), cost

"""Exploration: following the policies that inverse reinforcement learning made of a player's stretches."""

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import can_see
from vrena_policies.navigators.imitation.demonstrations import nearest_in_sight
from vrena_policies.navigators.imitation.irl import Stretches

NEW_REGION_CHANCE = 0.3
_CELLS_AHEAD, _ARRIVED_M, _PATIENCE_S = 4, 4.0, 15.0


class Exploring:
    """It takes the policy that starts nearest, or at times any other, goes to its start and follows it."""

    def __init__(self, arena: Arena, stretches: Stretches, rows: int) -> None:
        self._arena = arena
        self._places, _, self._starts, self._onward = stretches
        self._stretch, self._patience_s = np.full(rows, -1), np.zeros(rows)
        self._begun = np.zeros(rows, bool)

    def interrupt(self, rows: np.ndarray) -> None:
        self._patience_s[rows] = 0

    def goals(self, positions: np.ndarray, step_s: float, rng: np.random.Generator) -> np.ndarray:
        places, starts = self._places, self._places[self._starts]
        cell = nearest_in_sight(self._arena, positions, places, np.ones(len(places), bool))
        self._patience_s -= step_s
        route = [cell]
        for _ in range(_CELLS_AHEAD):
            route.append(self._onward[self._stretch, route[-1]])
        for row in np.flatnonzero((self._patience_s <= 0) | (self._begun & (route[1] == route[2]))):
            gaps_m = np.linalg.norm(starts - positions[row], axis=1)
            gaps_m[self._stretch[row]] = np.inf
            anywhere = rng.random() < NEW_REGION_CHANCE
            self._stretch[row] = rng.integers(len(starts)) if anywhere else gaps_m.argmin()
            self._begun[row], self._patience_s[row] = False, _PATIENCE_S
        ahead = places[np.stack(route[:0:-1], axis=1)]
        furthest = np.where(
            can_see(self._arena, positions[:, None], ahead), np.arange(_CELLS_AHEAD), _CELLS_AHEAD - 1
        ).min(axis=1)
        goals = np.where(self._begun[:, None], ahead[np.arange(len(ahead)), furthest], starts[self._stretch])
        arrived = ~self._begun & (np.linalg.norm(goals - positions, axis=1) < _ARRIVED_M)
        self._begun[arrived], self._patience_s[arrived] = True, _PATIENCE_S
        return goals

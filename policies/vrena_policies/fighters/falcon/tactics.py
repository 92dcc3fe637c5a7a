"""SARSA over exploring, fighting and retreating."""

import numpy as np

MODES = "explore", "fight", "retreat"
EXPLORE, FIGHT, RETREAT = range(3)
SHAPE = 3, 3, 2
"""The enemy is absent, near or far. Health is low, middling or high. It has only pistols, or better."""
STATES = int(np.prod(SHAPE))
_NEAR_M, _HEALTHS = 15.0, (35, 70)
_SLOWEST_RATE = 0.005


def state_of(
    fighting: np.ndarray, distance_m: np.ndarray, health: np.ndarray, armed: np.ndarray
) -> np.ndarray:
    enemy = fighting * (1 + (distance_m > _NEAR_M))
    return np.ravel_multi_index((enemy, np.digitize(health, _HEALTHS), armed.astype(int)), SHAPE)


class Sarsa:
    """One table that all rows share. Each row is in the middle of its own step."""

    def __init__(self, values: np.ndarray, visits: np.ndarray, rows: int, discount: float) -> None:
        self.values, self.visits, self._discount = values.astype(float), visits.astype(float), discount
        self.state, self.mode, self.reward = np.full(rows, -1), np.zeros(rows, int), np.zeros(rows)

    def choose(
        self,
        rows: np.ndarray,
        states: np.ndarray,
        exploration: float,
        learning: bool,
        rng: np.random.Generator,
    ) -> None:
        """End these rows' steps and begin the next. A state of −1 is death, which ends an episode."""
        modes = self.values[states].argmax(axis=1)
        modes = np.where(rng.random(len(rows)) < exploration, rng.integers(len(MODES), size=len(rows)), modes)
        for row, state, mode in zip(rows, states, modes, strict=True):
            if learning and self.state[row] >= 0:
                taken = self.state[row], self.mode[row]
                target = self.reward[row] + self._discount * self.values[state, mode] * (state >= 0)
                self.visits[taken] += 1
                self.values[taken] += (target - self.values[taken]) * max(
                    self.visits[taken] ** -0.8, _SLOWEST_RATE
                )
        self.state[rows], self.mode[rows], self.reward[rows] = states, modes, 0

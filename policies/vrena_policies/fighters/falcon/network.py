"""Tan's FALCON: adaptive resonance over three fields, for a state, an action and its reward."""

from dataclasses import dataclass

import numpy as np

_CHOICE_BIAS = 0.1
_SLOWEST_RATE = 0.01


@dataclass
class FalconNetwork:
    """Each node is a box of states in which one action has earned some reward. States lie within 0 and 1."""

    boxes: np.ndarray
    """Complement-coded weights: the low corner, and then one less the high corner."""
    actions: np.ndarray
    rewards: np.ndarray
    uses: np.ndarray

    @classmethod
    def empty(cls, state_size: int) -> "FalconNetwork":
        return cls(np.empty((0, 2 * state_size)), np.empty(0, int), np.empty(0), np.empty(0))

    def predict(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """The reward of the node that wins for each state and action. An untried action promises the most."""
        if not len(self.actions):
            return np.ones(actions.shape)
        choice = np.where(self.actions == actions[..., None], self._compete(states)[0], -1)
        return np.where(choice.max(axis=-1) < 0, 1.0, self.rewards[choice.argmax(axis=-1)])

    def learn(self, state: np.ndarray, action: int, reward: float, vigilance: float) -> None:
        """The best node that resonates grows to hold the state. If none does, a new one is committed."""
        choice, match = self._compete(state)
        resonates = (self.actions == action) & (match >= vigilance)
        if not resonates.any():
            self.boxes, self.actions = np.vstack([self.boxes, _coded(state)]), np.append(self.actions, action)
            self.rewards, self.uses = np.append(self.rewards, reward), np.append(self.uses, 1)
            return
        node = np.where(resonates, choice, -1).argmax()
        self.boxes[node] = np.minimum(self.boxes[node], _coded(state))
        self.uses[node] += 1
        # A mean, for the fuzzy AND of rewards that are all or nothing would wear down to no reward at all.
        self.rewards[node] += (reward - self.rewards[node]) * max(1 / self.uses[node], _SLOWEST_RATE)

    def _compete(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each node's choice function, and its match."""
        overlap = np.minimum(_coded(states)[..., None, :], self.boxes).sum(axis=-1)
        return overlap / (_CHOICE_BIAS + self.boxes.sum(axis=1)), overlap / states.shape[-1]


def _coded(states: np.ndarray) -> np.ndarray:
    return np.concatenate([states, 1 - states], axis=-1)

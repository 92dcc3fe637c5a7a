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
        """Return the winning node's reward for each state and action. An untried action gets the most."""
        if not len(self.actions):
            return np.ones(actions.shape)
        choice = np.where(self.actions == actions[..., None], self._choice_and_match(states)[0], -1)
        return np.where(choice.max(axis=-1) < 0, 1.0, self.rewards[choice.argmax(axis=-1)])

    def learn(self, state: np.ndarray, action: int, reward: float, vigilance: float) -> None:
        """Grow the best node that resonates so that it holds the state. If none does, add a node."""
        choice, match = self._choice_and_match(state)
        resonates = (self.actions == action) & (match >= vigilance)
        if not resonates.any():
            self.boxes = np.vstack([self.boxes, _complement_coded(state)])
            self.actions = np.append(self.actions, action)
            self.rewards = np.append(self.rewards, reward)
            self.uses = np.append(self.uses, 1)
            return
        node = np.where(resonates, choice, -1).argmax()
        self.boxes[node] = np.minimum(self.boxes[node], _complement_coded(state))
        self.uses[node] += 1
        # A running mean, since the fuzzy AND of hits and misses would wear down to no reward at all.
        self.rewards[node] += (reward - self.rewards[node]) * max(1 / self.uses[node], _SLOWEST_RATE)

    def _choice_and_match(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each node's choice function and its match, for each state."""
        overlap = np.minimum(_complement_coded(states)[..., None, :], self.boxes).sum(axis=-1)
        return overlap / (_CHOICE_BIAS + self.boxes.sum(axis=1)), overlap / states.shape[-1]


def _complement_coded(states: np.ndarray) -> np.ndarray:
    return np.concatenate([states, 1 - states], axis=-1)

"""A policy that acts at random, as the baseline of any comparison."""

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.locomotion.choice import locomotion_of
from vrena_policies.policy import Policy


class RandomPolicy(Policy):
    """Draws every action uniformly."""

    def __init__(self, arena: Arena) -> None:
        super().__init__(arena)
        self._shape = locomotion_of(arena).action_space(self.actions).shape or ()

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(-1, 1, (len(observations), *self._shape)).astype(np.float32)

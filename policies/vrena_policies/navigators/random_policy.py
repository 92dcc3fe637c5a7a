"""A policy that acts at random, as the baseline of any comparison."""

import numpy as np

from vrena_env.locomotion.player import AIM_COMMAND_SIZE
from vrena_policies.policy import Policy


class RandomPolicy(Policy):
    """Draws every action uniformly."""

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(-1, 1, (len(observations), AIM_COMMAND_SIZE)).astype(np.float32)

"""Fighters for staged matches."""

import numpy as np

from vrena_policies.fighters.fighter import Fighter


class Idler(Fighter):
    """Stands still, and looks along +X."""

    def act(self, observations, rng):
        return np.tile([0, 0, 0, -1, 0, 0, 0, -1, 1, 0, 0, -1, -1], (len(observations), 1))


class Faulty(Idler):
    steps = 0

    def act(self, observations, rng):
        self.steps += 1
        if self.steps == 20:
            raise RuntimeError("a user's bug")
        return super().act(observations, rng)

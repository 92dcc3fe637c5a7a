"""The interface of a bot that plays matches."""

import numpy as np

from vrena_policies.policy import Policy


class Fighter(Policy):
    """A policy whose rows are players in matches: one row for each of its slots in each world.

    It reads its observations with `MatchSenses.read`, and builds its actions with `match_action`.
    `run_observations` turns them into a navigator's, toward any goal. A row plays on through its deaths.
    """

    def restart(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        """A new match begins for these rows, while the others play on. `reset` has come before it."""

"""Tracks how well a reinforcement learner does while it trains."""

import numpy as np
from numpy.typing import ArrayLike
from pydantic import JsonValue

from vrena_policies import stored
from vrena_policies.bot import Bot
from vrena_policies.curve_files import ARRAY, COLUMNS

_LEAST_EPISODES = 200


class LearningCurve:
    """A row for each few hundred training runs. These runs explore, so the finished bot does better.

    Runs are grouped by when they began, and a group counts only once all its runs have ended. Successes
    end sooner than time-outs, so grouping by the end would show nothing but successes just after a resume.
    """

    def __init__(self, worlds: int, earlier: Bot | None = None) -> None:
        self.steps = steps_trained(earlier)
        self._rows: list[list[float]] = []
        if earlier:
            shape = stored.length(earlier, ARRAY), len(COLUMNS)
            self._rows = stored.numbers(earlier, ARRAY, *shape, within=(-1e15, 1e15)).tolist()
        self._began_at = np.full(worlds, self.steps)
        """For each world, the step count when its present run began."""
        self._ended = np.empty((0, 3))
        """The runs that are in no row yet: the step count at the start, the success and the return."""

    def add_runs(self, worlds: np.ndarray, successes: ArrayLike, returns: ArrayLike) -> None:
        """Record that the runs in these worlds have ended, and that new ones begin there."""
        runs = np.column_stack([self._began_at[worlds], successes, returns])
        self._ended = np.vstack([self._ended, runs])
        self._began_at[worlds] = self.steps

    def advance(self, steps: int) -> None:
        """Count the steps that were just played, and add a row if enough runs are ready for one."""
        self.steps += steps
        oldest_running = int(self._began_at.min())
        ready = self._ended[:, 0] < oldest_running
        if ready.sum() >= _LEAST_EPISODES:
            success_rate, mean_return = self._ended[ready, 1:].mean(axis=0).tolist()
            self._rows.append([oldest_running, int(ready.sum()), success_rate, mean_return])
            self._ended = self._ended[~ready]

    def arrays(self) -> dict[str, np.ndarray]:
        return {"steps": np.array(self.steps), ARRAY: np.reshape(self._rows, (-1, len(COLUMNS)))}

    def summary(self) -> dict[str, JsonValue]:
        rate = round(self._rows[-1][2], 3) if self._rows else None
        return {"steps": self.steps, "training_success_rate": rate}


def steps_trained(bot: Bot | None) -> int:
    return int(stored.whole_numbers(bot, "steps", within=stored.COUNTS)) if bot else 0

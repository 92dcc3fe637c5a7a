"""The conditions of the robustness test. They follow from the seed, so all policies get the same."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from vrena_env.arena.physics import TICK_S
from vrena_env.games.flag_run.vector import FlagRunVectorEnv
from vrena_policies.rollout import ActionPerturbation

SHOVE_MPS = 6.0
SHOVE_EVERY_S = (2.0, 4.0)
LAG_S = 0.1
LAG_LASTS_S = 0.5


class Shoves:
    """Pushes the player sideways every few seconds. A push that is due on the ground waits for flight."""

    def __init__(self, seeds: Sequence[int]) -> None:
        self._rngs = [np.random.default_rng([seed, 1]) for seed in seeds]
        self._due_s = np.array([rng.uniform(*SHOVE_EVERY_S) for rng in self._rngs])

    def __call__(self, env: FlagRunVectorEnv, actions: np.ndarray) -> np.ndarray:
        now_s = env.batch.ticks() * TICK_S
        flying = ~env.batch.player_states()["grounded"]
        pushes = np.zeros((env.num_envs, 3))
        for world in np.flatnonzero(flying & (now_s >= self._due_s)):
            heading = self._rngs[world].uniform(0, 2 * np.pi)
            pushes[world] = SHOVE_MPS * np.sin(heading), 0, SHOVE_MPS * np.cos(heading)
            self._due_s[world] = now_s[world] + self._rngs[world].uniform(*SHOVE_EVERY_S)
        if pushes.any():
            env.shove(pushes)
        return actions


class Jitter:
    """Delays the actions in a random half of all half seconds. They never arrive out of order."""

    def __init__(self, seeds: Sequence[int]) -> None:
        self._rngs = [np.random.default_rng([seed, 2]) for seed in seeds]
        self._sent: deque[np.ndarray] = deque(maxlen=round(LAG_S / TICK_S) + 1)
        self._ticks = 0
        self._periods = 0
        self._late = np.zeros(len(seeds), bool)
        self._steps_behind = np.full(len(seeds), -1)

    def __call__(self, env: FlagRunVectorEnv, actions: np.ndarray) -> np.ndarray:
        ticks_per_step = env.batch.ticks_per_step
        while self._periods * round(LAG_LASTS_S / TICK_S) <= self._ticks:
            self._late = np.array([rng.random() < 0.5 for rng in self._rngs])
            self._periods += 1
        self._ticks += ticks_per_step
        self._sent.appendleft(np.array(actions))
        lag_steps = max(round(LAG_S / TICK_S / ticks_per_step), 1)
        self._steps_behind = np.minimum(self._steps_behind + 1, self._late * lag_steps)
        return np.array(self._sent)[self._steps_behind, np.arange(env.num_envs)]


PLAIN = "plain"
DISTURBANCES: dict[str, Callable[[Sequence[int]], ActionPerturbation]] = {
    "shoved": Shoves,
    "jittered": Jitter,
}

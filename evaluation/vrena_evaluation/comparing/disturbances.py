"""The conditions of the robustness test. They follow from the seed, so all policies get the same."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from vrena_env.arena.physics import TICK_S
from vrena_env.games.flag_run.vector import FlagRunVectorEnv
from vrena_env.locomotion.walking.actions import DISCRETE_ACTIONS
from vrena_env.locomotion.walking.walker import TURN, wrapped
from vrena_policies.rollout import ActionPerturbation

SHOVE_MPS = 6.0
SHOVE_EVERY_S = (2.0, 4.0)
LAG_S = 0.1
LAG_LASTS_S = 0.5


class Shoves:
    """Pushes the player sideways every few seconds.

    A player with hooks rests on the ground, so its pushes wait until it flies. A walker's do not wait.
    """

    def __init__(self, seeds: Sequence[int]) -> None:
        self._rngs = [np.random.default_rng([seed, 1]) for seed in seeds]
        self._due_s = np.array([rng.uniform(*SHOVE_EVERY_S) for rng in self._rngs])

    def __call__(self, env: FlagRunVectorEnv, actions: np.ndarray) -> np.ndarray:
        now_s = env.batch.ticks() * TICK_S
        can_be_pushed = _walks(env) | ~env.batch.player_states()["grounded"]
        pushes = np.zeros((env.num_envs, 3))
        for world in np.flatnonzero(can_be_pushed & (now_s >= self._due_s)):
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
        self._steps_behind = np.zeros(len(seeds), int)

    def __call__(self, env: FlagRunVectorEnv, actions: np.ndarray) -> np.ndarray:
        ticks_per_step = env.batch.ticks_per_step
        while self._periods * round(LAG_LASTS_S / TICK_S) <= self._ticks:
            self._late = np.array([rng.random() < 0.5 for rng in self._rngs])
            self._periods += 1
        self._ticks += ticks_per_step
        self._sent.appendleft(np.array(actions))
        lag_steps = max(round(LAG_S / TICK_S / ticks_per_step), 1)
        sent = np.array(self._sent)  # The newest is first, so an action's index is its age in steps.
        oldest_unplayed = self._steps_behind
        self._steps_behind = np.minimum(oldest_unplayed + 1, self._late * min(lag_steps, len(sent) - 1))
        arrived = sent[self._steps_behind, np.arange(env.num_envs)]
        if not _walks(env):
            return arrived
        ages = np.arange(len(sent))[:, None]
        is_new = (self._steps_behind <= ages) & (ages <= oldest_unplayed)
        return _turning_once(env.batch.actions, arrived, sent, is_new)


def _walks(env: FlagRunVectorEnv) -> bool:
    return env.batch.arena.physics.travel == "walk"


def _turning_once(mode: str, arrived: np.ndarray, sent: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """Mend a walker's delayed actions. A turn is relative, so an action that is held must not turn again.

    `is_new` marks the sent actions that arrive in this step. Turns that arrive together add up, except that
    a discrete action can make only the last of them.
    """
    if mode == "discrete":
        without_turns = DISCRETE_ACTIONS.copy()
        without_turns[:, TURN] = 0
        straight_form = (without_turns[:, None] == DISCRETE_ACTIONS).all(axis=2).argmax(axis=1)
        return np.where(is_new.any(axis=0), arrived, straight_form[arrived.astype(int)])
    turns = (sent[..., TURN].clip(-1, 1) * is_new).sum(axis=0)
    mended = arrived.astype(float)
    mended[:, TURN] = wrapped(np.pi * turns) / np.pi
    return mended


PLAIN = "plain"
DISTURBANCES: dict[str, Callable[[Sequence[int]], ActionPerturbation]] = {
    "shoved": Shoves,
    "jittered": Jitter,
}

"""What the batches of all games share: seeding, listeners, and the shell that makes one a `VectorEnv`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from vrena_env.locomotion.spawning import generator_state
from vrena_env.storage.errors import InputError

Info = dict[str, Any]
Seeds = Sequence[int | None]


class Listener(Protocol):
    def stepped(self) -> None:
        """All worlds have just played a step."""

    def stop(self, chosen: np.ndarray) -> None:
        """The chosen worlds are about to be reset."""


def check_count(name: str, value: object, most: int, least: int = 1) -> None:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def seed_worlds(generators: np.ndarray, used: np.ndarray, chosen: np.ndarray, seeds: Seeds | None) -> None:
    """Seed the chosen worlds, and note each seed in `used`. One without carries on with its generator."""
    used[chosen] = None
    for world in np.flatnonzero(chosen if seeds is not None else chosen & (generators[:, 0] == 0)).tolist():
        seed = None if seeds is None else seeds[world]
        if seed is not None or generators[world, 0] == 0:
            generators[world] = generator_state(seed)
            used[world] = None if seed is None else int(seed)


class BatchedEnv(VectorEnv, ABC):
    """Behaves like `SyncVectorEnv`. Without autoreset, a finished world stands still until it is reset."""

    def __init__(
        self,
        num_envs: int,
        action_space: gym.Space,
        observation_space: gym.Space,
        metadata: Info,
        autoreset_mode: AutoresetMode | str,
    ) -> None:
        self.num_envs, self.autoreset_mode = num_envs, AutoresetMode(autoreset_mode)
        self.single_action_space, self.single_observation_space = action_space, observation_space
        self.action_space = batch_space(action_space, num_envs)
        self.observation_space = batch_space(observation_space, num_envs)
        self.metadata = metadata | {"autoreset_mode": self.autoreset_mode}
        self._all, self._begun = np.ones(num_envs, bool), False

    def reset(
        self, *, seed: int | Seeds | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        """One seed gives world `i` the seed `seed + i`. The option `reset_mask` chooses the worlds."""
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(int(seed), int(seed) + self.num_envs)
        chosen = np.array((options or {}).get("reset_mask", self._all), dtype=bool)
        if chosen.shape != (self.num_envs,) or (seed is not None and len(seed) != self.num_envs):
            raise InputError(
                f"A list of seeds, and a reset_mask, need one item for each of {self.num_envs} worlds."
            )
        self._reset(chosen, seed, options)
        self._begun |= bool(chosen.all())
        return self._observations(), self._info(chosen)

    def step(self, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        if not self._begun:
            raise gym.error.ResetNeeded("Reset all worlds before the first step.")
        was_over = self._step(actions)
        if self.autoreset_mode is AutoresetMode.NEXT_STEP and was_over.any():
            self._reset(was_over)
        rewards, terminated, truncated = self._results()
        final: Info = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (over := terminated | truncated).any():
            last, observations = np.full(self.num_envs, None, object), self._observations()
            for world in np.flatnonzero(over):
                last[world] = observations[world].copy()
            final = {
                "final_obs": last,
                "_final_obs": over,
                "final_info": self._info(over),
                "_final_info": over.copy(),
            }
            self._reset(over)
        return self._observations(), rewards, terminated, truncated, final | self._info()

    def _info(self, chosen: np.ndarray | None = None) -> Info:
        info, mask = self._facts(), self._all if chosen is None else chosen
        for name in list(info):
            if chosen is not None:
                info[name] = info[name] * chosen
            info[f"_{name}"] = mask.copy()
        return info

    @abstractmethod
    def _reset(self, chosen: np.ndarray, seeds: Seeds | None = None, options: Info | None = None) -> None: ...

    @abstractmethod
    def _step(self, actions: ArrayLike) -> np.ndarray:
        """Play a step, and say which worlds were over before it."""

    @abstractmethod
    def _results(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """New arrays of the rewards, and of which worlds are terminated and truncated."""

    @abstractmethod
    def _observations(self) -> np.ndarray: ...

    @abstractmethod
    def _facts(self) -> dict[str, np.ndarray]:
        """New arrays for each key of the info, for all worlds."""

"""`Vrena/FlagRun-v0` as a native batch, which behaves like `SyncVectorEnv` over single environments."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from vrena_env.arena.loading import ArenaLike
from vrena_env.arena.physics import TICK_S
from vrena_env.errors import InputError
from vrena_env.flag_run.batch import TIME_LIMIT_S, Batch
from vrena_env.flag_run.env import FlagRunEnv
from vrena_env.flag_run.observation import observation_space
from vrena_env.flag_run.picture import picture, prepare_pictures
from vrena_env.flag_run.rules import FELL, FLAG, RUNNING, TIMEOUT

Info = dict[str, Any]


class FlagRunVectorEnv(VectorEnv):
    """Many worlds of `FlagRunEnv`. Without autoreset, a finished world stands still until it is reset."""

    def __init__(
        self,
        num_envs: int = 1,
        arena: ArenaLike = "contrast",
        engine: str = "numba",
        actions: str = "aim",
        ticks_per_step: int = 5,
        time_limit_s: float = TIME_LIMIT_S,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
    ) -> None:
        if max_episode_steps is not None:
            time_limit_s = min(time_limit_s, max_episode_steps * ticks_per_step * TICK_S)
        self.batch = Batch(num_envs, arena, engine, actions, ticks_per_step, time_limit_s)
        self.arena, self.num_envs, self.render_mode = self.batch.arena, num_envs, render_mode
        self.single_action_space, self.single_observation_space = self.batch.action_space, observation_space()
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = FlagRunEnv.metadata | prepare_pictures(self.batch, render_mode)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self._all, self._begun = np.ones(num_envs, bool), False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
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
        self.batch.reset(chosen, seed, options)
        self._begun |= bool(chosen.all())
        return self.batch.observations, self._info(chosen)

    def step(self, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        if not self._begun:
            raise gym.error.ResetNeeded("Reset all worlds before the first step.")
        batch, outcome = self.batch, self.batch.worlds["outcome"]
        was_over = outcome != RUNNING
        batch.step(actions)
        if self.autoreset_mode is AutoresetMode.NEXT_STEP and was_over.any():
            batch.reset(was_over)
        rewards, truncated = batch.worlds["reward"].copy(), outcome == TIMEOUT
        terminated = (outcome == FLAG) | (outcome == FELL)
        final: Info = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (over := terminated | truncated).any():
            last = np.full(self.num_envs, None, object)
            for world in np.flatnonzero(over):
                last[world] = batch.observations[world].copy()
            final = {
                "final_obs": last,
                "_final_obs": over,
                "final_info": self._info(over),
                "_final_info": over.copy(),
            }
            batch.reset(over)
        return batch.observations, rewards, terminated, truncated, final | self._info(self._all)

    def shove(self, velocity_change: ArrayLike) -> None:
        """Add to each player's velocity, as a blast would."""
        self.batch.shove(velocity_change)

    def render(self) -> Any:
        return (
            tuple(picture(self.batch, world) for world in range(self.num_envs)) if self.render_mode else None
        )

    def close_extras(self, **_: Any) -> None:
        self.batch.engine.close()

    def _info(self, chosen: np.ndarray) -> Info:
        worlds = self.batch.worlds
        values = {
            "success": (worlds["outcome"] == FLAG) & chosen,
            "time_s": worlds["ticks"] * TICK_S * chosen,
            "distance_m": worlds["distance_m"] * chosen,
        }
        return values | {f"_{name}": chosen.copy() for name in values}

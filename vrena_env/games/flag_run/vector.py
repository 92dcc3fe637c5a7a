"""`Vrena/FlagRun-v0` as a native batch, which behaves like `SyncVectorEnv` over single environments."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from vrena_env.arena.loading import ArenaLike
from vrena_env.arena.physics import TICK_S
from vrena_env.games.batching import BatchedEnv, Info, Seeds
from vrena_env.games.flag_run.batch import TIME_LIMIT_S, RunBatch
from vrena_env.games.flag_run.env import FlagRunEnv
from vrena_env.games.flag_run.observation import observation_space
from vrena_env.games.flag_run.picture import picture, prepare_pictures
from vrena_env.games.flag_run.rules import DISTANCE_M, FELL, FLAG, OUTCOME, REWARD, RUNNING, TIME_S, TIMEOUT


class FlagRunVectorEnv(BatchedEnv):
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
        self.batch = RunBatch(num_envs, arena, engine, actions, ticks_per_step, time_limit_s)
        self.arena, self.render_mode = self.batch.arena, render_mode
        metadata = FlagRunEnv.metadata | prepare_pictures(self.batch, render_mode)
        super().__init__(num_envs, self.batch.action_space, observation_space(), metadata, autoreset_mode)

    def shove(self, velocity_change: ArrayLike) -> None:
        """Add to each player's velocity, as a blast would."""
        self.batch.shove(velocity_change)

    def render(self) -> Any:
        return (
            tuple(picture(self.batch, world) for world in range(self.num_envs)) if self.render_mode else None
        )

    def close_extras(self, **_: Any) -> None:
        self.batch.engine.close()

    def _reset(self, chosen: np.ndarray, seeds: Seeds | None = None, options: Info | None = None) -> None:
        self.batch.reset(chosen, seeds, options)
        self._outcomes = self.batch.results[OUTCOME].astype(np.int8)

    def _step(self, actions: ArrayLike) -> np.ndarray:
        was_over = self._outcomes != RUNNING
        self.batch.step(actions)
        self._outcomes = self.batch.results[OUTCOME].astype(np.int8)
        return was_over

    def _results(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        outcome = self._outcomes
        return self.batch.results[REWARD], (outcome == FLAG) | (outcome == FELL), outcome == TIMEOUT

    def _observations(self) -> np.ndarray:
        return self.batch.observations

    def _facts(self) -> dict[str, np.ndarray]:
        results = self.batch.results
        return {
            "success": self._outcomes == FLAG,
            "time_s": results[TIME_S],
            "distance_m": results[DISTANCE_M],
        }

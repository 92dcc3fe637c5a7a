"""`Vrena/FlagRun-v0` as a native batch, which behaves like `SyncVectorEnv` over single environments."""

from collections.abc import Mapping

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from vrena_env.arena.loading import ArenaLike
from vrena_env.arena.physics import TICK_S
from vrena_env.games.batching import BatchedEnv, Info, Seeds
from vrena_env.games.flag_run.batch import TIME_LIMIT_S, RunBatch
from vrena_env.games.flag_run.env import FlagRunEnv, info_from
from vrena_env.games.flag_run.picture import picture
from vrena_env.games.flag_run.rules import FELL, FLAG, OUTCOME, REWARD, RUNNING, TIMEOUT
from vrena_env.games.options import PhysicsLike
from vrena_env.games.viewer import HEIGHT, WIDTH, Viewer


class FlagRunVectorEnv(BatchedEnv):
    """Many worlds of `FlagRunEnv`. Without autoreset, a finished world stands still until it is reset."""

    batch: RunBatch
    _task = "flag"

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
        physics: PhysicsLike | None = None,
        rewards: Mapping[str, float] | None = None,
        width: int = WIDTH,
        height: int = HEIGHT,
        camera: str = "chase",
    ) -> None:
        if max_episode_steps is not None:
            time_limit_s = min(time_limit_s, max_episode_steps * ticks_per_step * TICK_S)
        batch = RunBatch(
            num_envs, arena, engine, actions, ticks_per_step, time_limit_s, self._task, physics, rewards
        )
        viewer = Viewer(batch, render_mode, width, height, camera)
        super().__init__(batch, viewer, FlagRunEnv.metadata, autoreset_mode)

    def shove(self, velocity_change: ArrayLike) -> None:
        """Add to each player's velocity, as a blast would."""
        self.batch.shove(velocity_change)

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

    def _info_arrays(self) -> dict[str, np.ndarray]:
        return info_from(self.batch.results)

    def _picture(self, world: int = 0) -> np.ndarray:
        return picture(self.batch, self._viewer, world)

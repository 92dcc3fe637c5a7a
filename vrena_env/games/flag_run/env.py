"""`Vrena/FlagRun-v0` as one Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from vrena_env.arena.loading import ArenaLike
from vrena_env.games.flag_run.batch import TIME_LIMIT_S, RunBatch
from vrena_env.games.flag_run.observation import observation_space
from vrena_env.games.flag_run.picture import picture, prepare_pictures
from vrena_env.games.flag_run.rules import FELL, FLAG, OUTCOME, TIMEOUT

_THE_WORLD = np.ones(1, bool)


class FlagRunEnv(gym.Env):
    """Get from the blue base to the red flag, with two grappling hooks.

    Actions
        `aim`: for each hand, a direction in the world and a button that is down above zero.
        `body`: the same, then an offset and a rotation for each hand and the head.
        `discrete`: let go, or pull in one of 33 directions.
    Observations
        45 floats, named by `OBSERVATION_SLICES`. `Senses.read` gives them in metres.
    Reward
        0.1 for each metre by which the path through the arena to the flag gets shorter,
        −0.1 for each second, 10 for the flag and −10 for a fall.
    Endings
        It terminates within 2 m of the flag, or 10 m below the arena. It is truncated at `time_limit_s`.
    Info
        `success`, `time_s`, and `distance_m` along the path.
    Reset options
        `position`, and with it `velocity`, replace the random spawn.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        arena: ArenaLike = "contrast",
        engine: str = "numba",
        actions: str = "aim",
        ticks_per_step: int = 5,
        time_limit_s: float = TIME_LIMIT_S,
        render_mode: str | None = None,
    ) -> None:
        self.batch = RunBatch(1, arena, engine, actions, ticks_per_step, time_limit_s)
        self.arena = self.batch.arena
        self.action_space, self.observation_space = self.batch.action_space, observation_space()
        self.render_mode = render_mode
        self.metadata = self.metadata | prepare_pictures(self.batch, render_mode)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.batch.reset(_THE_WORLD, [seed], options)
        return self.batch.observations[0], _info(*self.batch.results[OUTCOME:, 0].tolist())

    def step(self, action: ArrayLike) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self.batch.step([action])  # type: ignore[arg-type]
        reward, outcome, time_s, distance_m = self.batch.results.ravel().tolist()
        info = _info(outcome, time_s, distance_m)
        return self.batch.observations[0], reward, outcome in (FLAG, FELL), outcome == TIMEOUT, info

    def shove(self, velocity_change: ArrayLike) -> None:
        """Add to the player's velocity, as a blast would."""
        self.batch.shove(velocity_change)

    def render(self) -> Any:
        return picture(self.batch, 0) if self.render_mode else None

    def close(self) -> None:
        self.batch.engine.close()


def _info(outcome: float, time_s: float, distance_m: float) -> dict[str, Any]:
    return {"success": outcome == FLAG, "time_s": time_s, "distance_m": distance_m}

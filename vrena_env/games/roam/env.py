"""`Vrena/Roam-v0`, single and batched. It is FlagRun with a goal of its own for each run."""

from typing import Any

from vrena_env.arena.loading import ArenaLike
from vrena_env.games.flag_run.env import FlagRunEnv
from vrena_env.games.flag_run.vector import FlagRunVectorEnv


class RoamEnv(FlagRunEnv):
    """Get from a spawn to a goal that is drawn anywhere on the ground, on foot or by hooks.

    It has the arguments, actions, observations, reward and info of `FlagRunEnv`, with the goal in place of
    the flag.

    Tasks
        `goal`: the run terminates at its goal.
        `roam`: a goal that is reached is rewarded and replaced by another, until time is up.
    Reset options
        Also `goal`: the centre of a body that stands at the goal, in place of the drawn one.
    """

    def __init__(self, arena: ArenaLike = "atrium", task: str = "goal", **options: Any) -> None:
        self._task = task
        super().__init__(arena, **options)


class RoamVectorEnv(FlagRunVectorEnv):
    """Many worlds of `RoamEnv`."""

    def __init__(
        self, num_envs: int = 1, arena: ArenaLike = "atrium", task: str = "goal", **options: Any
    ) -> None:
        self._task = task
        super().__init__(num_envs, arena, **options)

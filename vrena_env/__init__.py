"""Arenas, physics, the Gymnasium environment and recordings."""

from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from vrena_env.match.parallel import ParallelMatch

gymnasium.register(
    "Vrena/FlagRun-v0",
    entry_point="vrena_env.flag_run.env:FlagRunEnv",
    vector_entry_point="vrena_env.flag_run.vector:FlagRunVectorEnv",
)
for _name, _mode in ("CaptureTheFlag", "ctf"), ("Deathmatch", "deathmatch"):
    gymnasium.register(
        f"Vrena/{_name}-v0",
        entry_point="vrena_env.match.env:MatchEnv",
        vector_entry_point="vrena_env.match.env:MatchVectorEnv",
        kwargs={"mode": _mode},
    )


def parallel_env(mode: str = "ctf", players: int = 4, **options: Any) -> "ParallelMatch":
    """A match of `ctf` or `deathmatch` for 2 to 8 players, as a PettingZoo environment.

    The options are `arena`, `engine`, `actions`, `ticks_per_step`, `time_limit_s`, `score_limit`
    and `render_mode`.
    """
    from vrena_env.match.parallel import ParallelMatch

    return ParallelMatch(mode, players, **options)

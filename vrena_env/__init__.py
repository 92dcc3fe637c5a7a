"""Arenas, physics, the Gymnasium and PettingZoo environments, and recordings."""

import gymnasium
import lazy_loader

# The public names stand in the stub beside this file. Each loads at its first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

gymnasium.register(
    "Vrena/FlagRun-v0",
    entry_point="vrena_env.games.flag_run.env:FlagRunEnv",
    vector_entry_point="vrena_env.games.flag_run.vector:FlagRunVectorEnv",
)
gymnasium.register(
    "Vrena/Roam-v0",
    entry_point="vrena_env.games.roam.env:RoamEnv",
    vector_entry_point="vrena_env.games.roam.env:RoamVectorEnv",
)
for _name, _mode in ("CaptureTheFlag", "ctf"), ("Deathmatch", "deathmatch"):
    gymnasium.register(
        f"Vrena/{_name}-v0",
        entry_point="vrena_env.games.match.env:MatchEnv",
        vector_entry_point="vrena_env.games.match.env:MatchVectorEnv",
        kwargs={"mode": _mode},
    )

"""Arenas, physics, the Gymnasium environment and recordings."""

import gymnasium

gymnasium.register(
    "Vrena/FlagRun-v0",
    entry_point="vrena_env.flag_run.env:FlagRunEnv",
    vector_entry_point="vrena_env.flag_run.vector:FlagRunVectorEnv",
)

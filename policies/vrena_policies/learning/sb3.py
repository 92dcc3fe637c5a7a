"""The adapter for Stable-Baselines3. It is a function, so that importing it does not need torch."""

from typing import TYPE_CHECKING

from gymnasium.vector import VectorEnv

from vrena_env.storage.errors import InputError, require_extra

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv


def sb3_vec_env(*batches: VectorEnv) -> "VecEnv":
    """Wrap batches as a Stable-Baselines3 `VecEnv`: `sb3_vec_env(gym.make_vec("Vrena/FlagRun-v0", 256))`.

    A world is reset as its run ends. That step's info has `terminal_observation`, `TimeLimit.truncated`,
    `is_success`, `success`, `time_s` and `distance_m`. Other steps' infos are empty, because filling a
    dictionary for each world takes longer than simulating it. Attributes and methods are those of a world's
    whole batch.

    Args:
        *batches: One or more of Vrena's vector environments, with the same action mode. They run side by
            side.
    """
    if not batches or not all(isinstance(batch, VectorEnv) for batch in batches):
        raise InputError('sb3_vec_env wraps batches. Make one with gym.make_vec("Vrena/FlagRun-v0", 256).')
    if any(batch.single_action_space != batches[0].single_action_space for batch in batches):
        raise InputError("The batches have different action modes. Give them all the same one.")
    require_extra("stable_baselines3", "rl", "sb3_vec_env")
    from vrena_policies.learning.vec_env import SB3VecEnv

    return SB3VecEnv(*batches)

"""The native batch as a Stable-Baselines3 `VecEnv`. `sb3_vec_env` describes it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from stable_baselines3.common.vec_env import VecEnv

Indices = int | Iterable[int] | None


class SB3VecEnv(VecEnv):
    def __init__(self, *batches: VectorEnv) -> None:
        first = batches[0]
        self.batches = batches
        self._starts = np.cumsum([0, *(batch.num_envs for batch in batches)]).tolist()
        super().__init__(self._starts[-1], first.single_observation_space, first.single_action_space)

    def reset(self) -> np.ndarray:
        observations = [
            batch.reset(seed=self._seeds[worlds], options=self._options[worlds.start])[0]
            for batch, worlds in self._batches_and_worlds()
        ]
        self._reset_seeds()
        self._reset_options()
        return np.concatenate(observations)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, dones, infos = zip(
            *(_step(batch, self._actions[worlds]) for batch, worlds in self._batches_and_worlds()),
            strict=True,
        )
        return (
            np.concatenate(observations),
            np.concatenate(rewards, dtype=np.float32),
            np.concatenate(dones),
            [info for batch_infos in infos for info in batch_infos],
        )

    def close(self) -> None:
        for batch in self.batches:
            batch.close()

    def get_images(self) -> list[Any]:
        return [image for batch in self.batches for image in batch.render() or [None] * batch.num_envs]

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        return [getattr(batch.unwrapped, attr_name) for batch in self._batches_of(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Indices = None) -> None:
        for batch in self._batches_of(indices):
            setattr(batch.unwrapped, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Indices = None, **kwargs: Any) -> list[Any]:
        """Calls each batch once, however many of its worlds are named."""
        owners = self._batches_of(indices)
        results = {
            batch: getattr(batch.unwrapped, method_name)(*args, **kwargs) for batch in dict.fromkeys(owners)
        }
        return [results[batch] for batch in owners]

    def env_is_wrapped(self, wrapper_class: type, indices: Indices = None) -> list[bool]:
        return [False for _ in self._batches_of(indices)]

    def _batches_and_worlds(self) -> Iterable[tuple[VectorEnv, slice]]:
        """Pair each batch with the slice of worlds that it simulates."""
        return zip(self.batches, map(slice, self._starts, self._starts[1:]), strict=True)

    def _batches_of(self, indices: Indices) -> list[VectorEnv]:
        """Return the batch of each of these worlds."""
        owners = [batch for batch in self.batches for _ in range(batch.num_envs)]
        return [owners[world] for world in self._get_indices(indices)]


def _step(
    batch: VectorEnv, actions: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
    """Step one batch in Stable-Baselines3's way: a world that ends is reset in the same step."""
    observations, rewards, terminated, truncated, info = batch.step(actions)
    done = terminated | truncated
    infos: list[dict[str, Any]] = [{} for _ in range(batch.num_envs)]
    final_observations = info.get("final_obs", observations)
    final_info = info.get("final_info", info)
    keys = [key for key in final_info if not key.startswith("_")]  # The others are Gymnasium's masks.
    for world in np.flatnonzero(done).tolist():
        infos[world] = {key: final_info[key][world].item() for key in keys} | {
            "terminal_observation": final_observations[world].copy(),
            "TimeLimit.truncated": bool(truncated[world] and not terminated[world]),
        }
    if done.any() and batch.metadata["autoreset_mode"] is not AutoresetMode.SAME_STEP:
        observations, _ = batch.reset(options={"reset_mask": done})
    return observations, rewards, done, infos

"""What the batches of all games share: seeding, listeners, and the shell that makes one a `VectorEnv`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.interface import make_engine
from vrena_env.games.options import varied
from vrena_env.games.viewer import Viewer
from vrena_env.locomotion.choice import locomotion_of
from vrena_env.locomotion.interface import checked_actions
from vrena_env.locomotion.spawning import generator_state
from vrena_env.storage.errors import InputError

Info = dict[str, Any]
Seeds = Sequence[int | None]
RUNNING = 0
"""The outcome of a world that plays on, in every game."""


class Listener(Protocol):
    def stepped(self) -> None:
        """All worlds have just played a step."""

    def stop(self, chosen: np.ndarray) -> None:
        """The chosen worlds are about to be reset."""


class Batch(ABC):
    """Worlds of one game that are stepped together.

    Its arrays are the live state, which only the games may index. Other callers get copies.
    """

    action_space: gym.Space
    observation_space: gym.spaces.Box
    commands: np.ndarray
    """Those of the last step."""
    observations: np.ndarray
    """The latest. Each call makes a new array, so those handed out earlier stay as they were."""

    def __init__(
        self, worlds: np.ndarray, arena: Arena, engine: str, actions: str, ticks_per_step: int
    ) -> None:
        self.worlds = worlds
        """A record for each world, with its `generator`, `ticks`, `ticks_played` and `outcome`."""
        self.arena = arena
        """With the constants that are in force now."""
        self._first_arena = arena
        self.locomotion = locomotion_of(arena)
        self.actions = actions
        self.ticks_per_step = int(ticks_per_step)
        self.step_s = ticks_per_step * TICK_S
        self.engine_name = engine
        self.engine = make_engine(engine, arena)
        self.seeds = np.full(len(worlds), None, object)
        """The seed that began each world's play, if one did."""
        self.listeners: list[Listener] = []

    def __len__(self) -> int:
        return len(self.worlds)

    def ticks(self) -> np.ndarray:
        """How many ticks each world's play has lasted."""
        return self.worlds["ticks"].copy()

    def ticks_played(self) -> np.ndarray:
        """How many ticks each world played in the last step."""
        return self.worlds["ticks_played"].copy()

    def is_over(self) -> np.ndarray:
        return self.worlds["outcome"] != RUNNING

    @abstractmethod
    def watch(self) -> None:
        """From now on, pose heads and hands, and trace each tick."""

    @abstractmethod
    def traced(self, world: int) -> Sequence[np.ndarray]:
        """A watched world's records of the last step: an array for each kind of record that the game has."""

    @abstractmethod
    def latest(self, world: int) -> Sequence[np.ndarray]:
        """The records that follow those of `traced`, which hold the world as it is now."""

    def _begin(self, chosen: np.ndarray, seeds: Seeds | None, options: Info) -> None:
        """End the chosen worlds' play, take the reset option `physics`, and seed them.

        A world without a seed carries on with its generator.
        """
        arena = varied(self._first_arena, options["physics"], chosen) if "physics" in options else self.arena
        for listener in self.listeners:
            listener.stop(chosen)
        self.arena = arena
        generators = self.worlds["generator"]
        self.seeds[chosen] = None
        for world in np.flatnonzero(
            chosen if seeds is not None else chosen & (generators[:, 0] == 0)
        ).tolist():
            seed = None if seeds is None else seeds[world]
            if seed is not None or generators[world, 0] == 0:
                generators[world] = generator_state(seed)
                self.seeds[world] = None if seed is None else int(seed)


def step_one(step: Callable[[Any], None], action: ArrayLike, mode: str, space: gym.Space) -> None:
    """Step a batch of one world. An error speaks of the one action, and not of the batch's."""
    try:
        step([action])
    except InputError:
        checked_actions(mode, action, space.shape or ())
        raise


class BatchedEnv(VectorEnv, ABC):
    """Behaves like `SyncVectorEnv`. Without autoreset, a finished world stands still until it is reset."""

    def __init__(
        self, batch: Batch, viewer: Viewer, metadata: Info, autoreset_mode: AutoresetMode | str
    ) -> None:
        self.batch = batch
        self.num_envs = len(batch)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.single_action_space = batch.action_space
        self.single_observation_space = batch.observation_space
        self.action_space = batch_space(batch.action_space, len(batch))
        self.observation_space = batch_space(batch.observation_space, len(batch))
        self.metadata = metadata | viewer.metadata | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = viewer.render_mode
        self._viewer = viewer
        self._all = np.ones(len(batch), bool)
        self._begun = False

    @property
    def arena(self) -> Arena:
        return self.batch.arena

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute for each world, as a single environment would have it."""
        value = getattr(self, f"single_{name}" if name in ("action_space", "observation_space") else name)
        return (value,) * self.num_envs

    def render(self) -> Any:
        """A picture of each world. The mode `human` shows the first world."""
        if self.render_mode == "rgb_array":
            return tuple(self._picture(world) for world in range(self.num_envs))
        return self._viewer.show(self._picture)

    def close_extras(self, **_: Any) -> None:
        self._viewer.close()
        self.batch.engine.close()

    def reset(
        self, *, seed: int | Seeds | None = None, options: Info | None = None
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
        self._reset(chosen, seed, options)
        self._begun |= bool(chosen.all())
        self._viewer.show(self._picture)
        return self._observations(), self._info(chosen)

    def step(self, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        if not self._begun:
            raise gym.error.ResetNeeded("Reset all worlds before the first step.")
        was_over = self._step(actions)
        if self.autoreset_mode is AutoresetMode.NEXT_STEP and was_over.any():
            self._reset(was_over)
        rewards, terminated, truncated = self._results()
        final: Info = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (over := terminated | truncated).any():
            last = np.full(self.num_envs, None, object)
            observations = self._observations()
            for world in np.flatnonzero(over):
                last[world] = observations[world].copy()
            final = {
                "final_obs": last,
                "_final_obs": over,
                "final_info": self._info(over),
                "_final_info": over.copy(),
            }
            self._reset(over)
        self._viewer.show(self._picture)
        return self._observations(), rewards, terminated, truncated, final | self._info()

    def _info(self, chosen: np.ndarray | None = None) -> Info:
        info = self._info_arrays()
        mask = self._all if chosen is None else chosen
        for name in list(info):
            if chosen is not None:
                info[name] = info[name] * chosen
            info[f"_{name}"] = mask.copy()
        return info

    @abstractmethod
    def _reset(self, chosen: np.ndarray, seeds: Seeds | None = None, options: Info | None = None) -> None: ...

    @abstractmethod
    def _step(self, actions: ArrayLike) -> np.ndarray:
        """Play a step, and say which worlds were over before it."""

    @abstractmethod
    def _results(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """New arrays of the rewards, and of which worlds are terminated and truncated."""

    @abstractmethod
    def _observations(self) -> np.ndarray: ...

    @abstractmethod
    def _info_arrays(self) -> dict[str, np.ndarray]:
        """New arrays for each key of the info, for all worlds."""

    @abstractmethod
    def _picture(self, world: int = 0) -> np.ndarray: ...

"""The simulator: a batch of worlds. Both Gymnasium environments are shells around it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vrena_env.arena.loading import ArenaLike, load_arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.interface import make_engine
from vrena_env.games.batching import Listener, check_count, seed_worlds
from vrena_env.games.flag_run import observation, rules
from vrena_env.locomotion.hooks.actions import action_space, to_commands
from vrena_env.locomotion.hooks.navigation import goal_field
from vrena_env.locomotion.player import PLAYER
from vrena_env.locomotion.spawning import spawn_table
from vrena_env.storage.errors import InputError

TIME_LIMIT_S = 60.0
_NOWHERE = np.empty((0, 6))


class RunBatch:
    def __init__(
        self,
        worlds: int,
        arena: ArenaLike = "contrast",
        engine: str = "numba",
        actions: str = "aim",
        ticks_per_step: int = 5,
        time_limit_s: float = TIME_LIMIT_S,
    ) -> None:
        check_count("num_envs", worlds, 1_000_000)
        check_count("ticks_per_step", ticks_per_step, 500)
        if not time_limit_s > 0:
            raise InputError(f"time_limit_s must be above zero, not {time_limit_s!r}.")
        self.action_space = action_space(actions)
        self.actions, self.engine_name, self.step_s = actions, engine, ticks_per_step * TICK_S
        self.arena = load_arena(arena)
        self.task = rules.Task(
            physics=self.arena.physics.constants(),
            scales=observation.scales_of(self.arena),
            spawns=spawn_table(self.arena, self.arena.starts),
            field=goal_field(self.arena),
            goal=tuple(self.arena.goal.tolist()),
            lowest_m=float(self.arena.bounds[0, 1] - rules.FALL_M),
            ticks_per_step=int(ticks_per_step),
            most_ticks=math.ceil(min(time_limit_s, 1e12) / TICK_S - 1e-6),
        )
        self.engine = make_engine(engine, self.arena)
        self.worlds = np.zeros(worlds, rules.WORLD)
        self.players = np.zeros((worlds, 1), PLAYER)
        self.state = rules.State(self.worlds, self.players, np.zeros((worlds, 0, 1), PLAYER))
        self.commands = np.zeros((worlds, 1, 0), np.float32)
        self.observations = np.zeros((worlds, observation.SIZE), np.float32)
        self.results = np.zeros((rules.RESULTS, worlds))
        """Each call makes new observations and results, so those handed out earlier stay as they were."""
        self.seeds = np.full(worlds, None, object)
        """The seed that began each world's run, if one did."""
        self.listeners: list[Listener] = []

    def __len__(self) -> int:
        return len(self.worlds)

    @property
    def ticks_per_step(self) -> int:
        return self.task.ticks_per_step

    def ticks(self) -> np.ndarray:
        """How many ticks each world's run has lasted."""
        return self.worlds["ticks"].copy()

    def player_states(self) -> np.ndarray:
        """A copy of each world's player record."""
        return self.players[:, 0].copy()

    def step_only(self, chosen: np.ndarray, actions: ArrayLike) -> None:
        """Play one step in the chosen worlds, while the others stand still."""
        self.worlds["outcome"] = np.where(chosen, rules.RUNNING, rules.TIMEOUT)
        self.step(actions)

    def watch(self) -> None:
        """From now on, pose heads and hands and keep each tick of the last step in `state.trace`."""
        trace = np.zeros((len(self), self.task.ticks_per_step + 1, 1), PLAYER)
        self.state = self.state._replace(trace=trace)

    def reset(
        self,
        chosen: np.ndarray,
        seeds: Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        """Begin new runs in the chosen worlds. One without a seed carries on with its generator."""
        places = self._places(options or {})
        for listener in self.listeners:
            listener.stop(chosen)
        seed_worlds(self.worlds["generator"], self.seeds, chosen, seeds)
        self.observations, self.results = self.observations.copy(), self.results.copy()
        arguments = self.task, self.state, chosen, places, self.observations, self.results
        self.engine.run(rules.begin, len(self), *arguments)

    def step(self, actions: ArrayLike) -> None:
        self.commands = to_commands(self.actions, actions, self.players[:, 0])[:, None]
        self.observations, self.results = np.empty_like(self.observations), np.empty_like(self.results)
        arguments = self.task, self.state, self.commands, self.observations, self.results
        self.engine.run(rules.advance, len(self.worlds), *arguments, same_types=True)
        for listener in self.listeners:
            listener.stepped()

    def shove(self, velocity_change: ArrayLike) -> None:
        self.players["velocity"][:, 0] += self._vectors("A shove", velocity_change)

    def _places(self, options: dict[str, Any]) -> np.ndarray:
        if options.get("position") is None:
            return _NOWHERE
        position, velocity = options["position"], options.get("velocity", (0, 0, 0))
        return np.hstack(
            [self._vectors("The position", position), self._vectors("The velocity", velocity)]
        ).copy()

    def _vectors(self, name: str, values: ArrayLike) -> np.ndarray:
        vectors = np.asarray(values, dtype=np.float64)
        if vectors.shape not in ((3,), (len(self), 3)) or not (np.abs(vectors) < 1e6).all():
            raise InputError(f"{name} must be three finite numbers, or three for each world.")
        return np.broadcast_to(vectors, (len(self), 3))

"""Handing a fighter's hooks to a navigator while no enemy is about."""

from copy import copy

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.games.flag_run.observation import Senses
from vrena_env.games.match.actions import ACTION_SIZES, COMBAT_SIZE, as_body
from vrena_env.games.match.atlas import run_observations
from vrena_env.locomotion.hooks.actions import to_commands
from vrena_env.locomotion.hooks.navigation import goal_field, read_field
from vrena_env.locomotion.player import AIM_COMMAND_SIZE, PLAYER
from vrena_policies.navigators.directions import unit

_STINT_TICKS = 100
_SAME_WAY, _PROGRESS_M, _LAST_M = 0.5, 1.0, 3.0


class Navigating:
    """The navigator drives in stints of 2 s, and sits one out when it got no nearer to the goal.

    Most navigators know only the way to the arena's flag, so they drive where that is the fighter's way too.
    One that `follows_goals`, as the neural ones do, drives anywhere.
    """

    def __init__(self, arena: Arena, navigator: str) -> None:
        from vrena_policies.catalogue import load_policy

        self.arena, self.policy = arena, load_policy(navigator, arena)

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        self.policy = copy(self.policy)
        self.policy.reset(worlds, rng)
        self._tick, self._players = 0, np.zeros(worlds, PLAYER)
        self.driving = np.zeros(worlds, bool)
        self._goals, self._to_go_m = np.zeros((worlds, 3)), np.zeros(worlds)

    def merged(
        self,
        actions: np.ndarray,
        observations: np.ndarray,
        goals: np.ndarray,
        calm: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """The fighter's own actions, with the navigator's movement in the rows that it drives."""
        if self._tick % _STINT_TICKS == 0:
            self._begin_stint(observations, goals)
        if self._tick % self.policy.ticks_per_step == 0:
            self._commands = self._ask(run_observations(observations, self.arena, goals), rng)
        self._tick += 1
        self.driving &= calm
        if actions.shape[1] < self._commands.shape[1] + COMBAT_SIZE == ACTION_SIZES["body"]:
            actions = as_body(actions)
        actions[self.driving, :-COMBAT_SIZE] = self._commands[self.driving]
        return actions

    def _begin_stint(self, observations: np.ndarray, goals: np.ndarray) -> None:
        before, now = (
            Senses.read(run_observations(observations, self.arena, each), self.arena)
            for each in (self._goals, goals)
        )
        stalled = self.driving & (before.distance_m > self._to_go_m - _PROGRESS_M)
        self.driving = ~stalled & (now.distance_m > _LAST_M)
        if not self.policy.follows_goals:
            to_flag = unit(read_field(goal_field(self.arena), now.position)[1] - now.position)
            self.driving &= (to_flag * now.way).sum(axis=1) > _SAME_WAY
        self._goals, self._to_go_m = goals.copy(), now.distance_m

    def _ask(self, runs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        senses, players = Senses.read(runs, self.arena), self._players
        for name in "position", "button", "hooked", "anchor":
            players[name] = getattr(senses, name)
        commands = to_commands(self.policy.actions, self.policy.act(runs, rng), players)
        players["aim"] = commands[:, :AIM_COMMAND_SIZE].reshape(-1, 2, 4)[..., :3]
        return commands

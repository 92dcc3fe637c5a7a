"""Lets a navigator work a fighter's hooks while no enemy is about."""

from copy import copy

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.games.match.actions import ACTION_SIZES, COMBAT_SIZE, as_body
from vrena_env.games.match.atlas import run_observations
from vrena_env.locomotion.hooks.actions import to_commands
from vrena_env.locomotion.hooks.navigation import goal_field, read_field
from vrena_env.locomotion.hooks.observation import Senses
from vrena_env.locomotion.hooks.player import AIM_COMMAND_SIZE, PLAYER
from vrena_policies.catalogue import load_policy
from vrena_policies.navigators.directions import unit

_TURN_TICKS = 100
_SAME_WAY_COS = 0.5
_PROGRESS_M = 1.0
_LAST_M = 3.0


class NavigatorDriver:
    """The navigator drives in turns of 2 s, and misses a turn after one that got no nearer to the goal.

    Most navigators know only the way to the arena's flag, so they drive where that is the fighter's way too.
    One that `follows_goals`, as the neural ones do, drives anywhere.
    """

    def __init__(self, arena: Arena, navigator: str) -> None:
        self.arena = arena
        self.policy = load_policy(navigator, arena)

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        self.policy = copy(self.policy)
        self.policy.reset(worlds, rng)
        self._tick = 0
        self._players = np.zeros(worlds, PLAYER)
        self.driving = np.zeros(worlds, bool)
        self._goals = np.zeros((worlds, 3))
        self._to_go_m = np.zeros(worlds)

    def merged(
        self,
        actions: np.ndarray,
        observations: np.ndarray,
        goals: np.ndarray,
        no_enemy_about: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Return the fighter's own actions, with the navigator's movement in the rows that it drives."""
        if self._tick % _TURN_TICKS == 0:
            self._begin_turn(observations, goals)
        if self._tick % self.policy.ticks_per_step == 0:
            self._commands = self._navigator_commands(run_observations(observations, self.arena, goals), rng)
        self._tick += 1
        self.driving &= no_enemy_about
        navigator_poses = self._commands.shape[1] + COMBAT_SIZE == ACTION_SIZES["body"]
        if navigator_poses and actions.shape[1] < ACTION_SIZES["body"]:
            actions = as_body(actions)
        actions[self.driving, :-COMBAT_SIZE] = self._commands[self.driving]
        return actions

    def _begin_turn(self, observations: np.ndarray, goals: np.ndarray) -> None:
        """Decide which rows the navigator drives for the next turn."""
        before, now = (
            Senses.read(run_observations(observations, self.arena, each), self.arena)
            for each in (self._goals, goals)
        )
        stalled = self.driving & (before.distance_m > self._to_go_m - _PROGRESS_M)
        self.driving = ~stalled & (now.distance_m > _LAST_M)
        if not self.policy.follows_goals:
            to_flag = unit(read_field(goal_field(self.arena), now.position)[1] - now.position)
            self.driving &= (to_flag * now.way).sum(axis=1) > _SAME_WAY_COS
        self._goals = goals.copy()
        self._to_go_m = now.distance_m

    def _navigator_commands(self, run_rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Let the navigator act, and convert its actions from any action mode to commands."""
        senses = Senses.read(run_rows, self.arena)
        players = self._players
        for name in "position", "button", "hooked", "anchor":
            players[name] = getattr(senses, name)
        commands = to_commands(self.policy.actions, self.policy.act(run_rows, rng), players)
        players["aim"] = commands[:, :AIM_COMMAND_SIZE].reshape(-1, 2, 4)[..., :3]
        return commands

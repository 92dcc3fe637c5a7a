"""The base of the bots that walk from place to place of a graph that they have learned.

In the papers of `neuralgas` and `irl`, Unreal Tournament moves a bot toward a point. This stands in for that.
"""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.queries import can_see, cast_rays
from vrena_env.engine.vectors import DOWN
from vrena_env.locomotion.walking.locomotion import heights_above_ground
from vrena_env.locomotion.walking.observation import WalkerSenses
from vrena_env.locomotion.walking.walker import walk_constants
from vrena_policies.bot import Bot
from vrena_policies.learned import LearnedPolicy
from vrena_policies.navigators.directions import length, unit, wrap
from vrena_policies.navigators.walking.calm_play import TELEPORT_M
from vrena_policies.navigators.walking.keys import action_for
from vrena_policies.navigators.walking.places import LEVEL, PlaceGraph, is_walkable, jump_height_m, lowered
from vrena_policies.policy import STEP_S, TICKS_PER_STEP

_LOOK_AHEAD_S = 0.35
_MOST_HOPS = 3
_PATIENCE_S = 0.8
_PROGRESS_M = 0.2
_TOLL_M = 20.0  # For entering a place that the bot has failed to get to.
_TOLL_KEPT = 0.998  # In each step, so that a toll halves in half a minute.
_NEW_GOAL_M = 0.5
_VIEW_EASE = 0.15
_LEDGE_PROBES = np.linspace(0, 1, 9)[:, None]


class Intent(NamedTuple):
    """What each world's walker wants for the next step."""

    velocity: np.ndarray
    view: np.ndarray
    """The yaw and the pitch."""
    jump: np.ndarray


class PathWalker(LearnedPolicy):
    """Follows paths through its `graph`. Where it gets no further, it plans again and avoids that place.

    A subclass chooses the paths, and how to move along them, once in 0.1 s. The keys change on every tick.
    """

    ticks_per_step = 1
    follows_goals = True
    graph: PlaceGraph

    def __init__(self, arena: Arena, bot: Bot) -> None:
        super().__init__(arena, bot)
        self._physics = walk_constants(arena)

    @abstractmethod
    def plan(
        self, world: int, here: int, goal: int | None, tolls_m: np.ndarray, rng: np.random.Generator
    ) -> list[int]:
        """Return a path from the place `here`. It may stop short of `goal`, which is None to roam."""

    @abstractmethod
    def intend(self, position: np.ndarray, offset: np.ndarray, rng: np.random.Generator) -> Intent:
        """Say how each world's walker is to move, given the `offset` to the place that it heads for."""

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        self._ticks = 0
        self._is_playing = np.ones(worlds, bool)
        self._target = np.zeros(worlds, np.int64)
        self._onward = np.zeros((worlds, len(self.graph.places)), np.int32)
        """The place after each one on a world's path. The last leads to itself."""
        self._tolls_m = np.zeros(self._onward.shape)
        self._goal = np.full((worlds, 3), np.inf)
        self._goal_place = np.full(worlds, -1)
        self._is_last_leg = np.zeros(worlds, bool)
        """Whether the bot has left its graph, to go straight to the goal."""
        self._position = np.full((worlds, 3), np.inf)
        self._least_gap_m = np.full(worlds, np.inf)
        self._stalled_s = np.zeros(worlds)
        self._view_speed = np.zeros((worlds, 2))

    def retire(self, over: np.ndarray) -> None:
        self._is_playing[over] = False

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        senses = WalkerSenses.read(observations, self.arena)
        if self._ticks % TICKS_PER_STEP == 0:
            self._intent = self._decide(senses, rng)
        self._ticks += 1
        # Two lags in a row, so that a turn speeds up and slows down.
        view_gap = wrap(self._intent.view - np.column_stack([senses.yaw, senses.pitch]))
        self._view_speed += 3 * _VIEW_EASE * (_VIEW_EASE * view_gap - self._view_speed)
        turn, nod = self._view_speed.T
        velocity, _, jump = self._intent
        return action_for(self._physics, senses, velocity, jump, turn, senses.pitch + nod)

    def _decide(self, senses: WalkerSenses, rng: np.random.Generator) -> Intent:
        footing = lowered(self.arena, senses.position)
        self._update_paths(senses, footing, rng)
        self._pass_places(footing)
        is_last_leg = self._target == self._goal_place
        is_last_leg &= self._is_near(footing, self._target) | is_walkable(self.arena, footing, senses.goal)
        self._is_last_leg = is_last_leg | (self._is_last_leg & (self._target == self._goal_place))
        offset = np.where(self._is_last_leg[:, None], senses.goal, self.graph.places[self._target]) - footing

        gap_m = length(offset)
        progresses = gap_m < self._least_gap_m - _PROGRESS_M
        self._least_gap_m[progresses] = gap_m[progresses]
        self._stalled_s = np.where(progresses, 0, self._stalled_s + STEP_S)

        velocity, view, hops = self.intend(footing, offset, rng)
        # Under or over its target, as on a lift or in a fall, the bot must not overshoot.
        most_mps = length(offset * LEVEL) / STEP_S
        velocity = unit(velocity) * np.minimum(length(velocity), most_mps)[:, None]
        return Intent(velocity, view, hops | self._must_jump(senses, offset))

    def _update_paths(self, senses: WalkerSenses, footing: np.ndarray, rng: np.random.Generator) -> None:
        """Plan for the worlds whose path is over, or is of no more use."""
        worlds = np.arange(len(footing))
        self._tolls_m *= _TOLL_KEPT
        has_stalled = self._stalled_s > _PATIENCE_S
        self._tolls_m[has_stalled, self._target[has_stalled]] += _TOLL_M
        moved_m = length(senses.position - self._position)
        is_lost = has_stalled | (moved_m > TELEPORT_M + STEP_S * length(senses.velocity))
        self._position = senses.position
        if self.task != "roam":
            is_lost |= length(senses.goal - self._goal) > _NEW_GOAL_M
            self._goal = senses.goal
        at_end = (self._onward[worlds, self._target] == self._target) & self._is_near(footing, self._target)
        at_end &= self._target != self._goal_place

        for world in np.flatnonzero((is_lost | at_end) & self._is_playing).tolist():
            tolls_m = self._tolls_m[world]
            here = self.graph.nearest(footing[world], tolls_m) if is_lost[world] else int(self._target[world])
            goal = (
                None if self.task == "roam" else self.graph.nearest(senses.goal[world], tolls_m, inward=True)
            )
            path = self.plan(world, here, goal, tolls_m, rng)
            self._onward[world, path] = [*path[1:], path[-1]]
            self._target[world] = here
            self._goal_place[world] = -1 if goal is None else goal
            self._is_last_leg[world] = False
            self._least_gap_m[world] = np.inf

    def _pass_places(self, footing: np.ndarray) -> None:
        """Move each target on along its path, past the places that are reached or can be cut past."""
        physics = self.arena.physics
        places = self.graph.places
        for _ in range(_MOST_HOPS):
            following = self._onward[np.arange(len(footing)), self._target]
            offset = places[self._target] - footing
            is_reached = length(offset * LEVEL) < STEP_S * physics.run_speed_mps
            is_behind = length(places[following] - footing) < length(places[following] - places[self._target])
            is_done = (is_reached | is_behind) & (offset[:, 1] < jump_height_m(physics))
            is_done &= can_see(self.arena, footing, places[following]) | (length(offset) < physics.radius_m)
            cuts = self._is_near(footing, self._target) & is_walkable(self.arena, footing, places[following])
            passes = (is_done | cuts) & (following != self._target) & ~self.graph.is_entrance[self._target]
            self._target[passes] = following[passes]
            self._least_gap_m[passes] = np.inf

    def _is_near(self, footing: np.ndarray, place: np.ndarray) -> np.ndarray:
        return length(self.graph.places[place] - footing) < _LOOK_AHEAD_S * self.arena.physics.run_speed_mps

    def _must_jump(self, senses: WalkerSenses, offset: np.ndarray) -> np.ndarray:
        """Whether a ledge or a gap lies just ahead, on the way to a place that is not below it."""
        physics = self.arena.physics
        way = unit(offset * LEVEL)
        speed_mps = (senses.velocity * way).sum(axis=1).clip(0)
        rising_s = 0.7 * physics.jump_speed_mps / physics.gravity_mps2
        lead_m = np.minimum(speed_mps * rising_s, length(offset * LEVEL)) + 1.2 * physics.radius_m
        eyes = senses.position + np.array([0, physics.height_m / 2, 0])
        probes = eyes[:, None] + _LEDGE_PROBES * (way * lead_m[:, None])[:, None]
        drops_m = np.minimum(cast_rays(self.arena, probes, DOWN)[0], physics.height_m)
        has_ledge = (-np.diff(drops_m) > physics.step_m + 0.01).any(axis=1) & (offset[:, 1] > physics.step_m)

        next_step = senses.position + way * (speed_mps * (STEP_S + TICK_S))[:, None] + (0, physics.step_m, 0)
        has_gap = np.isinf(heights_above_ground(self.arena, next_step, 3 * physics.step_m))
        has_gap &= offset[:, 1] > -physics.step_m
        is_blocked = (self._stalled_s > _PATIENCE_S / 3) & (length(offset * LEVEL) > physics.radius_m)
        return senses.grounded & (has_ledge | has_gap | is_blocked)

"""`irl` on foot: the exploration mode of Tastan and Sukthankar's bot, which goes from policy to policy.

After their "Learning Policies for First Person Shooter Games Using Inverse Reinforcement Learning".
"""

from collections.abc import Iterable
from functools import partial

import numpy as np
from pydantic import Field

from vrena_env.arena.arena import Arena
from vrena_env.recording.recording import Recording
from vrena_env.storage.progress import Progress
from vrena_policies import stored
from vrena_policies.bot import Bot, new_bot
from vrena_policies.navigators.directions import length, to_angles, unit
from vrena_policies.navigators.imitation.irl import IrlSettings, Stretches, learn_stretches, trail_of
from vrena_policies.navigators.walking.calm_play import calm_walks
from vrena_policies.navigators.walking.path_walker import Intent, PathWalker
from vrena_policies.navigators.walking.places import LEVEL, PlaceGraph, is_walkable, lowered, path_to

_NEW_REGION_CHANCE = 0.3
_SPEEDS_MPS = 0.1, 100
_MOST_MOVES = 100
_NEARLY_AS_CLOSE_CELLS = 3  # The choice of the closest policy is blurred by this much.
_LEAST_GAIN = 0.6  # A policy is followed toward a goal if it gains at least this share of the way it goes.


class WalkingIrlSettings(IrlSettings):
    cell_m: float = Field(default=1.5, ge=0.25, le=100, description="The edge of a cell.")


class IrlWalker(PathWalker):
    """Takes the shortest path to where a demonstrated stretch began, and follows that stretch's policy.

    With a goal, it follows whichever policy takes it furthest toward that, and else the shortest path.
    """

    Settings = WalkingIrlSettings

    def __init__(self, arena: Arena, bot: Bot) -> None:
        super().__init__(arena, bot)
        self._settings = stored.settings(bot, WalkingIrlSettings)
        places, moves, self._starts, self._next = Stretches.read(bot)
        self._speeds_mps = stored.numbers(bot, "speeds_mps", len(self._starts), within=(0, _SPEEDS_MPS[1]))
        cells = np.arange(len(moves)).repeat(moves.shape[1])
        self.graph = PlaceGraph(arena, places, np.column_stack([cells, moves.ravel()]))

    @classmethod
    def train(
        cls,
        arena: Arena,
        recordings: Iterable[Recording],
        settings: WalkingIrlSettings,
        seed: int,
        progress: Progress,
    ) -> Bot:
        walks = calm_walks("irl", arena, recordings)
        trails = [trail_of(lowered(arena, walk.position), walk.time, settings.cell_m) for walk in walks]
        arrays = learn_stretches(trails, partial(is_walkable, arena), _SPEEDS_MPS, settings, seed, progress)
        summary = {"cells": len(arrays["places"]), "stretches": len(arrays["starts"])}
        return new_bot("irl-walker", arena, arrays, settings, summary)

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        super().reset(worlds, rng)
        self._stretch = np.zeros(worlds, np.int64)
        """The stretch that each world follows, or is on its way to."""
        self._is_on_its_way = np.zeros(worlds, bool)

    def plan(
        self, world: int, here: int, goal: int | None, tolls_m: np.ndarray, rng: np.random.Generator
    ) -> list[int]:
        if goal is None:
            return self._explore(world, here, tolls_m, rng)
        return self._approach(world, here, goal, tolls_m)

    def intend(self, position: np.ndarray, offset: np.ndarray, rng: np.random.Generator) -> Intent:
        way = unit(offset * LEVEL)
        return Intent(way * self._speeds_mps[self._stretch, None], to_angles(way), np.zeros(len(way), bool))

    def _explore(self, world: int, here: int, tolls_m: np.ndarray, rng: np.random.Generator) -> list[int]:
        """Follow the policy at whose start the bot has arrived, or else choose one and go to its start."""
        stretch = self._stretch[world]
        if self._is_on_its_way[world] and here == self._starts[stretch]:
            self._is_on_its_way[world] = False
            return _without_repeats(self._rollouts(here)[stretch])
        costs_m, before = self.graph.paths_from(here, tolls_m)
        to_starts_m = costs_m[self._starts]
        if np.isinf(to_starts_m).all():
            return [here]
        blur_m = _NEARLY_AS_CLOSE_CELLS * self._settings.cell_m * rng.random(len(to_starts_m))
        if rng.random() < _NEW_REGION_CHANCE:
            stretch = rng.choice(np.flatnonzero(np.isfinite(to_starts_m)))
        else:
            stretch = np.argmin(to_starts_m + blur_m)
        self._stretch[world] = stretch
        self._is_on_its_way[world] = True
        return path_to(int(self._starts[stretch]), before)

    def _approach(self, world: int, here: int, goal: int, tolls_m: np.ndarray) -> list[int]:
        costs_m, before = self.graph.paths_from(here, tolls_m)
        if np.isinf(costs_m[goal]):
            return [here]
        if here < self._next.shape[1]:  # No policy knows a teleporter.
            rollouts = self._rollouts(here)
            to_goal_m = self.graph.distances_to(goal)
            moves_m = length(np.diff(self.graph.places[rollouts], axis=1)) + tolls_m[rollouts[:, 1:]]
            gains_m = to_goal_m[here] - to_goal_m[rollouts[:, 1:]]
            worth_m = gains_m - _LEAST_GAIN * moves_m.cumsum(axis=1)
            stretch, last = np.unravel_index(worth_m.argmax(), worth_m.shape)
            if worth_m[stretch, last] > self._settings.cell_m:
                self._stretch[world] = stretch
                return _without_repeats(rollouts[stretch, : last + 2])
        return path_to(goal, before)

    def _rollouts(self, cell: int) -> np.ndarray:
        """Return the cells through which each stretch's policy leads from one cell, with a row for each."""
        stretches = np.arange(len(self._next))
        cells = [np.full(len(stretches), cell)]
        for _ in range(_MOST_MOVES):
            cells.append(self._next[stretches, cells[-1]])
        return np.column_stack(cells)


def _without_repeats(cells: np.ndarray) -> list[int]:
    return list(dict.fromkeys(cells.tolist()))

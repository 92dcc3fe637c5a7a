"""The goals of lone runs: the tasks, the places that goals are drawn from, and the routes to them."""

import itertools
import logging
from functools import lru_cache
from typing import get_args

import numpy as np

from vrena_env.arena.arena import Arena, Spawn
from vrena_env.games.flag_run.rules import FLAG_RADIUS_M
from vrena_env.locomotion.choice import locomotion_of
from vrena_env.locomotion.interface import Locomotion
from vrena_env.locomotion.rules import Routes
from vrena_env.recording.recording import Task
from vrena_env.storage.errors import InputError

_CLEAR_OF_SPAWNS_M = 2 * FLAG_RADIUS_M


def task_in(arena: Arena, task: str | None = None) -> Task:
    """A task by its name. The default is `flag` where the arena has one, and otherwise `roam`."""
    if task is None:
        return "flag" if arena.flags else "roam"
    for known in get_args(Task):
        if str(task).strip().lower() == known:
            return known
    raise InputError(f"There is no task {task!r}. Choose flag, goal or roam.")


@lru_cache(maxsize=4)
def drawn_goals(arena: Arena) -> np.ndarray:
    """The centres that goals are drawn from: a fixed sample of the ground, away from where runs start."""
    locomotion = locomotion_of(arena)
    places = locomotion.places()
    is_clear = np.ones(len(places), bool)
    for spawn in arena.spawns or arena.starts:
        from_spawn_m = np.linalg.norm(places - arena.standing_at(spawn.position), axis=1)
        is_clear &= from_spawn_m > spawn.spread_m + _CLEAR_OF_SPAWNS_M
    if not is_clear.any():
        raise InputError(
            f"{arena.label}: no ground that is {_CLEAR_OF_SPAWNS_M:g} m from the spawns can be reached, "
            "so no goal can be drawn. See `vrena arena check`."
        )
    return np.random.default_rng(0).permutation(places[is_clear])[: locomotion.goal_count]


@lru_cache(maxsize=4)
def spawns_for(arena: Arena, task: Task) -> tuple[Spawn, ...]:
    """Where a task's runs start. Those to drawn goals start at every spawn that a route leads on from."""
    if task == "flag":
        return arena.starts
    centres = np.array([arena.standing_at(spawn.position) for spawn in arena.spawns])
    leads_on = np.isfinite(locomotion_of(arena).distances_m(centres, drawn_goals(arena)[0]))
    for number in np.flatnonzero(~leads_on) + 1:
        logging.getLogger("vrena").warning(
            f"{arena.label}: no route leads from spawn {number} to the rest of the arena, "
            "so no run starts there."
        )
    return tuple(itertools.compress(arena.spawns, leads_on))


class RouteTable:
    """The routes to the goals that are in use, each in a row. A route is worked out at its first use."""

    def __init__(self, locomotion: Locomotion) -> None:
        self._locomotion = locomotion
        self._rows: dict[tuple[float, ...], int] = {}
        self._table = np.empty(0)
        self.routes: Routes = None

    def assign(self, courses: np.ndarray, worlds: np.ndarray, goals: np.ndarray) -> None:
        """Give each of some worlds' `COURSE` records a goal, and the row of its route."""
        for world, goal in zip(worlds.tolist(), map(tuple, goals.tolist()), strict=True):
            if goal not in self._rows:
                self._add(goal, in_use=courses["route"])
            courses["route"][world] = self._rows[goal]
        courses["goal"][worlds] = goals

    def _add(self, goal: tuple[float, ...], in_use: np.ndarray) -> None:
        route = self._locomotion.route_to(np.array(goal))
        row = len(self._rows)
        if row > self._locomotion.goal_count:  # Goals that callers give would pile up without end.
            used = set(in_use.tolist())
            unused = next((other for other, own_row in self._rows.items() if own_row not in used), None)
            row = row if unused is None else self._rows.pop(unused)
        if row == len(self._table):
            grown = np.empty((2 * row or 1, *route.shape), route.dtype)
            grown[:row] = self._table.reshape(grown[:row].shape)
            self._table = grown
            self.routes = self._locomotion.routes(grown)
        self._table[row] = route
        self._rows[goal] = row

"""Steering a walker along a route: it rehearses a few manoeuvres, and starts the one that gains most."""

import math

import numpy as np

from vrena_env.arena.physics import TICK_S
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.interface import Scene
from vrena_env.engine.vectors import Vec, length, load, store, sub, unit
from vrena_env.locomotion.walking.manoeuvres import (
    JUMP_AT_EDGE,
    JUMP_COST_M,
    JUMP_NOW,
    RUN,
    perform,
    run_ticks,
    wish_for,
)
from vrena_env.locomotion.walking.routes import NodeGrid, WalkRoutes, look_up
from vrena_env.locomotion.walking.walker import WalkConstants, heading_of

_X, _Z = heading_of(np.arange(16) * np.pi / 8).T
_DIRECTIONS = np.column_stack([_X, np.zeros(16), _Z])
_GOOD_ENOUGH = 0.25  # The share of its time that running straight along the route may lose.
_STANDSTILL_M = 10.0
_LOYALTY_M = 0.1  # Another direction has to be this much better than the route's own.


def steer_all(
    scene: Scene,
    physics: WalkConstants,
    routes: WalkRoutes,
    rows: np.ndarray,
    walkers: np.ndarray,
    trials: np.ndarray,
    step_ticks: int,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill a row of `out` with each walker's wish in the world, and whether it jumps."""
    for index in range(start, stop):
        route = routes.table[rows[index]]
        own = slice(index, index + 1)
        wish, out[index, 3] = steer(scene, physics, routes.grid, route, walkers[own], trials[own], step_ticks)
        store(out[index], wish)


@subroutine
def steer(
    scene: Scene,
    physics: WalkConstants,
    grid: NodeGrid,
    route: np.ndarray,
    walker: np.ndarray,
    trial: np.ndarray,
    step_ticks: int,
) -> tuple[Vec, bool]:
    """The wish in the world, and whether to jump, for a step of some ticks.

    `walker` is an array of one record, and `trial` is another, which is overwritten.
    """
    position = load(walker[0]["position"])
    distance_m, waypoint, _ = look_up(grid, route, position)
    x, _, z = sub(waypoint, position)
    direction = unit((x, 0.0, z), (walker[0]["heading"][0], 0.0, walker[0]["heading"][1]))
    least_m, jumps = _rehearse(scene, physics, grid, route, walker, trial, direction, RUN, step_ticks)
    slack_m = _GOOD_ENOUGH * run_ticks(physics) * TICK_S * physics.run_speed_mps
    if walker[0]["grounded"] and least_m < distance_m + slack_m:
        return wish_for(physics, walker[0], direction), False

    along_route = direction
    for candidate in range(-1, len(_DIRECTIONS)):
        tried = along_route if candidate < 0 else load(_DIRECTIONS[candidate])
        for kind in range(JUMP_NOW + 1 if walker[0]["grounded"] else JUMP_AT_EDGE):
            cost_m, jumps_now = _rehearse(scene, physics, grid, route, walker, trial, tried, kind, step_ticks)
            cost_m += _LOYALTY_M if candidate >= 0 else 0.0
            if cost_m < least_m:
                least_m = cost_m
                direction = tried
                jumps = jumps_now
    return wish_for(physics, walker[0], direction), jumps


@inline
def _rehearse(
    scene: Scene,
    physics: WalkConstants,
    grid: NodeGrid,
    route: np.ndarray,
    walker: np.ndarray,
    trial: np.ndarray,
    direction: Vec,
    kind: int,
    step_ticks: int,
) -> tuple[float, bool]:
    """The length of the route if it begins with a manoeuvre, and whether that jumps at once."""
    trial[0] = walker[0]
    ticks, jump_tick, _ = perform(scene, physics, trial[0], direction, kind, step_ticks)
    if not trial[0]["grounded"]:
        return math.inf, False
    end = load(trial[0]["position"])
    spent_m = ticks * TICK_S * physics.run_speed_mps + (JUMP_COST_M if jump_tick >= 0 else 0.0)
    if length(sub(end, load(walker[0]["position"]))) < physics.radius_m:  # Pushing at a wall leads nowhere.
        spent_m += _STANDSTILL_M
    return spent_m + look_up(grid, route, end)[0], jump_tick == 0

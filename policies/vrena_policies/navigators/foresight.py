"""Predicts where hook shots would carry a player, in a private copy of the arena's physics."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S, Constants
from vrena_env.engine.interface import Scene
from vrena_env.engine.native import NumbaEngine
from vrena_env.engine.vectors import Vec, length, load, sub
from vrena_env.games.flag_run.rules import FALL_M, FLAG_RADIUS_M
from vrena_env.locomotion.hooks.motion import travel
from vrena_env.locomotion.hooks.player import PLAYER

_SURE_OF_FLAG_M = 0.7 * FLAG_RADIUS_M
_NOWHERE = 1e9, 1e9, 1e9


@dataclass(frozen=True)
class Prediction:
    """How each trial ended: at the flag, below the arena, landed with free hooks, or at the horizon."""

    position: np.ndarray
    velocity: np.ndarray
    time_s: np.ndarray
    jolt_mps: np.ndarray
    """The speed lost to walls and ceilings."""
    landed: np.ndarray
    reached_flag: np.ndarray
    fell: np.ndarray


def foresee(
    arena: Arena,
    position: ArrayLike,
    velocity: ArrayLike,
    anchors: ArrayLike,
    press_s: ArrayLike,
    release_s: ArrayLike,
    horizon_s: ArrayLike = 5.0,
    to_flag: bool = True,
) -> Prediction:
    """Simulate trials, in which each hand holds its anchor from `press_s` until `release_s`.

    `anchors` is `(..., 2, 3)` and the two times are `(..., 2)`. With equal times, a hand only waits.
    All arguments broadcast over the leading axes. Without `to_flag`, no trial ends at the flag.
    """
    hands = np.broadcast_shapes(np.shape(anchors)[:-1], np.shape(press_s), np.shape(release_s))
    shape = np.broadcast_shapes(
        hands[:-1], np.shape(position)[:-1], np.shape(velocity)[:-1], np.shape(horizon_s)
    )
    players = np.zeros(shape, PLAYER)
    players["position"] = position
    players["velocity"] = velocity
    players["anchor"] = anchors
    times = np.empty((*shape, 5))
    times[..., :2] = press_s
    times[..., 2:4] = release_s
    times[..., 4] = horizon_s
    ticks = np.rint(times / TICK_S).astype(np.int64).reshape(-1, 5)
    results = np.empty((players.size, 2))
    goal = tuple(arena.goal.tolist()) if to_flag else _NOWHERE
    lowest_m = float(arena.bounds[0, 1] - FALL_M)
    arguments = arena.physics.constants(), goal, lowest_m, players.reshape(-1), ticks, results
    NumbaEngine(arena).run(_simulate, players.size, *arguments)
    end = players["position"]
    return Prediction(
        position=end,
        velocity=players["velocity"],
        time_s=results[:, 0].reshape(shape) * TICK_S,
        jolt_mps=results[:, 1].reshape(shape),
        landed=players["grounded"],
        reached_flag=np.linalg.norm(end - goal, axis=-1) < _SURE_OF_FLAG_M,
        fell=end[..., 1] < lowest_m,
    )


def _simulate(
    scene: Scene,
    physics: Constants,
    goal: Vec,
    lowest_m: float,
    players: np.ndarray,
    ticks: np.ndarray,
    results: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """The kernel of `foresee`.

    A row of `ticks` holds the two presses, the two releases and the horizon. A row of `results` gets the
    ticks that were played and the jolt.
    """
    most_pull_mps = (2 * physics.pull_mps2 + physics.gravity_mps2) * TICK_S
    for trial in range(start, stop):
        player = players[trial]
        plan = ticks[trial]
        tick = 0
        jolt_mps = 0.0
        while tick < plan[4]:
            for hand in range(2):
                player["hooked"][hand] = plan[hand] <= tick < plan[2 + hand]
            before = load(player["velocity"])
            travel(scene, physics, player)
            tick += 1
            position = load(player["position"])
            if not player["grounded"]:
                jolt_mps += max(length(before) - length(load(player["velocity"])) - most_pull_mps, 0.0)
            landed = player["grounded"] and tick > max(plan[2], plan[3])
            if landed or position[1] < lowest_m or length(sub(position, goal)) < _SURE_OF_FLAG_M:
                break
        results[trial, 0] = tick
        results[trial, 1] = jolt_mps

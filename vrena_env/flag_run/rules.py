"""The rules of a run to the flag, for a batch of worlds under either engine."""

import math
from typing import Any, NamedTuple

import numpy as np

from vrena_env.arena.physics import TICK_S, Constants
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.interface import Scene, cast_ray
from vrena_env.engine.vectors import (
    FORWARD,
    Vec,
    add,
    dot,
    length,
    load,
    load_quat,
    pointed_along,
    store,
    store_quat,
    sub,
    unit,
)
from vrena_env.flag_run.observation import Scales, observe
from vrena_env.navigation import Field, look_up
from vrena_env.sim.body import place_of, pose, stand
from vrena_env.sim.hooks import use_hook
from vrena_env.sim.motion import travel
from vrena_env.sim.player import HEAD, Player
from vrena_env.sim.spawning import draw, put, spawn_point

FLAG_RADIUS_M = 2.0
FALL_M = 10.0
REWARD_PER_M, REWARD_PER_S, REWARD_FLAG, REWARD_FALL = 0.1, -0.1, 10.0, -10.0
RUNNING, FLAG, FELL, TIMEOUT = range(4)

WORLD = np.dtype(
    [
        ("generator", "i8", 2),
        ("ticks", "i8"),
        ("ticks_played", "i8"),  # In the last step.
        ("outcome", "i8"),
        ("distance_m", "f8"),
        ("reward", "f8"),
        ("head", "f8", 3),  # The offset that the sector is taken at.
    ]
)
World = Any


class Task(NamedTuple):
    physics: Constants
    scales: Scales
    field: Field
    spawns: np.ndarray
    goal: Vec
    lowest_m: float
    ticks_per_step: int
    most_ticks: int


class State(NamedTuple):
    worlds: np.ndarray
    players: np.ndarray
    """(worlds, players)"""
    trace: np.ndarray
    """(worlds, ticks, players): each tick of the last step and its end. Without ticks, no one is watching."""


def begin(
    scene: Scene,
    task: Task,
    state: State,
    chosen: np.ndarray,
    places: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Start a run in each chosen world: at its row of `places` (position, velocity) if there are any."""
    for index in range(start, stop):
        if not chosen[index]:
            continue
        world, player = state.worlds[index], state.players[index, 0]
        centre = spawn_point(scene, task.physics, task.spawns, world["generator"])
        put(scene, task.physics, player, load(places[index]) if len(places) else centre)
        if len(places):
            store(player["position"], load(places[index]))
            store(player["velocity"], load(places[index], 3))
        position = load(player["position"])
        x, _, z = sub(look_up(task.field, position)[1], position)
        heading = math.atan2(x, z) + draw(world["generator"]) - 0.5
        stand(task.physics, player, unit((math.sin(heading), 0.0, math.cos(heading)), FORWARD))
        world["ticks"], world["outcome"], world["reward"] = 0, RUNNING, 0.0
        world["distance_m"] = length(sub(task.goal, position))
        store(world["head"], (0.0, task.physics.eye_m, 0.0))
        _look_around(scene, task, world, player, out[index])


def advance(
    scene: Scene, task: Task, state: State, commands: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None:
    """Play one step in each world. A world whose run is over stands still."""
    for index in range(start, stop):
        world, player, before_m = (
            state.worlds[index],
            state.players[index, 0],
            state.worlds[index]["distance_m"],
        )
        world["ticks_played"] = 0
        if world["outcome"] == RUNNING:
            _play(scene, task, world, player, commands[index, 0], state.trace[index, :, 0])
        _look_around(scene, task, world, player, out[index])
        world["reward"] = _reward(world, before_m) if world["ticks_played"] else 0.0


@inline
def _play(
    scene: Scene, task: Task, world: World, player: Player, command: np.ndarray, trace: np.ndarray
) -> None:
    fired = (
        use_hook(scene, task.physics, player, command, 0),
        use_hook(scene, task.physics, player, command, 1),
    )
    store(world["head"], place_of(task.physics, command, HEAD))
    tick = 0
    while tick < task.ticks_per_step and world["outcome"] == RUNNING:
        if len(trace):  # Poses change no outcome, so they are worked out only for those who watch.
            pose(task.physics, player, command, task.ticks_per_step - tick)
            for hand in range(2):
                if fired[hand] and tick == 0:  # A hook leaves along the hand, so a hand that is late jumps.
                    rotation = player["rotation"][hand]
                    store_quat(rotation, pointed_along(load_quat(rotation), load(player["aim"][hand])))
            trace[tick] = player
        travel(scene, task.physics, player)
        tick += 1
        world["ticks"] += 1
        world["outcome"] = _outcome(scene, task, load(player["position"]), world["ticks"])
    world["ticks_played"] = tick
    if len(trace):
        trace[tick] = player


@inline
def _outcome(scene: Scene, task: Task, position: Vec, ticks: int) -> int:
    to_flag = sub(task.goal, position)
    near = dot(to_flag, to_flag) < FLAG_RADIUS_M**2
    if near and cast_ray(scene, position, unit(to_flag, FORWARD), length(to_flag)) == math.inf:
        return FLAG
    if position[1] < task.lowest_m:
        return FELL
    return TIMEOUT if ticks >= task.most_ticks else RUNNING


@inline
def _reward(world: World, before_m: float) -> float:
    ending = REWARD_FLAG if world["outcome"] == FLAG else REWARD_FALL if world["outcome"] == FELL else 0.0
    return (
        REWARD_PER_M * (before_m - world["distance_m"])
        + REWARD_PER_S * world["ticks_played"] * TICK_S
        + ending
    )


@subroutine
def _look_around(scene: Scene, task: Task, world: World, player: Player, out: np.ndarray) -> None:
    position = load(player["position"])
    distance_m, waypoint = look_up(task.field, position)
    if distance_m < math.inf:  # In a gap too narrow for the lattice, the last known distance stands.
        world["distance_m"] = distance_m
    head, way = add(position, load(world["head"])), unit(sub(waypoint, position))
    observe(scene, task.physics, task.scales, player, head, task.goal, world["distance_m"], way, out)

"""The rules of a run to the flag, for a batch of worlds under either engine."""

import math
from typing import Any, NamedTuple

import numpy as np

from vrena_env.arena.physics import TICK_S, Constants
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.interface import Scene, cast_ray
from vrena_env.engine.lanes import Mask, bits, lane_count, listed, mask_of
from vrena_env.engine.vectors import (
    FORWARD,
    Vec,
    add,
    dot,
    gather,
    length,
    load,
    load_quat,
    pointed_along,
    store,
    store_quat,
    sub,
    unit,
)
from vrena_env.games.flag_run.observation import Scales, observe, observe_rays
from vrena_env.locomotion.body import place_of, pose, stand
from vrena_env.locomotion.hooks.firing import use_hook
from vrena_env.locomotion.hooks.motion import PlayerLanes, load_lanes, travelled, write_back
from vrena_env.locomotion.hooks.navigation import PathField, look_up, prepare_look_up
from vrena_env.locomotion.player import HEAD, Player
from vrena_env.locomotion.spawning import draw, put, spawn_point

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
        ("head", "f8", 3),  # The offset that the sector is taken at.
    ]
)
World = Any
REWARD, OUTCOME, TIME_S, DISTANCE_M, RESULTS = range(5)
"""The rows of a step's results, which have a column for each world."""


class Task(NamedTuple):
    physics: Constants
    scales: Scales
    field: PathField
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
    results: np.ndarray,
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
        world["ticks"], world["ticks_played"], world["outcome"] = 0, 0, RUNNING
        world["distance_m"] = length(sub(task.goal, position))
        store(world["head"], (0.0, task.physics.eye_m, 0.0))
        _look_around(scene, task, state, out, results, index, index + 1)


def advance(
    scene: Scene,
    task: Task,
    state: State,
    commands: np.ndarray,
    out: np.ndarray,
    results: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Play one step in each world. A world whose run is over stands still."""
    for first in range(start, stop, lane_count()):
        last = min(first + lane_count(), stop)
        worlds, players = state.worlds[first:last], state.players[first:last, 0]
        _play(scene, task, worlds, players, commands[first:last, 0], state.trace[first:last, :, 0])
        _look_around(scene, task, state, out, results, first, last)


@inline
def _play(
    scene: Scene,
    task: Task,
    worlds: np.ndarray,
    players: np.ndarray,
    commands: np.ndarray,
    traces: np.ndarray,
) -> None:
    """A group of worlds travels together, each in a lane. `running` and `fired` hold a bit for each."""
    running, fired, ticks_left = 0, 0, task.ticks_per_step
    for slot in range(len(worlds)):
        world = worlds[slot]
        world["ticks_played"] = 0
        if world["outcome"] == RUNNING:
            running, ticks_left = running | 1 << slot, min(ticks_left, task.most_ticks - world["ticks"])
            for hand in range(2):
                fired |= use_hook(scene, task.physics, players[slot], commands[slot], hand) << 2 * slot + hand
            store(world["head"], place_of(task.physics, commands[slot], HEAD))
    party, watched = load_lanes(players), traces.size > 0
    for tick in range(task.ticks_per_step):
        # Poses change no outcome, so they are worked out only for those who watch.
        for slot in range(len(worlds) if watched else 0):
            if running >> slot & 1:
                hands = 0 if tick else fired >> 2 * slot
                _pose(task.physics, players[slot], commands[slot], task.ticks_per_step - tick, hands)
                traces[slot, tick] = players[slot]
        party = travelled(scene, task.physics, party, mask_of(running))
        may_end = _near_flag(task, party.position) | (party.position[1] < task.lowest_m)
        if watched or tick + 1 >= ticks_left or bits(may_end) & running:
            running = _settle(scene, task, worlds, players, party, running, tick + 1)
    for slot in range(len(worlds) if watched else 0):
        traces[slot, worlds[slot]["ticks_played"]] = players[slot]


@inline
def _settle(
    scene: Scene,
    task: Task,
    worlds: np.ndarray,
    players: np.ndarray,
    party: PlayerLanes,
    running: int,
    played: int,
) -> int:
    """Bring the running worlds' state up to this tick of the step, and say which still run."""
    for slot in range(lane_count()):
        if running >> slot & 1:
            world = worlds[slot]
            write_back(party, slot, players[slot])
            world["ticks"], world["ticks_played"] = world["ticks"] + played - world["ticks_played"], played
            world["outcome"] = _outcome(scene, task, load(players[slot]["position"]), world["ticks"])
            running ^= (world["outcome"] != RUNNING) << slot
    return running


@subroutine
def _pose(physics: Constants, player: Player, command: np.ndarray, ticks_left: int, fired: int) -> None:
    pose(physics, player, command, ticks_left)
    for hand in range(2):
        if fired >> hand & 1:  # A hook leaves along the hand, so a hand that is late jumps.
            rotation = player["rotation"][hand]
            store_quat(rotation, pointed_along(load_quat(rotation), load(player["aim"][hand])))


@inline
def _outcome(scene: Scene, task: Task, position: Vec, ticks: int) -> int:
    to_flag = sub(task.goal, position)
    near = _near_flag(task, position)
    if near and cast_ray(scene, position, unit(to_flag, FORWARD), length(to_flag)) == math.inf:
        return FLAG
    if position[1] < task.lowest_m:
        return FELL
    return TIMEOUT if ticks >= task.most_ticks else RUNNING


@inline
def _near_flag(task: Task, position: Vec) -> Mask:
    to_flag = sub(task.goal, position)
    return dot(to_flag, to_flag) < FLAG_RADIUS_M**2


@inline
def _reward(world: World, before_m: float) -> float:
    ending = REWARD_FLAG if world["outcome"] == FLAG else REWARD_FALL if world["outcome"] == FELL else 0.0
    return (
        REWARD_PER_M * (before_m - world["distance_m"])
        + REWARD_PER_S * world["ticks_played"] * TICK_S
        + ending
    )


@inline
def _look_around(
    scene: Scene, task: Task, state: State, out: np.ndarray, results: np.ndarray, first: int, last: int
) -> None:
    """Observe a group of worlds, and reward the ticks that they have just played."""
    positions = state.players[first:last, 0]["position"]
    position = gather(positions)
    prepare_look_up(task.field, position)
    observe_rays(scene, task.physics, positions, out[first:last])
    distance_m, waypoint = look_up(task.field, position)
    ways = unit(sub(waypoint, position))
    distances_m, xs, ys, zs = listed(distance_m), listed(ways[0]), listed(ways[1]), listed(ways[2])
    for slot, index in enumerate(range(first, last)):
        world, player = state.worlds[index], state.players[index, 0]
        before_m = world["distance_m"]
        # In a gap too narrow for the lattice, the last known distance stands.
        if distances_m[slot] < math.inf:
            world["distance_m"] = distances_m[slot]
        head, way = add(load(player["position"]), load(world["head"])), (xs[slot], ys[slot], zs[slot])
        observe(task.physics, task.scales, player, head, task.goal, world["distance_m"], way, out[index])
        results[REWARD, index] = _reward(world, before_m) if world["ticks_played"] else 0.0
        results[OUTCOME, index], results[TIME_S, index] = world["outcome"], world["ticks"] * TICK_S
        results[DISTANCE_M, index] = world["distance_m"]

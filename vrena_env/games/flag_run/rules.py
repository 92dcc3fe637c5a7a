"""The rules of a lone run to a goal, for a batch of worlds, under either engine and either way of travel."""

import math
from typing import Any, NamedTuple

import numpy as np

from vrena_env.arena.physics import TICK_S
from vrena_env.engine.compiled import inline
from vrena_env.engine.interface import Scene, cast_ray
from vrena_env.engine.lanes import Mask, bits, lane_count, mask_of
from vrena_env.engine.vectors import FORWARD, Vec, dot, gather, length, load, store, sub, unit

# Kernels are cached under a hash of what they import, so this brings in every locomotion's rules.
from vrena_env.locomotion import choice  # noqa: F401
from vrena_env.locomotion import rules as locomotion
from vrena_env.locomotion.scales import Scales
from vrena_env.locomotion.spawning import draw, spawn_point

FLAG_RADIUS_M = 2.0
FALL_M = 10.0
RUNNING, FLAG, FELL, TIMEOUT = range(4)

WORLD = np.dtype(
    [
        ("generator", "i8", 2),
        ("ticks", "i8"),
        ("ticks_played", "i8"),  # In the last step.
        ("outcome", "i8"),
    ]
)
World = Any
REWARD, OUTCOME, TIME_S, DISTANCE_M, PROGRESS_TERM, TIME_TERM, FLAG_TERM, FALL_TERM, RESULTS = range(9)
"""The rows of a step's results, which have a column for each world."""


class RewardWeights(NamedTuple):
    progress: float = 0.1
    """For each metre by which the route to the goal gets shorter."""
    time: float = -0.1
    """For each second."""
    flag: float = 10.0
    """For reaching the flag, or a drawn goal."""
    fall: float = -10.0


class RunSetting(NamedTuple):
    physics: Any
    """The locomotion's constants."""
    scales: Scales
    routes: locomotion.Routes
    spawns: np.ndarray
    weights: RewardWeights
    arrival_m: float
    """A run ends this near to its goal. With zero, no run ends so."""
    lowest_m: float
    ticks_per_step: int
    most_ticks: int


class RunState(NamedTuple):
    """Each array has a row for each world."""

    worlds: np.ndarray
    players: np.ndarray
    courses: np.ndarray
    trace: np.ndarray
    """(worlds, ticks): the player at each tick of the last step, and at its end, if it is watched."""


def begin(
    scene: Scene,
    setting: RunSetting,
    state: RunState,
    chosen: np.ndarray,
    places: np.ndarray,
    out: np.ndarray,
    results: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Start a run in each chosen world: at its row of `places` (position, velocity) if there are any."""
    physics = setting.physics
    for index in range(start, stop):
        if not chosen[index]:
            continue
        world = state.worlds[index]
        player = state.players[index]
        course = state.courses[index]
        own = slice(index, index + 1)
        centre = spawn_point(scene, physics, setting.spawns, world["generator"])
        locomotion.put(scene, physics, player, load(places[index]) if len(places) else centre)
        if len(places):
            store(player["position"], load(places[index]))
            store(player["velocity"], load(places[index], 3))
        position = load(player["position"])
        course["distance_m"] = length(sub(load(course["goal"]), position))
        locomotion.find_ways(physics, setting.routes, state.players[own], state.courses[own])
        x, _, z = sub(load(course["waypoint"]), position)
        heading = math.atan2(x, z) + draw(world["generator"]) - 0.5
        locomotion.stand(physics, player, unit((math.sin(heading), 0.0, math.cos(heading)), FORWARD))
        world["ticks"] = world["ticks_played"] = 0
        world["outcome"] = RUNNING
        locomotion.observe(scene, physics, setting.scales, state.players[own], state.courses[own], out[own])
        _report(setting.weights, world, course["distance_m"], course["distance_m"], results, index)


def advance(
    scene: Scene,
    setting: RunSetting,
    state: RunState,
    commands: np.ndarray,
    out: np.ndarray,
    results: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Play one step in each world. A world whose run is over stands still."""
    for first in range(start, stop, lane_count()):
        last = min(first + lane_count(), stop)
        own = slice(first, last)
        group = RunState(state.worlds[own], state.players[own], state.courses[own], state.trace[own])
        _play(scene, setting, group, commands[own])
        for index in range(first, last):
            results[DISTANCE_M, index] = state.courses[index]["distance_m"]
        locomotion.find_ways(setting.physics, setting.routes, group.players, group.courses)
        locomotion.observe(scene, setting.physics, setting.scales, group.players, group.courses, out[own])
        for index in range(first, last):
            before_m = results[DISTANCE_M, index]
            after_m = state.courses[index]["distance_m"]
            _report(setting.weights, state.worlds[index], before_m, after_m, results, index)


def observe(
    scene: Scene,
    physics: Any,
    scales: Scales,
    routes: locomotion.Routes,
    players: np.ndarray,
    courses: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Update some players' courses, and fill their observations."""
    for first in range(start, stop, lane_count()):
        own = slice(first, min(first + lane_count(), stop))
        locomotion.find_ways(physics, routes, players[own], courses[own])
        locomotion.observe(scene, physics, scales, players[own], courses[own], out[own])


@inline
def _play(scene: Scene, setting: RunSetting, state: RunState, commands: np.ndarray) -> None:
    """A group of worlds travels together. `running` holds a bit for each, and `fired` two."""
    physics = setting.physics
    worlds = state.worlds
    players = state.players
    running = 0
    fired = 0
    ticks_left = setting.ticks_per_step
    for slot in range(len(worlds)):
        worlds[slot]["ticks_played"] = 0
        if worlds[slot]["outcome"] == RUNNING:
            running |= 1 << slot
            ticks_left = min(ticks_left, setting.most_ticks - worlds[slot]["ticks"])
            hands = locomotion.obey(scene, physics, players[slot], commands[slot], setting.ticks_per_step)
            fired |= hands << 2 * slot
    group = locomotion.load_group(physics, players)
    goals = gather(state.courses["goal"])
    watched = state.trace.size > 0
    for tick in range(setting.ticks_per_step):
        # Poses change no outcome, so they are worked out only for those who watch.
        for slot in range(len(worlds) if watched else 0):
            if running >> slot & 1:
                hands = 0 if tick else fired >> 2 * slot
                locomotion.pose(physics, players[slot], commands[slot], setting.ticks_per_step - tick, hands)
                state.trace[slot, tick] = players[slot]
        group = locomotion.travel_group(scene, physics, group, mask_of(running))
        may_end = _is_near(setting, goals, group.position) | (group.position[1] < setting.lowest_m)
        if watched or tick + 1 >= ticks_left or bits(may_end) & running:
            running = _settle(scene, setting, state, group, running, tick + 1)
    for slot in range(len(worlds) if watched else 0):
        state.trace[slot, worlds[slot]["ticks_played"]] = players[slot]


@inline
def _settle(
    scene: Scene, setting: RunSetting, state: RunState, group: locomotion.Group, running: int, played: int
) -> int:
    """Bring the running worlds' state up to this tick of the step, and say which still run."""
    for slot in range(lane_count()):
        if running >> slot & 1:
            world = state.worlds[slot]
            player = state.players[slot]
            locomotion.store_player(setting.physics, group, slot, player)
            world["ticks"] += played - world["ticks_played"]
            world["ticks_played"] = played
            goal = load(state.courses[slot]["goal"])
            world["outcome"] = _outcome(scene, setting, goal, load(player["position"]), world["ticks"])
            running ^= (world["outcome"] != RUNNING) << slot
    return running


@inline
def _outcome(scene: Scene, setting: RunSetting, goal: Vec, position: Vec, ticks: int) -> int:
    to_goal = sub(goal, position)
    is_near = _is_near(setting, goal, position)
    if is_near and cast_ray(scene, position, unit(to_goal, FORWARD), length(to_goal)) == math.inf:
        return FLAG
    if position[1] < setting.lowest_m:
        return FELL
    return TIMEOUT if ticks >= setting.most_ticks else RUNNING


@inline
def _is_near(setting: RunSetting, goal: Vec, position: Vec) -> Mask:
    to_goal = sub(goal, position)
    return dot(to_goal, to_goal) < setting.arrival_m**2


@inline
def _report(
    weights: RewardWeights, world: World, before_m: float, after_m: float, results: np.ndarray, index: int
) -> None:
    """Fill a world's column of the results, with the reward for the ticks that it has just played."""
    played = world["ticks_played"] > 0
    progress = weights.progress * (before_m - after_m) if played else 0.0
    time = weights.time * world["ticks_played"] * TICK_S if played else 0.0
    flag = weights.flag if played and world["outcome"] == FLAG else 0.0
    fall = weights.fall if played and world["outcome"] == FELL else 0.0
    results[REWARD, index] = progress + time + (flag + fall)
    results[OUTCOME, index] = world["outcome"]
    results[TIME_S, index] = world["ticks"] * TICK_S
    results[DISTANCE_M, index] = after_m
    results[PROGRESS_TERM, index] = progress
    results[TIME_TERM, index] = time
    results[FLAG_TERM, index] = flag
    results[FALL_TERM, index] = fall

"""Rehearsing a case: playing its next shot in the arena's physics, from where the bot really is."""

import math
from typing import Any

import numpy as np

from vrena_env.arena.physics import TICK_S, Constants
from vrena_env.engine.compiled import inline
from vrena_env.engine.interface import Scene, cast_ray
from vrena_env.engine.vectors import Vec, add, along, length, load, store, sub, unit
from vrena_env.flag_run.rules import FLAG_RADIUS_M
from vrena_env.navigation import Field, look_up
from vrena_env.sim.motion import travel
from vrena_env.sim.player import HEAD, PLAYER, Player

TRIAL = np.dtype(
    [
        # What to try.
        ("row", "i8"),
        ("shift", "f8", 3),  # Added to the case's targets.
        ("sway", "f8", 3),  # Added to the offsets of its head and hands.
        # What came of it.
        ("ticks", "i8"),
        ("press_tick", "i8", 2),  # Of each hand's first shot, or −1.
        ("aim", "f8", (2, 3)),
        ("stray_m", "f8"),  # How far the anchors are from their targets.
        ("upsets", "i8"),  # Hits that the case missed, and misses that it hit.
        ("blind_shots", "i8"),
        ("jolt_mps", "f8"),  # Beyond the case's own.
        ("ticks_in_walls", "i8"),
        ("footing_ticks", "i8"),  # On the ground while the case was not, or the reverse.
        ("distance_m", "f8"),
        ("reached_flag", "?"),
    ],
    align=True,
)
Trial = Any
Row = Any
_MOST_TICKS = 200
_COAST_TICKS = 40  # Past the end of a recording.
_NEAREST_ANCHOR_M = 4.0
_WALL_CHECK_TICKS = 4


def scratch(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    return np.zeros(shape, TRIAL), np.zeros(shape, PLAYER)


def rehearse(
    scene: Scene,
    physics: Constants,
    field: Field,
    goal: Vec,
    rows: np.ndarray,
    trials: np.ndarray,
    players: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Play each trial's rows up to the first press after a release. `players` are left at the end."""
    for index in range(start, stop):
        trial, player = trials[index], players[index]
        last = trial["row"] + rows[trial["row"]]["rows_left"]
        trial["press_tick"][0] = trial["press_tick"][1] = -1
        tick, released = 0, False
        while tick < min(_MOST_TICKS, last - trial["row"] + _COAST_TICKS) and not trial["reached_flag"]:
            row, following = rows[min(trial["row"] + tick, last)], rows[min(trial["row"] + tick + 1, last)]
            if released and (row["button"][0] or row["button"][1]):
                break
            busy = player["button"][0] or player["button"][1]
            for hand in range(2):
                if row["button"][hand] and not player["button"][hand]:
                    _fire(scene, physics, trial, player, row, hand, tick)
                player["button"][hand] = row["button"][hand]
                player["hooked"][hand] &= row["button"][hand]
            released |= busy and not (row["button"][0] or row["button"][1])
            if tick % _WALL_CHECK_TICKS == 0:
                trial["ticks_in_walls"] += _WALL_CHECK_TICKS * _in_wall(scene, physics, trial, player, row)
            before = load(player["velocity"])
            travel(scene, physics, player)
            trial["jolt_mps"] += _jolt(physics, before, load(player["velocity"]))
            trial["jolt_mps"] -= _jolt(physics, load(row["velocity"]), load(following["velocity"]))
            trial["footing_ticks"] += player["grounded"] != (following["grounded"] > 0)
            trial["reached_flag"] = length(sub(load(player["position"]), goal)) < 0.95 * FLAG_RADIUS_M
            tick += 1
        trial["ticks"], trial["distance_m"] = tick, min(look_up(field, load(player["position"]))[0], 1e6)


@inline
def _fire(
    scene: Scene, physics: Constants, trial: Trial, player: Player, row: Row, hand: int, tick: int
) -> None:
    centre = add(load(player["position"]), load(trial["sway"]))
    muzzle, target = (
        add(centre, load(row["offset"][hand])),
        add(load(row["target"][hand]), load(trial["shift"])),
    )
    aim = unit(sub(target, muzzle))
    distance = cast_ray(scene, muzzle, aim, physics.reach_m)
    player["hooked"][hand] = distance < math.inf
    trial["upsets"] += player["hooked"][hand] != row["hooked"][hand]
    if trial["press_tick"][hand] < 0:
        trial["press_tick"][hand] = tick
        store(trial["aim"][hand], aim)
    if distance < math.inf:
        anchor, eye = along(muzzle, aim, distance), add(centre, load(row["offset"][HEAD]))
        store(player["anchor"][hand], anchor)
        trial["stray_m"] += length(sub(anchor, target))
        sight = sub(anchor, eye)
        hidden = cast_ray(scene, eye, unit(sight), length(sight) - 0.1) < math.inf
        trial["blind_shots"] += hidden or distance < _NEAREST_ANCHOR_M


@inline
def _jolt(physics: Constants, before: Vec, after: Vec) -> float:
    """The part of a tick's change in velocity that gravity and hooks do not explain."""
    return max(length(sub(after, before)) - (2 * physics.pull_mps2 + physics.gravity_mps2) * TICK_S, 0.0)


@inline
def _in_wall(scene: Scene, physics: Constants, trial: Trial, player: Player, row: Row) -> bool:
    for part in range(3):
        offset = add(load(row["offset"][part]), load(trial["sway"]))
        sticks_out = math.hypot(offset[0], offset[2]) > physics.radius_m
        if sticks_out and cast_ray(scene, load(player["position"]), unit(offset), length(offset)) < math.inf:
            return True
    return False

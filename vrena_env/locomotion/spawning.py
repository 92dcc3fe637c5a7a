"""Where a player starts, drawn from a generator that lives in each world's state."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from vrena_env.arena.arena import Arena, Spawn
from vrena_env.engine.compiled import inline
from vrena_env.engine.interface import Scene, cast_ray
from vrena_env.engine.vectors import DOWN, Vec, along, load

_MODULI = 2_147_483_563, 2_147_483_399


def spawn_table(arena: Arena, spawns: Sequence[Spawn]) -> np.ndarray:
    """A row for each spawn: the body's centre, and the spread."""
    return np.array([[*arena.standing_at(spawn.position), spawn.spread_m] for spawn in spawns])


def generator_state(seed: int | None) -> np.ndarray:
    return np.random.SeedSequence(seed).generate_state(2) % (np.array(_MODULI) - 1) + 1


@inline
def draw(state: np.ndarray) -> float:
    """A number in [0, 1): L'Ecuyer, "Efficient and Portable Combined Random Number Generators"."""
    state[0] = state[0] * 40014 % _MODULI[0]
    state[1] = state[1] * 40692 % _MODULI[1]
    return (state[0] - state[1]) % (_MODULI[0] - 1) / (_MODULI[0] - 1)


@inline
def spawn_point(scene: Scene, physics: Any, spawns: np.ndarray, state: np.ndarray) -> Vec:
    """A centre near one of the spawns, on its floor and on its side of any wall."""
    spawn = spawns[int(draw(state) * len(spawns))]
    marker = load(spawn)
    angle = 2 * math.pi * draw(state)
    spread_m = spawn[3] * math.sqrt(draw(state))
    outward = math.cos(angle), 0.0, math.sin(angle)
    room_m = 2 * physics.radius_m
    free_m = cast_ray(scene, marker, outward, spread_m + room_m) - room_m
    centre = along(marker, outward, max(min(spread_m, free_m), 0.0))
    half_height_m = physics.half_axis_m + physics.radius_m
    drop_m = cast_ray(scene, centre, DOWN, 3 * half_height_m)
    return along(centre, DOWN, drop_m - half_height_m) if drop_m < math.inf else marker

"""What brings an arena's positions and distances to about ±1 in an observation."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.engine.vectors import Vec, load

LIMIT = 10.0
"""Observations are clipped to this. Only a player far outside an open arena reaches it."""


class Scales(NamedTuple):
    centre: Vec
    half_size: Vec
    diagonal_m: float
    pivot: Vec
    sector_step: Vec
    sector_counts: Vec


@lru_cache(maxsize=4)
def scales_of(arena: Arena) -> Scales:
    low, high = arena.bounds
    half_size = np.maximum((high - low) / 2, 10.0)
    return Scales(
        centre=load((low + high) / 2),
        half_size=load(half_size),
        diagonal_m=2 * float(np.linalg.norm(half_size)),
        pivot=load(np.array(arena.sectors.pivot)),
        sector_step=load(arena.sectors.step),
        sector_counts=load(np.array(arena.sectors.shape)),
    )

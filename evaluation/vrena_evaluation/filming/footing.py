"""When a walker is in the air, and where it can stand, from its path and the level alone."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_opening, find_objects, label, maximum_filter1d, minimum_filter1d

from vrena_env.arena.arena import Arena
from vrena_env.rendering.carriers import rides
from vrena_env.rendering.walker import UNDER_BODY, Stride, floor_depths

SAMPLE_S = 0.01
"""A gait is worked out at this interval, whatever the frame rate. A sprinter's foot is down for 0.07 s."""
DEEPEST_FOOTHOLD = 0.4
"""How far a foot reaches below the bottom of the body, in legs."""
_TOUCHING_M = 0.06
_BOUNCE_S = 0.04  # A log's rows may miss the moment of a hop by this much.
_FREE_FALL_S = 0.12  # Half the span over which a path's curve is compared with gravity's.
_SHORTEST_FLIGHT_S = 0.25
_SAMPLES_AT_ONCE = 4000


class Footing(NamedTuple):
    """Arrays with a row for each sample."""

    flying: np.ndarray
    """Whether the walker is in a jump or a fall. The short drop from a stair is neither."""
    to_edge: np.ndarray
    """The level offset to the floor that holds up a walker whose centre is beyond an edge, or zero."""


def samples(seconds: float) -> int:
    return round(seconds / SAMPLE_S)


def find_footing(arena: Arena, position: np.ndarray, velocity: np.ndarray) -> Footing:
    """`position` is the body's centre at each sample, and is not smoothed, so that it touches the floor."""
    physics = arena.physics
    feet = position - (0, physics.height_m / 2, 0)
    parts = np.split(feet, range(_SAMPLES_AT_ONCE, len(feet), _SAMPLES_AT_ONCE))
    gaps, to_edges = zip(*(_look_down(arena, part) for part in parts), strict=True)
    gap_m = np.concatenate(gaps)

    # A path bulges upward in a free fall, sags at a landing, and is straight when something carries it.
    span = samples(_FREE_FALL_S)
    height = np.pad(feet[:, 1], span, mode="reflect", reflect_type="odd")
    bulge_m = feet[:, 1] - (height[: -2 * span] + height[2 * span :]) / 2
    bulge = bulge_m / (physics.gravity_mps2 * _FREE_FALL_S**2 / 2)  # It is 1 in a free fall.
    carried = binary_opening(abs(bulge) < 0.3, np.ones(span + 1))
    for lift in arena.lifts:
        carried |= rides(arena, lift, position, velocity)
    lowest = gap_m == minimum_filter1d(gap_m, 2 * span + 1)
    bounces = lowest & (bulge < -0.1) & (gap_m < _TOUCHING_M + physics.jump_speed_mps * _BOUNCE_S)
    held_up = (gap_m < _TOUCHING_M) | carried | maximum_filter1d(bounces, 2 * samples(_BOUNCE_S) - 1)

    flying = np.zeros(len(feet), bool)
    jump_m = physics.jump_speed_mps**2 / (2 * physics.gravity_mps2)
    for (spell,) in find_objects(label(~held_up)[0]):
        lasts = spell.stop - spell.start >= samples(_SHORTEST_FLIGHT_S)
        cut_off = spell.start == 0 or spell.stop == len(feet)
        falls_far = gap_m[spell].max() > physics.step_m + 2 * _TOUCHING_M
        rises = feet[spell, 1].max() - feet[spell.start, 1] > max(0.3 * jump_m, 2 * _TOUCHING_M)
        flying[spell] = (lasts or cut_off) and (falls_far or rises)
    return Footing(flying, np.concatenate(to_edges) * ~flying[:, None])


def _look_down(arena: Arena, feet: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gap to the highest floor under the body's box, and the offset to the nearest one in reach."""
    offsets = arena.physics.radius_m * UNDER_BODY
    offsets = offsets[np.argsort(np.linalg.norm(offsets, axis=1), kind="stable")]
    depths = floor_depths(arena, feet[:, None] + offsets)
    reached = depths < DEEPEST_FOOTHOLD * Stride(arena.physics).leg_m
    return depths.min(axis=1), offsets[reached.argmax(axis=1)]  # With none reached, that is the centre.

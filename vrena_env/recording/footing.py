"""Finding how far a log's positions are from a walker's centre, by where the player stands."""

from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.locomotion.walking.locomotion import heights_above_ground

_MOST_ROWS = 5000
_SAME_HEIGHT_M = 0.02
_LEAST_STANDING_SHARE = 0.1
_CLEARANCE_M = 0.001


class LogFooting(NamedTuple):
    """How a log's positions lie to an arena's floors."""

    rise_m: float | None
    """What to add to the heights, so that standing feet are on the floor. None if too few rows stand."""
    over_floor_share: float
    """The share of the rows that have a floor below them."""


def find_footing(arena: Arena, positions: np.ndarray) -> LogFooting:
    """Find the height above the floor at which a log's positions gather, since players mostly stand.

    The positions may be of any point between the feet and the top of the head.
    """
    sample = positions[:: max(len(positions) // _MOST_ROWS, 1)]
    body_m = arena.physics.height_m
    most_standing = 0
    rise_m = None
    over_floor_share = 0.0
    # A body that starts in the floor or in a ceiling finds no ground, so it starts at several heights.
    for start_m in body_m * np.array([0, 0.25, 0.5, -0.25, -0.5]):
        heights_m = heights_above_ground(arena, sample + np.array([0, start_m, 0]), within_m=2 * body_m)
        over_floor_share = max(over_floor_share, float(np.isfinite(heights_m).mean()))
        standing_m = _lowest_cluster(heights_m[np.isfinite(heights_m) & (heights_m > -0.1 * body_m)])
        if len(standing_m) > max(most_standing, _LEAST_STANDING_SHARE * len(sample)):
            most_standing = len(standing_m)
            rise_m = round(float(start_m - np.median(standing_m)) + _CLEARANCE_M, 4)
    return LogFooting(rise_m, over_floor_share)


def _lowest_cluster(heights_m: np.ndarray) -> np.ndarray:
    """The lowest group of nearly equal heights that is at least half as large as the largest such group."""
    if not len(heights_m):
        return heights_m
    heights_m = np.sort(heights_m)
    ends = np.searchsorted(heights_m, heights_m + _SAME_HEIGHT_M)
    sizes = ends - np.arange(len(heights_m))
    first = np.argmax(sizes >= sizes.max() / 2)
    first += sizes[first : ends[first]].argmax()
    return heights_m[first : ends[first]]

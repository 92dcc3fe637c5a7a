"""A walker's gravity, jump and running speed, measured on its logged path without simulating it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.locomotion.walking.locomotion import heights_above_ground
from vrena_env.recording.recording import Recording

_STANDING_M = 0.05
_TAKE_OFF_M = 0.3
"""The last row before a jump may be this high, since a hop can touch the ground between two rows."""
_LEAST_ARC_ROWS = 5
_LEAST_ARC_S = 0.25
_LEAST_ARC_HEIGHT_M = 0.1
_ARC_MISFIT = 0.06
"""A flight that misses its parabola by a larger share of its height has touched something."""
_LEAST_ARCS = 3
_STRIDE_S = 0.3
_LEAST_RUNNING_S = 1.0
_LEAST_SPEED_MPS = 0.2
_STRAIGHT = 0.9995
"""A stride is straight if its ends are apart by this share of its length."""
_LEAST_STRAIGHT_STRIDES = 20
_MODE_WIDTH = 0.02
"""Values that differ by about this share count as the same."""


class FlightArc(NamedTuple):
    """The parabola of one flight."""

    gravity_mps2: float
    duration_s: float
    jump_height_m: float | None
    """From the ground that it left to its top. None for a fall."""


def measure_speeds(runs: Sequence[Recording], arena: Arena) -> dict[str, float]:
    """Those of `run_speed_mps`, `gravity_mps2` and `jump_speed_mps` that the play shows."""
    arcs: list[FlightArc] = []
    strides = []
    running_s = 0.0
    for run in runs:
        time, position = _moving_rows(run)
        above_m = heights_above_ground(arena, position)
        arcs += _arcs(time, position[:, 1], above_m)
        strides.append(_strides(time, position, above_m))
        running_s += len(strides[-1]) / len(time) * run.duration_s

    found = {}
    if running_s >= _LEAST_RUNNING_S:
        found["run_speed_mps"] = _run_speed_mps(*np.vstack(strides).T)
    if len(arcs) >= _LEAST_ARCS:
        gravity_mps2 = _median([arc.gravity_mps2 for arc in arcs], [arc.duration_s**2 for arc in arcs])
        found["gravity_mps2"] = gravity_mps2
        heights_m = [arc.jump_height_m for arc in arcs if arc.jump_height_m]
        if len(heights_m) >= _LEAST_ARCS:
            # The simulator applies gravity before it moves, which costs a jump half a tick of it.
            lost_mps = gravity_mps2 * TICK_S / 2
            found["jump_speed_mps"] = _mode(np.sqrt(2 * gravity_mps2 * np.array(heights_m))) + lost_mps
    return found


def _moving_rows(run: Recording) -> tuple[np.ndarray, np.ndarray]:
    """The times and positions of the rows that repeat neither the time nor the position before them."""
    is_new = np.diff(run.position, axis=0).any(axis=1) & (np.diff(run.time) > 0)
    kept = np.append(True, is_new)
    return run.time[kept], run.position[kept]


def _arcs(time: np.ndarray, height_m: np.ndarray, above_m: np.ndarray) -> Iterator[FlightArc]:
    """Yield the flights that follow a parabola. A flight lies between two rows that stand or bounce."""
    rises = np.diff(height_m) > 0
    is_low = above_m < _STANDING_M
    is_low[1:-1] |= ~rises[:-1] & rises[1:]
    is_low[[0, -1]] = True
    for before, after in pairwise(np.flatnonzero(is_low)):
        if after - before <= _LEAST_ARC_ROWS:
            continue
        since_s = time[before + 1 : after] - time[before]
        flight_m = height_m[before + 1 : after]
        if np.ptp(since_s) < _LEAST_ARC_S or np.ptp(flight_m) < _LEAST_ARC_HEIGHT_M:
            continue
        parabola = np.polyfit(since_s, flight_m, 2)
        misfit_m = np.std(flight_m - np.polyval(parabola, since_s))
        gravity_mps2 = -2 * parabola[0]
        if gravity_mps2 <= 0 or misfit_m > _ARC_MISFIT * np.ptp(flight_m):
            continue
        top_s = parabola[1] / gravity_mps2
        rise_m = np.polyval(parabola, top_s) - (height_m[before] - above_m[before])
        is_jump = abs(above_m[before]) < _TAKE_OFF_M and 0 < top_s < since_s[-1] and rise_m > 2 * _STANDING_M
        yield FlightArc(float(gravity_mps2), float(np.ptp(since_s)), float(rise_m) if is_jump else None)


def _strides(time: np.ndarray, position: np.ndarray, above_m: np.ndarray) -> np.ndarray:
    """The speed and the straightness of the stride from each row on, where the walker stays on the ground."""
    steps_m = np.linalg.norm(np.diff(position[:, ::2], axis=0), axis=1)
    travelled_m = np.append(0, steps_m.cumsum())
    rows_aloft = np.append(0, (above_m >= _STANDING_M).cumsum())
    last = np.searchsorted(time, time + _STRIDE_S)
    first = np.flatnonzero(last < len(time))
    last = last[first]
    lengths_m = travelled_m[last] - travelled_m[first]
    speeds_mps = lengths_m / (time[last] - time[first])
    chords_m = np.linalg.norm((position[last] - position[first])[:, ::2], axis=1)
    runs = (rows_aloft[last + 1] == rows_aloft[first]) & (speeds_mps > _LEAST_SPEED_MPS)
    return np.column_stack([speeds_mps[runs], chords_m[runs] / lengths_m[runs]])


def _run_speed_mps(speeds_mps: np.ndarray, straightness: np.ndarray) -> float:
    """The speed at which the most distance is covered in a straight line."""
    usual_mps = _mode(speeds_mps, weights=speeds_mps)
    # Under Quake's movement, turning gains speed. Much slower straight strides are slides along walls.
    is_plain = (straightness > _STRAIGHT) & (speeds_mps > 0.8 * usual_mps)
    return _mode(speeds_mps[is_plain]) if is_plain.sum() >= _LEAST_STRAIGHT_STRIDES else usual_mps


def _median(values: list[float], weights: list[float]) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _mode(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The most usual of some positive values: the peak of their smoothed histogram, on a log scale."""
    logs = np.log(values)
    bins_per_width = 8
    edges = np.arange(logs.min() - _MODE_WIDTH, logs.max() + _MODE_WIDTH, _MODE_WIDTH / bins_per_width)
    counts = np.histogram(logs, edges, weights=weights)[0].astype(float)
    peak = gaussian_filter1d(counts, bins_per_width, mode="constant").argmax()
    return float(np.exp(edges[peak : peak + 2].mean()))

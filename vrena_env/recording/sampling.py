"""Reading a recording at other times than those at which it was sampled.

`time` has one entry for each row of `values` and never decreases. Where it repeats, the last row counts.
`times` has any shape. Before the first row and after the last, values are those of the ends.
"""

import numpy as np

from vrena_env.arena.physics import TICK_S

_SAME_S = 1e-6


def step_s(time: np.ndarray) -> float:
    """The usual time between rows. Steps count by their length, so extra rows at events do not shorten it."""
    steps = np.sort(np.diff(time))
    if not len(steps) or steps[-1] <= 0:
        return np.inf
    # A few long pauses must not pass for the rate.
    weights = np.cumsum(np.minimum(steps, np.quantile(steps[steps > 0], 0.9)))
    return float(steps[np.searchsorted(weights, weights[-1] / 2)])


def every(time: np.ndarray, interval_s: float) -> np.ndarray:
    """Evenly spaced times, from the first row's to at most the last row's."""
    return time[0] + interval_s * np.arange(int((time[-1] - time[0]) / interval_s + 1e-6) + 1)


def in_ticks(time: np.ndarray) -> np.ndarray:
    """Ticks since the first row. They are whole only where a row falls on one."""
    return ((time - time[0]) / TICK_S).round(6)


def rows_at(time: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The latest row at each of `times`."""
    return np.maximum(np.searchsorted(time, times + _SAME_S, side="right") - 1, 0)


def held(time: np.ndarray, values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The latest value, for what switches at once, such as a button."""
    return values[rows_at(time, times)]


def nearest(time: np.ndarray, values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The value of the nearest row. Unlike `held`, it is on average neither early nor late."""
    return values[np.searchsorted((time[1:] + time[:-1]) / 2, times + _SAME_S)]


def between(time: np.ndarray, values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Values on the straight line between rows."""
    before, after, share = _neighbours(time, values, times)
    return before + share * (after - before)


def rotations_between(time: np.ndarray, rotations: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Unit quaternions on the shorter arc between rows. One that is all zeros, for unknown, stays so."""
    before, after, share = _neighbours(time, rotations, times)
    after = np.where((before * after).sum(axis=-1, keepdims=True) < 0, -after, after)
    blended = before + share * (after - before)
    return blended / np.maximum(np.linalg.norm(blended, axis=-1, keepdims=True), 1e-12)


def _neighbours(time: np.ndarray, values: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, ...]:
    """The values on either side of each time, and how far it is from the one to the other."""
    before = rows_at(time, times)
    after = np.minimum(before + 1, len(time) - 1)
    share = ((times - time[before]) / np.maximum(time[after] - time[before], _SAME_S)).clip(0, 1)
    return values[before], values[after], share.reshape(share.shape + (1,) * (values.ndim - 1))

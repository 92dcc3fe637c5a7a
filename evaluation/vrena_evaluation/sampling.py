"""Reading a recording at other times than those at which it was sampled."""

import numpy as np

_SAME_S = 1e-6


def step_s(time: np.ndarray) -> float:
    """The usual time between rows. Steps count by their length, so extra rows at events do not shorten it."""
    steps = np.sort(np.diff(time))
    if not len(steps) or steps[-1] <= 0:
        return np.inf
    # A few long pauses must not pass for the rate.
    weights = np.cumsum(np.minimum(steps, np.quantile(steps[steps > 0], 0.9)))
    return float(steps[np.searchsorted(weights, weights[-1] / 2)])


def held(time: np.ndarray, values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The latest value at each of `times`, for what switches at once, such as a button."""
    return values[_row_before(time, times)]


def nearest(time: np.ndarray, values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Like `held`, but on average neither early nor late, whatever the rate."""
    return values[np.searchsorted((time[1:] + time[:-1]) / 2, times + _SAME_S)]


def between(time: np.ndarray, values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Values on the straight line between rows. Outside the recording they are those of its ends."""
    before = _row_before(time, times)
    after = np.minimum(before + 1, len(time) - 1)
    share = ((times - time[before]) / np.maximum(time[after] - time[before], _SAME_S)).clip(0, 1)
    share = share.reshape(share.shape + (1,) * (values.ndim - 1))
    return values[before] + share * (values[after] - values[before])


def known_mean(values: np.ndarray) -> np.ndarray:
    """The mean of each row without its NaNs, and NaN for a row of nothing else."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=1) / (~np.isnan(values)).sum(axis=1)


def angle_deg(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The angle between vectors of any length, precise also when it is small."""
    (x, y, z), (u, v, w) = np.moveaxis(a, -1, 0), np.moveaxis(b, -1, 0)
    across = np.sqrt((y * w - z * v) ** 2 + (z * u - x * w) ** 2 + (x * v - y * u) ** 2)
    return np.degrees(np.arctan2(across, x * u + y * v + z * w))


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def _row_before(time: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.maximum(np.searchsorted(time, times + _SAME_S, side="right") - 1, 0)

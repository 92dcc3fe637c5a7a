"""Cutting a recording into sections, and the success value of each (the thesis's chapters 5 and 6)."""

import itertools

import numpy as np

from vrena_env.recording.recording import Recording


def section_bounds(recording: Recording) -> list[tuple[int, int]]:
    """The first row and the row after the last. A section begins at each landing: a wait, then a flight."""
    grounded = recording.need("grounded", "Cutting play into jumps")
    cuts = [0, *(np.flatnonzero(grounded[1:] & ~grounded[:-1]) + 1).tolist(), len(recording)]
    return list(itertools.pairwise(cuts))


def success_value(time: np.ndarray, position: np.ndarray, presses: int) -> float:
    """The path's length, over the duration times the presses. It is 0 without a press or a duration."""
    duration_s = time[-1] - time[0] if len(time) else 0.0
    if presses == 0 or duration_s <= 0:
        return 0.0
    return float(np.linalg.norm(np.diff(position, axis=0), axis=1).sum() / (duration_s * presses))


def worth_keeping(values: np.ndarray) -> np.ndarray:
    """Drop the zeros, and then all that lie over two standard deviations below the mean of the rest."""
    rest = values[values > 0]
    return (values > 0) & (values >= rest.mean() - 2 * rest.std()) if len(rest) else values > 0

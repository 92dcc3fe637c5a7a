"""Cutting a recording into sections, and the success value of each (the thesis's chapters 5 and 6)."""

import itertools

import numpy as np

from vrena_env.recording.recording import Recording


def section_bounds(recording: Recording) -> list[tuple[int, int]]:
    """Return each section's first row, and the row after its last.

    A section begins at each landing, so it holds a wait on the ground and then a flight.
    """
    grounded = recording.need("grounded", "Cutting play into jumps")
    landings = np.flatnonzero(grounded[1:] & ~grounded[:-1]) + 1
    return list(itertools.pairwise([0, *landings.tolist(), len(recording)]))


def success_value(time: np.ndarray, position: np.ndarray, presses: int) -> float:
    """Return the path's length over (duration × presses), or 0 if there is no press or no duration."""
    duration_s = time[-1] - time[0] if len(time) else 0.0
    if presses == 0 or duration_s <= 0:
        return 0.0
    return float(np.linalg.norm(np.diff(position, axis=0), axis=1).sum() / (duration_s * presses))


def worth_keeping(values: np.ndarray) -> np.ndarray:
    """Whether each success value is above zero, and not over two standard deviations below the mean.

    The zeros are left out of the mean and the deviation.
    """
    rest = values[values > 0]
    lowest = rest.mean() - 2 * rest.std() if len(rest) else 0.0
    return (values > 0) & (values >= lowest)

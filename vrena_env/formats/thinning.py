"""Fewer rows, for readers that want a line every so often."""

import numpy as np

from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError


def kept_rows(time: np.ndarray, interval_s: float, events: np.ndarray) -> np.ndarray:
    """Whether each row is the first of an interval, an event, or the last."""
    kept = events | (np.diff(np.floor((time - time[0]) / interval_s + 1e-6), prepend=-1) > 0)
    kept[-1] = True
    return kept


def thinned(recording: Recording, interval_s: float | None) -> Recording:
    """A row every interval, and every row on which a hook or the contact with the ground changes."""
    if interval_s is None:
        return recording
    if not interval_s > 0:
        raise InputError(f"The interval is {interval_s} s. Give one above zero, or leave it out.")
    changes = np.zeros(len(recording), bool)
    for channel in recording.button, recording.anchor, recording.grounded:
        if channel is not None:
            flat = channel.reshape(len(channel), -1)
            changes[1:] |= (flat[1:] != flat[:-1]).any(axis=1)
    return recording[kept_rows(recording.time, interval_s, changes)]

"""Checks and samples recordings for the policies that learn from them."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.spatial.distance import cdist

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import can_see
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_policies.learned import check_within

LEAST_MOVING_S = 10.0
_MOVING_MPS = 1.0
_FALL_S = 3.0
_LONGEST_GAP_S = 1.0
_CANDIDATES = 8


def demonstrations(kind: str, arena: Arena, recordings: Iterable[Recording]) -> Iterator[Recording]:
    """Yield the recordings without their fatal falls. Raise at the end if there was too little movement."""
    count = 0
    moving_s = 0.0
    for run in recordings:
        count += 1
        if run.info.outcome == "fell":
            fall_begins = int(np.searchsorted(run.time, run.time[-1] - _FALL_S))
            run = run[: max(1, fall_begins)]
        check_within(arena, run)
        gaps_s = np.diff(run.time)
        moves_m = np.linalg.norm(np.diff(run.position, axis=0), axis=1)
        moving_s += gaps_s[(moves_m > _MOVING_MPS * gaps_s) & (gaps_s <= _LONGEST_GAP_S)].sum()
        if run.duration_s > 0:
            yield run
    if moving_s < LEAST_MOVING_S:
        raise InputError(
            f"Too few recordings: {kind} needs at least {LEAST_MOVING_S:.0f} s of movement, and the "
            f"{count} given {'has' if count == 1 else 'have'} {moving_s:.1f} s. "
            "Record more runs with `vrena play`, or make synthetic ones with `vrena record pilot`."
        )


def rows_every(run: Recording, interval_s: float) -> np.ndarray:
    """Return the first row of each interval that has one."""
    intervals = np.floor((run.time - run.time[0]) / interval_s + 1e-6)
    return np.unique(intervals, return_index=True)[1]


def velocity_of(run: Recording) -> np.ndarray:
    """Return the recorded velocity, or else the one that the positions imply."""
    if run.velocity is not None:
        return run.velocity
    times, firsts, row_time = np.unique(run.time, return_index=True, return_inverse=True)
    return np.gradient(run.position[firsts], times, axis=0)[row_time]


def nearest_in_sight(
    arena: Arena, positions: np.ndarray, places: np.ndarray, usable: np.ndarray
) -> np.ndarray:
    """Return the nearest usable place for each position. Of the nearest few, one in sight is preferred."""
    gaps_m = np.where(usable, cdist(positions, places), np.inf)
    near = gaps_m.argpartition(min(_CANDIDATES, len(places)) - 1, axis=1)[:, :_CANDIDATES]
    hidden = ~can_see(arena, positions[:, None], places[near])
    costs = np.take_along_axis(gaps_m, near, axis=1) + 1e6 * hidden
    return near[np.arange(len(near)), costs.argmin(axis=1)]

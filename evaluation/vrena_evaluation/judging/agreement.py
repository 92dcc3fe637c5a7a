"""How well the judge's scores agree with people's ratings of the same recordings."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import stats

from vrena_env.storage.errors import InputError

LEAST_CLIPS = 4
_RESAMPLES = 2000


@dataclass(frozen=True)
class Agreement:
    clips: int
    unmatched_clips: int
    """Rated clips whose recordings the judge did not score."""
    spearman: float | None
    """None if either the scores or the ratings are all the same."""
    interval: tuple[float, float] | None
    """95%, from resampling clips."""
    p_value: float | None
    """Two-sided, from shuffling the ratings."""


def agreement(scores: Mapping[str, float], ratings: Mapping[str, float], seed: int = 0) -> Agreement:
    """Both are by fingerprint, and both are higher for play that seems more human."""
    shared = sorted(clip for clip in scores.keys() & ratings.keys() if np.isfinite(ratings[clip]))
    if len(shared) < LEAST_CLIPS:
        raise InputError(
            f"Only {len(shared)} of the study's {len(ratings)} rated clips are among the judged recordings, "
            f"and agreement needs {LEAST_CLIPS}. Judge the recordings that the study was built from."
        )
    ours, theirs = (np.array([side[clip] for clip in shared]) for side in (scores, ratings))
    counts = len(shared), len(ratings) - len(shared)
    if np.ptp(ours) == 0 or np.ptp(theirs) == 0:
        return Agreement(*counts, None, None, None)
    rng = np.random.default_rng(seed)
    found = float(_spearman(ours, theirs))
    drawn = rng.integers(len(shared), size=(_RESAMPLES, len(shared)))
    low, high = np.nanquantile(_spearman(ours[drawn], theirs[drawn]), [0.025, 0.975]).tolist()
    shuffled = _spearman(ours, rng.permuted(np.tile(theirs, (_RESAMPLES, 1)), axis=1))
    p_value = ((abs(shuffled) >= abs(found) - 1e-12).sum() + 1) / (_RESAMPLES + 1)
    return Agreement(*counts, found, (low, high), float(p_value))


def _spearman(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = (stats.rankdata(side, axis=-1) - (side.shape[-1] + 1) / 2 for side in (a, b))
    with np.errstate(invalid="ignore"):
        return (a * b).sum(axis=-1) / np.sqrt((a * a).sum(axis=-1) * (b * b).sum(axis=-1))

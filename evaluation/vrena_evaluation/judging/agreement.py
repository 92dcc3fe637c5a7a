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
    """The rank correlation between the judge's scores and a study's ratings."""

    clips: int
    unmatched_clips: int
    """The number of rated clips whose recordings the judge did not score."""
    spearman: float | None
    """None if either the scores or the ratings are all the same."""
    interval: tuple[float, float] | None
    """The 95% interval, from resampling clips."""
    p_value: float | None
    """Two-sided, from shuffling the ratings."""


def agreement(scores: Mapping[str, float], ratings: Mapping[str, float], seed: int = 0) -> Agreement:
    """Correlate scores with ratings. Both are keyed by fingerprint, and are higher for more human play."""
    clips = sorted(clip for clip in scores.keys() & ratings.keys() if np.isfinite(ratings[clip]))
    if len(clips) < LEAST_CLIPS:
        raise InputError(
            f"Only {len(clips)} of the study's {len(ratings)} rated clips are among the judged recordings, "
            f"and agreement needs {LEAST_CLIPS}. Judge the recordings that the study was built from."
        )
    scored = np.array([scores[clip] for clip in clips])
    rated = np.array([ratings[clip] for clip in clips])
    unmatched = len(ratings) - len(clips)
    if np.ptp(scored) == 0 or np.ptp(rated) == 0:
        return Agreement(len(clips), unmatched, spearman=None, interval=None, p_value=None)

    rng = np.random.default_rng(seed)
    observed = float(_spearman(scored, rated))
    resamples = rng.integers(len(clips), size=(_RESAMPLES, len(clips)))
    low, high = np.nanquantile(_spearman(scored[resamples], rated[resamples]), [0.025, 0.975]).tolist()
    shuffled = rng.permuted(np.tile(rated, (_RESAMPLES, 1)), axis=1)
    as_extreme = abs(_spearman(scored, shuffled)) >= abs(observed) - 1e-12
    p_value = (as_extreme.sum() + 1) / (_RESAMPLES + 1)
    return Agreement(len(clips), unmatched, observed, (low, high), float(p_value))


def _spearman(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Spearman's correlation along the last axis."""
    a = _centred_ranks(a)
    b = _centred_ranks(b)
    with np.errstate(invalid="ignore"):
        return (a * b).sum(axis=-1) / np.sqrt((a * a).sum(axis=-1) * (b * b).sum(axis=-1))


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    return stats.rankdata(values, axis=-1) - (values.shape[-1] + 1) / 2

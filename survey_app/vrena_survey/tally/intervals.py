"""Shares and AUCs whose intervals allow for answers that share a respondent, a clip or a player.

The variance is the multiway clustered one of Cameron, Gelbach and Miller ("Robust Inference with Multiway
Clustering"), with no grouping allowed to lower it. A bootstrap is too narrow for the handful of clips that a
study has, so the interval is Wilson's at the effective sample size, with Student's t.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

Verdict = Literal["told apart", "equivalent", "not enough data"]
CHANCE = 0.5
ERROR_RATE = 0.05
OUTSIDE = -1
"""In a grouping, marks the answers that it says nothing about."""


class Estimate(NamedTuple):
    value: float
    effective_answers: float
    """How many independent yes-or-no answers would be as precise."""
    freedom: float
    """Degrees of freedom. Zero if there is one respondent, or one clip of a kind, whose spread is unknown."""

    def interval(self, level: float = 1 - ERROR_RATE) -> tuple[float, float]:
        if self.freedom <= 0:
            return 0.0, 1.0
        spread = float(stdtrit(self.freedom, (1 + level) / 2)) ** 2 / self.effective_answers
        centre = self.value + spread / 2
        reach = (spread * self.value * (1 - self.value) + spread**2 / 4) ** 0.5
        return max((centre - reach) / (1 + spread), 0.0), min((centre + reach) / (1 + spread), 1.0)


def share(hits: np.ndarray, respondents: np.ndarray, clip_groupings: Sequence[np.ndarray]) -> Estimate:
    """The share of answers that are hits. A grouping gives each answer the number of its group."""
    value = float(hits.mean())
    return _estimate(value, (hits - value) / len(hits), respondents, clip_groupings)


def auc(levels: np.ndarray, is_reference: np.ndarray, respondents: np.ndarray, clips: np.ndarray) -> Estimate:
    """The chance that a reference clip is rated more human than another clip. A tie counts half."""
    reference, other = levels[is_reference], levels[~is_reference]
    placements = np.where(is_reference, _below(other, levels), 1 - _below(reference, levels))
    value = min(float(placements[is_reference].mean()), 1.0)
    errors = (placements - value) / np.where(is_reference, len(reference), len(other))
    return _estimate(value, errors, respondents, split(clips, is_reference))


def split(groups: np.ndarray, is_reference: np.ndarray) -> list[np.ndarray]:
    """One grouping for each side that has answers, since each side's clips are a sample of their own."""
    return [np.where(side, groups, OUTSIDE) for side in (is_reference, ~is_reference) if side.any()]


def verdict(estimate: Estimate, margin: float) -> Verdict:
    """A policy that people can tell apart does not pass, however small the difference."""
    low, high = estimate.interval()
    if not low <= CHANCE <= high:
        return "told apart"
    return "equivalent" if within(estimate, margin) else "not enough data"


def within(estimate: Estimate, margin: float) -> bool:
    """Two one-sided tests that the value is nearer to chance than the margin."""
    low, high = estimate.interval(1 - 2 * ERROR_RATE)
    return CHANCE - margin < low and high < CHANCE + margin


def _below(sample: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For each level, the share of the sample that is below it, with half of those that equal it."""
    shares = np.bincount(sample, minlength=levels.max() + 1) / len(sample)
    return (shares.cumsum() - shares / 2)[levels]


def _estimate(
    value: float, errors: np.ndarray, respondents: np.ndarray, clip_groupings: Sequence[np.ndarray]
) -> Estimate:
    """`errors` holds each answer's part in the error of `value`."""
    variance = float(errors @ errors)
    unsteadiness, freedoms = 0.0, []
    for grouping in [respondents, *clip_groupings]:
        inside = grouping != OUTSIDE
        groups, own = grouping[inside], errors[inside] - errors[inside].mean()
        sizes = np.bincount(groups) / len(groups)
        if np.count_nonzero(sizes) < 2:
            return Estimate(value, 0.0, 0.0)
        # Centring hides part of a group's error, the more the larger it is. Unequal groups count as fewer.
        grouped = float((np.bincount(groups, own) ** 2 / (1 - sizes)).sum())
        freedoms.append(1 / float(sizes @ sizes) - 1)
        independent = float(own @ own)
        variance += max(grouped - independent, 0.0)
        unsteadiness += max(grouped, independent) ** 2 / freedoms[-1]
    # Satterthwaite's formula trusts a few groups too much when they happen to agree, hence a ceiling.
    most_freedom = min(freedoms[1:]) * len(clip_groupings)
    if variance < 1e-20:  # every answer agrees
        return Estimate(value, len(errors), min(freedoms[0], most_freedom))
    satterthwaite = variance**2 / unsteadiness if unsteadiness else most_freedom
    return Estimate(value, min(value * (1 - value) / variance, len(errors)), min(satterthwaite, most_freedom))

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
EQUIVALENCE_LEVEL = 1 - 2 * ERROR_RATE
"""The confidence level of the interval that amounts to two one-sided tests."""
OUTSIDE = -1
"""In a grouping, marks the answers that belong to none of its groups."""


class Estimate(NamedTuple):
    """A share or an AUC, with what is needed to give it an interval at any level."""

    value: float
    effective_answers: float
    """How many independent yes-or-no answers would be as precise."""
    degrees_of_freedom: float
    """Zero if there is one respondent, or one clip of a kind, so that their spread is unknown."""

    def interval(self, level: float = 1 - ERROR_RATE) -> tuple[float, float]:
        """Wilson's score interval, with Student's t in place of the normal quantile."""
        if self.degrees_of_freedom <= 0:
            return 0.0, 1.0
        quantile = float(stdtrit(self.degrees_of_freedom, (1 + level) / 2))
        spread = quantile**2 / self.effective_answers
        centre = self.value + spread / 2
        half_width = (spread * self.value * (1 - self.value) + spread**2 / 4) ** 0.5
        low = (centre - half_width) / (1 + spread)
        high = (centre + half_width) / (1 + spread)
        return max(low, 0.0), min(high, 1.0)


def share(hits: np.ndarray, respondents: np.ndarray, clip_groupings: Sequence[np.ndarray]) -> Estimate:
    """The share of answers that are hits. A grouping gives each answer the number of its group."""
    value = float(hits.mean())
    errors = (hits - value) / len(hits)
    return _clustered(value, errors, respondents, clip_groupings)


def auc(levels: np.ndarray, is_reference: np.ndarray, respondents: np.ndarray, clips: np.ndarray) -> Estimate:
    """The chance that a reference clip is rated more human than another clip. A tie counts half."""
    reference = levels[is_reference]
    other = levels[~is_reference]
    placements = np.where(is_reference, _share_below(other, levels), 1 - _share_below(reference, levels))
    value = min(float(placements[is_reference].mean()), 1.0)
    errors = (placements - value) / np.where(is_reference, len(reference), len(other))
    return _clustered(value, errors, respondents, split(clips, is_reference))


def split(groups: np.ndarray, is_reference: np.ndarray) -> list[np.ndarray]:
    """One grouping for the reference's answers and one for the rest, since each has its own clips."""
    return [np.where(side, groups, OUTSIDE) for side in (is_reference, ~is_reference) if side.any()]


def verdict(estimate: Estimate, margin: float) -> Verdict:
    """The verdict on an AUC. A policy that is told apart does not pass, however small the difference."""
    low, high = estimate.interval()
    if not low <= CHANCE <= high:
        return "told apart"
    return "equivalent" if within_margin(estimate, margin) else "not enough data"


def within_margin(estimate: Estimate, margin: float) -> bool:
    """Whether two one-sided tests show that the value is nearer to chance than the margin."""
    low, high = estimate.interval(EQUIVALENCE_LEVEL)
    return CHANCE - margin < low and high < CHANCE + margin


def _share_below(sample: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For each level, the share of the sample that is below it, with half of those that equal it."""
    shares = np.bincount(sample, minlength=levels.max() + 1) / len(sample)
    return (shares.cumsum() - shares / 2)[levels]


def _clustered(
    value: float, errors: np.ndarray, respondents: np.ndarray, clip_groupings: Sequence[np.ndarray]
) -> Estimate:
    """Find the precision of `value` from `errors`, which holds each answer's part in its error."""
    variance = float(errors @ errors)
    satterthwaite_denominator = 0.0
    freedoms = []
    for grouping in [respondents, *clip_groupings]:
        inside = grouping != OUTSIDE
        groups = grouping[inside]
        centred = errors[inside] - errors[inside].mean()
        group_shares = np.bincount(groups) / len(groups)
        if np.count_nonzero(group_shares) < 2:
            return Estimate(value, 0.0, 0.0)
        # Centring hides part of a group's error, and more of it in a larger group.
        grouped_variance = float((np.bincount(groups, centred) ** 2 / (1 - group_shares)).sum())
        independent_variance = float(centred @ centred)
        variance += max(grouped_variance - independent_variance, 0.0)
        # Groups of unequal size count as fewer groups.
        freedom = 1 / float(group_shares @ group_shares) - 1
        freedoms.append(freedom)
        satterthwaite_denominator += max(grouped_variance, independent_variance) ** 2 / freedom

    # Satterthwaite's formula trusts a few groups too much when they happen to agree, hence a ceiling.
    respondent_freedom, *clip_freedoms = freedoms
    most_freedom = min(clip_freedoms) * len(clip_freedoms)
    if variance < 1e-20:  # every answer agrees
        return Estimate(value, len(errors), min(respondent_freedom, most_freedom))
    freedom = variance**2 / satterthwaite_denominator if satterthwaite_denominator else most_freedom
    effective_answers = min(value * (1 - value) / variance, len(errors))
    return Estimate(value, effective_answers, min(freedom, most_freedom))

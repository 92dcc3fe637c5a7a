"""Ratings from wins, draws and losses: Bradley and Terry, "Rank Analysis of Incomplete Block Designs"."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

MEAN_RATING = 1000.0
POINTS_PER_LOGIT = 400 / np.log(10)
"""Elo's scale: a lead of 400 points gives odds of ten to one."""
PRIOR_POINTS = 800.0
"""The standard deviation of ratings before any match. It keeps that of an unbeaten player finite."""
_DRAWS, _TAIL_DEGREES = 20_000, 8


@dataclass(frozen=True)
class Ratings:
    rating: np.ndarray
    """For each player. Their mean, weighted by `weight`, is `MEAN_RATING`."""
    interval: np.ndarray
    """(players, 2): 95% of the posterior."""
    weight: np.ndarray
    """How well the results pin each rating down. With a plain mean, one sweep would widen every interval."""


def rate(points: np.ndarray, rng: np.random.Generator) -> Ratings:
    """`points[a, b]` is how often `a` beat `b`, with a half for each draw.

    Resampling matches would give an unbeaten player an interval of no width, so the interval is Bayesian.
    It is drawn by importance sampling, since after a clean sweep the posterior is far from normal.
    """
    precision = (POINTS_PER_LOGIT / PRIOR_POINTS) ** 2
    mode, curvature = _mode(points, precision)
    normals = rng.standard_normal((_DRAWS, len(points)))
    normals *= np.sqrt(_TAIL_DEGREES / rng.chisquare(_TAIL_DEGREES, (_DRAWS, 1)))
    draws = mode + normals @ np.linalg.cholesky(np.linalg.inv(curvature)).T
    log_weights = (_TAIL_DEGREES + len(points)) / 2 * np.log1p((normals**2).sum(axis=1) / _TAIL_DEGREES)
    log_weights -= precision / 2 * (draws**2).sum(axis=1)
    for winner, loser in np.argwhere(points):
        log_weights += points[winner, loser] * log_expit(draws[:, winner] - draws[:, loser])
    weights, anchor = np.exp(log_weights - log_weights.max()), curvature.diagonal() / curvature.trace()
    mode, draws = mode - mode @ anchor, draws - (draws @ anchor)[:, None]
    interval = np.quantile(draws, [0.025, 0.975], axis=0, weights=weights, method="inverted_cdf").T
    return Ratings(MEAN_RATING + POINTS_PER_LOGIT * mode, MEAN_RATING + POINTS_PER_LOGIT * interval, anchor)


def _mode(points: np.ndarray, precision: float) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest strengths, by Newton's method, and the curvature there."""
    games, strengths = points + points.T, np.zeros(len(points))
    for _ in range(500):
        expected = expit(strengths[:, None] - strengths)
        spread = games * expected * (1 - expected)
        curvature = np.diag(spread.sum(axis=1) + precision) - spread
        step = np.linalg.solve(curvature, (points - games * expected).sum(axis=1) - precision * strengths)
        strengths += step / max(abs(step).max(), 1.0)
        if abs(step).max() < 1e-9:
            break
    return strengths, curvature

"""Ratings from wins, draws and losses: Bradley and Terry, "Rank Analysis of Incomplete Block Designs"."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

MEAN_RATING = 1000.0
POINTS_PER_LOGIT = 400 / np.log(10)
"""Elo's scale: a lead of 400 points gives odds of ten to one."""
PRIOR_POINTS = 800.0
"""The standard deviation of ratings before any match. It keeps that of an unbeaten player finite."""
_SAMPLES = 20_000
_DEGREES_OF_FREEDOM = 8


@dataclass(frozen=True)
class FittedRatings:
    """The ratings of all players, on Elo's scale."""

    rating: np.ndarray
    """For each player. Their mean, weighted by `weight`, is `MEAN_RATING`."""
    interval: np.ndarray
    """(players, 2): 95% of the posterior."""
    weight: np.ndarray
    """How well the results pin each rating down. With a plain mean, one sweep would widen every interval."""


def rate(points: np.ndarray, rng: np.random.Generator) -> FittedRatings:
    """Fit ratings to results. `points[a, b]` is how often `a` beat `b`, with a half for each draw.

    Resampling matches would give an unbeaten player an interval of no width, so the interval is Bayesian.
    It is drawn by importance sampling, since after a clean sweep the posterior is far from normal.
    """
    precision = (POINTS_PER_LOGIT / PRIOR_POINTS) ** 2
    mode, curvature = _mode(points, precision)

    # Samples come from a Student's t distribution around the mode, whose tails cover the posterior's.
    offsets = rng.standard_normal((_SAMPLES, len(points)))
    offsets *= np.sqrt(_DEGREES_OF_FREEDOM / rng.chisquare(_DEGREES_OF_FREEDOM, (_SAMPLES, 1)))
    samples = mode + offsets @ np.linalg.cholesky(np.linalg.inv(curvature)).T

    # A sample's weight is its prior times its likelihood, over the density that it was drawn from.
    squares = (offsets**2).sum(axis=1)
    log_weights = (_DEGREES_OF_FREEDOM + len(points)) / 2 * np.log1p(squares / _DEGREES_OF_FREEDOM)
    log_weights -= precision / 2 * (samples**2).sum(axis=1)
    for winner, loser in np.argwhere(points):
        log_weights += points[winner, loser] * log_expit(samples[:, winner] - samples[:, loser])
    weights = np.exp(log_weights - log_weights.max())

    # Only differences between strengths matter, so they are centred on a weighted mean.
    certainty = curvature.diagonal() / curvature.trace()
    mode = mode - mode @ certainty
    samples = samples - (samples @ certainty)[:, None]
    interval = np.quantile(samples, [0.025, 0.975], axis=0, weights=weights, method="inverted_cdf").T
    return FittedRatings(
        rating=MEAN_RATING + POINTS_PER_LOGIT * mode,
        interval=MEAN_RATING + POINTS_PER_LOGIT * interval,
        weight=certainty,
    )


def _mode(points: np.ndarray, precision: float) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest strengths, by Newton's method, and the curvature there."""
    games = points + points.T
    strengths = np.zeros(len(points))
    for _ in range(500):
        expected = expit(strengths[:, None] - strengths)
        spread = games * expected * (1 - expected)
        curvature = np.diag(spread.sum(axis=1) + precision) - spread
        gradient = (points - games * expected).sum(axis=1) - precision * strengths
        step = np.linalg.solve(curvature, gradient)
        strengths += step / max(abs(step).max(), 1.0)
        if abs(step).max() < 1e-9:
            break
    return strengths, curvature

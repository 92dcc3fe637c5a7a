"""How far apart the two sides lie in each feature, and the largest gaps in plain words."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import stats

from vrena_evaluation.judging.features import Feature, FeatureTable

MOST_TELLS = 6
_MOST_OF_ONE_PART = 3
_SAME_HABIT = {"head_offset": "head_sway", "head_lurch": "head_sway", "hand_jolt": "hand_speed"}
_SAME_HABIT |= {"aim_tracking": "aim_error", "reaction_aim": "reaction_shot"}
_INHUMAN = {
    "aim_error": (0.5, "has a perfect aim"),
    "reaction_aim": (0.12, "reacts instantly"),
    "reaction_shot": (0.12, "reacts instantly"),
}
"""A signal that usually lies below its limit, and below half of the reference's, is named for what it is."""
_LEAST_WINDOWS = 5
_LEAST_DISTANCE = 0.15
_BINS = 24
_PLAINEST_FIRST = {"total": 1.0, "mean": 1.0, "median": 0.9, "peak": 0.85, "low": 0.8, "spread": 0.75}
_OPENINGS = {"median": "usually ", "peak": "at its peak, ", "low": "at its least, "}
_COMPARATIVES = {
    "fast": ("faster", "more slowly"),
    "far": ("further", "less far"),
    "hard": ("harder", "less hard"),
    "high": ("higher", "lower"),
    "long": ("longer", "less long"),
}
_MULTIPLES = dict(
    enumerate(
        ["twice", *(f"{n} times" for n in ["three", "four", "five", "six", "seven", "eight", "nine", "ten"])],
        2,
    )
)
_FRACTIONS = {2: "half", 3: "a third", 4: "a quarter", 5: "a fifth", 10: "a tenth"}


@dataclass(frozen=True)
class FeatureDistance:
    name: str
    unit: str
    distance: float
    """Kolmogorov and Smirnov's: 0 for the same distribution, and 1 for two that do not overlap."""
    wasserstein: float
    """In the feature's unit."""
    reference_mean: float
    candidate_mean: float
    significant: bool
    """At 5% over all features together, with groups as the independent units."""
    words: str
    bin_edges: tuple[float, ...]
    reference_shares: tuple[float, ...]
    candidate_shares: tuple[float, ...]
    """A histogram of windows. The outer bins also hold what lies beyond them."""


def feature_distances(
    reference: FeatureTable, candidate: FeatureTable, groups: tuple[np.ndarray, np.ndarray]
) -> dict[Feature, FeatureDistance]:
    """The features that both sides show, with the furthest apart first."""
    found = {}
    for column, feature in enumerate(reference.features):
        theirs, ours = reference.values[:, column], candidate.values[:, column]
        known = ~np.isnan(theirs), ~np.isnan(ours)
        if min(known[0].sum(), known[1].sum()) >= _LEAST_WINDOWS:
            owners = groups[0][known[0]], groups[1][known[1]]
            level = 0.05 / len(reference.features)
            found[feature] = _distance(feature, theirs[known[0]], ours[known[1]], owners, level)
    return dict(sorted(found.items(), key=lambda pair: -pair[1].distance))


def top_tells(distances: dict[Feature, FeatureDistance]) -> list[FeatureDistance]:
    """One for each signal, in its plainest form that is nearly the strongest, and not all of one part."""
    real = [pair for pair in distances.items() if pair[1].significant and pair[1].distance >= _LEAST_DISTANCE]
    real.sort(key=lambda pair: -round(pair[1].distance * _PLAINEST_FIRST[pair[0].statistic], 2))
    real.sort(key=lambda pair: not _inhuman(pair[0], pair[1].reference_mean, pair[1].candidate_mean))
    tells: dict[str, FeatureDistance] = {}
    parts: Counter[str] = Counter()
    for feature, gap in real:
        part = feature.signal.partition("_")[0]
        habit = _SAME_HABIT.get(feature.signal, feature.signal)
        if habit not in tells and parts[part] < _MOST_OF_ONE_PART:
            tells[habit] = gap
            parts[part] += 1
    return list(tells.values())[:MOST_TELLS]


def in_words(feature: Feature, reference: np.ndarray, candidate: np.ndarray) -> str:
    """Such as "turns its head three times as fast as the reference (92 against 31 °/s)"."""
    sentence, _, occasion = feature.words.partition(",")
    before, adverb, after = re.split("[{}]", sentence)
    theirs, ours = float(reference.mean()), float(candidate.mean())
    figures = f"({_figure(ours, feature.unit)} against {_figure(theirs, feature.unit)})"
    if named := _inhuman(feature, theirs, ours):
        return f"{named}: it {before}less {adverb}{after} than the reference{occasion} {figures}"
    habit = f"how {adverb} it {before.strip()}{after}{occasion}"
    if abs(ours - theirs) <= 0.15 * max(reference.std(), candidate.std()):
        steadier = "less" if candidate.std() < reference.std() else "more"
        return f"differs {steadier} from one stretch to the next than the reference in {habit}"
    if feature.statistic == "spread":
        return f"varies {'more' if ours > theirs else 'less'} than the reference in {habit} {figures}"
    opening = _OPENINGS.get(feature.statistic, "")
    if ratio := _ratio(ours, theirs, feature.grain):
        return f"{opening}{before}{ratio} as {adverb}{after} as the reference{occasion} {figures}"
    more, less = _COMPARATIVES.get(adverb, (f"more {adverb}", f"less {adverb}"))
    return f"{opening}{before}{more if ours > theirs else less}{after} than the reference{occasion} {figures}"


def _inhuman(feature: Feature, theirs: float, ours: float) -> str | None:
    limit, name = _INHUMAN.get(feature.signal, (-np.inf, None))
    return name if feature.statistic in ("mean", "median") and ours < min(limit, theirs / 2) else None


def _distance(
    feature: Feature,
    theirs: np.ndarray,
    ours: np.ndarray,
    owners: tuple[np.ndarray, np.ndarray],
    level: float,
) -> FeatureDistance:
    points = np.unique(np.concatenate([theirs, ours]))
    below = [np.searchsorted(np.sort(side), points, side="right") / len(side) for side in (theirs, ours)]
    gaps = abs(below[0] - below[1])
    cut = points[gaps.argmax()]
    low, high = np.transpose([np.quantile(side, [0.01, 0.99]) for side in (theirs, ours)])
    edges = _edges(points[(points >= low.min()) & (points <= high.max())] if len(points) > 2 else points)
    shares = [np.histogram(side.clip(edges[0], edges[-1]), edges)[0] / len(side) for side in (theirs, ours)]
    return FeatureDistance(
        name=feature.name,
        unit=feature.unit,
        distance=float(gaps.max()),
        wasserstein=float(gaps[:-1] @ np.diff(points)),
        reference_mean=float(theirs.mean()),
        candidate_mean=float(ours.mean()),
        significant=_p_value((theirs <= cut, ours <= cut), owners) < level,
        words=in_words(feature, theirs, ours),
        bin_edges=tuple(edges.tolist()),
        reference_shares=tuple(shares[0].tolist()),
        candidate_shares=tuple(shares[1].tolist()),
    )


def _edges(points: np.ndarray) -> np.ndarray:
    """Bins that each hold the same number of the values that a rounded feature can take."""
    if len(points) < 2:
        return np.linspace(-0.5, 0.5, 4) + points.sum()
    grain = np.diff(points).min()
    levels = (points[-1] - points[0]) / grain + 1
    width = grain * np.ceil(levels / _BINS)
    return points[0] - grain / 2 + width * np.arange(np.ceil(levels * grain / width - 1e-6) + 1)


def _p_value(sides: tuple[np.ndarray, np.ndarray], owners: tuple[np.ndarray, np.ndarray]) -> float:
    """Welch's test of two shares, with each side's variance taken between its groups."""
    variances, freedoms = [], []
    for below, groups in zip(sides, owners, strict=True):
        count = len(np.unique(groups))
        if count < 2:
            return 1.0
        between = (np.bincount(groups, below - below.mean()) ** 2).sum() / len(below) ** 2
        # Groups that all agree leave some doubt, as much as one window in a group's worth.
        variances.append(max(between * count / (count - 1), 1 / (len(below) * count)))
        freedoms.append(count - 1)
    freedom = sum(variances) ** 2 / sum(v**2 / f for v, f in zip(variances, freedoms, strict=True))
    return float(2 * stats.t.sf(abs(sides[0].mean() - sides[1].mean()) / sum(variances) ** 0.5, freedom))


def _ratio(ours: float, theirs: float, grain: float) -> str | None:
    if min(ours, theirs) <= grain / 2 or not 1.4 <= (times := max(ours, theirs) / min(ours, theirs)) < 99:
        return None
    whole = round(times)
    near_whole = abs(times / whole - 1) < 0.07
    if ours < theirs:
        return _FRACTIONS[whole] if near_whole and whole in _FRACTIONS else f"{1 / times:.0%}"
    return _MULTIPLES[whole] if near_whole and whole in _MULTIPLES else f"{times:.2g} times"


def _figure(value: float, unit: str) -> str:
    if unit == "share":
        return f"{value:.0%} of the time"
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) >= 1 else f"{value:.2f}"
    return number + (unit if unit[0] in "°/" else f" {unit}")

"""The classifier two-sample test (Lopez-Paz and Oquab, "Revisiting Classifier Two-Sample Tests").

Windows of one player resemble each other, so whole groups are held out, and whole groups are resampled.
"""

import numpy as np
from scipy import stats
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.special import expit, logit

FOLDS = 5
RESAMPLES = 1000
_MOST_TRAINING_WINDOWS = 2500  # Of each side.
_MOST_PAIRED_AT_ONCE = 1000  # The assignment takes cubic time.
_BINS = 31


def held_out_scores(
    values: np.ndarray, is_candidate: np.ndarray, groups: np.ndarray, rng: np.random.Generator, *, pair: bool
) -> np.ndarray:
    """Each window's chance of being the candidate's, by models that never saw its group.

    Boosted trees find thresholds and interactions, and a linear model adds up many faint differences.
    With `pair`, each group is held out together with those of the other side that are most like it.
    """
    ranks, scores = _ranks(values), np.empty(len(values))
    folds = _folds(is_candidate, _paired(ranks, is_candidate, groups) if pair else groups, rng)
    for fold in np.unique(folds):
        tested = folds == fold
        sides = [np.flatnonzero(~tested & (is_candidate == side)) for side in (False, True)]
        taught = np.concatenate([rng.permutation(side)[:_MOST_TRAINING_WINDOWS] for side in sides])
        scores[tested] = _fit_and_score(ranks[taught], is_candidate[taught], ranks[tested])
    return scores


def auc_with_interval(
    scores: np.ndarray, is_candidate: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> tuple[float, tuple[float, float]]:
    """The chance that a candidate's window outscores a reference's, and its 95% bootstrap interval."""
    levels, level = np.unique(scores, return_inverse=True)

    def auc(weights: np.ndarray) -> float:
        ours, theirs = (
            np.bincount(level, weights * side, len(levels)) for side in (is_candidate, ~is_candidate)
        )
        return float(ours @ (np.cumsum(theirs) - theirs / 2) / (ours.sum() * theirs.sum()))

    strata = _strata(is_candidate, groups)
    drawn = (np.concatenate([rng.choice(each, len(each)) for each in strata]) for _ in range(RESAMPLES))
    aucs = [auc(np.bincount(each, minlength=groups.max() + 1)[groups]) for each in drawn]
    # With few groups the plain percentiles are too narrow. This is Hesterberg's expanded interval.
    fewest = min(len(np.unique(groups[is_candidate == side])) for side in (False, True))
    tail = stats.norm.cdf(np.sqrt(fewest / (fewest - 1)) * stats.t.ppf(0.025, fewest - 1))
    estimate, (low, high) = auc(np.ones(len(scores))), np.quantile(aucs, [tail, 1 - tail]).tolist()
    # Each group teaches as well as being tested, which doubles the variance where the sides are alike.
    below, above = 2**0.5 * max(estimate - low, 0), 2**0.5 * max(high - estimate, 0)
    return estimate, (max(estimate - below, 0.0), min(estimate + above, 1.0))


def _strata(is_candidate: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """The groups that have windows on both sides, on the reference's alone, and on the candidate's alone."""
    ours, theirs = np.unique(groups[is_candidate]), np.unique(groups[~is_candidate])
    strata = np.intersect1d(ours, theirs), np.setdiff1d(theirs, ours), np.setdiff1d(ours, theirs)
    return [each for each in strata if len(each)]


def _paired(ranks: np.ndarray, is_candidate: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Groups merged with their likes on the other side.

    Players are few and differ in style. A fold that took the novices from one side alone would teach that
    novices belong to the other side, and the AUC would fall well below 0.5, in a bot's favour.
    """
    ours, theirs = np.unique(groups[is_candidate]), np.unique(groups[~is_candidate])
    few, many = sorted([np.setdiff1d(ours, theirs), np.setdiff1d(theirs, ours)], key=len)
    if len(few) < FOLDS:
        return groups
    styles = np.zeros((groups.max() + 1, ranks.shape[1]))
    np.add.at(styles, groups, _centred(ranks) / np.bincount(groups)[groups, None])
    places = np.tile(few, -(-len(many) // len(few)))
    merged, blocks = np.arange(len(styles)), -(-len(many) // _MOST_PAIRED_AT_ONCE)
    for block, partners in enumerate(np.array_split(places, blocks)):
        seekers = many[block::blocks]
        chosen, partner = linear_sum_assignment(cdist(styles[seekers], styles[partners], "sqeuclidean"))
        merged[seekers[chosen]] = partners[partner]
    return merged[groups]


def _folds(is_candidate: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Deal groups to folds, each to the fold that has the fewest windows of its side so far."""
    sizes = np.array(
        [np.bincount(groups[is_candidate == side], minlength=groups.max() + 1) for side in (0, 1)]
    )
    count = min(FOLDS, *np.count_nonzero(sizes, axis=1))
    fold_of, filled = np.zeros(groups.max() + 1, int), np.zeros((2, count))
    for stratum in _strata(is_candidate, groups):
        for group in rng.permutation(stratum):
            fold_of[group] = (sizes[:, group] @ filled).argmin()
            filled[:, fold_of[group]] += sizes[:, group]
    return fold_of[groups]


def _ranks(values: np.ndarray) -> np.ndarray:
    """Each value's place among all windows, from 0 to 1. It takes no notice of sides, so it leaks nothing."""
    ranks = stats.rankdata(values, axis=0, nan_policy="omit")
    return (ranks - 0.5) / np.maximum((~np.isnan(values)).sum(axis=0), 1)


def _fit_and_score(taught: np.ndarray, labels: np.ndarray, tested: np.ndarray) -> np.ndarray:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    trees = HistGradientBoostingClassifier(
        max_iter=40,
        learning_rate=0.2,
        max_leaf_nodes=8,
        min_samples_leaf=int(np.clip(len(labels) // 20, 2, 20)),
        max_features=0.3,
        max_bins=_BINS + 2,
        early_stopping=False,
        random_state=0,
    )
    linear = LogisticRegression(class_weight="balanced", max_iter=300, tol=1e-3)
    # The same as C=0.03, which scikit-learn 1.10 deprecates for a parameter that earlier versions lack.
    weights = np.full(len(labels), 0.03)
    # Both give the odds for sides of equal size, so that scores from different folds can be compared.
    with threadpool_limits(1):  # More threads are slower at this size, and would change the last digits.
        odds = trees.fit(_binned(taught), labels).decision_function(_binned(tested)) - logit(labels.mean())
        odds += linear.fit(_centred(taught), labels, weights).decision_function(_centred(tested))
    return expit(odds / 2)


def _binned(ranks: np.ndarray) -> np.ndarray:
    return np.nan_to_num(np.floor(ranks * _BINS), nan=-1)


def _centred(ranks: np.ndarray) -> np.ndarray:
    return np.nan_to_num(ranks - 0.5) * np.sqrt(12)

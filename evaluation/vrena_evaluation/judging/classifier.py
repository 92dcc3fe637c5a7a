"""The classifier two-sample test (Lopez-Paz and Oquab, "Revisiting Classifier Two-Sample Tests").

Windows of one player resemble each other, so whole groups are held out, and whole groups are resampled.
In this module, `is_candidate` and `groups` give the side and the group's number of each window.
"""

import math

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
    """Each window's probability of being the candidate's, from models that never saw its group.

    With `pair`, each group is held out together with the groups of the other side that are most like it.
    """
    ranks = _ranks(values)
    if pair:
        groups = _paired(ranks, is_candidate, groups)
    folds = _folds(is_candidate, groups, rng)
    scores = np.empty(len(values))
    for fold in np.unique(folds):
        tested = folds == fold
        sides = [np.flatnonzero(~tested & (is_candidate == side)) for side in (False, True)]
        training = np.concatenate([rng.permutation(side)[:_MOST_TRAINING_WINDOWS] for side in sides])
        scores[tested] = _fit_and_score(ranks[training], is_candidate[training], ranks[tested])
    return scores


def auc_with_interval(
    scores: np.ndarray, is_candidate: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> tuple[float, tuple[float, float]]:
    """The probability that a candidate's window outscores a reference's, and its 95% bootstrap interval."""
    levels, level_of = np.unique(scores, return_inverse=True)

    def weighted_auc(weights: np.ndarray) -> float:
        candidate = np.bincount(level_of, weights * is_candidate, len(levels))
        reference = np.bincount(level_of, weights * ~is_candidate, len(levels))
        outscored = np.cumsum(reference) - reference / 2  # A tie counts half.
        return float(candidate @ outscored / (candidate.sum() * reference.sum()))

    strata = _strata(is_candidate, groups)
    resampled_aucs = []
    for _ in range(RESAMPLES):
        drawn = np.concatenate([rng.choice(stratum, len(stratum)) for stratum in strata])
        times_drawn = np.bincount(drawn, minlength=groups.max() + 1)
        resampled_aucs.append(weighted_auc(times_drawn[groups]))

    # With few groups the plain percentiles are too narrow. This is Hesterberg's expanded interval.
    fewest = min(len(side) for side in _groups_by_side(is_candidate, groups))
    tail = stats.norm.cdf(np.sqrt(fewest / (fewest - 1)) * stats.t.ppf(0.025, fewest - 1))
    low, high = np.quantile(resampled_aucs, [tail, 1 - tail]).tolist()
    auc = weighted_auc(np.ones(len(scores)))
    # Each group is used for training as well as testing, which doubles the variance if the sides are alike.
    below = 2**0.5 * max(auc - low, 0)
    above = 2**0.5 * max(high - auc, 0)
    return auc, (max(auc - below, 0.0), min(auc + above, 1.0))


def _groups_by_side(is_candidate: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The groups that have windows in the reference, and those that have windows in the candidate."""
    return np.unique(groups[~is_candidate]), np.unique(groups[is_candidate])


def _strata(is_candidate: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """The groups that have windows on both sides, on the reference's alone, and on the candidate's alone."""
    reference, candidate = _groups_by_side(is_candidate, groups)
    strata = [
        np.intersect1d(candidate, reference),
        np.setdiff1d(reference, candidate),
        np.setdiff1d(candidate, reference),
    ]
    return [stratum for stratum in strata if len(stratum)]


def _paired(ranks: np.ndarray, is_candidate: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Renumber the groups so that each is merged with a similar group of the other side.

    Players are few and differ in style. A fold that took the novices from one side alone would teach that
    novices belong to the other side, and the AUC would fall well below 0.5, in a bot's favour.
    """
    reference, candidate = _groups_by_side(is_candidate, groups)
    few, many = sorted([np.setdiff1d(candidate, reference), np.setdiff1d(reference, candidate)], key=len)
    if len(few) < FOLDS:
        return groups
    mean_ranks = np.zeros((groups.max() + 1, ranks.shape[1]))
    np.add.at(mean_ranks, groups, _standardised(ranks) / np.bincount(groups)[groups, None])

    # Each group of the smaller side is repeated, so that they all get about equally many partners.
    repeated = np.tile(few, math.ceil(len(many) / len(few)))
    blocks = math.ceil(len(many) / _MOST_PAIRED_AT_ONCE)
    merged = np.arange(len(mean_ranks))
    for block, partners in enumerate(np.array_split(repeated, blocks)):
        unpaired = many[block::blocks]
        costs = cdist(mean_ranks[unpaired], mean_ranks[partners], "sqeuclidean")
        rows, columns = linear_sum_assignment(costs)
        merged[unpaired[rows]] = partners[columns]
    return merged[groups]


def _folds(is_candidate: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each window's fold. A group goes to the fold that has the fewest windows of its side so far."""
    group_count = groups.max() + 1
    group_sizes = np.array(
        [np.bincount(groups[is_candidate == side], minlength=group_count) for side in (0, 1)]
    )
    fold_count = min(FOLDS, *np.count_nonzero(group_sizes, axis=1))
    fold_sizes = np.zeros((2, fold_count))
    fold_of = np.zeros(group_count, int)
    for stratum in _strata(is_candidate, groups):
        for group in rng.permutation(stratum):
            fold_of[group] = (group_sizes[:, group] @ fold_sizes).argmin()
            fold_sizes[:, fold_of[group]] += group_sizes[:, group]
    return fold_of[groups]


def _ranks(values: np.ndarray) -> np.ndarray:
    """Each value's rank among all windows, from 0 to 1. Ranking ignores the sides, so it leaks no label."""
    ranks = stats.rankdata(values, axis=0, nan_policy="omit")
    known = (~np.isnan(values)).sum(axis=0)
    return (ranks - 0.5) / np.maximum(known, 1)


def _fit_and_score(training: np.ndarray, labels: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """Fit two models, and return the probabilities that their mean log odds give for the tested windows.

    Boosted trees find thresholds and interactions, and a linear model adds up many faint differences.
    """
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
    with threadpool_limits(1):  # More threads are slower at this size, and would change the last digits.
        trees.fit(_binned(training), labels)
        linear.fit(_standardised(training), labels, weights)
        # Both give the odds for sides of equal size, so that scores from different folds can be compared.
        tree_log_odds = trees.decision_function(_binned(tested)) - logit(labels.mean())
        linear_log_odds = linear.decision_function(_standardised(tested))
    return expit((tree_log_odds + linear_log_odds) / 2)


def _binned(ranks: np.ndarray) -> np.ndarray:
    """Ranks as the numbers of their bins. Missing values have the bin −1."""
    return np.nan_to_num(np.floor(ranks * _BINS), nan=-1)


def _standardised(ranks: np.ndarray) -> np.ndarray:
    """Ranks with a mean of 0 and a variance of 1. Missing values get the mean."""
    return np.nan_to_num(ranks - 0.5) * np.sqrt(12)

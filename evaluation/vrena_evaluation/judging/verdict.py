"""Judging a candidate's recordings against a reference's."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike
from vrena_env.games.batching import check_count
from vrena_env.recording.loading import RecordingsLike, arena_of
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress, silent
from vrena_evaluation.judging.agreement import Agreement, agreement
from vrena_evaluation.judging.classifier import FOLDS, auc_with_interval, held_out_scores
from vrena_evaluation.judging.copies import Copies, CopyFinder
from vrena_evaluation.judging.corpus import Corpus, Outline
from vrena_evaluation.judging.features import FeatureTable, Tabulator
from vrena_evaluation.judging.groups import Side, group_windows
from vrena_evaluation.judging.tells import FeatureDistance, feature_distances, top_tells
from vrena_evaluation.judging.windows import WINDOW_S, Sampling, common_sampling

NOTABLE_COPY_SHARE = 0.1
_MIXED_NOISE = 0.2  # Of each feature's standard deviation.


@dataclass(frozen=True)
class Verdict:
    auc: float
    """0.5 if the judge cannot tell the candidate's windows from the reference's, and 1 if it always can."""
    auc_interval: tuple[float, float]
    tells: tuple[str, ...]
    tell_features: tuple[str, ...]
    """The name of the feature behind each tell."""
    features: tuple[FeatureDistance, ...]
    """The furthest apart first."""
    mean_distance: float
    """Over all features. It still orders candidates whose AUCs have all reached 1."""
    copy_share: float
    trained_on_reference: int
    """How many of the reference's recordings the candidate learned from."""
    reference: Side
    candidate: Side
    channels: tuple[str, ...]
    rate_hz: float
    window_s: float
    scores: dict[str, float]
    """By fingerprint, how like the reference each recording of either side seems, from 0 to 1."""
    agreement: Agreement | None
    warnings: tuple[str, ...]


def judge(
    reference: RecordingsLike,
    candidate: RecordingsLike,
    *,
    player: str | None = None,
    arena: ArenaLike | None = None,
    window_s: float | None = None,
    ratings: Mapping[str, float] | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Verdict:
    """Test whether a classifier can tell two sets of recordings apart, and say how.

    With `player`, the candidate is that player's recordings alone.
    `ratings` are people's, by fingerprint and higher for more human, as from `vrena_survey.clip_ratings`.
    `progress` counts recordings.
    """
    check_count("seed", seed, 2**64 - 1, least=0)
    corpora = Corpus.of_reference(reference), Corpus.of_candidate(candidate, player)
    sides = corpora[0].outlines, corpora[1].outlines
    sampling = common_sampling(sides, window_s)
    tables, copies = _examine(*corpora, sampling, _shared_arena(sides, arena), progress)
    groups, described = group_windows(sides, tables, copies.twins)

    rng = np.random.default_rng(seed)
    is_candidate = np.repeat([False, True], [len(table.values) for table in tables])
    values, all_groups = np.vstack([table.values for table in tables]), np.concatenate(groups)
    if sampling.mixed:
        # Resampling leaves faint marks, such as a top speed of 15.9 m/s for 16, which trees would find.
        spread = np.ma.masked_invalid(values).std(axis=0).filled(0)
        values = values + rng.normal(size=values.shape) * _MIXED_NOISE * spread
    by_player = any(side.split_by == "player" for side in described)
    suspicion = held_out_scores(values, is_candidate, all_groups, rng, pair=by_player)
    auc, interval = auc_with_interval(suspicion, is_candidate, all_groups, rng)
    scores = _scores(sides[0], tables[0], suspicion[~is_candidate])
    scores |= _scores(sides[1], tables[1], suspicion[is_candidate])
    distances = feature_distances(tables[0], tables[1], groups)
    tells = top_tells(distances) if interval[0] > 0.5 else []
    learned = corpora[1].trained_on
    overlap = len(learned & {run.fingerprint for run in sides[0]})
    return Verdict(
        auc=auc,
        auc_interval=interval,
        tells=tuple(tell.words for tell in tells),
        tell_features=tuple(tell.name for tell in tells),
        features=tuple(distances.values()),
        mean_distance=float(np.mean([gap.distance for gap in distances.values()] or [0])),
        copy_share=copies.share,
        trained_on_reference=overlap,
        reference=described[0],
        candidate=described[1],
        channels=sampling.channels + ("combat",) * sampling.combat,
        rate_hz=1 / sampling.step_s,
        window_s=sampling.window_s,
        scores=scores,
        agreement=None if ratings is None else agreement(scores, ratings, seed),
        warnings=tuple(_warnings(sides, described, overlap, copies.share, sampling.window_s, window_s)),
    )


def _examine(
    reference: Corpus, candidate: Corpus, sampling: Sampling, arena: Arena | None, progress: Progress
) -> tuple[tuple[FeatureTable, FeatureTable], Copies]:
    """The features and the copies, from one pass over the recordings."""
    theirs, ours = Tabulator(reference, sampling, arena), Tabulator(candidate, sampling, arena)
    finder = CopyFinder(reference, candidate)
    done, total = itertools.count(1), len(reference.outlines) + len(candidate.outlines)
    for number, run in enumerate(candidate):
        ours.add(number, run)
        finder.add_candidate(number, run)
        progress(next(done), total)
    for number, run in enumerate(reference):
        theirs.add(number, run)
        finder.add_reference(number, run)
        progress(next(done), total)
    return (theirs.table(), ours.table()), finder.copies()


def _shared_arena(sides: Sequence[Sequence[Outline]], arena: ArenaLike | None) -> Arena | None:
    runs = [each.first_row for side in sides for each in side]
    if arena is not None:
        return arena_of(runs, arena)
    try:
        return arena_of(runs) if all(run.info.arena for run in runs) else None
    except InputError:  # They name different arenas, or one that is not here. Walls are then left out.
        return None


def _scores(side: Sequence[Outline], table: FeatureTable, suspicion: np.ndarray) -> dict[str, float]:
    sums, windows = np.bincount(table.recording, suspicion), np.bincount(table.recording)
    return {
        side[at].fingerprint: float(1 - sums[at] / windows[at]) for at in map(int, np.flatnonzero(windows))
    }


def _warnings(
    sides: Sequence[Sequence[Outline]],
    described: Sequence[Side],
    overlap: int,
    copy_share: float,
    window_s: float,
    asked_window_s: float | None,
) -> list[str]:
    arenas = [_listed({run.info.arena for run in runs}) for runs in sides]
    modes = [{run.mode for run in runs if run.mode} for runs in sides]
    fewest = min(side.groups for side in described)
    warnings = {
        f"The candidate was trained on {overlap} of the {len(sides[0])} reference recordings, so a low AUC "
        "proves little. Judge it against play that it has not seen.": overlap > 0,
        f"{copy_share:.0%} of the candidate's play is a copy of the reference's, and a copy scores well for "
        "nothing.": copy_share >= NOTABLE_COPY_SHARE,
        f"The reference was played in {arenas[0]}, and the candidate in {arenas[1]}. A map shapes movement, "
        "so the judge may be telling the maps apart.": arenas[0] != arenas[1],
        "The two sides do not play the same game (runs, deathmatch or capture the flag), so the judge may be "
        "telling the games apart.": modes[0] != modes[1],
        f"One side has only {fewest} independent players or recordings, so the interval is unreliable, and a "
        "low AUC may only mean too little to learn from.": fewest < FOLDS,
        f"The recordings are short, so windows last {window_s:.2g} s. Shorter windows give lower AUCs.": (
            asked_window_s is None and window_s < 0.9 * WINDOW_S
        ),
    }
    return [warning for warning, applies in warnings.items() if applies]


def _listed(arenas: Collection[str | None]) -> str:
    return " and ".join(sorted({name.lower() if name else "an unnamed arena" for name in arenas}))

"""Judging a candidate's recordings against a reference's."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike
from vrena_env.games.options import check_count
from vrena_env.recording.loading import RecordingsLike, arena_of
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress, silent
from vrena_evaluation.judging.agreement import Agreement, agreement
from vrena_evaluation.judging.classifier import FOLDS, auc_with_interval, held_out_scores
from vrena_evaluation.judging.copies import Copies, CopyFinder
from vrena_evaluation.judging.corpus import Corpus, Outline
from vrena_evaluation.judging.features import FeatureTable, Tabulator
from vrena_evaluation.judging.groups import Side, group_windows
from vrena_evaluation.judging.hand_tilt import HandAngles, tilt_warning
from vrena_evaluation.judging.tells import FeatureDistance, feature_distances, top_tells
from vrena_evaluation.judging.windows import WINDOW_S, Sampling, common_sampling

NOTABLE_COPY_SHARE = 0.1
_MIXED_NOISE = 0.2  # Of each feature's standard deviation.


@dataclass(frozen=True)
class Verdict:
    """What `judge` returns: how well it tells the two sides apart, and by what."""

    auc: float
    """0.5 if the judge cannot tell the candidate's windows from the reference's, and 1 if it always can."""
    auc_interval: tuple[float, float]
    tells: tuple[str, ...]
    tell_features: tuple[str, ...]
    """The name of the feature behind each tell."""
    features: tuple[FeatureDistance, ...]
    """How the sides differ in each feature, with the furthest apart first."""
    mean_distance: float
    """The mean distance over all features. It still orders candidates whose AUCs have all reached 1."""
    copy_share: float
    """The share of the candidate's play that repeats the reference's."""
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

    Args:
        reference: The play to resemble, as files, folders or recordings.
        candidate: The play to judge, in the same forms.
        player: Judge only this player's recordings among the candidate's.
        arena: The arena that both sides played in. By default it is the one that the recordings name.
        window_s: The length of the windows that the classifier sees, from 1 to 60 s. By default it is 4 s,
            or less if the recordings are short.
        ratings: People's ratings by fingerprint, higher for more human, as `vrena_survey.clip_ratings`
            gives them. The verdict then says how well the judge agrees with them.
        seed: The same seed gives the same verdict.
        progress: Called with the number of recordings read, and their total.
    """
    check_count("seed", seed, 2**64 - 1, least=0)
    reference_corpus = Corpus.of_reference(reference)
    candidate_corpus = Corpus.of_candidate(candidate, player)
    sides = reference_corpus.outlines, candidate_corpus.outlines
    sampling = common_sampling(sides, window_s)
    shared_arena = _shared_arena(sides, arena)
    tables, copies, tilt = _read_sides(reference_corpus, candidate_corpus, sampling, shared_arena, progress)
    groups, summaries = group_windows(sides, tables, copies.originals)

    rng = np.random.default_rng(seed)
    is_candidate = np.repeat([False, True], [len(table.values) for table in tables])
    values = np.vstack([table.values for table in tables])
    all_groups = np.concatenate(groups)
    if sampling.mixed:
        # Resampling leaves faint marks, such as a top speed of 15.9 m/s for 16, which trees would find.
        spread = np.ma.masked_invalid(values).std(axis=0).filled(0)
        values = values + rng.normal(size=values.shape) * _MIXED_NOISE * spread
    by_player = any(side.split_by == "player" for side in summaries)
    window_scores = held_out_scores(values, is_candidate, all_groups, rng, pair=by_player)
    auc, interval = auc_with_interval(window_scores, is_candidate, all_groups, rng)

    scores = _recording_scores(sides[0], tables[0], window_scores[~is_candidate])
    scores |= _recording_scores(sides[1], tables[1], window_scores[is_candidate])
    distances = feature_distances(tables[0], tables[1], groups)
    tells = top_tells(distances) if interval[0] > 0.5 else []
    overlap = len(candidate_corpus.trained_on & {run.fingerprint for run in reference_corpus.outlines})
    warnings = list(_warnings(sides, summaries, overlap, copies.share))
    if tilt and "hand_rotation" in sampling.channels:
        warnings.append(tilt)
    if window_s is None and sampling.window_s < 0.9 * WINDOW_S:
        warnings.append(
            f"The recordings are short, so windows last {sampling.window_s:.2g} s. "
            "Shorter windows give lower AUCs."
        )
    return Verdict(
        auc=auc,
        auc_interval=interval,
        tells=tuple(tell.words for tell in tells),
        tell_features=tuple(tell.name for tell in tells),
        features=tuple(distances.values()),
        mean_distance=float(np.mean([gap.distance for gap in distances.values()] or [0])),
        copy_share=copies.share,
        trained_on_reference=overlap,
        reference=summaries[0],
        candidate=summaries[1],
        channels=(*sampling.channels, "combat") if sampling.combat else sampling.channels,
        rate_hz=1 / sampling.step_s,
        window_s=sampling.window_s,
        scores=scores,
        agreement=None if ratings is None else agreement(scores, ratings, seed),
        warnings=tuple(warnings),
    )


def _read_sides(
    reference: Corpus, candidate: Corpus, sampling: Sampling, arena: Arena | None, progress: Progress
) -> tuple[tuple[FeatureTable, FeatureTable], Copies, str | None]:
    """Each side's features, the copies, and any warning of tilted hands, from one pass over the files."""
    reference_features = Tabulator(reference, sampling, arena)
    candidate_features = Tabulator(candidate, sampling, arena)
    finder = CopyFinder(reference, candidate)
    reference_hands = HandAngles()
    candidate_hands = HandAngles()
    done = itertools.count(1)
    total = len(reference.outlines) + len(candidate.outlines)
    for number, run in enumerate(candidate):
        candidate_features.add(number, run)
        candidate_hands.add(run)
        finder.add_candidate(number, run)
        progress(next(done), total)
    for number, run in enumerate(reference):
        reference_features.add(number, run)
        reference_hands.add(run)
        finder.add_reference(number, run)
        progress(next(done), total)
    tables = reference_features.table(), candidate_features.table()
    return tables, finder.copies(), tilt_warning(reference_hands, candidate_hands)


def _shared_arena(sides: Sequence[Sequence[Outline]], arena: ArenaLike | None) -> Arena | None:
    """The arena that all the recordings were played in. Without one, the distance to walls is not judged."""
    runs = [each.first_row for side in sides for each in side]
    if arena is not None:
        return arena_of(runs, arena)
    try:
        return arena_of(runs) if all(run.info.arena for run in runs) else None
    except InputError:  # They name different arenas, or one that is not here.
        return None


def _recording_scores(
    side: Sequence[Outline], table: FeatureTable, window_scores: np.ndarray
) -> dict[str, float]:
    """For each recording's fingerprint, the mean probability that its windows are the reference's."""
    sums = np.bincount(table.recording, window_scores)
    windows = np.bincount(table.recording)
    return {
        side[number].fingerprint: float(1 - sums[number] / windows[number])
        for number in np.flatnonzero(windows).tolist()
    }


def _warnings(
    sides: Sequence[Sequence[Outline]], summaries: Sequence[Side], overlap: int, copy_share: float
) -> Iterator[str]:
    """The reasons to doubt the AUC. `overlap` counts the reference recordings that the bot learned from."""
    reference, candidate = sides
    if overlap:
        yield (
            f"The candidate was trained on {overlap} of the {len(reference)} reference recordings, "
            "so a low AUC proves little. Judge it against play that it has not seen."
        )
    if copy_share >= NOTABLE_COPY_SHARE:
        yield (
            f"{copy_share:.0%} of the candidate's play is a copy of the reference's, "
            "and a copy scores well for nothing."
        )
    if _arena_names(reference) != _arena_names(candidate):
        yield (
            f"The reference was played in {_arena_names(reference)}, "
            f"and the candidate in {_arena_names(candidate)}. "
            "A map shapes movement, so the judge may be telling the maps apart."
        )
    if _modes(reference) != _modes(candidate):
        yield (
            "The two sides do not play the same game (runs, deathmatch or capture the flag), "
            "so the judge may be telling the games apart."
        )
    fewest = min(side.groups for side in summaries)
    if fewest < FOLDS:
        yield (
            f"One side has only {fewest} independent players or recordings, so the interval is unreliable, "
            "and a low AUC may only mean too little to learn from."
        )


def _arena_names(runs: Sequence[Outline]) -> str:
    names = {run.info.arena.lower() if run.info.arena else "an unnamed arena" for run in runs}
    return " and ".join(sorted(names))


def _modes(runs: Sequence[Outline]) -> set[str]:
    return {run.mode for run in runs if run.mode}

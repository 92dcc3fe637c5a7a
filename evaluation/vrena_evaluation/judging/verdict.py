"""Judging a candidate's recordings against a reference's."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike, arena_of
from vrena_env.errors import InputError
from vrena_env.match.recording import MatchRun
from vrena_env.recording.loading import RecordingsLike, load_recordings
from vrena_env.recording.recording import Recording
from vrena_evaluation.judging.agreement import Agreement, agreement
from vrena_evaluation.judging.classifier import FOLDS, auc_with_interval, held_out_scores
from vrena_evaluation.judging.copies import find_copies
from vrena_evaluation.judging.features import FeatureTable, feature_table
from vrena_evaluation.judging.tells import FeatureDistance, feature_distances, top_tells
from vrena_evaluation.judging.windows import WINDOW_S, common_sampling

LEAST_PLAYERS = FOLDS
NOTABLE_COPY_SHARE = 0.1
_MIXED_NOISE = 0.2  # Of each feature's standard deviation.
Split = Literal["player", "recording"]


@dataclass(frozen=True)
class Side:
    sources: tuple[str, ...]
    recordings: int
    """Those that are long enough for a window."""
    players: int
    windows: int
    split_by: Split
    groups: int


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

    def to_json(self) -> dict[str, Any]:
        """Everything but the histograms."""
        whole = asdict(self)
        for feature in whole["features"]:
            del feature["bin_edges"], feature["reference_shares"], feature["candidate_shares"]
        return whole


def judge(
    reference: RecordingsLike,
    candidate: RecordingsLike,
    *,
    player: str | None = None,
    arena: ArenaLike | None = None,
    window_s: float | None = None,
    ratings: Mapping[str, float] | None = None,
    seed: int = 0,
) -> Verdict:
    """Test whether a classifier can tell two sets of recordings apart, and say how.

    With `player`, the candidate is that player's recordings alone.
    `ratings` are people's, by fingerprint and higher for more human, as from `vrena_survey.clip_ratings`.
    """
    sides = _distinct(load_reference(reference)), _distinct(_candidate(candidate, player))
    sampling = common_sampling(sides, window_s)
    shared_arena = _shared_arena([*sides[0], *sides[1]], arena)
    tables = [feature_table(runs, sampling, shared_arena) for runs in sides]
    copies = find_copies(*sides)
    groups, described = _groups(sides, tables, copies.twins)

    rng = np.random.default_rng(seed)
    is_candidate = np.repeat([False, True], [len(table.values) for table in tables])
    values, all_groups = np.vstack([table.values for table in tables]), np.concatenate(groups)
    if sampling.mixed:
        # Resampling leaves faint marks, such as a top speed of 15.9 m/s for 16, which trees would find.
        values = values + rng.normal(size=values.shape) * _MIXED_NOISE * np.ma.masked_invalid(values).std(
            axis=0
        ).filled(0)
    by_player = any(side.split_by == "player" for side in described)
    suspicion = held_out_scores(values, is_candidate, all_groups, rng, pair=by_player)
    auc, interval = auc_with_interval(suspicion, is_candidate, all_groups, rng)
    scores = {
        runs[number].fingerprint: float(1 - suspicion[is_candidate == side][table.recording == number].mean())
        for side, (runs, table) in enumerate(zip(sides, tables, strict=True))
        for number in np.unique(table.recording)
    }
    distances = feature_distances(tables[0], tables[1], groups)
    tells = top_tells(distances) if interval[0] > 0.5 else []
    learned = {fingerprint for run in sides[1] for fingerprint in run.info.trained_on}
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


def load_reference(reference: RecordingsLike) -> list[Recording]:
    """Its recordings, less the lives of the bots in matches, if people play in any."""
    runs = load_recordings(reference)
    if any(isinstance(run, MatchRun) and run.info.source == "human" for run in runs):
        return [run for run in runs if not isinstance(run, MatchRun) or run.info.source == "human"]
    return runs


def _candidate(candidate: RecordingsLike, player: str | None) -> list[Recording]:
    runs = load_recordings(candidate)
    players = sorted({run.info.player for run in runs})
    if player is not None and player not in players:
        raise InputError(
            f"No candidate recording is by {player!r}. The players are: {', '.join(players[:20])}."
        )
    return [run for run in runs if player in (None, run.info.player)]


def _distinct(runs: Sequence[Recording]) -> list[Recording]:
    """Each run once, since a file that is named twice could be both taught and tested."""
    return list({(run.fingerprint, run.info.seed): run for run in runs}.values())


def _shared_arena(runs: Sequence[Recording], arena: ArenaLike | None) -> Arena | None:
    if arena is not None:
        return arena_of(runs, arena)
    try:
        return arena_of(runs) if all(run.info.arena for run in runs) else None
    except InputError:  # They name different arenas, or one that is not here. Walls are then left out.
        return None


def _groups(
    sides: Sequence[Sequence[Recording]], tables: Sequence[FeatureTable], twins: Mapping[int, int]
) -> tuple[tuple[np.ndarray, np.ndarray], list[Side]]:
    """A group's number for each window. A player, or a run and its copy, is one group across both sides."""
    keys: list[list[Hashable]] = []
    splits: list[Split] = []
    for side, (runs, table) in enumerate(zip(sides, tables, strict=True)):
        by_player = len({runs[number].info.player for number in table.recording}) >= LEAST_PLAYERS
        keys.append([run.info.player if by_player else (side, number) for number, run in enumerate(runs)])
        splits.append("player" if by_player else "recording")
    joined = DisjointSet([*keys[0], *keys[1]])
    for copy, original in twins.items():
        # Held out apart, a copy is scored by a model that learned its original, and the AUC falls below 0.5.
        if splits[1] == "recording" or splits[0] == "recording" or keys[1][copy] not in keys[0]:
            joined.merge(keys[1][copy], keys[0][original])
    numbers: dict[Hashable, int] = {}
    groups, described = [], []
    for runs, table, key, split in zip(sides, tables, keys, splits, strict=True):
        groups.append(np.array([numbers.setdefault(joined[key[n]], len(numbers)) for n in table.recording]))
        used, count = [runs[number] for number in np.unique(table.recording)], len(np.unique(groups[-1]))
        if count < 2:
            raise InputError(
                f"{used[0].name}: its side has no second recording that is long enough and is not a copy of "
                "the same play. The judge learns from some recordings and tests on others: give two or more."
            )
        sources = tuple(sorted({run.info.source for run in used}))
        players = len({run.info.player for run in used})
        described.append(Side(sources, len(used), players, len(table.values), split, count))
    return (groups[0], groups[1]), described


def _warnings(
    sides: Sequence[Sequence[Recording]],
    described: Sequence[Side],
    overlap: int,
    copy_share: float,
    window_s: float,
    asked_window_s: float | None,
) -> list[str]:
    arenas = [_listed({run.info.arena for run in runs}) for runs in sides]
    modes = [{run.match.info.mode for run in runs if isinstance(run, MatchRun)} for runs in sides]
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

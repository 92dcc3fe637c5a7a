"""A round robin of fighters, in which each pair plays from both sides."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from copy import copy
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vrena_env.arena.loading import ArenaLike, load_arena
from vrena_env.batching import check_count
from vrena_env.errors import InputError
from vrena_env.files import PathLike, writing_folder
from vrena_env.match.batch import ARENAS, TIME_LIMIT_S, MatchBatch, check_mode
from vrena_env.match.parquet import save_match
from vrena_env.match.recording import MatchRecording
from vrena_env.progress import Progress, silent
from vrena_env.recording.loading import RecordingsLike, load_recordings
from vrena_env.recording.recording import Recording
from vrena_env.spreadsheet import write_csv
from vrena_evaluation.jobs.workers import Failure, Workers
from vrena_evaluation.tournaments.ratings import rate
from vrena_policies.catalogue import PolicyLike, load_fighter
from vrena_policies.fighting.fighter import Fighter
from vrena_policies.fighting.matches import MatchResult, play_matches
from vrena_policies.rollout import episode_seeds

if TYPE_CHECKING:
    from vrena_evaluation.reporting.reviews import Review

VERSION = 1
SUMMARY = "tournament.json"
PLAYERS = {"ctf": 4, "deathmatch": 2}
MOST_FIGHTERS = 32
RECORDED, RECORDED_FOR_JUDGE = 2, 10
_BATCH_SIZE = 100
_BATCH_S = 30_000  # Of players' time. With every match recorded, a batch then takes about 600 MB.


@dataclass(frozen=True)
class Bout:
    """One match. `first` has the even slots, which in ctf are blue, and `second` the odd ones."""

    first: str
    second: str
    seed: int
    winner: str | None
    first_score: int
    """Its team's, or in a deathmatch its best player's."""
    second_score: int
    first_kills: int
    second_kills: int
    first_deaths: int
    second_deaths: int
    duration_s: float
    recording: str | None


@dataclass(frozen=True)
class Standing:
    rating: float
    rating_interval: tuple[float, float]
    wins: int
    draws: int
    losses: int
    kills: int
    deaths: int
    source: str


@dataclass(frozen=True)
class Tournament:
    setting: dict[str, Any]
    standings: dict[str, Standing]
    """The best first."""
    bouts: list[Bout]
    reviews: dict[str, "Review"] = field(default_factory=dict)
    """What the judge made of each fighter, if there was a reference."""

    def summary(self) -> dict[str, Any]:
        ends = Counter(
            "draws" if bout.winner is None else "first" if bout.winner == bout.first else "second"
            for bout in self.bouts
        )
        return self.setting | {
            "matches": len(self.bouts),
            "policies": {
                name: asdict(standing) | self._believability(name)
                for name, standing in self.standings.items()
            },
            "side_wins": {"first": ends["first"], "second": ends["second"], "draws": ends["draws"]},
        }

    def _believability(self, name: str) -> dict[str, Any]:
        if name not in self.reviews:
            return {}
        verdict = self.reviews[name].verdict
        return {
            "judge_auc": verdict and verdict.auc,
            "judge_auc_interval": verdict and verdict.auc_interval,
            "mean_distance": verdict and verdict.mean_distance,
            "tells": verdict.tells if verdict else (),
            "warnings": self.reviews[name].warnings,
        }


def run_tournament(
    fighters: Sequence[PolicyLike],
    *,
    mode: str = "ctf",
    matches: int = 20,
    players: int | None = None,
    arena: ArenaLike | None = None,
    engine: str = "numba",
    time_limit_s: float = TIME_LIMIT_S,
    score_limit: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    recorded: int | None = None,
    reference: RecordingsLike | None = None,
    force: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Tournament:
    """Each pair plays `matches`, and a lone fighter plays a copy of itself.

    The folder `out` gets the summary, a table of the matches, and the first `recorded` of each pair.
    With a `reference`, the judge sees each fighter's lives in those, and `out` gets a report too.
    """
    mode = check_mode(mode)
    arena, players = load_arena(arena or ARENAS[mode]), PLAYERS[mode] if players is None else players
    check_count("The number of fighters", len(fighters), MOST_FIGHTERS)
    check_count("matches", matches, 100_000, least=2)
    recorded = (RECORDED_FOR_JUDGE if reference else RECORDED) if recorded is None else recorded
    check_count("recorded", recorded, 100_000, least=0)
    references = _references(reference, out, recorded) if reference else []
    trial = MatchBatch(1, mode, players, arena, engine, time_limit_s=time_limit_s, score_limit=score_limit)
    trial.engine.close()
    if matches % 2:
        raise InputError(f"Each pair plays from both sides, so matches must be even. Give {matches + 1}.")
    entrants = _named(
        [load_fighter(each, arena) for each in list(fighters) * (2 if len(fighters) == 1 else 1)]
    )
    rules: dict[str, Any] = {"mode": mode, "engine": engine, "score_limit": trial.setting.score_limit}
    setting = rules | {"time_limit_s": time_limit_s, "arena": arena.name, "players": players, "seed": seed}
    rounds = list(_rounds(list(entrants), matches, recorded if out else 0, players * time_limit_s, seed))
    with writing_folder(out, marker=SUMMARY, force=force) if out else nullcontext() as folder:
        for fighter in entrants.values():  # Compile once, and meet any fault before the work starts.
            play_matches([fighter] * players, [0], time_limit_s=0.2, **rules)
        play = partial(_play, players=players, time_limit_s=time_limit_s, **rules)
        tasks = (
            (number, partial(play, entrants[each.first], entrants[each.second], each.seeds, each.recorded))
            for number, each in enumerate(rounds)
        )
        played: dict[int, list[Bout]] = {}
        total = sum(len(each.seeds) for each in rounds)
        progress(0, total)
        with Workers(jobs, cluster) as workers:
            for number, result in workers.run(tasks, timeout_s=24 * 3600):
                played[number] = _bouts(rounds[number], result, folder)
                progress(sum(map(len, played.values())), total)
            bouts = [bout for number in sorted(played) for bout in played[number]]
            tournament = Tournament(setting, _standings(entrants, bouts, seed), bouts)
            if references and folder:
                from vrena_evaluation.tournaments.believability import write_report

                tournament = write_report(tournament, folder, arena, references, workers)
        if folder:
            (folder / SUMMARY).write_text(
                json.dumps({"version": VERSION} | tournament.summary(), indent=2) + "\n"
            )
            write_csv(
                folder / "matches.csv", [list(vars(bouts[0])), *(list(vars(bout).values()) for bout in bouts)]
            )
    return tournament


def _references(reference: RecordingsLike, out: PathLike | None, recorded: int) -> list[Recording]:
    from vrena_evaluation.judging.corpus import Corpus

    if not (out and recorded):
        raise InputError("The judge needs the matches' recordings. Give --out, and --recorded of 1 or more.")
    runs = list(Corpus.of_reference(load_recordings(reference)))
    for run in runs:
        if run.path and run.path.resolve().is_relative_to(Path(out).resolve()):
            raise InputError(f"{run.path} is part of the reference, and lies in {out}. Choose another --out.")
    return runs


@dataclass(frozen=True)
class _Round:
    """The matches that are played as one batch."""

    first: str
    second: str
    seeds: list[int]
    numbers: range
    recorded: int
    """How many of them, from the first, are recorded."""


def _rounds(names: list[str], matches: int, recorded: int, player_s: float, seed: int) -> Iterator[_Round]:
    pairs = list(combinations(names, 2))
    seeds = episode_seeds(seed, len(pairs) * matches, "tournament")
    size = int(np.clip(_BATCH_S // player_s, 1, _BATCH_SIZE))
    for pair, (a, b) in enumerate(pairs):
        for side, (first, second) in enumerate([(a, b), (b, a)]):
            numbers = range(pair * matches + side, (pair + 1) * matches, 2)
            for start in range(0, len(numbers), size):
                batch = numbers[start : start + size]
                kept = sum(number % matches < recorded for number in batch)
                yield _Round(first, second, [seeds[number] for number in batch], batch, kept)


def _play(
    first: Fighter, second: Fighter, seeds: list[int], recorded: int, *, players: int, **rules: Any
) -> list[tuple[MatchResult, bytes]]:
    """Each result with its recording's file, since a job shares no folder with its caller."""
    results = play_matches(([first, second] * players)[:players], seeds, recorded=recorded, **rules)
    return [(replace(result, recording=None), _file_of(result.recording)) for result in results]


def _file_of(recording: MatchRecording | None) -> bytes:
    if recording is None:
        return b""
    with tempfile.TemporaryDirectory(prefix="vrena-match-") as folder:
        save_match(recording, path := Path(folder, "match.parquet"))
        return path.read_bytes()


def _named(fighters: list[Fighter]) -> dict[str, Fighter]:
    """Fighters that share a name get a number. They are copies, so the caller's keep their names."""
    named: dict[str, Fighter] = {}
    for fighter in map(copy, fighters):
        name = stem = fighter.name or type(fighter).__name__
        number = 1
        while name in named:
            number += 1
            name = f"{stem} ({number})"
        named[name], fighter.name = fighter, name
    return named


def _bouts(
    round_: _Round, results: list[tuple[MatchResult, bytes]] | Failure, folder: Path | None
) -> list[Bout]:
    names, bouts = (round_.first, round_.second), []
    if isinstance(results, Failure):
        raise InputError(f"{' against '.join(names)}: {results.message}")
    for number, (result, file) in zip(round_.numbers, results, strict=True):
        recording = f"match-{number:05d}.parquet" if file else None
        if folder and recording:
            (folder / recording).write_bytes(file)
        scores = (max(result.side_scores[side::2]) for side in range(2))
        counts = (sum(each[side::2]) for each in (result.kills, result.deaths) for side in range(2))
        figures: list[Any] = [*scores, *counts, round(result.duration_s, 2), recording]
        bouts.append(
            Bout(*names, result.seed, None if result.winner is None else names[result.winner % 2], *figures)
        )
    return bouts


def _standings(entrants: dict[str, Fighter], bouts: list[Bout], seed: int) -> dict[str, Standing]:
    names = list(entrants)
    wins, draws = np.zeros((2, len(names), len(names)), int)
    kills, deaths = np.zeros((2, len(names)), int)
    for bout in bouts:
        pair = [names.index(bout.first), names.index(bout.second)]
        wins[pair, pair[::-1]] += bout.winner == bout.first, bout.winner == bout.second
        draws[pair, pair[::-1]] += bout.winner is None
        kills[pair] += bout.first_kills, bout.second_kills
        deaths[pair] += bout.first_deaths, bout.second_deaths
    ratings = rate(wins + draws / 2, np.random.default_rng(seed))
    counts = np.column_stack([wins.sum(axis=1), draws.sum(axis=1), wins.sum(axis=0), kills, deaths]).tolist()
    rows: list[Any] = [
        (ratings.rating[at].item(), tuple(ratings.interval[at].tolist()), *counts[at], entrants[name].source)
        for at, name in enumerate(names)
    ]
    return {names[at]: Standing(*rows[at]) for at in np.argsort(-ratings.rating, kind="stable")}

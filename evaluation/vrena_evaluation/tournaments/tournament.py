"""A round robin of fighters, in which each pair plays from both sides."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike, load_arena
from vrena_env.games.match.batch import ARENAS, TIME_LIMIT_S, MatchBatch, check_mode
from vrena_env.games.options import check_count
from vrena_env.recording.loading import RecordingsLike
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, check_folder, writing_folder
from vrena_env.storage.progress import Progress, silent
from vrena_env.storage.spreadsheet import write_csv
from vrena_evaluation.jobs.entrants import Entrant, entrant_of, listed, numbered, own_arena
from vrena_evaluation.jobs.process import Failure
from vrena_evaluation.jobs.workers import Workers
from vrena_evaluation.judging.corpus import load_reference
from vrena_evaluation.results import Interval, check_kept, versions, write_results
from vrena_evaluation.tournaments.ratings import rate
from vrena_evaluation.tournaments.results import RESULTS_FILE, VERSION, SideWins, Standing, Tournament
from vrena_evaluation.tournaments.rounds import Bout, Round, play_round, rounds_of
from vrena_policies.catalogue import PolicyLike, load_fighter
from vrena_policies.policy import Policy

PLAYERS = {"ctf": 4, "deathmatch": 2}
MOST_FIGHTERS, MOST_MATCHES = 32, 100_000
RECORDED, RECORDED_FOR_JUDGE = 2, 10


def run_tournament(
    policies: PolicyLike | Iterable[PolicyLike],
    out: PathLike | None = None,
    *,
    mode: str = "ctf",
    matches: int = 20,
    players: int | None = None,
    arena: ArenaLike | None = None,
    engine: str = "numba",
    time_limit_s: float = TIME_LIMIT_S,
    score_limit: int | None = None,
    seed: int = 0,
    recorded: int | None = None,
    reference: RecordingsLike | None = None,
    force: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Tournament:
    """Each pair plays `matches`, and a lone fighter plays a copy of itself.

    The folder `out` gets the results, a table of the matches, and the first `recorded` of each pair.
    With a `reference`, the judge sees each fighter's lives in those, and `out` gets a report too.
    """
    mode, policies = check_mode(mode), listed(policies)
    arena = load_arena(arena or own_arena(policies) or ARENAS[mode])
    players = PLAYERS[mode] if players is None else players
    recorded = (RECORDED if reference is None else RECORDED_FOR_JUDGE) if recorded is None else recorded
    _check_counts(len(policies), matches, recorded, seed)
    if reference is not None and not (out and recorded):
        raise InputError("The judge needs the matches' recordings. Give --out, and --recorded of 1 or more.")
    references = [] if reference is None else load_reference(reference)
    if out:
        check_kept([arena.file, *(run.path for run in references)], out)
        check_folder(out, force=force, marker=RESULTS_FILE)
    trial = MatchBatch(1, mode, players, arena, engine, time_limit_s=time_limit_s, score_limit=score_limit)
    trial.engine.close()
    rules: dict[str, Any] = {"mode": mode, "engine": engine, "score_limit": int(trial.setting.score_limit)}
    rules["time_limit_s"] = float(time_limit_s)
    settings = rules | {"arena": arena.name, "arena_fingerprint": arena.fingerprint}
    settings |= {"players": int(players), "matches": int(matches), "seed": int(seed)}
    entrants = numbered([_enter(each, arena) for each in policies] * (2 if len(policies) == 1 else 1))
    rounds = list(rounds_of(entrants, matches, recorded if out else 0, players * time_limit_s, seed))

    with writing_folder(out, marker=RESULTS_FILE, force=force) if out else nullcontext() as folder:
        with Workers(jobs, cluster) as workers:
            for each in entrants:  # Compile once, and meet any fault before the work starts.
                _play([Round(each, each, [0], range(1), 0)], players, rules | {"time_limit_s": 0.2}, workers)
            bouts = _play(rounds, players, rules, workers, folder, progress)
            tournament = Tournament(
                version=VERSION,
                versions=versions(),
                settings=settings,
                matches=len(bouts),
                policies=_standings(entrants, bouts, seed),
                side_wins=_side_wins(bouts),
            )
            if references and folder:
                from vrena_evaluation.tournaments.believability import judge_and_report

                tournament = judge_and_report(tournament, bouts, folder, arena, references, workers, seed)
        if folder:
            write_results(tournament, folder / RESULTS_FILE)
            write_csv(folder / "matches.csv", [Bout._fields, *bouts])
    return tournament


def _check_counts(fighters: int, matches: int, recorded: int, seed: int) -> None:
    check_count("The number of fighters", fighters, MOST_FIGHTERS)
    check_count("matches", matches, MOST_MATCHES, least=2)
    check_count("recorded", recorded, MOST_MATCHES, least=0)
    check_count("seed", seed, 2**64 - 1, least=0)
    if matches % 2:
        raise InputError(f"Each pair plays from both sides, so matches must be even. Give {matches + 1}.")


def _enter(policy: PolicyLike, arena: Arena) -> Entrant:
    load = partial(load_fighter, policy, arena)
    entrant = entrant_of(load(), arena, None if isinstance(policy, Policy) else load)
    if entrant.failure:
        raise InputError(f"{entrant.name}: {entrant.failure.message}")
    return entrant


def _play(
    rounds: Sequence[Round],
    players: int,
    rules: dict[str, Any],
    workers: Workers,
    folder: Path | None = None,
    progress: Progress = silent,
) -> list[Bout]:
    """The matches in the order of their rounds. Their recordings go into `folder`."""
    played: dict[int, list[Bout]] = {}
    done, total = 0, sum(len(each.seeds) for each in rounds)
    progress(done, total)
    tasks = ((number, partial(play_round, each, players, rules)) for number, each in enumerate(rounds))
    for number, result in workers.run(tasks, timeout_s=24 * 3600):
        if isinstance(result, Failure):
            names = dict.fromkeys([rounds[number].first.name, rounds[number].second.name])
            details = "" if result.kind == "refused" else result.details
            raise InputError(f"{' against '.join(names)}: {result.message}\n{details}".strip())
        for bout, file in result:
            if folder and bout.recording:
                (folder / bout.recording).write_bytes(file)
        played[number] = [bout for bout, _ in result]
        progress(done := done + len(result), total)
    return [bout for number in sorted(played) for bout in played[number]]


def _side_wins(bouts: Sequence[Bout]) -> SideWins:
    first = sum(bout.winner == bout.first for bout in bouts)
    second = sum(bout.winner == bout.second for bout in bouts)
    return SideWins(first=first, second=second, draws=len(bouts) - first - second)


def _standings(entrants: Sequence[Entrant], bouts: Sequence[Bout], seed: int) -> dict[str, Standing]:
    number = {each.name: at for at, each in enumerate(entrants)}
    points = np.zeros((len(entrants), len(entrants)))
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for bout in bouts:
        for name, enemy, counts in _sides(bout):
            won, drawn = bout.winner == name, bout.winner is None
            points[number[name], number[enemy]] += won + drawn / 2
            totals[name].update(counts, wins=int(won), draws=int(drawn), losses=int(bout.winner == enemy))
    ratings, standings = rate(points, np.random.default_rng(seed)), {}
    for at in np.argsort(-ratings.rating, kind="stable"):
        entrant = entrants[at]
        fields = {"rating": ratings.rating[at], "rating_interval": Interval(*ratings.interval[at])}
        fields |= {"source": entrant.source, "learned_from": entrant.learned_from, **totals[entrant.name]}
        standings[entrant.name] = Standing.model_validate(fields)
    return standings


def _sides(bout: Bout) -> Iterator[tuple[str, str, dict[str, int]]]:
    """Each side's name, its enemy's, and what it adds to its standing."""
    counted = "score_for", "score_against", "kills", "deaths"
    first = bout.first_score, bout.second_score, bout.first_kills, bout.first_deaths
    second = bout.second_score, bout.first_score, bout.second_kills, bout.second_deaths
    yield bout.first, bout.second, dict(zip(counted, first, strict=True))
    yield bout.second, bout.first, dict(zip(counted, second, strict=True))

"""A tournament's matches, in rounds that are each one job."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from vrena_env.recording.match import MatchRecording
from vrena_env.recording.match_parquet import save_match
from vrena_evaluation.jobs.entrants import Entrant, seed_global_generators
from vrena_policies.fighters.fighter import Fighter
from vrena_policies.fighters.matches import MatchResult, play_matches
from vrena_policies.rollout import episode_seeds

_BATCH_SIZE = 100
_BATCH_S = 30_000  # Of players' time. With every match recorded, a batch then takes about 600 MB.


class Bout(NamedTuple):
    """One match, and its row in `matches.csv`. `first` has the even slots, which in ctf are blue."""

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
class Round:
    """The matches that are played as one batch."""

    first: Entrant
    second: Entrant
    seeds: list[int]
    numbers: range
    recorded: int
    """How many of them, from the first, are recorded."""


def rounds_of(
    entrants: Sequence[Entrant], matches: int, recorded: int, player_s: float, seed: int
) -> Iterator[Round]:
    pairs = list(combinations(entrants, 2))
    seeds = episode_seeds(seed, len(pairs) * matches, "tournament")
    size = int(np.clip(_BATCH_S // player_s, 1, _BATCH_SIZE))
    for pair, (a, b) in enumerate(pairs):
        for side, (first, second) in enumerate([(a, b), (b, a)]):
            numbers = range(pair * matches + side, (pair + 1) * matches, 2)
            for start in range(0, len(numbers), size):
                batch = numbers[start : start + size]
                kept = sum(number % matches < recorded for number in batch)
                yield Round(first, second, [seeds[number] for number in batch], batch, kept)


def play_round(round_: Round, players: int, rules: dict[str, Any]) -> list[tuple[Bout, bytes]]:
    """Each match with its recording's file, since a job shares no folder with its caller."""
    seed_global_generators(round_.seeds[0])
    sides = [cast(Fighter, each.policy()) for each in (round_.first, round_.second)]
    results = play_matches((sides * players)[:players], round_.seeds, recorded=round_.recorded, **rules)
    return [
        (_bout(round_, number, result), _file_of(result.recording))
        for number, result in zip(round_.numbers, results, strict=True)
    ]


def _bout(round_: Round, number: int, result: MatchResult) -> Bout:
    names = round_.first.name, round_.second.name
    return Bout(
        *names,
        seed=result.seed,
        winner=None if result.winner is None else names[result.winner % 2],
        first_score=max(result.side_scores[0::2]),
        second_score=max(result.side_scores[1::2]),
        first_kills=sum(result.kills[0::2]),
        second_kills=sum(result.kills[1::2]),
        first_deaths=sum(result.deaths[0::2]),
        second_deaths=sum(result.deaths[1::2]),
        duration_s=round(result.duration_s, 2),
        recording=None if result.recording is None else f"match-{number:05d}.parquet",
    )


def _file_of(recording: MatchRecording | None) -> bytes:
    if recording is None:
        return b""
    with tempfile.TemporaryDirectory(prefix="vrena-match-") as folder:
        save_match(recording, path := Path(folder, "match.parquet"))
        return path.read_bytes()

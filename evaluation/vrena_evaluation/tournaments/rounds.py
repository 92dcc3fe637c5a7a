"""A tournament's matches, in rounds that are each played as one batch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from vrena_env.recording.match_parquet import save_match
from vrena_evaluation.running.batch_job import BatchJob, Measurements
from vrena_evaluation.running.entrants import Entrant
from vrena_policies.fighters.matches import MatchResult, play_matches
from vrena_policies.policy import Fighter, Policy
from vrena_policies.rollout import episode_seeds

_BATCH_SIZE = 100
_BATCH_S = 30_000  # Of players' time. With every match recorded, a batch then takes about 600 MB.
_TRIAL_S = 0.2


class MatchRules(NamedTuple):
    """What all the matches of a tournament have in common."""

    mode: str
    engine: str
    score_limit: int
    time_limit_s: float
    players: int


class MatchRow(NamedTuple):
    """One match's row in `matches.csv`. `first` has the even slots, which in ctf are blue."""

    first: str
    second: str
    seed: int
    winner: str | None
    first_score: int
    """The score of its team, or in a deathmatch that of its best player."""
    second_score: int
    first_kills: int
    second_kills: int
    first_deaths: int
    second_deaths: int
    duration_s: float
    recording: str | None


@dataclass(frozen=True, eq=False)
class MatchRound(BatchJob):
    """Matches between two entrants, of which the first has the even slots."""

    rules: MatchRules
    numbers: range
    """The numbers of its matches within the tournament."""
    recorded: int
    """How many of them, from the first, are recorded."""

    @property
    def name(self) -> str:
        return f"matches-{self.numbers[0]}"

    @property
    def recording_names(self) -> list[str]:
        return [_recording_name(number) for number in self.numbers[: self.recorded]]

    def play(self, policies: Sequence[Policy]) -> list[MatchResult]:
        rules = self.rules
        return play_matches(
            [cast(Fighter, policies[slot % 2]) for slot in range(rules.players)],
            self.seeds,
            mode=rules.mode,
            engine=rules.engine,
            time_limit_s=rules.time_limit_s,
            score_limit=rules.score_limit,
            recorded=self.recorded,
        )

    def measure(
        self, results: list[MatchResult], policies: Sequence[Policy], act_times_s: list[float]
    ) -> Measurements:
        rows = [self._row(number, result) for number, result in zip(self.numbers, results, strict=True)]
        return {"rows": {column: [getattr(row, column) for row in rows] for column in MatchRow._fields}}

    def save_recordings(self, results: list[MatchResult], folder: Path) -> None:
        for number, result in zip(self.numbers, results, strict=True):
            if result.recording is not None:
                save_match(result.recording, folder / _recording_name(number))

    def _row(self, number: int, result: MatchResult) -> MatchRow:
        return MatchRow(
            first=self.entrants[0].name,
            second=self.entrants[1].name,
            seed=result.seed,
            winner=None if result.winner is None else self.entrants[result.winner % 2].name,
            first_score=max(result.side_scores[0::2]),
            second_score=max(result.side_scores[1::2]),
            first_kills=sum(result.kills[0::2]),
            second_kills=sum(result.kills[1::2]),
            first_deaths=sum(result.deaths[0::2]),
            second_deaths=sum(result.deaths[1::2]),
            duration_s=round(result.duration_s, 2),
            recording=None if result.recording is None else _recording_name(number),
        )


def rounds_of(
    entrants: Sequence[Entrant],
    rules: MatchRules,
    *,
    matches: int,
    recorded: int,
    seed: int,
    cache_key: tuple[Any, ...],
) -> Iterator[MatchRound]:
    """The rounds in which each pair plays `matches`, changing sides each time, and records the first few."""
    pairs = list(combinations(entrants, 2))
    seeds = episode_seeds(seed, len(pairs) * matches, "tournament")
    size = int(np.clip(_BATCH_S // (rules.players * rules.time_limit_s), 1, _BATCH_SIZE))
    for pair_number, pair in enumerate(pairs):
        for side, sides in enumerate([pair, pair[::-1]]):
            of_side = range(pair_number * matches + side, (pair_number + 1) * matches, 2)
            for start in range(0, len(of_side), size):
                numbers = of_side[start : start + size]
                yield MatchRound(
                    entrants=sides,
                    seeds=[seeds[number] for number in numbers],
                    cache_key=cache_key,
                    rules=rules,
                    numbers=numbers,
                    recorded=sum(number % matches < recorded for number in numbers),
                )


def trial_round(entrant: Entrant, rules: MatchRules) -> MatchRound:
    """A very short match of a fighter against itself, in which any fault is surely its own."""
    brief = rules._replace(time_limit_s=_TRIAL_S)
    return MatchRound((entrant, entrant), seeds=[0], cache_key=(), rules=brief, numbers=range(1), recorded=0)


def rows_of(measurements: Measurements) -> list[MatchRow]:
    """The matches that a round measured."""
    columns = [measurements["rows"][column] for column in MatchRow._fields]
    return [MatchRow(*values) for values in zip(*columns, strict=True)]


def _recording_name(number: int) -> str:
    return f"match-{number:05d}.parquet"

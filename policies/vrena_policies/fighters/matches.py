"""Letting fighters play matches, and recording them."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from vrena_env.arena.combat import NOBODY
from vrena_env.arena.physics import TICK_S
from vrena_env.games.match.batch import TIME_LIMIT_S, MatchBatch
from vrena_env.games.match.lineup import Lineup
from vrena_env.games.match.recorder import MatchRecorder
from vrena_env.games.match.state import RUNNING
from vrena_env.recording.match import MatchRecording
from vrena_env.storage.errors import InputError
from vrena_policies.policy import Fighter


@dataclass(frozen=True)
class MatchResult:
    seed: int
    winner: int | None
    """The team in ctf, 0 for blue and 1 for red, and else the slot. A draw has none."""
    side_scores: tuple[int, ...]
    kills: tuple[int, ...]
    """For each slot."""
    deaths: tuple[int, ...]
    duration_s: float
    recording: MatchRecording | None


def play_matches(
    fighters: Sequence[Fighter],
    seeds: Sequence[int],
    *,
    mode: str,
    engine: str = "numba",
    time_limit_s: float = TIME_LIMIT_S,
    score_limit: int | None = None,
    recorded: int = 0,
) -> list[MatchResult]:
    """One whole match for each seed, all at once, with a fighter for each slot. One can have several.

    The first `recorded` of them come with their recordings.
    """
    _check(fighters)
    squads = {
        fighter: [slot for slot, each in enumerate(fighters) if each is fighter] for fighter in fighters
    }
    actions = "body" if any(fighter.actions == "body" for fighter in squads) else "aim"
    ticks_per_step = math.gcd(*(fighter.ticks_per_step for fighter in squads))
    setting = fighters[0].arena, engine, actions, ticks_per_step, time_limit_s, score_limit
    batch = MatchBatch(len(seeds), mode, len(fighters), *setting)
    recordings: dict[int, MatchRecording] = {}
    with closing(batch.engine):
        lineup = Lineup(batch, np.random.default_rng(list(seeds)))
        for fighter, slots in squads.items():
            lineup.seat(fighter, slots)
        batch.reset(True, seeds)
        lineup.restart(np.ones(len(seeds), bool))
        if taped := min(recorded, len(seeds)):
            _seat(MatchRecorder(batch, recordings.__setitem__, taped), squads, taped)
        finished = 0
        while finished < len(seeds):
            batch.step(lineup.actions())
            over = batch.worlds["outcome"] != RUNNING
            if np.count_nonzero(over) > finished:
                finished = int(over.sum())
                for fighter, slots in squads.items():
                    fighter.retire(over.repeat(len(slots)))
    return [
        MatchResult(
            seed=seeds[index],
            winner=None if world["winner"] == NOBODY else int(world["winner"]),
            side_scores=tuple(scores.tolist()),
            kills=tuple(status["kills"].tolist()),
            deaths=tuple(status["deaths"].tolist()),
            duration_s=int(world["ticks"]) * TICK_S,
            recording=recordings.get(index),
        )
        for index, (world, status, scores) in enumerate(
            zip(batch.worlds, batch.status, batch.side_scores(), strict=True)
        )
    ]


def _check(fighters: Sequence[Fighter]) -> None:
    if not fighters or not all(isinstance(fighter, Fighter) for fighter in fighters):
        raise InputError("A match needs a Fighter for each slot. `load_fighter` makes one from a name.")
    if len(arenas := {fighter.arena.name for fighter in fighters}) > 1:
        raise InputError(f"The fighters are in {' and '.join(sorted(arenas))}. Load them all for one arena.")


def _seat(tape: MatchRecorder, squads: dict[Fighter, list[int]], worlds: int) -> None:
    for fighter, slots in squads.items():
        origin = {
            "source": fighter.source,
            "learned_from": fighter.learned_from,
            "trained_on": fighter.trained_on,
        }
        for row in range(worlds * len(slots)):
            tape.seat(slots[row % len(slots)], row // len(slots), player=fighter.player(row), **origin)

"""Plays matches between fighters, and records them."""

import itertools
import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from vrena_env.arena.physics import TICK_S
from vrena_env.games.match.batch import TIME_LIMIT_S, MatchBatch, MatchView
from vrena_env.games.match.lineup import Lineup
from vrena_env.games.match.recorder import MatchRecorder
from vrena_env.recording.match import MatchRecording
from vrena_env.storage.errors import InputError
from vrena_policies.policy import Fighter


@dataclass(frozen=True)
class MatchResult:
    """How one match ended.

    Args:
        seed: The seed that it was played with.
        winner: In ctf the team, 0 for blue and 1 for red. In a deathmatch the slot. None for a draw.
        side_scores: The scores of the two teams in ctf, and of each slot in a deathmatch.
        kills: For each slot.
        deaths: For each slot.
        duration_s: How long it lasted, in the game's time.
        recording: The whole match, if it was recorded.
    """

    seed: int
    winner: int | None
    side_scores: tuple[int, ...]
    kills: tuple[int, ...]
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
    """Play one whole match for each seed, all in one batch, and return the results in order.

    Args:
        fighters: A fighter for each slot, all loaded for one arena. One fighter may fill several slots. In
            ctf, the even slots are blue.
        seeds: Each seeds one match. Together they also seed the fighters' own random choices.
        mode: `ctf` or `deathmatch`.
        engine: The physics engine, `numba` or `pybullet`.
        time_limit_s: When a match ends if no side has reached the score limit.
        score_limit: The score that wins. The default is 3 captures, or 10 in a deathmatch.
        recorded: How many of the first matches come with a recording.
    """
    _check(fighters)
    slots_of: dict[Fighter, list[int]] = {}
    for slot, fighter in enumerate(fighters):
        slots_of.setdefault(fighter, []).append(slot)
    actions = "body" if any(fighter.actions == "body" for fighter in slots_of) else "aim"
    ticks_per_step = math.gcd(*(fighter.ticks_per_step for fighter in slots_of))
    batch = MatchBatch(
        len(seeds),
        mode,
        players=len(fighters),
        arena=fighters[0].arena,
        engine=engine,
        actions=actions,
        ticks_per_step=ticks_per_step,
        time_limit_s=time_limit_s,
        score_limit=score_limit,
    )
    recordings: dict[int, MatchRecording] = {}
    with closing(batch.engine):
        lineup = Lineup(batch, np.random.default_rng(list(seeds)))
        for fighter, slots in slots_of.items():
            lineup.seat(fighter, slots)
        batch.reset(True, seeds)
        lineup.restart(np.ones(len(seeds), bool))
        if recorded_worlds := min(recorded, len(seeds)):
            _name_players(
                MatchRecorder(batch, recordings.__setitem__, recorded_worlds), slots_of, recorded_worlds
            )
        finished = 0
        while finished < len(seeds):
            batch.step(lineup.actions())
            over = batch.is_over()
            if np.count_nonzero(over) > finished:
                finished = int(over.sum())
                for fighter, slots in slots_of.items():
                    fighter.retire(over.repeat(len(slots)))
    side_scores = batch.side_scores()
    return [
        _result(seed, batch.view(world), side_scores[world], recordings.get(world))
        for world, seed in enumerate(seeds)
    ]


def _result(
    seed: int, end: MatchView, side_scores: np.ndarray, recording: MatchRecording | None
) -> MatchResult:
    return MatchResult(
        seed=seed,
        winner=end.winner,
        side_scores=tuple(side_scores.tolist()),
        kills=tuple(end.status["kills"].tolist()),
        deaths=tuple(end.status["deaths"].tolist()),
        duration_s=end.tick * TICK_S,
        recording=recording,
    )


def _check(fighters: Sequence[Fighter]) -> None:
    if not fighters or not all(isinstance(fighter, Fighter) for fighter in fighters):
        raise InputError("A match needs a Fighter for each slot. `load_fighter` makes one from a name.")
    if len(arenas := {fighter.arena.name for fighter in fighters}) > 1:
        raise InputError(f"The fighters are in {' and '.join(sorted(arenas))}. Load them all for one arena.")


def _name_players(recorder: MatchRecorder, slots_of: dict[Fighter, list[int]], worlds: int) -> None:
    """Tell the recorder who plays in each slot of the first `worlds` worlds."""
    for fighter, slots in slots_of.items():
        for row, (world, slot) in enumerate(itertools.product(range(worlds), slots)):
            recorder.seat(
                slot,
                world,
                player=fighter.player(row),
                source=fighter.source,
                learned_from=fighter.learned_from,
                trained_on=fighter.trained_on,
            )

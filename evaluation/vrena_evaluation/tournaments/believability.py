"""Judging a tournament's fighters by its recordings, and writing the report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.recording.match_parquet import load_match
from vrena_env.recording.recording import Recording
from vrena_evaluation.jobs.process import Failure
from vrena_evaluation.jobs.workers import Workers
from vrena_evaluation.reporting.reviews import Review, review
from vrena_evaluation.reporting.tournament_report import tournament_html
from vrena_evaluation.results import REPORT_FILE
from vrena_evaluation.tournaments.results import Standing, Tournament
from vrena_evaluation.tournaments.rounds import Bout

MOST_JUDGED_MATCHES = 24
"""Of each fighter, spread over its opponents."""


def judge_and_report(
    tournament: Tournament,
    bouts: Sequence[Bout],
    folder: Path,
    arena: Arena,
    reference: Sequence[Recording],
    workers: Workers,
    seed: int,
) -> Tournament:
    """The tournament with its verdicts. A fighter that cannot be judged keeps its rating, with a warning."""
    look = partial(review, arena=arena, reference=reference, window_s=None, clips=True, seed=seed)
    tasks = ((name, partial(look, _lives(name, bouts, folder))) for name in tournament.policies)
    seen = {
        name: Review(warnings=(f"It could not be judged. {found.message}",))
        if isinstance(found, Failure)
        else found
        for name, found in workers.run(tasks, timeout_s=3600)
    }
    standings = {
        name: Standing(**dict(standing) | seen[name].believability())
        for name, standing in tournament.policies.items()
    }
    judged = tournament.model_copy(update={"policies": standings})
    (folder / REPORT_FILE).write_text(tournament_html(judged, seen, reference), encoding="utf-8")
    return judged


def _lives(name: str, bouts: Sequence[Bout], folder: Path) -> list[Recording]:
    sides = [
        (bout.recording, int(name == bout.second))
        for bout in bouts
        if bout.recording and name in (bout.first, bout.second)
    ]
    chosen = np.linspace(0, len(sides) - 1, min(len(sides), MOST_JUDGED_MATCHES)).round().astype(int)
    return [
        life
        for file, side in (sides[at] for at in chosen)
        # The path is that of a draft folder, which no message should name.
        for life in replace(load_match(folder / file), path=Path(file)).lives()
        if life.slot % 2 == side
    ]

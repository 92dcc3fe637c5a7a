"""Judging a tournament's fighters by its recordings, and writing the report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.match.parquet import load_match
from vrena_env.recording.recording import Recording
from vrena_evaluation.comparing.results import REPORT_FILE
from vrena_evaluation.jobs.workers import Failure, Workers
from vrena_evaluation.reporting.reviews import Review, review
from vrena_evaluation.reporting.tournament_report import match_report_html

if TYPE_CHECKING:
    from vrena_evaluation.tournaments.tournament import Tournament

MOST_JUDGED_MATCHES = 24
"""Of each fighter, spread over its opponents."""


def write_report(
    tournament: "Tournament", folder: Path, arena: Arena, reference: Sequence[Recording], workers: Workers
) -> "Tournament":
    """The tournament with its reviews. A fighter that cannot be judged keeps its rating, with a warning."""
    look = partial(
        review, arena=arena, reference=reference, window_s=None, clips=True, seed=tournament.setting["seed"]
    )
    tasks = ((name, partial(look, _lives(name, tournament, folder))) for name in tournament.standings)
    seen = {
        name: Review(warnings=(f"It could not be judged. {found.message}",))
        if isinstance(found, Failure)
        else found
        for name, found in workers.run(tasks, timeout_s=3600)
    }
    judged = replace(tournament, reviews={name: seen[name] for name in tournament.standings})
    (folder / REPORT_FILE).write_text(match_report_html(judged, reference), encoding="utf-8")
    return judged


def _lives(name: str, tournament: "Tournament", folder: Path) -> list[Recording]:
    sides = [
        (bout.recording, int(name == bout.second))
        for bout in tournament.bouts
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

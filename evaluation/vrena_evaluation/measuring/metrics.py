"""What is measured in one run, whoever played it, and how each measure is pooled over runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.recording.recording import Recording
from vrena_env.recording.sampling import between, every
from vrena_evaluation.measuring.giveaways import count_giveaways
from vrena_policies.navigators.directions import length

STUCK_M = 2.0
STUCK_S = 3.0
ROUTE_POINTS = 24
_STUCK_STEP_S = 0.1


class Metric(NamedTuple):
    """One measure of an episode, and how it is pooled and shown."""

    name: str
    """Its column in the table of episodes."""
    label: str
    shown: str
    """A format for its values."""
    successes_only: bool = False
    weight: str | None = None
    """The column that weighs each episode, so that the mean is a rate over all of the play."""


SKILL = (
    Metric("success", "Reaches the flag", "{:.0%}"),
    Metric("time_s", "Time (s)", "{:.1f}", successes_only=True),
    Metric("path_m", "Path (m)", "{:.0f}", successes_only=True),
    Metric("hooks_fired", "Hooks fired", "{:.1f}"),
    Metric("stuck_share", "Time stuck", "{:.1%}", weight="time_s"),
    Metric("route_spread_m", "Route variety (m)", "{:.1f}", successes_only=True),
)
GIVEAWAYS = (
    Metric("sways_per_min", "Sways a minute", "{:.1f}", weight="time_s"),
    Metric("inside_walls_share", "Time inside walls", "{:.1%}", weight="time_s"),
    Metric("blind_shot_share", "Shots out of sight", "{:.1%}", weight="blind_shot_chances"),
    Metric("aim_snap_share", "Shots with a snap", "{:.1%}", weight="aim_snap_chances"),
)
METRICS = SKILL + GIVEAWAYS


def measure(run: Recording, arena: Arena) -> dict[str, Any]:
    """One row of the table of episodes. What the recording cannot show is NaN."""
    hooks_fired = hooks_missed = np.nan
    if run.button is not None:
        presses = run.presses()
        hooks_fired = int(presses.sum())
        if run.hooked is not None:
            hooks_missed = int((presses & ~run.hooked).sum())
    counts = count_giveaways(run, arena)
    return {
        "outcome": run.info.outcome,
        # A person's restart, or a log that does not say how it ended, is neither success nor failure.
        "success": np.nan if run.info.outcome in (None, "stopped") else run.succeeded,
        "time_s": round(run.duration_s, 9),
        "path_m": run.path_m,
        "hooks_fired": hooks_fired,
        "hooks_missed": hooks_missed,
        "stuck_share": stuck_share(run),
        **{name: count.rate for name, count in counts.items()},
        "blind_shot_chances": int(counts["blind_shot_share"].out_of),
        "aim_snap_chances": int(counts["aim_snap_share"].out_of),
    }


def played_in(runs: Sequence[Recording], arena: Arena) -> bool:
    """Whether all the runs were played in an arena, going by its name or its fingerprint."""
    name = arena.name.lower()
    fingerprint = arena.fingerprint
    return all(
        (run.info.arena or "").lower() == name or run.info.arena_fingerprint == fingerprint for run in runs
    )


def stuck_share(run: Recording) -> float:
    """The share of the time that lies in spans of 3 s in which the body gets no further than 2 m."""
    span = round(STUCK_S / _STUCK_STEP_S) + 1
    places = between(run.time, run.position, every(run.time, _STUCK_STEP_S))
    if len(places) < span:
        return 0.0
    starts = places[: len(places) - span + 1]
    near_start = [length(places[lag : lag + len(starts)] - starts) < STUCK_M for lag in range(span)]
    begins_stuck_span = np.all(near_start, axis=0)
    in_stuck_span = np.convolve(begins_stuck_span, np.ones(span)) > 0
    return float(in_stuck_span.mean())


def route(run: Recording) -> np.ndarray:
    """Points at even distances along the path, so that it says where a run went and not when."""
    travelled = np.concatenate([[0], np.cumsum(length(np.diff(run.position, axis=0)))])
    return between(travelled, run.position, np.linspace(0, travelled[-1], ROUTE_POINTS))


def route_spreads_m(routes: np.ndarray, succeeded: np.ndarray) -> np.ndarray:
    """How far each successful run lies from the mean route of them all."""
    if succeeded.sum() < 2:
        return np.full(len(routes), np.nan)
    return np.where(succeeded, length(routes - routes[succeeded].mean(axis=0)).mean(axis=1), np.nan)

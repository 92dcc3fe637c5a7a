"""The job that plays one batch of one policy's episodes."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba.core import event

from vrena_env.recording.recording import Recording
from vrena_evaluation.comparing.disturbances import DISTURBANCES, PLAIN
from vrena_evaluation.jobs.entrants import Entrant, seed_global_generators
from vrena_evaluation.jobs.process import time_limit
from vrena_evaluation.measuring.metrics import measure, route
from vrena_policies.policy import Policy
from vrena_policies.rollout import play_batch

BATCH_SIZE = 50
"""A policy's chance follows from its batch's seeds, so this must not depend on the workers."""
KEPT_EPISODES = 200
"""The recordings of each policy's first episodes are saved, judged and drawn."""
_WARM_UP_CALLS = 3
_SETTING_UP_S = 900.0


class Batch(NamedTuple):
    condition: str
    first: int
    seeds: Sequence[int]

    @property
    def kept(self) -> range:
        """Those of its episodes whose recordings are saved."""
        is_kept = self.condition == PLAIN and self.first < KEPT_EPISODES
        return range(self.first, self.first + len(self.seeds) * is_kept)


@dataclass(frozen=True)
class Played:
    rows: pd.DataFrame
    routes: np.ndarray
    thinking_s: float
    decisions: int
    step_ticks: int


def batches_of(seeds: Sequence[int], conditions: Sequence[str]) -> list[Batch]:
    starts = range(0, len(seeds), BATCH_SIZE)
    return [Batch(name, first, seeds[first : first + BATCH_SIZE]) for name in conditions for first in starts]


def play_and_measure(
    entrant: Entrant, batch: Batch, engine: str, time_limit_s: float, timeout_s: float
) -> tuple[Played, list[Recording]]:
    seed_global_generators(batch.seeds[0])
    perturb = None if batch.condition == PLAIN else DISTURBANCES[batch.condition](batch.seeds)
    with time_limit(_SETTING_UP_S) as allow:
        policy = entrant.policy()
        stopwatch = _Stopwatch(policy, timeout_s, allow)
        with event.install_listener("numba:compile", stopwatch):
            runs = play_batch(policy, batch.seeds, engine=engine, time_limit_s=time_limit_s, perturb=perturb)
    rows = [
        {"condition": batch.condition, "episode": batch.first + number, "seed": seed}
        | measure(run, policy.arena)
        for number, (seed, run) in enumerate(zip(batch.seeds, runs, strict=True))
    ]
    # The slowest few calls load or compile kernels, which a running game would have done before.
    calls_s = stopwatch.calls_s
    usual_s = sorted(calls_s)[:-_WARM_UP_CALLS] or calls_s
    decisions = sum(-(-(len(run) - 1) // policy.ticks_per_step) for run in runs)
    thinking_s = float(np.mean(usual_s)) * len(calls_s)
    routes = np.array([route(run) for run in runs])
    played = Played(pd.DataFrame(rows), routes, thinking_s, decisions, policy.ticks_per_step)
    return played, runs[: len(batch.kept)]


class _Stopwatch(event.Listener):
    """Times a policy's decisions, and keeps each under a time limit. Time spent compiling is excused."""

    def __init__(self, policy: Policy, timeout_s: float, allow: Callable[[float], None]) -> None:
        self.calls_s: list[float] = []
        self._act, self._reset, self._timeout_s, self._allow = policy.act, policy.reset, timeout_s, allow
        vars(policy).update(act=self.act, reset=self.reset)

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        self._allow(self._timeout_s)
        self._reset(worlds, rng)

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        self._allow(self._timeout_s)
        start = time.perf_counter()
        actions = self._act(observations, rng)
        self.calls_s.append(time.perf_counter() - start)
        return actions

    def on_start(self, _: object) -> None:
        self._allow(_SETTING_UP_S)

    def on_end(self, _: object) -> None:
        """The next decision brings the limit back."""

"""The job that plays one batch of one policy's episodes, and the folder that keeps it until the end."""

import hashlib
import json
import random
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba.core import event

from vrena_env.arena.arena import Arena
from vrena_env.files import writing_file
from vrena_env.recording.parquet import save_recording
from vrena_env.recording.recording import Recording
from vrena_evaluation.comparing.disturbances import DISTURBANCES, PLAIN
from vrena_evaluation.comparing.entrants import Entrant
from vrena_evaluation.jobs.parcel import arena_digest
from vrena_evaluation.jobs.workers import time_limit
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


@dataclass(frozen=True)
class Played:
    rows: list[dict[str, Any]]
    routes: list[Any]
    thinking_s: float
    decisions: int
    step_ticks: int


def batches_of(seeds: Sequence[int], conditions: Sequence[str]) -> list[Batch]:
    starts = range(0, len(seeds), BATCH_SIZE)
    return [Batch(name, first, seeds[first : first + BATCH_SIZE]) for name in conditions for first in starts]


def play_and_measure(
    entrant: Entrant, batch: Batch, engine: str, time_limit_s: float, timeout_s: float
) -> tuple[Played, list[Recording]]:
    # For policies that draw from the global generators, and not from the one that they are given.
    random.seed(batch.seeds[0])
    np.random.seed(batch.seeds[0] % 2**32)
    meddle = None if batch.condition == PLAIN else DISTURBANCES[batch.condition](batch.seeds)
    with time_limit(_SETTING_UP_S) as allow:
        policy = entrant.policy()
        stopwatch = _Stopwatch(policy, timeout_s, allow)
        with event.install_listener("numba:compile", stopwatch):
            runs = play_batch(policy, batch.seeds, engine=engine, time_limit_s=time_limit_s, meddle=meddle)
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
    played = Played(rows, [route(run).tolist() for run in runs], thinking_s, decisions, policy.ticks_per_step)
    return played, runs if batch.condition == PLAIN and batch.first < KEPT_EPISODES else []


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


class Shelf:
    """One policy's finished batches. Its folder is named after all that decides them, this release included.

    So a comparison that is run again finds what it can use, and never what it cannot.
    """

    def __init__(self, root: Path, entrant: Entrant, arena: Arena, settings: Sequence[object]) -> None:
        deciding = version("vrena"), entrant.name, entrant.identity, arena_digest(arena), *settings
        self._folder = root / hashlib.sha256(repr(deciding).encode()).hexdigest()[:16]
        self.recordings = self._folder / "recordings"

    def get(self, batch: Batch) -> Played | None:
        try:
            played = Played(**json.loads(self._file(batch).read_text()))
        except (OSError, ValueError, TypeError):
            return None
        kept = played.rows if batch.condition == PLAIN and batch.first < KEPT_EPISODES else []
        return played if all(self._recording(row["episode"]).is_file() for row in kept) else None

    def put(self, batch: Batch, played: Played, runs: Sequence[Recording]) -> None:
        for episode, run in enumerate(runs, batch.first):
            save_recording(run, self._recording(episode), force=True)
        with writing_file(self._file(batch), force=True) as draft:
            draft.write_text(json.dumps(asdict(played)))

    def copy_recordings(self, folder: Path) -> None:
        shutil.copytree(self.recordings, folder, ignore=shutil.ignore_patterns(".*"))

    def _file(self, batch: Batch) -> Path:
        return self._folder / f"{batch.condition}-{batch.first}.json"

    def _recording(self, episode: int) -> Path:
        return self.recordings / f"episode-{episode:05d}.parquet"

"""One batch of one policy's episodes in a comparison."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from vrena_env.arena.physics import TICK_S
from vrena_env.recording.parquet import save_recording
from vrena_env.recording.recording import Recording, Task
from vrena_evaluation.comparing.disturbances import DISTURBANCES, PLAIN
from vrena_evaluation.measuring.metrics import measure, route
from vrena_evaluation.running.batch_job import BatchJob, Measurements
from vrena_policies.policy import Policy
from vrena_policies.rollout import play_batch

BATCH_SIZE = 50
"""A policy's random draws follow from its batch's seeds, so the size must not depend on the workers."""
KEPT_EPISODES = 200
"""The recordings of each policy's first episodes are saved, judged and drawn."""
_WARM_UP_CALLS = 3


@dataclass(frozen=True, eq=False)
class EpisodeBatch(BatchJob):
    """Episodes of one entrant in one condition."""

    condition: str
    first: int
    """The number of its first episode."""
    engine: str
    time_limit_s: float
    task: Task = "flag"

    @property
    def name(self) -> str:
        return f"{self.condition}-{self.first}"

    @property
    def recording_names(self) -> list[str]:
        if self.condition != PLAIN or self.first >= KEPT_EPISODES:
            return []
        return [f"episode-{self.first + number:05d}.parquet" for number in range(len(self.seeds))]

    def play(self, policies: Sequence[Policy]) -> list[Recording]:
        perturb = None if self.condition == PLAIN else DISTURBANCES[self.condition](self.seeds)
        return play_batch(
            policies[0],
            self.seeds,
            engine=self.engine,
            time_limit_s=self.time_limit_s,
            perturb=perturb,
            task=self.task,
        )

    def measure(
        self, runs: list[Recording], policies: Sequence[Policy], act_times_s: list[float]
    ) -> Measurements:
        (policy,) = policies
        rows = [
            {"condition": self.condition, "episode": episode, "seed": seed}
            | measure(run, policy.arena, self.task)
            for episode, (seed, run) in enumerate(zip(self.seeds, runs, strict=True), self.first)
        ]
        # The slowest few calls load or compile kernels, which a running game would have done before.
        usual_times_s = sorted(act_times_s)[:-_WARM_UP_CALLS] or act_times_s
        return {
            "rows": pd.DataFrame(rows).to_dict("list"),
            "routes": [route(run).tolist() for run in runs],
            "thinking_s": float(np.mean(usual_times_s)) * len(act_times_s),
            "decisions": sum(math.ceil((len(run) - 1) / policy.ticks_per_step) for run in runs),
            "step_ticks": int(policy.ticks_per_step),
        }

    def save_recordings(self, runs: list[Recording], folder: Path) -> None:
        for name, run in zip(self.recording_names, runs, strict=False):
            save_recording(run, folder / name)


def decision_costs(batches: Sequence[Measurements]) -> dict[str, float]:
    """A policy's `decision_us` and `compute_ms_per_s`, from all of its batches."""
    decision_s = sum(batch["thinking_s"] for batch in batches) / sum(batch["decisions"] for batch in batches)
    step_s = batches[0]["step_ticks"] * TICK_S
    return {"decision_us": 1e6 * decision_s, "compute_ms_per_s": 1e3 * decision_s / step_s}

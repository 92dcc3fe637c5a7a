"""How recording, refining, training and loading a bot grow from 1,000 recordings to 10,000.

The kinds bc, neuralgas and irl are measured too, if they are named: python benchmarks/scale_bots.py bc irl
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scaling import growth

from vrena_env import save_recording
from vrena_policies import load_policy, play, train
from vrena_policies.learned import default_recordings
from vrena_policies.rollout import record_policy

SIZES = 1000, 10_000


def record(job: tuple[int, Path]) -> None:
    """`ppo` decides quickly, so this times the recording and not the policy."""
    episodes, folder = job
    record_policy(load_policy("ppo"), episodes, folder / "recorded")


def learn(job: tuple[str, Path]) -> None:
    kind, folder = job
    train(kind, folder / "runs").save(folder / kind)


def load(bot: Path | str) -> None:
    next(play(load_policy(bot), [0], time_limit_s=1))


def write_runs(folders: list[Path]) -> None:
    """Shifted copies of the pilots' runs fill a bot as more play would, without the minutes of piloting."""
    runs = default_recordings(load_policy("random").arena)
    rng = np.random.default_rng(0)
    for number in range(max(SIZES)):
        run = runs[number % len(runs)]
        shift = rng.normal(0, (0.4, 0, 0.4))
        moved = {name: getattr(run, name) + shift for name in ("position", "head_position", "hand_position")}
        first, *others = (
            folder / "runs" / f"{number:05d}.parquet"
            for folder, size in zip(folders, SIZES, strict=True)
            if number < size
        )
        save_recording(replace(run, **moved), first)
        for other in others:
            other.parent.mkdir(parents=True, exist_ok=True)
            other.hardlink_to(first)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(size)) for size in SIZES]
        write_runs(folders)
        for name in "ppo", "casebased":  # So that no job pays for compiling.
            load(name)
        growth("record ppo", record, *zip(SIZES, folders, strict=True))
        for kind in "lookup", "casebased", *sys.argv[1:]:
            growth(
                "refine" if kind == "lookup" else f"train {kind}",
                learn,
                *((kind, folder) for folder in folders),
            )
        growth("load the casebased bot, and play 1 s", load, *(folder / "casebased" for folder in folders))


if __name__ == "__main__":
    main()

"""The table of docs/policies.md: each built-in policy on the seeds that `vrena compare` uses.

python benchmarks/policies.py [ARENA [POLICY...]]
"""

import sys

import numpy as np
from scipy.stats import binomtest

from vrena_policies.catalogue import builtin_policies, load_policy
from vrena_policies.rollout import episode_seeds, play

EPISODES = 200


def row(name: str, arena: str) -> str:
    runs = list(play(load_policy(name, arena), episode_seeds(0, EPISODES, "compare")))
    times_s = [run.duration_s for run in runs if run.info.outcome == "flag"]
    low, high = binomtest(len(times_s), len(runs)).proportion_ci(method="wilson")
    shots_per_s = sum(run.presses().sum() for run in runs) / sum(run.duration_s for run in runs)
    median = f"{np.median(times_s):.1f} s" if times_s else "none"
    rate = f"{len(times_s) / len(runs):.1%} | {low:.1%} to {high:.1%}"
    return f"| `{name}` | {rate} | {median} | {shots_per_s:.1f} |"


if __name__ == "__main__":
    arena, *names = sys.argv[1:] or ["contrast"]
    print(
        "| Policy | Reached the flag | 95% interval | Median time | Shots a second |\n|---|---|---|---|---|"
    )
    for name in names or builtin_policies():
        print(row(name, arena), flush=True)

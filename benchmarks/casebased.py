"""How long one decision of the case-based navigator takes, with few cases and with 100,000."""

import time
from dataclasses import replace

import numpy as np

from vrena_env.arena.loading import load_arena
from vrena_policies.learned import default_recordings
from vrena_policies.navigators.casebased.navigator import CaseBased
from vrena_policies.rollout import episode_seeds, play_batch
from vrena_policies.training import train


def timed(policy: CaseBased) -> dict[str, list[float]]:
    """Play single runs, and time each decision and each search within one."""
    times: dict[str, list[float]] = {"_decide": [], "search": []}

    def watch(owner: object, name: str) -> None:
        method = getattr(owner, name)

        def wrapper(*arguments: object) -> object:
            start = time.perf_counter()
            result = method(*arguments)
            times[name].append(1000 * (time.perf_counter() - start))
            return result

        setattr(owner, name, wrapper)

    play_batch(policy, [0])
    watch(policy, "_decide")
    watch(policy.chooser, "search")
    for seed in episode_seeds(0, 12, "benchmark"):
        play_batch(policy, [seed])
    return times


def main() -> None:
    arena = load_arena("contrast")
    rng = np.random.default_rng(0)
    runs = default_recordings(arena)
    # Shifted copies fill the index as more play would, without the minutes that recording it takes.
    shifted = [replace(run, position=run.position + rng.normal(0, (0.4, 0, 0.4))) for run in runs * 14]
    moved = [
        replace(
            new,
            head_position=old.head_position + new.position - old.position,
            hand_position=old.hand_position + (new.position - old.position)[:, None],
        )
        for old, new in zip(runs * 14, shifted, strict=True)
    ]
    for recordings in runs, [*runs, *moved]:
        policy = CaseBased(arena, train("casebased", recordings))
        times = timed(policy)
        print(
            f"{len(policy.cases):>7,} cases: a decision takes {np.mean(times['_decide']):.2f} ms on average "
            f"(99th percentile {np.percentile(times['_decide'], 99):.2f}); "
            f"a search of the index with its rehearsals, {np.median(times['search']):.2f} ms at the median"
        )


if __name__ == "__main__":
    main()

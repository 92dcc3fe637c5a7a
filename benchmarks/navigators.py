"""The tables of docs/navigators.md: giveaways, and `casebased` by number of recordings and by difficulty.

It takes about ten minutes. Every recording in it is synthetic.
"""

import numpy as np

from vrena_env import Recording, load_arena
from vrena_evaluation import giveaway_rates, judge
from vrena_evaluation.judging.copies import find_copies
from vrena_policies import Policy, load_policy, play, train
from vrena_policies.navigators.casebased.navigator import CaseBased
from vrena_policies.rollout import episode_seeds

EPISODES = 200


def main() -> None:
    arena = load_arena("contrast")
    taught = list(play(load_policy("pilot"), episode_seeds(0, 1000, "record")))
    unseen = list(play(load_policy("pilot@cohort=2"), episode_seeds(1, EPISODES, "record")))

    def row(label: str, runs: list[Recording], learned_from: list[Recording] | None = None) -> None:
        times = [run.duration_s for run in runs if run.info.outcome == "flag"]
        text = f"{label:<28} flag {len(times) / len(runs):.1%}, median {np.median(times):.1f} s"
        text += "".join(f", {name} {rate:.4f}" for name, rate in giveaway_rates(runs, arena=arena).items())
        if learned_from:
            verdict = judge(unseen, runs)
            low, high = verdict.auc_interval
            text += f", AUC {verdict.auc:.2f} ({low:.2f} to {high:.2f})"
            text += f", copied {find_copies(learned_from, runs).share:.0%}"
        print(text, flush=True)

    def played(policy: Policy) -> list[Recording]:
        return list(play(policy, episode_seeds(0, EPISODES, "compare")))

    row("the 100 pilot runs", taught[:100])
    row("lookup, 100", played(load_policy(train("lookup", taught[:100]))), taught[:100])
    for count in 1000, 100, 30, 10, 3:
        row(f"casebased, {count}", played(load_policy(train("casebased", taught[:count]))), taught[:count])
    bot = train("casebased", taught[:100])
    for difficulty in "0..3", "3..7", "7..10":
        row(f"casebased, 100, {difficulty}", played(CaseBased(arena, bot, difficulty=difficulty)))


if __name__ == "__main__":
    main()

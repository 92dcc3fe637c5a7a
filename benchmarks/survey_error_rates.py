"""How often the tally's intervals and verdicts are wrong, on simulated studies whose true AUC is known."""

import numpy as np

from vrena_survey.tally.intervals import Estimate, verdict
from vrena_survey.tally.simulation import StudyModel

STUDIES = 4000
MARGIN = 0.1
DESIGNS = [
    ("2 clips each, 30 respondents", 30, {"clips": 2}),
    ("10 clips each, 30 respondents", 30, {"clips": 10}),
    ("5 clips that differ widely, 100 respondents", 100, {"clips": 5, "clip_spread": 0.3}),
    ("30 clips, 3 respondents of uneven skill", 3, {"clips": 30, "skill_spread": 0.15}),
    ("8 of 40 clips each, 100 respondents", 100, {"clips": 40, "seen": 8}),
    ("20 clips by 3 players, 40 respondents", 40, {"clips": 20, "players": 3, "clip_spread": 0.3}),
    ("20 pairs, 40 respondents", 40, {"clips": 20, "paired": True}),
]


def simulate(model: StudyModel, respondents: int, rng: np.random.Generator) -> list[Estimate]:
    return [model.estimate(respondents, rng) for _ in range(STUDIES)]


def main() -> None:
    rng = np.random.default_rng(0)
    print(f"{'Design':<46}{'interval misses':>16}{'false told apart':>18}{'false equivalent':>18}")
    for name, respondents, design in DESIGNS:
        same = simulate(StudyModel(auc=0.5, **design), respondents, rng)
        apart = simulate(StudyModel(auc=0.5 + MARGIN, **design), respondents, rng)
        lows, highs = np.array([estimate.interval() for estimate in apart]).T
        misses = np.mean((lows > 0.5 + MARGIN) | (highs < 0.5 + MARGIN))
        told_apart = np.mean([verdict(estimate, MARGIN) == "told apart" for estimate in same])
        equivalent = np.mean([verdict(estimate, MARGIN) == "equivalent" for estimate in apart])
        print(f"{name:<46}{misses:>16.1%}{told_apart:>18.1%}{equivalent:>18.1%}")


if __name__ == "__main__":
    main()

"""How a reinforcement learner did while it trained."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from vrena_env.storage.spreadsheet import write_csv
from vrena_policies import stored
from vrena_policies.bot import Bot

ARRAY, TABLE, PICTURE = "learning_curve", "learning_curve.csv", "learning_curve.png"
COLUMNS = "steps", "episodes", "success_rate", "mean_return"
_LEAST_EPISODES = 200


class LearningCurve:
    """Has a row for each few hundred training runs. These explore, so the finished bot does better."""

    def __init__(self, earlier: Bot | None = None) -> None:
        self.steps = int(stored.whole_numbers(earlier, "steps", within=stored.COUNTS)) if earlier else 0
        self._rows = _rows_of(earlier).tolist() if earlier else []
        self._endings: list[tuple[float, float]] = []

    def note(self, successes: Iterable[float], returns: Iterable[float]) -> None:
        self._endings += zip(successes, returns, strict=True)

    def advance(self, steps: int) -> None:
        self.steps += steps
        if len(self._endings) >= _LEAST_EPISODES:
            self._rows.append([self.steps, len(self._endings), *np.mean(self._endings, axis=0).tolist()])
            self._endings = []

    def arrays(self) -> dict[str, np.ndarray]:
        return {"steps": np.array(self.steps), ARRAY: np.reshape(self._rows, (-1, len(COLUMNS)))}

    def summary(self) -> dict[str, JsonValue]:
        rate = round(self._rows[-1][2], 3) if self._rows else None
        return {"steps": self.steps, "training_success_rate": rate}


def write_learning_curve(bot: Bot, folder: Path) -> None:
    """Put the curve beside a bot's arrays, as a table and a picture, if it has one."""
    if ARRAY not in bot.arrays:
        return
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    rows = _rows_of(bot)
    table = [
        [int(steps), int(runs), round(rate, 4), round(mean, 3)] for steps, runs, rate, mean in rows.tolist()
    ]
    write_csv(folder / TABLE, [COLUMNS, *table])
    figure = Figure(figsize=(6, 4), layout="constrained")
    success, returns = figure.subplots(2, sharex=True)
    success.plot(rows[:, 0], rows[:, 2])
    success.set_title(f"{bot.manifest.kind} in {bot.manifest.arena}, while it trained", parse_math=False)
    success.set(ylabel="Reached the flag", ylim=(-0.03, 1.03))
    success.yaxis.set_major_formatter(PercentFormatter(1))
    returns.plot(rows[:, 0], rows[:, 3])
    returns.set(xlabel="Steps", ylabel="Mean return")
    returns.xaxis.set_major_formatter(EngFormatter())
    figure.savefig(folder / PICTURE, dpi=90)


def _rows_of(bot: Bot) -> np.ndarray:
    return stored.numbers(bot, ARRAY, stored.length(bot, ARRAY), len(COLUMNS), within=(-1e15, 1e15))

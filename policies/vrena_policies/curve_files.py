"""Writes a learning curve into a bot's folder, as a table and as a picture."""

from pathlib import Path

import numpy as np

from vrena_env.storage.spreadsheet import write_csv

ARRAY = "learning_curve"
TABLE = "learning_curve.csv"
PICTURE = "learning_curve.png"
COLUMNS = "steps", "episodes", "success_rate", "mean_return"


def write_learning_curve(rows: np.ndarray, title: str, folder: Path) -> None:
    """Write the two files. Each of the `rows` has a value for each of the `COLUMNS`."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    table = [
        [int(steps), int(runs), round(rate, 4), round(mean, 3)] for steps, runs, rate, mean in rows.tolist()
    ]
    write_csv(folder / TABLE, [COLUMNS, *table])

    steps, _, success_rates, mean_returns = rows.T
    figure = Figure(figsize=(6, 4), layout="constrained")
    upper, lower = figure.subplots(2, sharex=True)
    upper.plot(steps, success_rates)
    upper.set_title(title, parse_math=False)
    upper.set(ylabel="Reached the goal", ylim=(-0.03, 1.03))
    upper.yaxis.set_major_formatter(PercentFormatter(1))
    lower.plot(steps, mean_returns)
    lower.set(xlabel="Steps", ylabel="Mean return")
    lower.xaxis.set_major_formatter(EngFormatter())
    figure.savefig(folder / PICTURE, dpi=90)

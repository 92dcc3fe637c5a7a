"""The report's charts, as SVG."""

import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vrena_evaluation.comparing.results import Standing
from vrena_evaluation.results import Estimate, auc_of

_STYLE: Any = {
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa3af",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eceff3",
    "text.parse_math": False,  # A policy's name may hold a dollar sign.
    "svg.hashsalt": "vrena",
}
_PALETTE = [
    "#1f6feb",
    "#e0711b",
    "#1a9a6c",
    "#c2408f",
    "#7a56d6",
    "#b39007",
    "#0f9bb5",
    "#d2403a",
    "#5f8a1c",
    "#8a5a3c",
    "#56637a",
]
_MOST_NAMED = 14


class Series(NamedTuple):
    label: str
    points: dict[str, Standing]
    """By their value of the name that is swept along the chart."""


def colour(number: int) -> str:
    return _PALETTE[number % len(_PALETTE)]


@mpl.rc_context(_STYLE)
def skill_against_believability(standings: Mapping[str, Standing]) -> bytes:
    """Success against the AUC, and time against feature distance. Points carry their leaderboard places."""
    figure = Figure(figsize=(11, 4.3), layout="constrained")
    panels = figure.subplots(1, 2)
    for axes, metric in zip(panels, ("success", "time_s"), strict=True):
        for number, (name, standing) in enumerate(standings.items()):
            across, up = standing.metrics.get(metric), auc_of(standing)
            if metric == "time_s" and standing.mean_distance is not None:
                up = Estimate(value=standing.mean_distance)
            if across and up:
                _place(axes, number, name if metric == "success" else None, across, up)
    _auc_axis(panels[0], [each.judge_auc or 1 for each in standings.values()])
    panels[0].set(xlim=(-0.05, 1.05), xlabel="Reaches the flag →")
    panels[0].xaxis.set_major_formatter(PercentFormatter(1))
    panels[1].set_xlabel("Time to the flag in seconds (faster →)")
    panels[1].set_ylabel("Feature distance (more like the reference →)")
    panels[1].margins(0.08)
    panels[1].set(xlim=panels[1].get_xlim()[::-1], ylim=(panels[1].get_ylim()[1], 0))
    if len(standings) <= _MOST_NAMED:
        figure.legend(loc="outside right center", frameon=False, markerscale=0.7, handletextpad=0.2)
    return _svg(figure)


@mpl.rc_context(_STYLE)
def rating_against_believability(ratings: Mapping[str, Estimate], aucs: Mapping[str, Estimate]) -> bytes:
    """Points carry their places in `ratings`. A fighter without an AUC has none."""
    figure = Figure(figsize=(11, 4.3), layout="constrained")
    axes = figure.subplots()
    for number, (name, rating) in enumerate(ratings.items()):
        if name in aucs:
            _place(axes, number, name, rating, aucs[name])
    _auc_axis(axes, [each.value for each in aucs.values()])
    axes.set_xlabel("Rating (stronger →)")
    if len(ratings) <= _MOST_NAMED:
        figure.legend(loc="outside right center", frameon=False, markerscale=0.7, handletextpad=0.2)
    return _svg(figure)


@mpl.rc_context(_STYLE)
def sweep_chart(swept: str, values: Sequence[str], series: Sequence[Series]) -> bytes:
    """Measures along one swept name, with a line for each combination of the others."""
    measures = {"success": "Reaches the flag", "time_s": "Time (s)", "blind_shot_share": "Shots out of sight"}
    if any(point.judge_auc is not None for line in series for point in line.points.values()):
        measures["auc"] = "Judge's AUC"
    figure = Figure(figsize=(11, 3.1 + 0.22 * (len(series) // 4)), layout="constrained")
    for axes, (metric, title) in zip(figure.subplots(1, len(measures)), measures.items(), strict=True):
        for number, line in enumerate(series):
            _sweep_line(
                axes, metric, values, line, colour(number), 0.25 * ((number + 0.5) / len(series) - 0.5)
            )
        axes.set_xticks(range(len(values)), values)
        axes.set_xlabel(swept)
        axes.set_title(title, loc="left", fontsize=10)
        if metric in ("success", "blind_shot_share"):
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    return _svg(figure)


def _auc_axis(axes: Axes, aucs: Sequence[float]) -> None:
    """Upside down, so that more believable is higher, with a line at chance."""
    axes.set(ylim=(1.04, min(0.5, *aucs) - 0.08), ylabel="Judge's AUC (more like the reference →)")
    axes.axhline(0.5, color="#56637a", linewidth=0.8, linestyle=(0, (4, 3)))
    style: Any = {"color": "#56637a", "va": "bottom", "transform": axes.get_yaxis_transform()}
    axes.text(0.01, 0.495, "cannot be told apart", **style)


def _place(axes: Axes, number: int, name: str | None, across: Estimate, up: Estimate) -> None:
    """A numbered dot with its intervals. With a name, it is in the legend."""
    depth, label = 3 + 1 / (number + 1), name and f"{number + 1}  {name}"
    axes.errorbar(across.value, up.value, _arms([up]), _arms([across]), color=colour(number), alpha=0.5)
    dot: Any = {"markeredgecolor": "white", "markersize": 14, "zorder": depth, "label": label}
    axes.plot(across.value, up.value, "o", color=colour(number), **dot)
    digits: Any = {"ha": "center", "va": "center_baseline", "fontsize": 8, "zorder": depth + 1e-4}
    axes.text(across.value, up.value, str(number + 1), color="white", **digits)


def _sweep_line(axes: Axes, metric: str, values: Sequence[str], line: Series, ink: str, nudge: float) -> None:
    found = {
        values.index(value) + nudge: estimate
        for value, point in line.points.items()
        if (estimate := auc_of(point) if metric == "auc" else point.metrics.get(metric))
    }
    if found:
        heights, arms = [each.value for each in found.values()], _arms(list(found.values()))
        axes.errorbar(
            list(found), heights, arms, fmt="o-", markersize=4, elinewidth=0.8, color=ink, label=line.label
        )


def _arms(estimates: Sequence[Estimate]) -> np.ndarray:
    return np.array([abs(np.subtract(each.interval or [each.value] * 2, each.value)) for each in estimates]).T


def _svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(
        buffer, format="svg", metadata={"Date": None, "Creator": None, "Type": None, "Format": None}
    )
    return buffer.getvalue()

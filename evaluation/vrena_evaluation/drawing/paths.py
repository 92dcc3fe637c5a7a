"""Recorded paths, presses and anchors, over the arena's map."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike
from vrena_env.arena.sectors import SectorGrid
from vrena_env.recording.loading import RecordingsLike, arena_of, iter_recordings
from vrena_env.recording.recording import Recording
from vrena_evaluation.drawing.maps import arena_figure
from vrena_policies.navigators.lookup.sections import section_bounds

MOST_DRAWN = 1000
"""More paths than this would only hide each other."""
_SECTION_COLOURS = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7d4cc2"
_ANCHOR_COLOUR = "#d62718"
_FEW_RUNS = 3
_MOST_VECTOR_RUNS = 100


class _RunLines(NamedTuple):
    """What is drawn of one run."""

    sections: list[np.ndarray]
    presses: np.ndarray
    ropes: np.ndarray
    """(ropes, 2, 3): from the body to the anchor."""


def draw_recordings(
    recordings: RecordingsLike, arena: ArenaLike | None, unit_m: float | None
) -> tuple[Figure, dict[str, int]]:
    """A figure of recorded paths, and counts of the recordings, sections and presses.

    All recordings are counted. Past `MOST_DRAWN`, only every second, fourth or eighth is drawn, and so on.
    """
    counts: Counter[str] = Counter()
    unnamed: list[Recording] = []
    drawn = []
    sources = set()
    stride = 1
    for number, run in enumerate(iter_recordings(recordings)):
        if run.info.arena or arena is not None:
            arena = arena_of([run], arena)
        else:
            unnamed = unnamed or [run]
        lines = _lines_of(run)
        counts.update(recordings=1, sections=len(lines.sections), presses=len(lines.presses))
        sources.add(run.info.source)
        if number % stride == 0:
            drawn.append(lines)
        if len(drawn) > MOST_DRAWN:
            drawn = drawn[::2]
            stride *= 2
    arena = arena_of(unnamed, arena)

    figure = _draw(drawn, arena, arena.sectors if unit_m is None else arena.sectors.with_unit(unit_m))
    noun = "runs" if counts["recordings"] > 1 else "run"
    runs = f"{counts['recordings']:,} {' and '.join(sorted(sources))} {noun}"
    title = f"{arena.name}: {runs}, {counts['sections']:,} sections"
    if counts["presses"]:
        title += f", {counts['presses']:,} presses"
    if stride > 1:
        title += f". {len(drawn):,} of the runs are drawn"
    figure.suptitle(title, parse_math=False)
    return figure, {**counts, "drawn": len(drawn)}


def _lines_of(run: Recording) -> _RunLines:
    bounds = [(0, len(run))] if run.grounded is None else section_bounds(run)
    presses = np.empty((0, 3))
    ropes = np.empty((0, 2, 3))
    if run.button is not None:
        presses = run.position[np.nonzero(run.presses())[0]]
    if run.button is not None and run.hooked is not None and run.anchor is not None:
        rows, hands = np.nonzero(run.presses() & run.hooked)
        ropes = np.stack([run.position[rows], run.anchor[rows, hands]], axis=1)
    return _RunLines([run.position[start : stop + 1] for start, stop in bounds], presses, ropes)


def _draw(runs: Sequence[_RunLines], arena: Arena, sectors: SectorGrid) -> Figure:
    paths = [path for each in runs for path in each.sections]
    colours = [
        _SECTION_COLOURS[n % len(_SECTION_COLOURS)] for each in runs for n in range(len(each.sections))
    ]
    presses = np.vstack([each.presses for each in runs])
    ropes = np.vstack([each.ropes for each in runs])
    few = len(runs) <= _FEW_RUNS
    as_pixels = len(runs) > _MOST_VECTOR_RUNS
    line: dict[str, Any] = {
        "linewidths": 2 if few else 0.7,
        "alpha": 1 if few else 0.6,
        "rasterized": as_pixels,
    }
    dot: dict[str, Any] = {"s": 22 if few else 4, "linewidths": 0, "rasterized": as_pixels}
    figure, views = arena_figure(arena)
    for view in views:
        view.grid(sectors)
        view.lines(paths, colors=colours, zorder=3, **line)
        if few:
            view.lines(ropes, colors=_ANCHOR_COLOUR, linewidths=0.6, linestyles="dashed", alpha=0.6)
        view.dots(presses, color="black", **dot)
        view.dots(ropes[:, 1], color=_ANCHOR_COLOUR, **dot)
    keys = [
        Line2D([], [], color=_SECTION_COLOURS[0], label="path, in a new colour after each landing"),
        *views[0].legend_handles(),
    ]
    if len(presses):
        keys.append(Line2D([], [], color="black", marker="o", linestyle="", label="press"))
    if len(ropes):
        keys.append(Line2D([], [], color=_ANCHOR_COLOUR, marker="o", linestyle="", label="anchor"))
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure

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
_ANCHOR = "#d62718"
_FEW_RUNS = 3
_MOST_VECTOR_RUNS = 100


class _Sketch(NamedTuple):
    sections: list[np.ndarray]
    presses: np.ndarray
    ropes: np.ndarray
    """(ropes, 2, 3): from the body to the anchor."""


def draw_recordings(
    recordings: RecordingsLike, arena: ArenaLike | None, unit_m: float | None
) -> tuple[Figure, dict[str, int]]:
    """All of them are counted. Of very many, every second, fourth, eighth… is drawn."""
    counts: Counter[str] = Counter()
    unnamed: list[Recording] = []
    drawn, sources, stride = [], set(), 1
    for number, run in enumerate(iter_recordings(recordings)):
        if run.info.arena or arena is not None:
            arena = arena_of([run], arena)
        else:
            unnamed = unnamed or [run]
        sketch = _sketch(run)
        counts.update(recordings=1, sections=len(sketch.sections), presses=len(sketch.presses))
        sources.add(run.info.source)
        if number % stride == 0:
            drawn.append(sketch)
        if len(drawn) > MOST_DRAWN:
            drawn, stride = drawn[::2], 2 * stride
    arena = arena_of(unnamed, arena)

    figure = _draw(drawn, arena, arena.sectors if unit_m is None else arena.sectors.with_unit(unit_m))
    runs = f"{counts['recordings']:,} {' and '.join(sorted(sources))} run{'s' * (counts['recordings'] > 1)}"
    title = f"{arena.name}: {runs}, {counts['sections']:,} sections, {counts['presses']:,} presses"
    figure.suptitle(title + f". {len(drawn):,} of the runs are drawn" * (stride > 1), parse_math=False)
    return figure, {**counts, "drawn": len(drawn)}


def _sketch(run: Recording) -> _Sketch:
    bounds = [(0, len(run))] if run.grounded is None else section_bounds(run)
    presses, ropes = np.empty((0, 3)), np.empty((0, 2, 3))
    if run.button is not None:
        presses = run.position[np.nonzero(run.presses())[0]]
    if run.button is not None and run.hooked is not None and run.anchor is not None:
        rows, hands = np.nonzero(run.presses() & run.hooked)
        ropes = np.stack([run.position[rows], run.anchor[rows, hands]], axis=1)
    return _Sketch([run.position[start : stop + 1] for start, stop in bounds], presses, ropes)


def _draw(sketches: Sequence[_Sketch], arena: Arena, sectors: SectorGrid) -> Figure:
    paths = [path for each in sketches for path in each.sections]
    colours = [
        _SECTION_COLOURS[n % len(_SECTION_COLOURS)] for each in sketches for n in range(len(each.sections))
    ]
    presses, ropes = (
        np.vstack([each.presses for each in sketches]),
        np.vstack([each.ropes for each in sketches]),
    )
    few, as_pixels = len(sketches) <= _FEW_RUNS, len(sketches) > _MOST_VECTOR_RUNS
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
            view.lines(ropes, colors=_ANCHOR, linewidths=0.6, linestyles="dashed", alpha=0.6)
        view.dots(presses, color="black", **dot)
        view.dots(ropes[:, 1], color=_ANCHOR, **dot)
    keys = [
        Line2D([], [], color=_SECTION_COLOURS[0], label="path, in a new colour after each landing"),
        Line2D([], [], color="black", marker="o", linestyle="", label="press"),
        Line2D([], [], color=_ANCHOR, marker="o", linestyle="", label="anchor"),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    return figure

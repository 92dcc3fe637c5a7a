"""Top and side views of an arena, for anything that draws over its map."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import GROUND_SLOPE_COS
from vrena_env.arena.sectors import SectorGrid

TEAM_COLOURS = {"blue": "#2563d4", "red": "#d8382c", None: "#555555"}
_INK = "#3c4049"


@dataclass(frozen=True)
class View:
    """One flat view. Its methods take points in the world."""

    axes: Axes
    shown: tuple[int, int]
    """The world's axes that run across and up the picture."""

    def flatten(self, points: Any) -> np.ndarray:
        return np.asarray(points)[..., self.shown]

    def line(self, points: np.ndarray, **style: Any) -> None:
        self.axes.plot(*self.flatten(points).T, **style)

    def lines(self, paths: Any, **style: Any) -> None:
        self.axes.add_collection(LineCollection([self.flatten(path) for path in paths], **style))

    def dots(self, points: Any, **style: Any) -> None:
        style.setdefault("zorder", 4)
        across, up = self.flatten(np.reshape(points, (-1, 3))).T
        self.axes.scatter(across, up, **style)

    def grid(self, sectors: SectorGrid) -> None:
        across, up = (
            sectors.pivot[a] + sectors.step[a] * np.arange(sectors.shape[a] + 1) for a in self.shown
        )
        style: dict[str, Any] = {"colors": _INK, "linewidths": 0.5, "alpha": 0.3, "zorder": 2}
        self.axes.vlines(across, up[0], up[-1], **style)
        self.axes.hlines(up, across[0], across[-1], **style)


def arena_figure(arena: Arena, width_in: float = 12.0) -> tuple[Figure, tuple[View, View]]:
    """A figure with the arena from above and from the side, its longer axis across the page."""
    size = np.maximum(arena.bounds[1] - arena.bounds[0], 1.0) + 10
    long, short = (2, 0) if size[2] >= size[0] else (0, 2)
    heights = size[[short, 1]] / size[long]
    stacked = heights.sum() < 1
    shape = (
        (width_in, width_in * heights.sum() + 1.8)
        if stacked
        else (width_in, width_in * heights.max() / 2 + 1.2)
    )
    figure = Figure(figsize=shape, layout="constrained")
    panels = figure.subplots(2, 1, height_ratios=heights, sharex=True) if stacked else figure.subplots(1, 2)
    top, side = View(panels[0], (long, short)), View(panels[1], (long, 1))
    if long == 0:
        top.axes.invert_yaxis()  # Seen from above, +Z runs down the page when +X runs to the right.
    for view, title in (top, "From above"), (side, "From the side"):
        _draw_arena(view, arena)
        view.axes.set(aspect="equal", ylabel=f"{'xyz'[view.shown[1]]} (m)")
        view.axes.set_title(title, loc="left", fontsize=10)
        view.axes.spines[["top", "right"]].set_visible(False)
    for view in [side] if stacked else [top, side]:
        view.axes.set_xlabel(f"{'xyz'[long]} (m)")
    return figure, (top, side)


def _draw_arena(view: View, arena: Arena) -> None:
    """Surfaces that face the viewer are a pale wash. Those seen edge-on, walls or floors, are lines."""
    depth = 3 - sum(view.shown)
    facing = np.abs(arena.normals[:, depth])
    washed = np.flatnonzero(facing > 1 - GROUND_SLOPE_COS)
    washed = washed[np.argsort(-arena.triangles[washed, :, depth].mean(axis=1))]
    pale = 0.7 + 0.3 * arena.colours[washed]
    many = len(arena.triangles) > 5000
    wash = PolyCollection(
        list(view.flatten(arena.triangles[washed])), color=pale, linewidths=0.3, rasterized=many
    )
    view.axes.add_collection(wash)
    view.lines(arena.triangles[facing < 0.02], colors=_INK, linewidths=0.3 if many else 0.8, rasterized=many)
    for spawn in arena.spawns:
        view.dots(spawn.position, s=45, facecolors="none", edgecolors=TEAM_COLOURS[spawn.team])
    for flag in arena.flags:
        view.dots(flag.position, s=150, marker="*", color=TEAM_COLOURS[flag.team], zorder=6)
    view.axes.autoscale_view()

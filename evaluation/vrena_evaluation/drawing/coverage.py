"""A lookup table's density and coverage, over the arena's map."""

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from vrena_env.arena.arena import Arena
from vrena_env.arena.sectors import SectorGrid
from vrena_evaluation.drawing.maps import MapView, arena_figure
from vrena_policies.bot import Bot
from vrena_policies.navigators.lookup.coverage import playable_sectors
from vrena_policies.navigators.lookup.table import SectionIndex


def draw_table(bot: Bot, arena: Arena) -> tuple[Figure, dict[str, int]]:
    """A figure of where a lookup bot has sections, and counts of its sections and sectors."""
    table = SectionIndex.of(bot)
    filled = table.counts()
    playable = playable_sectors(arena, table.grid)
    empty = np.array([sector for sector in playable.tolist() if tuple(sector) not in filled]).reshape(-1, 3)
    figure, views = arena_figure(arena)
    tallies = [np.unique(view.flatten(table.sector), axis=0, return_counts=True) for view in views]
    scale = PowerNorm(0.5, 0, max(counts.max() for _, counts in tallies))
    for view, (cells, counts) in zip(views, tallies, strict=True):
        view.grid(table.grid)
        density = PolyCollection(
            _squares(view, table.grid, cells), array=counts, cmap="YlOrBr", norm=scale, alpha=0.75, zorder=1.5
        )
        gaps = _squares(view, table.grid, np.unique(view.flatten(empty), axis=0))
        view.axes.add_collection(density)
        view.axes.add_collection(
            PolyCollection(gaps, facecolors="none", edgecolors="#00000044", hatch="///", linewidths=0)
        )
    label = "sections in the sectors along the line of sight"
    figure.colorbar(
        density, ax=[view.axes for view in views], label=label, shrink=0.7, ticks=MaxNLocator(integer=True)
    )
    covered = len(playable) - len(empty)
    sources = " and ".join(bot.manifest.learned_from)
    figure.suptitle(
        f"{arena.name}: {len(table.success)} sections of {sources} play cover "
        f"{covered} of the {len(playable)} sectors of {table.grid.unit_m:g} m where a player can stand",
        parse_math=False,
    )
    key = Patch(facecolor="none", edgecolor="#666666", hatch="///", label="a sector here still needs play")
    figure.legend(handles=[key], loc="outside lower center", frameon=False)
    return figure, {
        "sections": len(table.success),
        "sectors_covered": len(filled),
        "sectors_empty": len(empty),
    }


def _squares(view: MapView, grid: SectorGrid, cells: np.ndarray) -> list[np.ndarray]:
    """The outline of each sector in a view."""
    corners = cells[:, None] + np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    return list(view.flatten(grid.pivot) + corners * view.flatten(grid.step))

"""The visualizer: recorded paths, or a lookup table's density and coverage, over the arena's map."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike, arena_of, load_arena
from vrena_env.arena.sectors import SectorGrid
from vrena_env.errors import InputError
from vrena_env.files import PathLike, check_file, writing_file
from vrena_env.recording.loading import RecordingsLike, load_recordings
from vrena_env.recording.recording import Recording
from vrena_evaluation.drawing.maps import View, arena_figure
from vrena_policies.bot import Bot
from vrena_policies.lookup.coverage import playable_sectors
from vrena_policies.lookup.sections import section_bounds
from vrena_policies.lookup.table import Table

FORMATS = ".png", ".svg", ".pdf"
_SECTION_COLOURS = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7d4cc2"
_ANCHOR = "#d62718"
_FEW_RUNS = 3


def show(
    subject: RecordingsLike | Bot,
    out: PathLike,
    *,
    arena: ArenaLike | None = None,
    unit_m: float | None = None,
    force: bool = False,
) -> dict[str, int]:
    """Draw recordings or a lookup bot into a picture, and return counts of what it shows."""
    if Path(out).suffix.lower() not in FORMATS:
        raise InputError(f"{out}: a picture's name must end in {', '.join(FORMATS)}.")
    check_file(out, force=force)
    if isinstance(subject, Bot):
        figure, counts = draw_table(
            subject, load_arena(arena or subject.manifest.arena_file or subject.manifest.arena)
        )
    else:
        recordings = load_recordings(subject)
        figure, counts = draw_recordings(recordings, arena_of(recordings, arena), unit_m)
    with writing_file(out, force=force) as draft:
        figure.savefig(draft, dpi=130, bbox_inches="tight")
    return counts


def draw_recordings(
    recordings: Sequence[Recording], arena: Arena, unit_m: float | None = None
) -> tuple[Figure, dict[str, int]]:
    paths, colours, presses, ropes = [], [], [], []
    for run in recordings:
        for number, (start, stop) in enumerate(
            [(0, len(run))] if run.grounded is None else section_bounds(run)
        ):
            paths.append(run.position[start : stop + 1])
            colours.append(_SECTION_COLOURS[number % len(_SECTION_COLOURS)])
        if run.button is not None:
            presses += list(run.position[np.nonzero(run.presses())[0]])
        if run.button is not None and run.hooked is not None and run.anchor is not None:
            rows, hands = np.nonzero(run.presses() & run.hooked)
            ropes += list(np.stack([run.position[rows], run.anchor[rows, hands]], axis=1))

    figure, views = arena_figure(arena)
    few = len(recordings) <= _FEW_RUNS
    for view in views:
        view.grid(arena.sectors if unit_m is None else arena.sectors.with_unit(unit_m))
        view.lines(paths, colors=colours, linewidths=2 if few else 0.7, alpha=1 if few else 0.6, zorder=3)
        if few:
            view.lines(ropes, colors=_ANCHOR, linewidths=0.6, linestyles="dashed", alpha=0.6)
        view.dots(presses, s=22 if few else 4, color="black", linewidths=0)
        view.dots([rope[1] for rope in ropes], s=22 if few else 4, color=_ANCHOR, linewidths=0)
    sources = " and ".join(sorted({run.info.source for run in recordings}))
    runs = f"{len(recordings)} {sources} run{'s' * (len(recordings) > 1)}"
    figure.suptitle(f"{arena.name}: {runs}, {len(paths)} sections, {len(presses)} presses", parse_math=False)
    keys = [
        Line2D([], [], color=_SECTION_COLOURS[0], label="path, in a new colour after each landing"),
        Line2D([], [], color="black", marker="o", linestyle="", label="press"),
        Line2D([], [], color=_ANCHOR, marker="o", linestyle="", label="anchor"),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    return figure, {"recordings": len(recordings), "sections": len(paths), "presses": len(presses)}


def draw_table(bot: Bot, arena: Arena) -> tuple[Figure, dict[str, int]]:
    table = Table.of(bot)
    filled, playable = table.counts(), playable_sectors(arena, table.grid)
    empty = np.array([sector for sector in playable.tolist() if tuple(sector) not in filled]).reshape(-1, 3)
    figure, views = arena_figure(arena)
    stacks = [np.unique(view.flatten(table.sector), axis=0, return_counts=True) for view in views]
    scale = PowerNorm(0.5, 0, max(counts.max() for _, counts in stacks))
    for view, (cells, counts) in zip(views, stacks, strict=True):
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
    covered, sources = len(playable) - len(empty), " and ".join(bot.manifest.learned_from)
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


def _squares(view: View, grid: SectorGrid, cells: np.ndarray) -> list[np.ndarray]:
    corners = cells[:, None] + np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    return list(view.flatten(grid.pivot) + corners * view.flatten(grid.step))

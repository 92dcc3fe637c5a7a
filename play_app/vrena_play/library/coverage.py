"""The coverage map: in which sectors the runs would teach the lookup bot, and which still need play."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.sectors import SectorGrid
from vrena_env.locomotion.hooks.player import HEAD
from vrena_env.recording.recording import Recording
from vrena_policies.navigators.lookup.coverage import playable_sectors
from vrena_policies.navigators.lookup.refiner import lines_of
from vrena_policies.navigators.lookup.sections import section_bounds, success_value, worth_keeping

ENOUGH_SECTIONS = 5


class SectionSummary(NamedTuple):
    """All that the map needs of a section, so that one more run does not mean refining them all again."""

    sector: tuple[int, ...]
    success: float


def summarise_sections(run: Recording, arena: Arena, grid: SectorGrid) -> list[SectionSummary]:
    lines = lines_of(run, arena)
    bounds = section_bounds(run)
    starts = [start for start, _ in bounds]
    sectors = grid.index(lines.position[starts] + lines.offset[starts, HEAD]).tolist()
    sections = (lines[start:stop] for start, stop in bounds)
    return [
        SectionSummary(tuple(sector), success_value(section.time, section.position, section.press.sum()))
        for sector, section in zip(sectors, sections, strict=True)
    ]


def count_kept_sections(sections: Iterable[SectionSummary]) -> Counter[tuple[int, ...]]:
    """How many of the sections the refiner keeps in each sector."""
    sections = list(sections)
    kept = worth_keeping(np.array([section.success for section in sections]))
    return Counter(section.sector for section, keep in zip(sections, kept, strict=True) if keep)


def coverage_map(arena: Arena, grid: SectorGrid, counts: Counter[tuple[int, ...]]) -> dict[str, Any]:
    """The map for the page. Each sector where a player can stand has its three indices and its count."""
    sectors = [[*index, counts[tuple(index)]] for index in playable_sectors(arena, grid).tolist()]
    return {"pivot": grid.pivot, "step": grid.step.tolist(), "enough": ENOUGH_SECTIONS, "sectors": sectors}

"""Which sectors the runs would teach the lookup bot, and which still need play."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.sectors import SectorGrid
from vrena_env.locomotion.player import HEAD
from vrena_env.recording.recording import Recording
from vrena_policies.navigators.lookup.coverage import playable_sectors
from vrena_policies.navigators.lookup.refiner import lines_of
from vrena_policies.navigators.lookup.sections import section_bounds, success_value, worth_keeping

ENOUGH_SECTIONS = 5


class Jump(NamedTuple):
    """All that the map needs of a section, so that one more run does not mean refining them all again."""

    sector: tuple[int, ...]
    success: float


def jumps_of(run: Recording, arena: Arena, grid: SectorGrid) -> list[Jump]:
    lines, bounds = lines_of(run, arena), section_bounds(run)
    starts = [start for start, _ in bounds]
    sectors = grid.index(lines.position[starts] + lines.offset[starts, HEAD]).tolist()
    sections = (lines[start:stop] for start, stop in bounds)
    return [
        Jump(tuple(sector), success_value(each.time, each.position, each.press.sum()))
        for sector, each in zip(sectors, sections, strict=True)
    ]


def kept_sections(jumps: Iterable[Jump]) -> Counter[tuple[int, ...]]:
    """How many the refiner keeps in each sector."""
    jumps = list(jumps)
    kept = worth_keeping(np.array([jump.success for jump in jumps]))
    return Counter(jump.sector for jump, keep in zip(jumps, kept, strict=True) if keep)


def coverage_map(arena: Arena, grid: SectorGrid, counts: Counter[tuple[int, ...]]) -> dict[str, Any]:
    """Each sector where a player can stand, as its three indices and the sections that start there."""
    sectors = [[*index, counts[tuple(index)]] for index in playable_sectors(arena, grid).tolist()]
    return {"pivot": grid.pivot, "step": grid.step.tolist(), "enough": ENOUGH_SECTIONS, "sectors": sectors}

"""Which sectors the runs have taught the bot, and which still need play."""

from typing import Any

from vrena_env.arena.arena import Arena
from vrena_env.arena.sectors import SectorGrid
from vrena_policies.bot import Bot
from vrena_policies.lookup.coverage import playable_sectors
from vrena_policies.lookup.table import Table

ENOUGH_SECTIONS = 5


def coverage_map(arena: Arena, grid: SectorGrid, bot: Bot | None) -> dict[str, Any]:
    """Each sector where a player can stand, as its three indices and the sections that start there."""
    counts = Table.of(bot).counts() if bot else {}
    sectors = [[*index, counts.get(tuple(index), 0)] for index in playable_sectors(arena, grid).tolist()]
    return {"pivot": grid.pivot, "step": grid.step.tolist(), "enough": ENOUGH_SECTIONS, "sectors": sectors}

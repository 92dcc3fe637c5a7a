"""The lookup table: for each sector, its sections in ascending order of success."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from vrena_env.arena.sectors import SectorGrid
from vrena_env.documents import validate
from vrena_env.errors import InputError
from vrena_policies.bot import Bot

Sector = tuple[int, int, int]


@dataclass(frozen=True)
class Lines:
    """Rows of recorded play. An axis of three parts is the left hand, the right hand and the head."""

    time: np.ndarray
    position: np.ndarray
    grounded: np.ndarray
    press: np.ndarray
    release: np.ndarray
    has_target: np.ndarray
    """Whether a press hit anything."""
    target: np.ndarray
    offset: np.ndarray
    rotation: np.ndarray
    """All zeros for a part that was not recorded."""

    def __getitem__(self, rows: slice) -> "Lines":
        return Lines(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence["Lines"]) -> "Lines":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


_LINE_SHAPES = {
    "time": (),
    "position": (3,),
    "grounded": (),
    "press": (2,),
    "release": (2,),
    "has_target": (2,),
    "target": (2, 3),
    "offset": (3, 3),
    "rotation": (3, 4),
}


@dataclass(frozen=True)
class Table:
    grid: SectorGrid
    sector: np.ndarray
    """(sections, 3). Sections are sorted by sector, and then by success."""
    success: np.ndarray
    starts: np.ndarray
    """Section `i` is the lines from `starts[i]` to `starts[i + 1]`."""
    lines: Lines

    @classmethod
    def build(
        cls, grid: SectorGrid, sector: np.ndarray, success: np.ndarray, sections: Sequence[Lines]
    ) -> "Table":
        order = np.lexsort([success, *sector.T[::-1]])
        starts = np.cumsum([0, *(len(sections[each].time) for each in order)])
        return cls(
            grid, sector[order], success[order], starts, Lines.join([sections[each] for each in order])
        )

    @classmethod
    def of(cls, bot: Bot) -> "Table":
        if bot.manifest.kind != "lookup":
            raise InputError(
                f"{bot.label} is a {bot.manifest.kind} bot, and has no table. Use one from `vrena refine`."
            )
        grid = validate(SectorGrid, bot.manifest.settings.get("sectors"), bot.label)
        count, rows = len(bot.array("success", None)), len(bot.array("line_time", None))
        starts = bot.array("starts", count + 1).astype(np.int64)
        if count == 0 or starts[0] != 0 or starts[-1] != rows or (np.diff(starts) <= 0).any():
            raise InputError(f"{bot.label}: its sections do not match its lines. Refine it again.")
        lines = Lines(
            **{name: bot.array(f"line_{name}", rows, *shape) for name, shape in _LINE_SHAPES.items()}
        )
        return cls(grid, bot.array("sector", count, 3), bot.array("success", count), starts, lines)

    def arrays(self) -> dict[str, np.ndarray]:
        lines = {f"line_{name}": getattr(self.lines, name) for name in _LINE_SHAPES}
        return {"sector": self.sector, "success": self.success, "starts": self.starts} | lines

    def section(self, number: int) -> Lines:
        return self.lines[self.starts[number] : self.starts[number + 1]]

    @cached_property
    def filled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sectors that have sections, the number of each one's first, and how many it has."""
        return np.unique(self.sector, axis=0, return_index=True, return_counts=True)

    def counts(self) -> dict[Sector, int]:
        sectors, _, counts = self.filled
        return {(x, y, z): count for (x, y, z), count in zip(sectors.tolist(), counts.tolist(), strict=True)}

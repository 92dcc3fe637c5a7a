"""The lookup table: for each sector, its sections in ascending order of success."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from vrena_env.arena.sectors import SectorGrid
from vrena_env.locomotion.hooks.player import HEAD
from vrena_env.storage.documents import validate
from vrena_env.storage.errors import InputError
from vrena_policies import stored
from vrena_policies.bot import Bot, damaged
from vrena_policies.navigators.lookup.difficulty import HARDEST
from vrena_policies.travel import WALKER

Sector = tuple[int, int, int]
WIDE = -1e15, 1e15
"""The range of times, which may count from any epoch, and of success values."""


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
    """Each part's position, relative to the body's centre."""
    rotation: np.ndarray
    """All zeros for a part that was not recorded."""

    @property
    def head_position(self) -> np.ndarray:
        return self.position + self.offset[:, HEAD]

    def __getitem__(self, rows: slice | np.ndarray) -> "Lines":
        return Lines(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence["Lines"]) -> "Lines":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def poses_of(channels: Mapping[str, np.ndarray], eye_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets and the rotations of the hands and the head.

    A part that was not recorded sits at the eyes, and its rotation is all zeros.
    """
    position = channels["position"]
    offset = np.zeros((len(position), 3, 3), np.float32)
    rotation = np.zeros((len(position), 3, 4), np.float32)
    offset[..., 1] = eye_m
    if "hand_position" in channels and "hand_rotation" in channels:
        offset[:, :HEAD] = channels["hand_position"] - position[:, None]
        rotation[:, :HEAD] = channels["hand_rotation"]
    if "head_position" in channels:
        offset[:, HEAD] = channels["head_position"] - position
    rotation[:, HEAD] = channels.get("head_rotation", 0)
    return offset, rotation


@dataclass(frozen=True)
class SectionIndex:
    """Where the sections of recorded play are filed: by the sector in which each begins."""

    grid: SectorGrid
    sector: np.ndarray
    """(sections, 3). Sections are sorted by sector, and then by success."""
    success: np.ndarray
    starts: np.ndarray
    """Section `i` is the lines from `starts[i]` to `starts[i + 1]`."""

    @classmethod
    def of(cls, bot: Bot) -> "SectionIndex":
        """Read and check the index of a `lookup` bot, on hooks or on foot."""
        if bot.manifest.kind.removesuffix(WALKER) != "lookup":
            raise InputError(
                f"{bot.label} is a {bot.manifest.kind} bot, and has no table. Use one from `vrena refine`."
            )
        grid = validate(SectorGrid, bot.manifest.settings.get("sectors"), f"{bot.label}, in its sectors")
        success = stored.numbers(bot, "success", None, within=WIDE)
        rows = len(stored.numbers(bot, "line_position", None, 3))
        starts = stored.whole_numbers(bot, "starts", len(success) + 1, within=stored.COUNTS)
        if starts[0] != 0 or starts[-1] != rows or (np.diff(starts) <= 0).any():
            raise damaged(bot, "its sections do not match its lines")
        sector = stored.whole_numbers(bot, "sector", len(success), 3, within=(-1e9, 1e9))
        return SectionIndex(grid, sector, success, starts)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"sector": self.sector, "success": self.success, "starts": self.starts}

    @cached_property
    def filled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sectors that have sections, the number of each one's first section, and how many it has."""
        return np.unique(self.sector, axis=0, return_index=True, return_counts=True)

    def counts(self) -> dict[Sector, int]:
        """Count the sections of each filled sector."""
        sectors, _, counts = self.filled
        return {(x, y, z): count for (x, y, z), count in zip(sectors.tolist(), counts.tolist(), strict=True)}

    def choose(self, head: np.ndarray, difficulty: tuple[float, float], rng: np.random.Generator) -> int:
        """Pick a section from the head's sector, or else from the filled sector whose centre is nearest."""
        sectors, firsts, counts = self.filled
        # A cube's own centre is the nearest of all, so the first test settles only a point on a border.
        own = (sectors == self.grid.index(head)).all(axis=1)
        if own.any():
            sector = own.argmax()
        else:
            sector = np.linalg.norm(self.grid.centre(sectors) - head, axis=1).argmin()
        ranks_per_level = (counts[sector] - 1) / HARDEST
        easiest, hardest = difficulty
        rank = round(rng.uniform(easiest * ranks_per_level, hardest * ranks_per_level))
        return int(firsts[sector] + rank)


def indexed(
    grid: SectorGrid, sector: np.ndarray, success: np.ndarray, lengths: Sequence[int]
) -> tuple[SectionIndex, np.ndarray]:
    """Sort sections, given each one's sector, success and count of lines. Also return their new order."""
    order = np.lexsort([success, *sector.T[::-1]])
    starts = np.cumsum([0, *(lengths[each] for each in order)])
    return SectionIndex(grid, sector[order], success[order], starts), order


@dataclass(frozen=True)
class LookupTable(SectionIndex):
    """The sections of play on hooks, with their lines."""

    lines: Lines

    @classmethod
    def build(
        cls, grid: SectorGrid, sector: np.ndarray, success: np.ndarray, sections: Sequence[Lines]
    ) -> "LookupTable":
        """Sort sections into a table, given the sector and the success value of each."""
        index, order = indexed(grid, sector, success, [len(each.time) for each in sections])
        return cls(**vars(index), lines=Lines.join([sections[each] for each in order]))

    @classmethod
    def of(cls, bot: Bot) -> "LookupTable":
        """Read and check a `lookup` bot's table."""
        index = SectionIndex.of(bot)
        if bot.manifest.kind != "lookup":
            raise InputError(f"{bot.label} walks, so its table has no hooks. Use a bot of a hook arena.")
        rows = int(index.starts[-1])
        lines = Lines(
            time=stored.numbers(bot, "line_time", rows, within=WIDE),
            position=stored.numbers(bot, "line_position", rows, 3),
            grounded=stored.flags(bot, "line_grounded", rows),
            press=stored.flags(bot, "line_press", rows, 2),
            release=stored.flags(bot, "line_release", rows, 2),
            has_target=stored.flags(bot, "line_has_target", rows, 2),
            target=stored.numbers(bot, "line_target", rows, 2, 3),
            offset=stored.numbers(bot, "line_offset", rows, 3, 3),
            rotation=stored.numbers(bot, "line_rotation", rows, 3, 4),
        )
        return cls(**vars(index), lines=lines)

    def arrays(self) -> dict[str, np.ndarray]:
        return super().arrays() | {f"line_{name}": values for name, values in vars(self.lines).items()}

    def section(self, number: int) -> Lines:
        return self.lines[self.starts[number] : self.starts[number + 1]]

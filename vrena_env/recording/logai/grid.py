"""The Log AI tool's sectors, which it counts along Unity's axes from a pivot that its files do not hold."""

import logging
import re
from pathlib import Path

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.sectors import SectorGrid
from vrena_env.recording.logai.lines import UNITY
from vrena_env.storage.documents import validate
from vrena_env.storage.errors import InputError

_log = logging.getLogger("vrena")


def recounted(grid: SectorGrid, index: np.ndarray) -> np.ndarray:
    """The tool's indices from a grid's own, or the other way round. They are the same cubes."""
    return np.where(_runs_backwards(grid), np.array(grid.shape) - 1 - index, index)


def tool_pivot(grid: SectorGrid) -> np.ndarray:
    """The corner from which the tool counts a grid's sectors, in Unity's frame."""
    return UNITY.points(grid.pivot + _runs_backwards(grid) * grid.step * grid.shape)


def _runs_backwards(grid: SectorGrid) -> np.ndarray:
    """For each axis, whether the grid counts against Unity's direction."""
    return UNITY.directions(grid.step) < 0


def grid_of_table(path: Path, arena: Arena | None, keys: np.ndarray, heads: np.ndarray) -> SectorGrid:
    """The grid that a lookup table was filed in.

    The file holds neither the unit nor the pivot, but they must put each section's first head position,
    in `heads`, into its sector, in `keys`. The arena's own pivot is tried first.
    """
    named = re.fullmatch(r"(?i)Table_.*_([1-9]\d{0,3}(?:\.\d+)?)_\d{6}\D.*", path.name)
    unit_m = float(named[1]) if named else None
    if arena:
        for size_m in [unit_m] if unit_m else [arena.sectors.unit_m, *range(1, 101)]:
            grid = arena.sectors.with_unit(size_m)
            if (abs(grid.centre(keys) - heads) <= size_m / 2 + 1e-3).all():
                return grid
        unit_m = unit_m or arena.sectors.unit_m
    if not unit_m:
        raise InputError(
            f"{path}: a table's unit size is in its name. Call it Table_<map>_<unit>_<HHmmss>.json."
        )
    step = UNITY.directions(np.full(3, unit_m))
    pivots = heads - (keys + 0.5) * step
    if (np.ptp(pivots, axis=0) <= unit_m + 1e-3).all():
        pivot = (pivots.min(axis=0) + pivots.max(axis=0)) / 2
        size = (keys.max(axis=0).clip(0) + 1) * step
        return validate(SectorGrid, {"pivot": pivot.tolist(), "size": size.tolist(), "unit_m": unit_m}, path)
    problem = f"{path}: its sections do not start in their sectors at a unit size of {unit_m:g}"
    if not arena:
        raise InputError(f"{problem}. Put the right size in the file's name.")
    _log.warning(f"{problem}. Check the size in the file's name.")
    return arena.sectors.with_unit(unit_m)

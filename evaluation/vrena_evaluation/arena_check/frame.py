"""Whether a level has a believable size, and stands upright."""

import numpy as np

from vrena_env.arena.arena import Arena

PLAUSIBLE_HEIGHTS = 6, 500
"""The length of an arena's longest side, in body heights."""
_COMFORTABLE_HEIGHTS = 12, 200
UNITS = {0.01: "centimetres", 0.001: "millimetres", 0.0254: "inches", 100.0: "", 1000.0: ""}


def span_m(arena: Arena) -> float:
    return float(np.ptp(arena.bounds, axis=0).max())


def better_scale(arena: Arena) -> float | None:
    """A factor that gives an implausible arena a usual size: a slip of units, or else a round number."""
    heights = span_m(arena) / arena.physics.height_m
    if PLAUSIBLE_HEIGHTS[0] <= heights <= PLAUSIBLE_HEIGHTS[1]:
        return None
    least, most = _COMFORTABLE_HEIGHTS
    slips = [factor for factor in UNITS if least <= heights * factor <= most]
    return slips[0] if slips else float(f"{20 / heights:.1g}")


def lies_on_its_side(arena: Arena) -> bool:
    """Whether it is flat along Z, with most of its surface facing that way, as levels with +Z up are."""
    x, y, z = np.ptp(arena.bounds, axis=0)
    a, b, c = arena.triangles.transpose(1, 0, 2)
    _, facing_y, facing_z = np.abs(np.cross(b - a, c - a)).sum(axis=0)
    return bool(min(x, y) > 1.5 * z and facing_z > 1.5 * facing_y)

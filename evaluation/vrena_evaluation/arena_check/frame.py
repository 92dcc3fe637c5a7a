"""Whether a level has a believable size, and stands upright."""

import numpy as np

from vrena_env.arena.arena import Arena

# The length of an arena's longest side, in body heights.
_PLAUSIBLE_HEIGHTS = 6, 500
_USUAL_HEIGHTS = 12, 200

UNITS = {
    0.01: "centimetres",
    0.001: "millimetres",
    1 / 32: "Quake's units of 1/32 m",
    0.0254: "inches, as in Source",
    0.3048: "feet",
    100.0: "metres that an exporter divided by 100",
    1000.0: "metres that an exporter divided by 1,000",
}
"""The units that levels are made in, by the factor that turns each into metres."""


def span_m(arena: Arena) -> float:
    """The length of the arena's longest side."""
    return float(np.ptp(arena.bounds, axis=0).max())


def better_scales(arena: Arena) -> list[float]:
    """The factors that would give an implausible arena a usual size. A plausible arena gets none.

    They are those of the known units that fit, or else one round number.
    """
    heights = span_m(arena) / arena.physics.height_m
    if _PLAUSIBLE_HEIGHTS[0] <= heights <= _PLAUSIBLE_HEIGHTS[1]:
        return []
    fitting = [factor for factor in UNITS if _USUAL_HEIGHTS[0] <= heights * factor <= _USUAL_HEIGHTS[1]]
    return fitting or [float(f"{20 / heights:.1g}")]


def lies_on_its_side(arena: Arena) -> bool:
    """Whether it is flat along Z, with most of its surface facing that way, as levels with +Z up are."""
    x, y, z = np.ptp(arena.bounds, axis=0)
    a, b, c = arena.triangles.transpose(1, 0, 2)
    _, area_facing_y, area_facing_z = np.abs(np.cross(b - a, c - a)).sum(axis=0)
    return bool(min(x, y) > 1.5 * z and area_facing_z > 1.5 * area_facing_y)

"""Camera zones for an arena that has none. They follow from the arena alone, and never from a run."""

from functools import lru_cache

import numpy as np

from vrena_env.arena.arena import Arena, CameraZone
from vrena_env.arena.physics import GROUND_SLOPE_COS
from vrena_env.engine.queries import can_see, cast_rays, clearance
from vrena_env.storage.errors import InputError

MOST_OWN_ZONES = 256
"""The monitor weighs every zone in every frame."""
_PLACES = 2500
_CANDIDATES = 400
_MOST_ZONES = 48
_LEAST_RANGE_M = 28.0
_SECOND_VIEW = 0.15  # What it is worth to see a place again, from a camera that may not be blocked.
_UP = (0, 1, 0)


@lru_cache(maxsize=4)
def zones_of(arena: Arena) -> tuple[CameraZone, ...]:
    """The arena's own zones, or else placed ones."""
    if len(arena.zones) > MOST_OWN_ZONES:
        raise InputError(
            f"{arena.label} has {len(arena.zones):,} camera zones, and the monitor takes {MOST_OWN_ZONES}. "
            "Merge some, or pass --camera chase."
        )
    return arena.zones or place_zones(arena)


def place_zones(arena: Arena) -> tuple[CameraZone, ...]:
    """Greedy set cover: each camera stands where it sees the most places that no earlier one sees."""
    places = _sample_places(arena)
    gaps = clearance(arena, places, 2 * arena.physics.radius_m)[0]
    candidates = places[np.isinf(gaps)][:_CANDIDATES]
    range_m = max(_LEAST_RANGE_M, float(np.ptp(arena.bounds, axis=0).max()) / 4)
    sees = np.linalg.norm(candidates[:, None] - places, axis=-1) < range_m
    viewers, viewed = np.nonzero(sees)
    sees[viewers, viewed] = can_see(arena, candidates[viewers], places[viewed])

    zones: list[CameraZone] = []
    worth = np.ones(len(places))
    while len(zones) < _MOST_ZONES and (gains := sees @ worth).max(initial=0) > 1.5:
        best = gains.argmax()
        covered = places[sees[best]]
        margin = arena.physics.height_m
        low = tuple(covered.min(axis=0) - margin)
        high = tuple(covered.max(axis=0) + margin)
        name = f"zone {len(zones) + 1}"
        zones.append(CameraZone(name=name, low=low, high=high, camera=tuple(candidates[best])))
        worth[sees[best]] *= _SECOND_VIEW
        sees[best] = False
    return tuple(zones)


def _sample_places(arena: Arena) -> np.ndarray:
    """Points in the air above floors, most of them low."""
    rng = np.random.default_rng(0)
    height_m = arena.physics.height_m
    floors = arena.triangles[np.abs(arena.normals[:, 1]) > GROUND_SLOPE_COS]
    if not len(floors):
        return np.empty((0, 3))
    areas = np.linalg.norm(np.cross(floors[:, 1] - floors[:, 0], floors[:, 2] - floors[:, 0]), axis=1)
    chosen = floors[rng.choice(len(floors), 2 * _PLACES, p=areas / areas.sum())]
    feet = np.einsum("pc,pcx->px", rng.dirichlet(np.ones(3), len(chosen)), chosen) + np.multiply(_UP, 0.01)
    headroom = cast_rays(arena, feet, _UP)[0]
    roomy = headroom > height_m
    # If no spawn sees the sky, the level is indoors, and nobody is on its roof.
    spawns = np.reshape([arena.standing_at(spawn.position) for spawn in arena.spawns], (-1, 3))
    if len(spawns) and _is_enclosed(arena, spawns):
        roomy &= np.isfinite(headroom)
    spare = np.minimum(headroom[roomy], 7 * height_m) - height_m
    rise = height_m / 2 + spare * rng.random(len(spare)) ** 2
    return (feet[roomy] + np.outer(rise, _UP))[:_PLACES]


def _is_enclosed(arena: Arena, points: np.ndarray) -> bool:
    """Whether every ray from these points meets a surface."""
    directions = np.random.default_rng(0).normal(size=(2000, 3))
    return bool(np.isfinite(cast_rays(arena, points[:16, None], directions)[0]).all())

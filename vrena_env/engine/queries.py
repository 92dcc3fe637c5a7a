"""Ray casts and distances in an arena, for many points at once. Policies, cameras and metrics use them."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import GROUND_SLOPE_COS
from vrena_env.engine.bvh import Bvh, first_hit
from vrena_env.engine.bvh_building import build_bvh
from vrena_env.engine.capsule import nearest_surface
from vrena_env.engine.compiled import kernel
from vrena_env.engine.threads import in_threads
from vrena_env.engine.vectors import length, load, store, unit

_LEAST_PER_THREAD = 2048


@lru_cache(maxsize=4)
def bvh_of(arena: Arena) -> Bvh:
    """The arena's bounding volume hierarchy, built once."""
    return build_bvh(arena.triangles)


def cast_rays(
    arena: Arena, origins: ArrayLike, directions: ArrayLike, reach_m: ArrayLike = np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """The distance to the first surface and its triangle's index, or inf and −1. The arrays broadcast."""
    rays = np.concatenate(np.broadcast_arrays(origins, directions), axis=-1, dtype=np.float64)
    shape = rays.shape[:-1]
    reaches = np.broadcast_to(reach_m, shape).astype(np.float64).ravel()
    distances = np.empty(len(reaches))
    triangles = np.empty(len(reaches), np.int64)
    arguments = bvh_of(arena), np.ascontiguousarray(rays.reshape(-1, 6)), reaches, distances, triangles
    in_threads(_cast_rays, len(reaches), *arguments, least=_LEAST_PER_THREAD)
    return distances.reshape(shape), triangles.reshape(shape)


def can_see(arena: Arena, origins: ArrayLike, targets: ArrayLike, margin_m: float = 0.05) -> np.ndarray:
    """Whether nothing lies between two points. A target may lie on a surface, up to the margin."""
    offsets = np.subtract(targets, origins)
    return np.isinf(cast_rays(arena, origins, offsets, np.linalg.norm(offsets, axis=-1) - margin_m)[0])


def clearance(
    arena: Arena, points: ArrayLike, within_m: float, half_axis_m: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """The distance to the nearest surface (inf beyond `within_m`), and the unit direction away from it.

    With `half_axis_m`, it is measured from a vertical segment around each point.
    """
    flat = np.array(points, dtype=np.float64, order="C").reshape(-1, 3)
    gaps = np.empty(len(flat))
    ways_out = np.empty_like(flat)
    arguments = bvh_of(arena), flat, float(half_axis_m), float(within_m), gaps, ways_out
    in_threads(_find_clearances, len(flat), *arguments, least=_LEAST_PER_THREAD)
    return gaps.reshape(np.shape(points)[:-1]), ways_out.reshape(np.shape(points))


def on_ground(arena: Arena, positions: ArrayLike, tolerance_m: float = 0.05) -> np.ndarray:
    """Whether bodies with these centres touch the ground, for logs that do not say."""
    body = arena.physics.constants()
    feet = np.subtract(positions, (0, body.half_axis_m, 0))
    # Lowering the foot makes the floor nearer than a wall that the body also touches.
    gaps, ways_out = clearance(arena, feet - (0, 2 * tolerance_m, 0), body.radius_m - tolerance_m / 2)
    return np.isfinite(gaps) & (ways_out[..., 1] > GROUND_SLOPE_COS)


@kernel
def _cast_rays(
    bvh: Bvh,
    rays: np.ndarray,
    reaches: np.ndarray,
    distances: np.ndarray,
    triangles: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for ray in range(start, stop):
        direction = load(rays[ray], 3)
        reach = reaches[ray] if length(direction) > 1e-9 else -1.0
        distances[ray], triangles[ray] = first_hit(bvh, load(rays[ray]), unit(direction), reach)


@kernel
def _find_clearances(
    bvh: Bvh,
    points: np.ndarray,
    half_axis: float,
    within: float,
    gaps: np.ndarray,
    ways_out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for point in range(start, stop):
        gaps[point], way_out = nearest_surface(bvh, load(points[point]), half_axis, within)
        store(ways_out[point], way_out)

"""Where a body can stand in an arena, and which of those places suit markers."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial.distance import cdist

from vrena_env.arena.arena import Arena
from vrena_env.arena.sectors import Point
from vrena_env.engine.queries import can_see, cast_rays, clearance
from vrena_env.locomotion.hooks.navigation import free_space

UP = np.array([0.0, 1.0, 0.0])
_SAMPLES, _HOLDS = 3000, 1000
_FLAT_COS = 0.94
_TURNS = np.arange(24) * np.pi * (3 - np.sqrt(5))
_RISES = np.linspace(0, 0.98, len(_TURNS))
_SKY = np.column_stack([np.cos(_TURNS), _RISES / np.sqrt(1 - _RISES**2), np.sin(_TURNS)])
"""Directions spread evenly from the horizon up."""
_RING = np.array([(np.cos(turn), 0, np.sin(turn)) for turn in np.arange(8) * np.pi / 4])


def has_room(arena: Arena, feet: ArrayLike, share: float) -> np.ndarray:
    """Whether bodies fit at a `share` of their width. They are lifted a little, clear of the floor."""
    body = arena.physics.constants()
    centres = arena.standing_at(np.asarray(feet)) + UP * body.radius_m / 4
    return np.isinf(clearance(arena, centres, share * body.radius_m, 0.75 * body.half_axis_m)[0])


def look_around(arena: Arena, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For rays from the horizon up: the distance to a surface, and whether they meet it from behind."""
    distances, triangles = cast_rays(arena, centres[..., None, :], _SKY)
    return distances, (triangles >= 0) & ((arena.normals[triangles] * _SKY).sum(axis=-1) > 0)


def is_enclosed(arena: Arena, centres: np.ndarray) -> np.ndarray:
    """Whether points are inside a closed mesh. That is a solid, or a room whose faces point outward."""
    distances, from_behind = look_around(arena, centres)
    return np.isfinite(distances).all(axis=-1) & (from_behind.mean(axis=-1) > 0.7)


class Places:
    def __init__(self, arena: Arena) -> None:
        self.arena, self.space = arena, free_space(arena)
        self.regions = connected_components(self.space.links, directed=False)[1]
        """For each lattice point, the number of the connected space that it is in."""

    def lattice_points(self, centres: np.ndarray) -> np.ndarray:
        """For each centre, the nearest linked lattice point in sight, or −1."""
        space = self.space
        cells = np.floor((centres - space.points[0]) / space.cell_m).astype(np.int64)
        around = cells[:, None] + np.array(list(np.ndindex(4, 4, 4))) - 1
        near = np.ravel_multi_index(tuple(np.moveaxis(around, -1, 0)), space.shape, mode="clip")
        distances = np.linalg.norm(space.points[near] - centres[:, None], axis=-1)
        usable = np.diff(space.links.indptr)[near] > 0
        usable &= can_see(self.arena, centres[:, None], space.points[near], margin_m=0)
        best = np.where(usable, distances, np.inf).argmin(axis=1)
        return np.where(usable.any(axis=1), near[np.arange(len(near)), best], -1)

    @cached_property
    def feet(self) -> np.ndarray:
        """Places to stand in the arena's main space: on flat floor, and away from edges where some are."""
        arena, feet = self.arena, self._floor_samples()
        points = self.lattice_points(arena.standing_at(feet))
        feet, regions = feet[points >= 0], self.regions[points[points >= 0]]
        if not len(feet):
            return feet
        # A level's roof and the inside of its floor slab are as wide as its floor, but nothing faces them.
        distances, from_behind = look_around(arena, arena.standing_at(feet))
        in_reach = distances < arena.physics.reach_m
        is_tall = distances[:, -1] > 2 * arena.physics.height_m
        worth = (
            0.05 + (in_reach & ~from_behind).mean(axis=1) + 0.2 * is_tall * (in_reach & from_behind).mean(1)
        )
        worth = np.where(is_enclosed(arena, arena.standing_at(feet)) & ~is_tall, 0.001, worth)
        main = regions == np.bincount(regions, worth).argmax()
        feet, chosen = feet[main], np.ones(main.sum(), bool)
        for wish in self._is_roomy(feet, 1), self._has_hold(feet), self._is_roomy(feet, 2):
            if (chosen & wish).sum() >= max(2, chosen.sum() / 10):
                chosen &= wish
        return feet[chosen]

    def nearest(self, position: ArrayLike, avoid: Sequence[Point] = (), apart_m: float = 0.0) -> Point | None:
        """The nearest place that is at least `apart_m` from each point to avoid."""
        feet = self.feet[(cdist(self.feet, np.reshape(avoid, (-1, 3))) >= apart_m).all(axis=1)]
        return _point(feet[np.linalg.norm(feet - position, axis=1).argmin()]) if len(feet) else None

    def farthest(self, position: ArrayLike | None = None) -> Point | None:
        """The place with the longest path from a position, or from the middle."""
        if not len(self.feet):
            return None
        start = self.nearest(self.feet.mean(axis=0) if position is None else position)
        first, *others = self.lattice_points(self.arena.standing_at(np.vstack([np.array(start), self.feet])))
        return _point(self.feet[dijkstra(self.space.links, indices=first)[others].argmax()])

    def _floor_samples(self) -> np.ndarray:
        arena = self.arena
        floors = arena.triangles[np.abs(arena.normals[:, 1]) > _FLAT_COS]
        if not len(floors):
            return np.empty((0, 3))
        rng = np.random.default_rng(0)  # A fixed pattern: one level always gets the same proposal.
        areas = np.linalg.norm(np.cross(floors[:, 1] - floors[:, 0], floors[:, 2] - floors[:, 0]), axis=1)
        chosen = floors[rng.choice(len(floors), _SAMPLES, p=areas / areas.sum())]
        # Dropping from the body's centre finds the top of a slab whose underside was drawn.
        above = arena.standing_at(
            np.einsum("pc,pcx->px", rng.dirichlet([1, 1, 1], _SAMPLES), chosen).round(1)
        )
        drops = cast_rays(arena, above, -UP, arena.physics.height_m / 2 + 0.15)[0]
        feet = (above[np.isfinite(drops)] - drops[np.isfinite(drops), None] * UP).round(2)
        return feet[has_room(arena, feet, 0.99)]

    def _has_hold(self, feet: np.ndarray) -> np.ndarray:
        """With something overhead to hook, well within reach."""
        physics, space = self.arena.physics, self.space
        holds = space.points[space.clearance_m < space.cell_m]
        holds = holds[holds[:, 1] > feet[:, 1].min() + physics.height_m]
        holds = holds[:: len(holds) // _HOLDS + 1]
        is_above = holds[:, 1] > feet[:, 1:2] + physics.height_m
        return np.asarray((is_above & (cdist(feet, holds) < 0.7 * physics.reach_m)).any(axis=1))

    def _is_roomy(self, feet: np.ndarray, heights: float) -> np.ndarray:
        """With open space and floor all around, for a number of body heights."""
        height_m, centres = self.arena.physics.height_m, self.arena.standing_at(feet)[:, None]
        ring = centres + _RING * heights * height_m * 0.75
        has_floor = np.isfinite(cast_rays(self.arena, ring, -UP, height_m)[0])
        return np.asarray((has_floor & can_see(self.arena, centres, ring)).all(axis=1))


def _point(values: np.ndarray) -> Point:
    x, y, z = (values + 0.0).tolist()
    return x, y, z

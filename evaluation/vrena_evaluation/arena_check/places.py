"""Where a body can stand in an arena, and which of those places suit markers."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial.distance import cdist

from vrena_env.arena.arena import Arena, Flag, Spawn
from vrena_env.arena.sectors import Point
from vrena_env.engine.queries import can_see, cast_rays, clearance
from vrena_env.games.flag_run.rules import FLAG_RADIUS_M
from vrena_env.locomotion.hooks.navigation import free_space
from vrena_evaluation.arena_check.findings import Marker, positions
from vrena_evaluation.arena_check.frame import span_m

UP = np.array([0.0, 1.0, 0.0])
_FLOOR_SAMPLES = 3000
_FLAT_COS = 0.94


def _spiral(count: int) -> np.ndarray:
    """Directions spread evenly from the horizon up, by turns of the golden angle."""
    turns = np.arange(count) * np.pi * (3 - np.sqrt(5))
    sines = np.linspace(0, 0.98, count)
    return np.column_stack([np.cos(turns), sines / np.sqrt(1 - sines**2), np.sin(turns)])


_SKY = _spiral(24)
_RING = np.array([(np.cos(turn), 0, np.sin(turn)) for turn in np.arange(8) * np.pi / 4])


def has_room(arena: Arena, feet: ArrayLike, share: float) -> np.ndarray:
    """Whether bodies fit at a `share` of their width. They are lifted a little, clear of the floor."""
    body = arena.physics.constants()
    centres = arena.standing_at(np.asarray(feet)) + UP * body.radius_m / 4
    gaps_m, _ = clearance(arena, centres, share * body.radius_m, 0.75 * body.half_axis_m)
    return np.isinf(gaps_m)


def look_around(arena: Arena, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For rays from the horizon up: the distance to a surface, and whether they meet it from behind."""
    distances, triangles = cast_rays(arena, centres[..., None, :], _SKY)
    return distances, (triangles >= 0) & ((arena.normals[triangles] * _SKY).sum(axis=-1) > 0)


def is_enclosed(arena: Arena, centres: np.ndarray) -> np.ndarray:
    """Whether points are inside a closed mesh. That is a solid, or a room whose faces point outward."""
    distances, from_behind = look_around(arena, centres)
    return np.isfinite(distances).all(axis=-1) & (from_behind.mean(axis=-1) > 0.7)


def is_in_solid(arena: Arena, centre: np.ndarray, play_is_outside: bool) -> bool:
    """Whether a point is in a closed mesh. A wide one counts as a room, unless play is outside of it."""
    if not is_enclosed(arena, centre):
        return False
    distances, _ = look_around(arena, centre)
    return play_is_outside or bool(distances.max() < span_m(arena) / 3)


def play_weights(arena: Arena, centres: np.ndarray) -> np.ndarray:
    """How much each place looks like one that is meant for play, from near 0 to about 1.

    A level's roof and the inside of its floor slab are as wide as its floor, but no surfaces face them.
    The backs of surfaces count a little where they could be the walls of a room.
    """
    distances, from_behind = look_around(arena, centres)
    in_reach = distances < arena.physics.reach_m
    fronts = (in_reach & ~from_behind).mean(axis=1)
    backs = (in_reach & from_behind).mean(axis=1)
    is_tall = distances[:, -1] > 2 * arena.physics.height_m
    return np.where(is_enclosed(arena, centres) & ~is_tall, 0.001, 0.05 + fronts + 0.2 * is_tall * backs)


def nearest_place(
    feet: np.ndarray, position: ArrayLike, avoid: ArrayLike = (), apart_m: float = 0.0
) -> Point | None:
    """The nearest of some places that is at least `apart_m` from each point to avoid."""
    feet = feet[(cdist(feet, np.reshape(avoid, (-1, 3))) >= apart_m).all(axis=1)]
    return as_point(feet[np.linalg.norm(feet - position, axis=1).argmin()]) if len(feet) else None


def nearest_place_for(marker: Marker, arena: Arena, feet: np.ndarray) -> Point | None:
    """The nearest of some places that a marker could move to. Spawns and flags are kept apart."""
    counterparts: dict[type, Sequence[Marker]] = {Spawn: arena.flags, Flag: arena.spawns}
    others = counterparts.get(type(marker), ())
    apart_m = FLAG_RADIUS_M + max((spawn.spread_m for spawn in arena.spawns), default=0) + 1
    return nearest_place(feet, marker.position, positions(others), apart_m)


class Places:
    """The places in an arena that suit a spawn or a flag, and the space that hooks travel through."""

    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self.space = free_space(arena)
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

    def regions_at(self, feet: ArrayLike) -> np.ndarray:
        """The connected space that a body at each of these feet is in, or −1."""
        points = self.lattice_points(self.arena.standing_at(np.reshape(feet, (-1, 3))))
        return np.where(points >= 0, self.regions[points], -1)

    @cached_property
    def feet(self) -> np.ndarray:
        """Places on flat floor in the arena's main space.

        Each preference narrows them down, if it leaves its share of them. So they are near the buildings
        on a wide plain, and inside a building rather than on its roof.
        """
        feet = self._in_main_space(self._floor_samples())
        if not len(feet):
            return feet
        is_walled = self._is_walled(feet)
        has_ceiling = np.isfinite(cast_rays(self.arena, self.arena.standing_at(feet), UP)[0])
        preferences = [
            (self._has_hold(feet), 0.01),
            (is_walled, 0.2),
            (is_walled & has_ceiling, 0.4),
            (self._is_roomy(feet, heights=1), 0.1),
            (self._is_roomy(feet, heights=2), 0.1),
        ]
        chosen = np.ones(len(feet), bool)
        for is_preferred, least_share in preferences:
            if (chosen & is_preferred).sum() >= max(2, least_share * chosen.sum()):
                chosen &= is_preferred
        return feet[chosen]

    def away_from(self, position: ArrayLike, shares: Sequence[float] = (1,)) -> list[Point]:
        """Places whose paths from a position are these shares of the longest one, if there are places."""
        origin = nearest_place(self.feet, position)
        if origin is None:
            return []
        first, *others = self.lattice_points(self.arena.standing_at(np.vstack([origin, self.feet])))
        lengths_m = dijkstra(self.space.links, indices=first)[others]
        chosen = [np.abs(lengths_m - share * lengths_m.max()).argmin() for share in shares]
        return [as_point(self.feet[index]) for index in dict.fromkeys(chosen)]

    def _floor_samples(self) -> np.ndarray:
        """Points spread evenly over flat surfaces, where a body has room to stand."""
        arena = self.arena
        floors = arena.triangles[np.abs(arena.normals[:, 1]) > _FLAT_COS]
        if not len(floors):
            return np.empty((0, 3))
        rng = np.random.default_rng(0)  # One level always gets the same proposal.
        areas = np.linalg.norm(np.cross(floors[:, 1] - floors[:, 0], floors[:, 2] - floors[:, 0]), axis=1)
        chosen = floors[rng.choice(len(floors), _FLOOR_SAMPLES, p=areas / areas.sum())]
        corner_weights = rng.dirichlet([1, 1, 1], _FLOOR_SAMPLES)
        points = np.einsum("pc,pcx->px", corner_weights, chosen).round(1)

        # Dropping from the body's centre finds the top of a slab whose underside was sampled.
        centres = arena.standing_at(points)
        drops_m, _ = cast_rays(arena, centres, -UP, arena.physics.height_m / 2 + 0.15)
        lands = np.isfinite(drops_m)
        feet = (centres[lands] - drops_m[lands, None] * UP).round(2)
        return feet[has_room(arena, feet, 0.99)]

    def _in_main_space(self, feet: np.ndarray) -> np.ndarray:
        """Those feet that are in the connected space which is most likely meant for play.

        A space that has a spawn or a flag in the open counts for much more.
        """
        arena = self.arena
        regions = self.regions_at(feet)
        feet = feet[regions >= 0]
        regions = regions[regions >= 0]
        if not len(feet):
            return feet
        weights = play_weights(arena, arena.standing_at(feet))
        markers = positions([*arena.spawns, *arena.flags])
        in_the_open = markers[~is_enclosed(arena, arena.standing_at(markers))]
        weights[np.isin(regions, self.regions_at(in_the_open))] *= 100
        return feet[regions == np.bincount(regions, weights).argmax()]

    def _is_walled(self, feet: np.ndarray) -> np.ndarray:
        """Whether walls stand on most sides, as they do in a room or a yard, and not on a roof."""
        heads = feet + UP * self.arena.physics.height_m * 0.9
        distances, _ = cast_rays(self.arena, heads[:, None], _RING)
        return np.asarray(np.isfinite(distances).mean(axis=1) >= 0.75)

    def _has_hold(self, feet: np.ndarray) -> np.ndarray:
        """Whether there is something overhead to hook, well within reach."""
        physics = self.arena.physics
        distances, _ = look_around(self.arena, self.arena.standing_at(feet))
        in_reach = distances < 0.7 * physics.reach_m
        rises_m = np.where(in_reach, distances, 0) * _SKY[:, 1] / np.linalg.norm(_SKY, axis=1)
        return np.asarray((rises_m > physics.height_m / 2).any(axis=1))

    def _is_roomy(self, feet: np.ndarray, heights: float) -> np.ndarray:
        """Whether there is open space and floor all around, for about a number of body heights."""
        height_m = self.arena.physics.height_m
        centres = self.arena.standing_at(feet)[:, None]
        ring = centres + _RING * heights * height_m * 0.75
        has_floor = np.isfinite(cast_rays(self.arena, ring, -UP, height_m)[0])
        return np.asarray((has_floor & can_see(self.arena, centres, ring)).all(axis=1))


def as_point(values: np.ndarray) -> Point:
    x, y, z = (values.round(2) + 0.0).tolist()  # Adding zero turns −0.0 into 0.0.
    return x, y, z

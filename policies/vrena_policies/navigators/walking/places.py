"""A directed graph of places that a bot has learned from recordings, and what a walker can see of the floor.

It knows nothing of the simulator's own graph of the arena.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from vrena_env.arena.arena import Arena
from vrena_env.arena.carriers import Teleporter
from vrena_env.arena.physics import Physics
from vrena_env.engine.queries import can_see, cast_rays
from vrena_env.engine.vectors import DOWN
from vrena_env.locomotion.walking.locomotion import heights_above_ground
from vrena_policies.navigators.directions import length, unit

LEVEL = np.array([1.0, 0.0, 1.0])
"""Multiplying by this drops a vector's upward part."""
_FLOOR_PROBES = np.linspace(0.1, 0.9, 7)[:, None]
_CANDIDATES = 24
_DOOR_RADII = 8  # A teleporter is linked to the places within this many of the body's radii.
_BARRED_M = 100.0


class PlaceGraph:
    """Places where a body's centre can be, and the moves from one to another.

    Each teleporter adds its entrance and its exit after the given places, since logs are cut there.

    Args:
        arena: Where the places are.
        places: (places, 3).
        edges: (edges, 2): the place that each move leaves, and the one that it reaches.
    """

    def __init__(self, arena: Arena, places: np.ndarray, edges: np.ndarray) -> None:
        self.arena = arena
        entrances = []
        for teleporter in arena.teleporters:
            entrances.append(len(places))
            places, edges = _with_teleporter(arena, places, edges, *_ends_of(arena, teleporter))
        self.places = places
        self.is_entrance = np.isin(np.arange(len(places)), entrances)
        start, end = np.unique(edges[edges[:, 0] != edges[:, 1]], axis=0).T
        lengths_m = np.where(self.is_entrance[start], 0, length(places[end] - places[start]))
        self._lengths_m = csr_array((lengths_m + 1e-3, (start, end)), (len(places),) * 2)
        areas = connected_components(self._lengths_m, connection="strong")[1]
        self.main_area = areas == np.bincount(areas).argmax()
        """Which places are in the largest group whose members all reach each other."""
        hub = int(self.main_area.argmax())
        self._leads_on = np.isfinite(self.distances_to(hub))
        self._is_reached = np.isfinite(dijkstra(self._lengths_m, indices=hub))

    def paths_from(self, place: int, tolls_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the cost of the cheapest path to each place, and the place before it on that path.

        Entering a place costs its toll.
        """
        costs_m = self._lengths_m.copy()
        costs_m.data += tolls_m[costs_m.indices]
        return dijkstra(costs_m, indices=place, return_predecessors=True)

    def distances_to(self, place: int) -> np.ndarray:
        return dijkstra(self._lengths_m.T, indices=place)

    def nearest(self, point: np.ndarray, tolls_m: np.ndarray, *, inward: bool = False) -> int:
        """Return the place at which to join the graph from a point, or with `inward`, to leave it for one.

        A place is preferred if it has a clear way to the point, and is joined to the main area.
        """
        is_joined = (self._is_reached if inward else self._leads_on) & ~self.is_entrance
        costs_m = length(self.places - point) + tolls_m + _BARRED_M * ~is_joined
        near = costs_m.argsort()[:_CANDIDATES]
        start, end = (self.places[near], point) if inward else (point, self.places[near])
        is_too_high = (end - start)[:, 1] > jump_height_m(self.arena.physics)
        obstacles = ~can_see(self.arena, start, end) + ~is_walkable(self.arena, start, end) * (
            0.1 + is_too_high
        )
        return int(near[np.argmin(costs_m[near] + _BARRED_M * obstacles)])


def path_to(place: int, before: np.ndarray) -> list[int]:
    """Return the places on the way to one, from the second result of `PlaceGraph.paths_from`."""
    path = [place]
    while before[path[-1]] >= 0:
        path.append(int(before[path[-1]]))
    return path[::-1]


def jump_height_m(physics: Physics) -> float:
    """How high a ledge a walker can get onto."""
    return max(physics.jump_speed_mps**2 / (2 * physics.gravity_mps2), physics.step_m)


def lowered(arena: Arena, positions: np.ndarray) -> np.ndarray:
    """Set down the positions that are within a jump of the ground, so that a hop is no other place."""
    heights_m = heights_above_ground(arena, positions, jump_height_m(arena.physics) + arena.physics.step_m)
    return positions + np.where(np.isfinite(heights_m), heights_m, 0)[..., None] * DOWN


def is_walkable(arena: Arena, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Whether a body can run straight from one centre to another, with a floor under it all the way."""
    physics = arena.physics
    start, end = (each[..., None, :] for each in np.broadcast_arrays(start, end))
    sides = unit(np.cross(end - start, DOWN)) * physics.radius_m * np.array([[-0.8], [0], [0.8]])
    has_room = can_see(arena, start + sides, end + sides).all(axis=-1)
    drops_m = cast_rays(arena, start + (end - start) * _FLOOR_PROBES, DOWN, physics.height_m)[0]
    has_floor = (np.abs(drops_m - physics.height_m / 2) < 1.2 * physics.step_m + 0.1).all(axis=-1)
    return has_room & has_floor


def _ends_of(arena: Arena, teleporter: Teleporter) -> tuple[np.ndarray, np.ndarray]:
    """Return the body's centre on entering a teleporter, and on leaving it."""
    feet = np.add(teleporter.low, teleporter.high) / 2
    feet[1] = teleporter.low[1]
    return arena.standing_at(feet), lowered(arena, arena.standing_at(teleporter.to))


def _with_teleporter(
    arena: Arena, places: np.ndarray, edges: np.ndarray, entrance: np.ndarray, arrival: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    reach_m = _DOOR_RADII * arena.physics.radius_m
    links = [(len(places), len(places) + 1)]
    for place in np.flatnonzero(length(places - entrance) < reach_m).tolist():
        if is_walkable(arena, places[place], entrance):
            links.append((place, len(places)))
    for place in np.flatnonzero(length(places - arrival) < reach_m).tolist():
        if is_walkable(arena, arrival, places[place]):
            links.append((len(places) + 1, place))
    return np.vstack([places, entrance, arrival]), np.vstack([edges, links])

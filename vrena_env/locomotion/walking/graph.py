"""A directed graph of where a walker can step, jump, drop or be carried.

Its nodes are places to stand, on a grid of columns. Every link is found by trying it in the real physics.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components, dijkstra

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.hulls import fits
from vrena_env.engine.interface import Scene
from vrena_env.engine.native import NumbaEngine
from vrena_env.engine.queries import cast_rays
from vrena_env.engine.vectors import DOWN, FORWARD, ZERO, Vec, along, length, load, scale, store, sub
from vrena_env.locomotion.walking import manoeuvres
from vrena_env.locomotion.walking.motion import LANDING_M, find_ground, stand
from vrena_env.locomotion.walking.routes import NodeGrid, node_at
from vrena_env.locomotion.walking.walker import WALKER, WalkConstants, Walker, walk_constants
from vrena_env.storage.errors import InputError

STEP, DROP, JUMP, CARRY = range(4)
"""The kinds of link."""
MOST_COLUMNS = 160_000
_MOST_GRID_CELLS = 8_000_000
_MOST_FLOORS = 100
_NEAR_CELLS = 2.1  # A body this near to a node is at it, which covers one that stands on an edge.
_RUN_UP_CELLS = 3
_LOOK_AHEAD_CELLS = 5
_NEIGHBOURS = np.array([(x, 0, z) for x in (-1, 0, 1) for z in (-1, 0, 1) if x or z], float)
_DIRECTIONS = _NEIGHBOURS / np.linalg.norm(_NEIGHBOURS, axis=1, keepdims=True)


class Links(NamedTuple):
    """One entry for each link, sorted by start and then by end."""

    start: np.ndarray
    end: np.ndarray
    length_m: np.ndarray
    """For all but steps, the distance that a walker would run in the same time."""
    kind: np.ndarray
    direction: np.ndarray
    """The level unit direction in which to set off."""


@dataclass(frozen=True, eq=False)
class WalkGraph:
    arena: Arena
    nodes: np.ndarray
    """(nodes, 3): the centre of a body that stands there."""
    grid: NodeGrid
    links: Links

    def nearest(self, centres: np.ndarray) -> np.ndarray:
        """The node that each body stands at, or will fall to."""
        cells = np.floor((np.asarray(centres) - self.grid.origin) / self.grid.cell_m + 0.5).astype(np.int64)
        cells = cells.clip(0, np.array(self.grid.nodes.shape) - 1)
        return self.grid.nodes[cells[..., 0], cells[..., 1], cells[..., 2]]

    def matrix(self, toll: np.ndarray | None = None) -> csr_array:
        """Each link's length, times the `toll` of the node that it starts from."""
        lengths = self.links.length_m * (1 if toll is None else toll[self.links.start])
        return csr_array((lengths, (self.links.start, self.links.end)), (len(self.nodes),) * 2)

    def reached_from(self, centre: np.ndarray) -> np.ndarray:
        """For each node, whether a walker can get there from a place."""
        reached = np.zeros(len(self.nodes), bool)
        reached[breadth_first_order(self.matrix(), self.nearest(centre), return_predecessors=False)] = True
        return reached

    @cached_property
    def main_area(self) -> np.ndarray:
        """Which nodes are in the largest area that a spawn leads to, and whose nodes all reach each other."""
        spawns = self.arena.spawns or self.arena.starts
        starts = self.nearest(np.array([self.arena.standing_at(spawn.position) for spawn in spawns]))
        reached = np.isfinite(dijkstra(self.matrix(), indices=starts, min_only=True))
        _, areas = connected_components(self.matrix(), connection="strong")
        return areas == np.bincount(areas[reached]).argmax()

    @cached_property
    def is_open(self) -> np.ndarray:
        """Which nodes have a step to each of their eight neighbours."""
        steps = np.bincount(self.links.start[self.links.kind == STEP], minlength=len(self.nodes))
        return steps == len(_NEIGHBOURS)

    def paths_to(self, goal: np.ndarray, toll: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """For each node, the cost of the cheapest path to a goal, and the next node on it (or itself)."""
        end = int(self.nearest(goal))
        if math.dist(self.nodes[end], goal) > max(4 * self.grid.cell_m, self.arena.physics.height_m + 1):
            place = ", ".join(f"{value:.1f}" for value in goal)
            raise InputError(
                f"{self.arena.label}: no one can stand near ({place}). Move that onto the ground."
            )
        backward = self._backward if toll is None else self.matrix(toll).T
        costs, onward = dijkstra(backward, indices=end, return_predecessors=True)
        return costs, np.where(onward < 0, np.arange(len(onward)), onward)

    def route_to(self, goal: np.ndarray, toll: np.ndarray | None = None) -> np.ndarray:
        """One route, as `WalkRoutes.table` holds it."""
        costs, onward = self.paths_to(goal, toll)
        here = np.arange(len(self.nodes))
        link = np.searchsorted(self._link_keys, here * len(here) + onward).clip(0, len(self._link_keys) - 1)
        kind = np.where(onward == here, STEP, self.links.kind[link])
        ahead = here
        for _ in range(_LOOK_AHEAD_CELLS):
            ahead = np.where(kind[ahead] == STEP, onward[ahead], ahead)
        set_off = self.links.direction[link[ahead]] * _RUN_UP_CELLS * self.grid.cell_m
        waypoints = self.nodes[ahead] + np.where(kind[ahead, None] == STEP, 0, set_off)
        waypoints[(onward[ahead] == ahead) & np.isfinite(costs)] = goal
        to_waypoint_m = np.linalg.norm((waypoints - self.nodes)[:, ::2], axis=1)
        return np.column_stack([waypoints, costs - to_waypoint_m, kind == JUMP]).astype(np.float32)

    @cached_property
    def _backward(self) -> csr_array:
        return self.matrix().T.tocsr()

    @cached_property
    def _link_keys(self) -> np.ndarray:
        return self.links.start * len(self.nodes) + self.links.end


@lru_cache(maxsize=2)
def walk_graph(arena: Arena) -> WalkGraph:
    """Columns are the body's radius apart, or further where the arena would need over `MOST_COLUMNS`."""
    size = np.ptp(arena.bounds, axis=0) + np.array([0, arena.physics.height_m, 0])
    cell_m = arena.physics.radius_m
    while size[0] * size[2] / cell_m**2 > MOST_COLUMNS or np.prod(size / cell_m + 3) > _MOST_GRID_CELLS:
        cell_m *= 1.05
    engine = NumbaEngine(arena)
    physics = walk_constants(arena)
    nodes = _standing_places(arena, engine, physics, cell_m)
    grid = _grid_of(nodes, cell_m)
    steps = np.full((len(nodes), len(_NEIGHBOURS)), -1)
    engine.run(_try_steps, len(nodes), _stepping(physics), grid, nodes, np.zeros(len(nodes), WALKER), steps)
    links = zip(_step_links(nodes, steps), _manoeuvre_links(engine, physics, grid, nodes, steps), strict=True)
    return WalkGraph(arena, nodes, grid, _shortest_of_each(Links(*map(np.concatenate, links))))


def _standing_places(arena: Arena, engine: NumbaEngine, physics: WalkConstants, cell_m: float) -> np.ndarray:
    """A ray down each column finds its floors, and the body is then set down on each."""
    low, high = arena.bounds
    xs, zs = (np.arange(low[axis] + cell_m / 2, high[axis], cell_m) for axis in (0, 2))
    columns = np.stack(np.meshgrid(xs, high[1] + 1, zs), axis=-1).reshape(-1, 3)
    floors = [np.empty((0, 3))]
    for lift in arena.lifts:
        is_over = ((columns >= lift.low) & (columns <= lift.high))[:, ::2].all(axis=1)
        floors.append(columns[is_over] * (1, 0, 1) + (0, lift.high[1], 0))
    for _ in range(_MOST_FLOORS):
        drop_m, triangle = cast_rays(arena, columns, DOWN)
        hit = np.isfinite(drop_m)
        columns = columns[hit] + drop_m[hit, None] * DOWN
        floors.append(columns[np.abs(arena.normals[triangle[hit], 1]) >= physics.ground_cos])
        columns = columns + 0.01 * np.array(DOWN)
    centres = arena.standing_at(np.concatenate(floors))
    stands = np.zeros(len(centres), bool)
    engine.run(_try_standing, len(centres), physics, centres, np.zeros(len(centres), WALKER), stands)
    if not stands.any():
        raise InputError(
            f"{arena.label}: there is no ground with room to stand on. Check its scale and axes."
        )
    _, distinct = np.unique(np.rint(centres[stands] / cell_m * (4, 1, 4)), axis=0, return_index=True)
    return centres[stands][distinct]


def _grid_of(nodes: np.ndarray, cell_m: float) -> NodeGrid:
    """Each cell gets a node that is near it, or else the node below it, or else the nearest of all."""
    origin = nodes.min(axis=0) - cell_m
    cells = np.floor((nodes - origin) / cell_m + 0.5).astype(np.int64)
    own = np.full(cells.max(axis=0) + 2, -1, np.int32)
    own[tuple(cells.T)] = np.arange(len(nodes))
    distance, nearest_cell = distance_transform_edt(own < 0, return_indices=True)
    nearest = own[tuple(nearest_cell)]
    found = np.where(distance <= _NEAR_CELLS, nearest, -1)
    below = own[:, 0]
    for layer in range(1, own.shape[1]):
        below = np.where(own[:, layer] >= 0, own[:, layer], below)
        found[:, layer] = np.where(found[:, layer] >= 0, found[:, layer], below)
    return NodeGrid(np.where(found >= 0, found, nearest), load(origin), cell_m)


def _stepping(physics: WalkConstants) -> WalkConstants:
    """Constants under which a walker moves exactly as it wishes, and follows stairs down too."""
    return physics._replace(
        run_speed_mps=physics.radius_m / TICK_S,
        ground_acceleration_per_s=1 / TICK_S,
        ground_friction_per_s=1 / TICK_S,
        snap_m=max(physics.step_m, physics.radius_m * math.tan(math.acos(physics.ground_cos))) + LANDING_M,
    )


def _step_links(nodes: np.ndarray, steps: np.ndarray) -> Links:
    start, way = np.nonzero(steps >= 0)
    end = steps[start, way]
    length_m = np.linalg.norm(nodes[end] - nodes[start], axis=1)
    return Links(start, end, length_m, np.full(len(start), STEP), _DIRECTIONS[way])


def _manoeuvre_links(
    engine: NumbaEngine, physics: WalkConstants, grid: NodeGrid, nodes: np.ndarray, steps: np.ndarray
) -> Links:
    """From each node, run and jump in the directions in which the steps soon end."""
    reached = steps
    for _ in range(_RUN_UP_CELLS - 1):
        reached = np.where(reached >= 0, steps[reached, np.arange(len(_NEIGHBOURS))], -1)
    start, way = (values.repeat(2) for values in np.nonzero(reached < 0))
    kinds = np.tile([manoeuvres.RUN, manoeuvres.JUMP_AT_EDGE], len(start) // 2)
    directions = _DIRECTIONS[way]
    found = np.zeros((len(start), 3), np.int64)
    walkers = np.zeros(len(start), WALKER)
    engine.run(_try_manoeuvres, len(start), physics, grid, nodes, start, directions, kinds, walkers, found)
    end, ticks, kind = found.T
    moved = nodes[end] - nodes[start]
    leads_on = (np.abs(moved[:, 1]) > physics.step_m) | (np.hypot(moved[:, 0], moved[:, 2]) > 4 * grid.cell_m)
    kept = (ticks > 0) & leads_on
    length_m = ticks * TICK_S * physics.run_speed_mps + manoeuvres.JUMP_COST_M * (kind == JUMP)
    return Links(start[kept], end[kept], length_m[kept], kind[kept], directions[kept])


def _shortest_of_each(links: Links) -> Links:
    order = np.lexsort((links.length_m, links.end, links.start))
    _, first = np.unique(np.column_stack([links.start, links.end])[order], axis=0, return_index=True)
    return Links(*(values[order[first]] for values in links))


def _try_standing(
    scene: Scene,
    physics: WalkConstants,
    centres: np.ndarray,
    walkers: np.ndarray,
    stands: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Lower each body onto what is under any part of it, and see that it rests there."""
    highest_m = physics.step_m + 2 * physics.radius_m * math.tan(math.acos(physics.ground_cos))
    for row in range(start, stop):
        floor = load(centres[row])
        for rise_m in LANDING_M / 2, physics.step_m + LANDING_M, highest_m:
            raised = along(floor, DOWN, -rise_m)
            if fits(scene.hulls, raised):
                centre = find_ground(scene, physics, raised, rise_m + LANDING_M)[0]
                _rest(physics, walkers[row], centre)
                manoeuvres.advance(scene, physics, walkers[row])
                settled = load(walkers[row]["position"])
                is_still = (
                    length(sub(settled, centre)) < LANDING_M and length(load(walkers[row]["velocity"])) == 0
                )
                stands[row] = walkers[row]["grounded"] and is_still and not _is_lifted(physics, settled)
                store(centres[row], settled)
                break


def _try_steps(
    scene: Scene,
    physics: WalkConstants,
    grid: NodeGrid,
    nodes: np.ndarray,
    walkers: np.ndarray,
    steps: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Walk from each node to each neighbouring column, and note the node there if all went well."""
    for node in range(start, stop):
        walker = walkers[node]
        for way in range(len(_NEIGHBOURS)):
            motion = scale(load(_NEIGHBOURS[way]), grid.cell_m)
            ticks = math.ceil(length(motion) / physics.radius_m)
            _rest(physics, walker, load(nodes[node]))
            manoeuvres.press(walker, scale(motion, 1 / (ticks * physics.radius_m)), False)
            kept_footing = True
            for _ in range(ticks):
                manoeuvres.advance(scene, physics, walker)
                kept_footing = kept_footing and walker["grounded"]
            there = node_at(grid, load(walker["position"]))
            x, _, z = sub(sub(load(nodes[there]), load(nodes[node])), motion)
            arrived = length(sub(load(nodes[there]), load(walker["position"]))) < grid.cell_m / 2
            if kept_footing and arrived and math.hypot(x, z) < grid.cell_m / 2:
                steps[node, way] = there


def _try_manoeuvres(
    scene: Scene,
    physics: WalkConstants,
    grid: NodeGrid,
    nodes: np.ndarray,
    starts: np.ndarray,
    directions: np.ndarray,
    kinds: np.ndarray,
    walkers: np.ndarray,
    found: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill a row of `found` with the node, the ticks and the kind of link, if the walker can stop there."""
    for row in range(start, stop):
        walker = walkers[row]
        origin = load(nodes[starts[row]])
        _rest(physics, walker, origin)
        ticks, jump_tick, has_left = manoeuvres.perform(
            scene, physics, walker, load(directions[row]), kinds[row], 1
        )
        landing = load(walker["position"])
        end = node_at(grid, landing)
        if not (has_left and walker["grounded"] and _is_at(physics, grid, load(nodes[end]), landing)):
            continue
        manoeuvres.brake(scene, physics, walker)
        if (
            abs(walker["position"][1] - landing[1]) < 2 * physics.step_m + LANDING_M
            and walker["velocity"][1] > -1
        ):
            found[row, 0] = end
            found[row, 1] = ticks
            found[row, 2] = JUMP if jump_tick >= 0 else _kind_of_run(physics, origin, landing, ticks)


@inline
def _kind_of_run(physics: WalkConstants, start: Vec, end: Vec, ticks: int) -> int:
    """A run that ends higher up, or further off than legs can go, was carried."""
    x, y, z = sub(end, start)
    is_carried = (
        y > _RUN_UP_CELLS * physics.step_m or math.hypot(x, z) > 1.1 * physics.run_speed_mps * ticks * TICK_S
    )
    return CARRY if is_carried else DROP


@inline
def _is_at(physics: WalkConstants, grid: NodeGrid, node: Vec, centre: Vec) -> bool:
    x, y, z = sub(node, centre)
    return abs(y) < physics.step_m + grid.cell_m / 2 and math.hypot(x, z) < (_NEAR_CELLS + 0.7) * grid.cell_m


@inline
def _is_lifted(physics: WalkConstants, centre: Vec) -> bool:
    return length(manoeuvres.lift_offset(physics, centre)) > 0


@subroutine
def _rest(physics: WalkConstants, walker: Walker, centre: Vec) -> None:
    stand(physics, walker, FORWARD)
    store(walker["position"], centre)
    store(walker["velocity"], ZERO)
    walker["grounded"] = True

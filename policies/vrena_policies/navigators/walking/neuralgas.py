"""`neuralgas` on foot: a growing neural gas gives the path, and its nearest nodes the velocity and the gaze.

After Buche et al., "Autonomous virtual player in a video game imitating human players: the ORION framework".
"""

from collections.abc import Iterable

import numpy as np
from pydantic import Field
from scipy.spatial import KDTree

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import can_see
from vrena_env.locomotion.walking.recovery import RecoveredWalk
from vrena_env.recording.recording import Recording
from vrena_env.storage.progress import Progress
from vrena_policies import stored
from vrena_policies.bot import Bot, new_bot
from vrena_policies.navigators.directions import from_angles, length, to_angles, unit
from vrena_policies.navigators.imitation.neuralgas import (
    GAZE,
    POSITION,
    VELOCITY,
    GasSettings,
    grow,
    mean_of_neighbours,
)
from vrena_policies.navigators.walking.calm_play import calm_walks
from vrena_policies.navigators.walking.path_walker import Intent, PathWalker
from vrena_policies.navigators.walking.places import LEVEL, PlaceGraph, is_walkable, lowered, path_to
from vrena_policies.policy import TICKS_PER_STEP

# A node's further columns: the level speed, and the shares of ticks with footing and with a take-off.
_SPEED, _GROUNDED, _TAKES_OFF, _COLUMNS = range(VELOCITY.stop, VELOCITY.stop + 4)
_MOVING_SHARE = 0.2  # Of the running speed.
_ON_COURSE_COS = 0.9


class WalkingGasSettings(GasSettings):
    nodes: int = Field(default=1000, ge=2, le=5000, description="The size to which the gas grows.")
    updates: int = Field(default=40_000, ge=10, le=10**8, description="How many samples it is shown.")
    gaze_weight_m: float = Field(
        default=2.0, ge=0, le=1000, description="α: what a unit of gaze counts for, in the gas."
    )


class NeuralGasWalker(PathWalker):
    """Takes the gas's shortest path to a destination, and moves and looks as the players did along it."""

    Settings = WalkingGasSettings

    def __init__(self, arena: Arena, bot: Bot) -> None:
        super().__init__(arena, bot)
        self._settings = stored.settings(bot, WalkingGasSettings)
        self._nodes = stored.numbers(bot, "nodes", None, _COLUMNS).astype(np.float64)
        edges = stored.indices(bot, "edges", None, 2, below=len(self._nodes))
        self.graph = PlaceGraph(arena, self._nodes[:, POSITION], edges)
        self._destinations = np.flatnonzero(self.graph.main_area & ~self.graph.is_entrance)

    @classmethod
    def train(
        cls,
        arena: Arena,
        recordings: Iterable[Recording],
        settings: WalkingGasSettings,
        seed: int,
        progress: Progress,
    ) -> Bot:
        trails = [_samples_of(arena, walk) for walk in calm_walks("neuralgas", arena, recordings)]
        samples = np.vstack(trails)
        is_moving = length(samples[:, VELOCITY]) > _MOVING_SHARE * arena.physics.run_speed_mps
        moving = samples[is_moving] if is_moving.any() else samples
        nodes, gas_edges = grow(moving, settings, np.random.default_rng(seed), progress)
        edges = _directed_edges(arena, nodes[:, POSITION], gas_edges, trails)
        arrays = {"nodes": nodes.astype(np.float32), "edges": edges.astype(np.int32)}
        summary = {"nodes": len(nodes), "edges": len(edges)}
        return new_bot("neuralgas-walker", arena, arrays, settings, summary)

    def plan(
        self, world: int, here: int, goal: int | None, tolls_m: np.ndarray, rng: np.random.Generator
    ) -> list[int]:
        costs_m, before = self.graph.paths_from(here, tolls_m)
        destination = int(rng.choice(self._destinations)) if goal is None else goal
        return path_to(destination, before) if np.isfinite(costs_m[destination]) else [here]

    def intend(self, position: np.ndarray, offset: np.ndarray, rng: np.random.Generator) -> Intent:
        settings = self._settings
        mean = mean_of_neighbours(
            self._nodes, position, unit(offset), settings.heading_weight_m, settings.neighbours
        )
        wanted = unit(offset * LEVEL)
        usual = unit(mean[:, VELOCITY] * LEVEL)
        # Where no one went the wanted way, it heads straight for its target.
        is_on_course = (usual * wanted).sum(axis=1, keepdims=True) > _ON_COURSE_COS
        speed_mps = np.maximum(mean[:, _SPEED], _MOVING_SHARE * self.arena.physics.run_speed_mps)
        velocity = np.where(is_on_course, usual, wanted) * speed_mps[:, None]
        take_offs_per_tick = (mean[:, _TAKES_OFF] / np.maximum(mean[:, _GROUNDED], 0.01)).clip(0, 1)
        hops = rng.random(len(mean)) > (1 - take_offs_per_tick) ** TICKS_PER_STEP
        return Intent(velocity, to_angles(mean[:, GAZE]), hops)


def _samples_of(arena: Arena, walk: RecoveredWalk) -> np.ndarray:
    position = lowered(arena, walk.position)
    gaze = from_angles(np.column_stack([walk.yaw, walk.pitch]))
    velocity = walk.velocity * LEVEL
    return np.column_stack([position, gaze, velocity, length(velocity), walk.grounded, walk.takes_off])


def _directed_edges(
    arena: Arena, places: np.ndarray, gas_edges: np.ndarray, trails: list[np.ndarray]
) -> np.ndarray:
    """Join the gas's edges that can be run along, and the players' own moves between nodes.

    The gas's edges go both ways, so a drop, a jump or a ride comes only from a player who made it.
    """
    tree = KDTree(places)
    visits = [tree.query(trail[:, POSITION])[1] for trail in trails]
    moves = np.unique(np.vstack([np.column_stack([each[:-1], each[1:]]) for each in visits]), axis=0)
    moves = moves[can_see(arena, *places[moves.T])]
    either_way = np.vstack([gas_edges, moves[:, ::-1]])
    runs = either_way[is_walkable(arena, *places[either_way.T])]
    return np.unique(np.vstack([moves, runs]), axis=0)

"""A growing neural gas over position and gaze, and nearest neighbours for velocity and gaze.

After Buche et al., "Autonomous virtual player in a video game imitating human players: the ORION framework",
with Fritzke's "A Growing Neural Gas Network Learns Topologies".
"""

from collections.abc import Iterable

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import can_see
from vrena_env.locomotion.hooks.actions import body_action
from vrena_env.locomotion.hooks.observation import Senses
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import Schema
from vrena_env.storage.progress import Progress, silent
from vrena_policies import stored
from vrena_policies.bot import Bot, new_bot
from vrena_policies.navigators.directions import forward, rotation_of, to_angles, unit
from vrena_policies.navigators.imitation.demonstrations import (
    demonstrations,
    nearest_in_sight,
    rows_every,
    velocity_of,
)
from vrena_policies.navigators.steering import HORIZON_S, SteeredPolicy
from vrena_policies.policy import STEP_S

# The columns of a node or a sample.
POSITION = slice(0, 3)
GAZE = slice(3, 6)
VELOCITY = slice(6, 9)
_WINNER_RATE = 0.1
_NEIGHBOUR_RATE = 0.004
_OLDEST_EDGE = 60
_MOVING_MPS = 2.0
_FLAG_NODES = 5
_HOPS = 2
_LEGS = 4
_GAZE_EASE = 0.35


class GasSettings(Schema):
    nodes: int = Field(default=400, ge=2, le=5000, description="The size to which the gas grows.")
    updates: int = Field(default=20_000, ge=10, le=10**8, description="How many samples it is shown.")
    gaze_weight_m: float = Field(
        default=4.0, ge=0, le=1000, description="α: what a unit of gaze counts for, in the gas."
    )
    heading_weight_m: float = Field(
        default=10.0, ge=0, le=1000, description="β: what a unit of heading counts for, among the neighbours."
    )
    neighbours: int = Field(
        default=3, ge=1, le=100, description="k: the nodes that give the velocity and the gaze."
    )


class NeuralGas(SteeredPolicy):
    """The gas's graph says which way to go. The nodes that went that way say how fast, and where to look."""

    actions = "body"
    Settings = GasSettings
    tasks = ("flag",)

    def __init__(self, arena: Arena, bot: Bot) -> None:
        super().__init__(arena, bot)
        self._settings = stored.settings(bot, GasSettings)
        self._nodes = stored.numbers(bot, "nodes", None, 9).astype(np.float64)
        self._places = np.vstack([self._nodes[:, POSITION], arena.goal])
        edges = stored.indices(bot, "edges", None, 2, below=len(self._nodes))
        self._to_go_m, self._onward = _paths(arena, self._places, edges)

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        super().reset(worlds, rng)
        self._gaze = np.zeros((worlds, 3))

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        senses = Senses.read(observations, self.arena)
        route = [senses.position]
        gazes = []
        for _ in range(_LEGS):
            velocity, gaze = self._movement(route[-1])
            route.append(route[-1] + velocity * HORIZON_S / _LEGS)
            gazes.append(gaze)
        self._gaze = unit(self._gaze + _GAZE_EASE * (gazes[0] - self._gaze))
        return body_action(
            *self.steering.follow(senses, np.stack(route, axis=1), rng),
            head_offset=(0, self.arena.physics.eye_m, 0),
            head_rotation=rotation_of(to_angles(self._gaze)),
        )

    def _movement(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the wanted velocity and gaze at each position."""
        node = nearest_in_sight(self.arena, positions, self._places, np.isfinite(self._to_go_m))
        for _ in range(_HOPS):
            further = self._onward[node]
            node = np.where(can_see(self.arena, positions, self._places[further]), further, node)
        wanted = self._places[node] - positions
        beta = self._settings.heading_weight_m
        k = self._settings.neighbours
        velocity, gaze = regress(self._nodes, positions, unit(wanted), beta, k)
        # Where no one went the wanted way, and on the last few metres, it heads straight for its aim.
        straight = (node == len(self._nodes)) | ((unit(velocity) * unit(wanted)).sum(axis=1) < 0.7)
        speed_mps = np.maximum(np.linalg.norm(velocity, axis=1, keepdims=True), 2 * _MOVING_MPS)
        step = unit(wanted) * np.minimum(speed_mps, np.linalg.norm(wanted, axis=1, keepdims=True) / STEP_S)
        return np.where(straight[:, None], step, velocity), gaze

    @classmethod
    def train(
        cls,
        arena: Arena,
        recordings: Iterable[Recording],
        settings: GasSettings,
        seed: int,
        progress: Progress,
    ) -> Bot:
        trails = []
        for run in demonstrations("neuralgas", arena, recordings):
            gaze = forward(unit(run.need("head_rotation", "Training neuralgas")))
            trails.append(np.hstack([run.position, gaze, velocity_of(run)])[rows_every(run, STEP_S)])
        samples = np.vstack(trails)
        moving = np.linalg.norm(samples[:, VELOCITY], axis=1) > _MOVING_MPS
        if moving.any():
            samples = samples[moving]
        nodes, edges = grow(samples, settings, np.random.default_rng(seed), progress)
        # Old edges die, which can cut the graph in two. The players' own moves keep it whole.
        winners = [distances(nodes, trail, settings.gaze_weight_m).argmin(axis=1) for trail in trails]
        moves = np.vstack([np.column_stack([visited[:-1], visited[1:]]) for visited in winners])
        edges = np.unique(np.vstack([edges, moves[moves[:, 0] != moves[:, 1]]]), axis=0)
        arrays = {"nodes": nodes.astype(np.float32), "edges": edges.astype(np.int32)}
        summary = {"nodes": len(nodes), "edges": len(edges)}
        return new_bot("neuralgas", arena, arrays, settings, summary)


def distances(nodes: np.ndarray, samples: np.ndarray, alpha: float) -> np.ndarray:
    """Return the paper's distance from each sample to each node, with β = 0."""
    return cdist(samples[:, POSITION], nodes[:, POSITION]) + alpha * cdist(samples[:, GAZE], nodes[:, GAZE])


def grow(
    samples: np.ndarray, settings: GasSettings, rng: np.random.Generator, progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a gas to the samples, and return its nodes and its edges in both directions.

    Nodes are added during the first 70% of the updates.
    """
    most = max(2, min(settings.nodes, len(samples) // 4))
    nodes = samples[rng.integers(len(samples), size=most)]
    errors = np.zeros(most)
    count = 2
    ages = np.zeros((most, most), np.int16)  # Zero where there is no edge.
    interval = max(1, int(0.7 * settings.updates / most))
    for shown in range(1, settings.updates + 1):
        sample = samples[rng.integers(len(samples))]
        gaps = distances(nodes[:count], sample[None], settings.gaze_weight_m)[0]
        winner, second = gaps.argpartition(1)[:2]
        errors[winner] += gaps[winner] ** 2
        neighbours = np.flatnonzero(ages[winner])
        nodes[winner] += _WINNER_RATE * (sample - nodes[winner])
        nodes[neighbours] += _NEIGHBOUR_RATE * (sample - nodes[neighbours])
        ages[winner, neighbours] = ages[neighbours, winner] = (ages[winner, neighbours] + 1) % _OLDEST_EDGE
        ages[winner, second] = ages[second, winner] = 1
        if shown % interval == 0:
            progress(shown, settings.updates)
            worst = errors.argmax()
            if count < most and ages[worst].any():
                other = np.where(ages[worst] > 0, errors, -1).argmax()
                nodes[count] = (nodes[worst] + nodes[other]) / 2
                ages[worst, other] = ages[other, worst] = 0
                ages[count, [worst, other]] = ages[[worst, other], count] = 1
                errors[[worst, other]] /= 2
                errors[count] = errors[worst]
                count = count + 1
            errors *= 0.97
    progress(settings.updates, settings.updates)
    linked = ages.any(axis=1)
    return nodes[linked], np.argwhere(ages[linked][:, linked])


def regress(
    nodes: np.ndarray, positions: np.ndarray, headings: np.ndarray, beta: float, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the velocity and the gaze that the `k` nearest nodes give."""
    mean = mean_of_neighbours(nodes, positions, headings, beta, k)
    return mean[:, VELOCITY], unit(mean[:, GAZE])


def mean_of_neighbours(
    nodes: np.ndarray, positions: np.ndarray, headings: np.ndarray, beta: float, k: int
) -> np.ndarray:
    """Average the `k` nodes that are nearest in position and heading, weighted by inverse distance."""
    gaps = cdist(positions, nodes[:, POSITION]) + beta * cdist(headings, unit(nodes[:, VELOCITY]))
    nearest = gaps.argpartition(min(k, len(nodes)) - 1, axis=1)[:, :k]
    weights = 1 / (np.take_along_axis(gaps, nearest, axis=1) + 1e-9)
    return np.einsum("wk,wkv->wv", weights / weights.sum(axis=1, keepdims=True), nodes[nearest])


def _paths(arena: Arena, places: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each place's distance along the edges to the flag, and the next place on the way.

    The flag is the last of the places.
    """
    flag = len(places) - 1
    nearest = np.linalg.norm(places[:flag] - places[flag], axis=1).argsort()[:_FLAG_NODES]
    starts, ends = np.vstack([edges, np.column_stack([nearest, np.full(len(nearest), flag)])]).T
    lengths_m = np.linalg.norm(places[ends] - places[starts], axis=1) + 1e-6
    lengths_m *= np.where(can_see(arena, places[starts], places[ends]), 1, 20)
    backward = csr_array((lengths_m, (ends, starts)), (len(places), len(places)))
    to_go_m, onward = dijkstra(backward, indices=flag, return_predecessors=True)
    return to_go_m, np.where(onward < 0, flag, onward)

"""Behaviour cloning on foot: a network gives the chance of a jump, and Gaussians over the keys and the view.

A log has no goals, so each example gets one in hindsight: the goal that the player's next second led toward.
"""

import logging
from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vrena_env.arena.arena import Arena
from vrena_env.games.flag_run.goals import drawn_goals
from vrena_env.games.flag_run.observing import observe_states
from vrena_env.locomotion.choice import locomotion_of
from vrena_env.locomotion.walking.observation import SIZE, WALKER_OBSERVATION_SLICES
from vrena_env.locomotion.walking.recovery import RecoveredWalk
from vrena_env.locomotion.walking.walker import view_rotation
from vrena_env.recording.recording import Recording
from vrena_env.storage.progress import Progress
from vrena_policies import stored
from vrena_policies.bot import Bot, new_bot
from vrena_policies.learning.network import Network, NeuralPolicy, Temperature
from vrena_policies.navigators.imitation.maximum_likelihood import (
    LOG_SPREADS,
    CloningSettings,
    Likelihood,
    fit,
)
from vrena_policies.navigators.walking.calm_play import calm_walks
from vrena_policies.policy import TICKS_PER_STEP

MOST_TICKS = 500_000
_HINDSIGHT_TICKS = 50
_NEAR_BEST_M = 0.5  # Goals that the player neared by this much less than the best one are as good.
_JUMP_WEIGHT = 2.0

# The network's outputs: the means of the move right and ahead, the turn and the nod; the jump; log spreads.
_GAUSSIANS = 4
_MEANS = slice(0, _GAUSSIANS)
_JUMP = slice(_GAUSSIANS, _GAUSSIANS + 1)
_SPREADS = slice(_JUMP.stop, _JUMP.stop + _GAUSSIANS)

_COLUMNS = {name: np.arange(SIZE)[part] for name, part in WALKER_OBSERVATION_SLICES.items()}
# It is not shown where it is, or where the goal is: from minutes of play it would learn those by heart.
_HIDDEN = np.concatenate(
    [_COLUMNS["jump_spent"], _COLUMNS["goal"][:4], _COLUMNS["position"], _COLUMNS["heading"]]
)
_RIGHTWARD = [_COLUMNS["velocity"][0], _COLUMNS["goal"][4]]
_MIRRORED_RAYS = _COLUMNS["rays"][[0, 1, 2, 9, 8, 7, 6, 5, 4, 3, 10, 13, 12, 11, 14, 17, 16, 15]]


class CloningWalker(NeuralPolicy):
    """Draws its keys and its turns from a network that was fitted to the players' own.

    A `temperature` of 1 varies as much as the players did, and 0 always does the likeliest thing.
    """

    Settings = CloningSettings
    noise_size = _JUMP.stop

    def __init__(self, arena: Arena, bot: Bot, *, temperature: Temperature = 1.0) -> None:
        super().__init__(arena, bot)
        self._network = Network.read(bot, "actor", _SPREADS.stop)
        self._mean = stored.numbers(bot, "output_mean", _GAUSSIANS)
        self._scale = stored.numbers(bot, "output_scale", _GAUSSIANS)
        self.noise_memory = stored.numbers(bot, "noise_memory", self.noise_size, within=(0, 1))
        self.temperature = temperature

    def decide(self, observations: np.ndarray, noise: np.ndarray) -> np.ndarray:
        outputs = self._network(observations)
        spreads = np.exp(np.clip(outputs[..., _SPREADS], *LOG_SPREADS))
        drawn = self._mean + self._scale * (outputs[..., _MEANS] + spreads * noise[..., _MEANS])
        is_spent = observations[..., WALKER_OBSERVATION_SLICES["jump_spent"]] > 0
        jump = np.where(is_spent, -1.0, np.sign(outputs[..., _JUMP] + noise[..., _JUMP]))
        pitch = observations[..., WALKER_OBSERVATION_SLICES["pitch"]] + drawn[..., 3:4]
        return np.clip(np.concatenate([drawn[..., :2], jump, drawn[..., 2:3], pitch], axis=-1), -1, 1)

    @classmethod
    def train(
        cls,
        arena: Arena,
        recordings: Iterable[Recording],
        settings: CloningSettings,
        seed: int,
        progress: Progress,
    ) -> Bot:
        rng = np.random.default_rng(seed)
        likelihood = likelihood_of(arena, _thinned(calm_walks("bc", arena, recordings)), rng)
        network, loss = fit(likelihood, settings, rng, progress)
        network.input_scale[_HIDDEN] = 0
        arrays = network.arrays("actor") | {
            "output_mean": likelihood.mean,
            "output_scale": likelihood.scale,
            "noise_memory": np.pad(likelihood.error_memory(network, _MEANS), (0, 1)),
        }
        summary = {"examples": len(likelihood.targets), "held_out_loss": round(loss, 3)}
        return new_bot("bc-walker", arena, arrays, settings, summary)


def likelihood_of(arena: Arena, walks: list[RecoveredWalk], rng: np.random.Generator) -> Likelihood:
    """Make an example of the step that begins at each tick, and follow each with its mirror image."""
    steps = [_steps_of(walk) for walk in walks]
    columns = {name: np.concatenate([each[name] for each in steps]) for name in steps[0]}
    goals = _goals_in_hindsight(arena, columns["position"], columns["later"], rng)
    observations = observe_states(arena, locomotion_of(arena).states(columns), goals)[0]
    observations[:, _HIDDEN] = 0

    both_observations = np.stack([observations, mirrored(observations)], axis=1).reshape(-1, SIZE)
    targets = np.stack([columns["targets"], columns["targets"] * (-1, 1, -1, 1)], axis=1).reshape(
        -1, _GAUSSIANS
    )
    jumps = columns["jumps"].repeat(2)[:, None]
    weights = np.ones(targets.shape, np.float32)
    return Likelihood(both_observations, targets, weights, jumps, _JUMP_WEIGHT, 2 * TICKS_PER_STEP)


def mirrored(observations: np.ndarray) -> np.ndarray:
    """Swap left and right in the parts of observations that the network is shown."""
    swapped = observations.copy()
    swapped[:, _RIGHTWARD] *= -1
    swapped[:, _COLUMNS["rays"]] = observations[:, _MIRRORED_RAYS]
    return swapped


def _thinned(walks: list[RecoveredWalk]) -> list[RecoveredWalk]:
    stride = -(-sum(map(len, walks)) // MOST_TICKS)
    if stride > 1:
        logging.getLogger("vrena").warning(
            f"bc takes about {MOST_TICKS:,} ticks, so it learns from one stretch of play in {stride}."
        )
    return walks[::stride]


def _steps_of(walk: RecoveredWalk) -> dict[str, np.ndarray]:
    """Return the state at each step's start, what the player did in the step, and a later position."""
    start = np.arange(len(walk) - TICKS_PER_STEP)
    end = start + TICKS_PER_STEP
    move = sliding_window_view(walk.move, TICKS_PER_STEP, axis=0)[start].mean(axis=-1)
    turn = (walk.yaw[end] - walk.yaw[start]) / np.pi
    nod = (walk.pitch[end] - walk.pitch[start]) / (np.pi / 2)
    return {
        "position": walk.position[start],
        "velocity": walk.velocity[start],
        "grounded": walk.grounded[start],
        "head_rotation": view_rotation(walk.yaw[start], walk.pitch[start]),
        "targets": np.column_stack([move, turn, nod]),
        "jumps": sliding_window_view(walk.takes_off, TICKS_PER_STEP)[start].max(axis=-1),
        "later": walk.position[np.minimum(start + _HINDSIGHT_TICKS, len(walk) - 1)],
    }


def _goals_in_hindsight(
    arena: Arena, positions: np.ndarray, later: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each position, pick a drawn goal whose route shortens most on the way to the later position."""
    goals = drawn_goals(arena)
    chosen = np.zeros(len(positions), np.int64)
    best_gain_m = np.full(len(positions), -np.inf)
    ends = np.stack([positions, later])
    for number, goal in enumerate(goals):
        before_m, after_m = np.nan_to_num(locomotion_of(arena).distances_m(ends, goal), posinf=np.nan)
        gain_m = before_m - after_m + rng.uniform(0, _NEAR_BEST_M, len(positions))
        chosen[gain_m > best_gain_m] = number
        best_gain_m = np.fmax(best_gain_m, gain_m)
    return goals[chosen]

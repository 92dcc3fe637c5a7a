"""Behaviour cloning: a network gives the chance of each button, and a Gaussian over shots and poses."""

import itertools
from collections.abc import Iterable
from copy import deepcopy

import numpy as np
from pydantic import Field
from scipy.special import log_ndtr
from threadpoolctl import threadpool_limits

from vrena_env.arena.arena import Arena
from vrena_env.locomotion.hooks.observation import OBSERVATION_SLICES, SIZE
from vrena_env.locomotion.hooks.player import HEAD, POSE_RANGE_M
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import Schema
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress
from vrena_policies import stored
from vrena_policies.bot import Bot, new_bot
from vrena_policies.learning.network import Network, NeuralPolicy, Temperature
from vrena_policies.navigators.directions import rotation_of, to_angles, unit
from vrena_policies.navigators.imitation.bc_examples import EXAMPLES_PER_STEP, Examples, examples_of
from vrena_policies.navigators.imitation.demonstrations import demonstrations

# The network's outputs: the means of two shots and three poses, two buttons, and the means' log spreads.
_SHOTS = 2 * 3
_GAUSSIANS = 2 * 3 + 3 * 7
_MEANS = slice(0, _GAUSSIANS)
_BUTTONS = slice(_GAUSSIANS, _GAUSSIANS + 2)
_SPREADS = slice(_GAUSSIANS + 2, 2 * _GAUSSIANS + 2)
_WAY = slice(OBSERVATION_SLICES["goal"].stop - 3, OBSERVATION_SLICES["goal"].stop)
_LOG_SPREADS = -3.0, 1.0
# They outweigh the many values of a pose.
_SHOT_WEIGHT = 10.0
_BUTTON_WEIGHT = 15.0
_CHECK_UPDATES = 100


class CloningSettings(Schema):
    updates: int = Field(default=1500, ge=1, le=10**8, description="Gradient steps.")
    batch_size: int = Field(default=256, ge=1, le=65_536, description="Examples in each.")
    learning_rate: float = Field(default=5e-3, gt=0, le=1, description="At the start. It falls to zero.")
    width: int = Field(default=96, ge=1, le=2048, description="Units in each of the two hidden layers.")


class BehaviourCloning(NeuralPolicy):
    """Draws its actions from a network that was fitted to the players' own.

    A `temperature` of 1 varies as much as the players did, and 0 always does the likeliest thing.
    """

    actions = "body"
    Settings = CloningSettings
    noise_size = _BUTTONS.stop

    def __init__(self, arena: Arena, bot: Bot, *, temperature: Temperature = 1.0) -> None:
        super().__init__(arena, bot)
        self._network = Network.read(bot, "actor", _SPREADS.stop)
        self._mean = stored.numbers(bot, "output_mean", _GAUSSIANS)
        self._scale = stored.numbers(bot, "output_scale", _GAUSSIANS)
        self.noise_memory = stored.numbers(bot, "noise_memory", self.noise_size, within=(0, 1))
        self.temperature = temperature

    def decide(self, observations: np.ndarray, noise: np.ndarray) -> np.ndarray:
        outputs = self._network(observations)
        spreads = np.exp(np.clip(outputs[..., _SPREADS], *_LOG_SPREADS))
        drawn = self._mean + self._scale * (outputs[..., _MEANS] + spreads * noise[..., _MEANS])
        buttons = np.sign(outputs[..., _BUTTONS] + noise[..., _BUTTONS])
        was_down = observations[..., OBSERVATION_SLICES["hooks"]]
        way = observations[..., _WAY]
        hooks = []
        poses = []
        for part in range(HEAD + 1):
            pose = drawn[..., _SHOTS + 7 * part : _SHOTS + 7 * part + 7]
            pointing = pose[..., 3:6]
            if part != HEAD:
                button = buttons[..., part : part + 1]
                fires = button > 2 * was_down[..., 5 * part : 5 * part + 1]
                pointing = unit(np.where(fires, way + drawn[..., 3 * part : 3 * part + 3], pointing))
                hooks += [pointing, button]
            poses += [pose[..., :3] / POSE_RANGE_M, rotation_of(to_angles(pointing), pose[..., 6])]
        return np.clip(np.concatenate([*hooks, *poses], axis=-1), -1, 1)

    @classmethod
    def train(
        cls,
        arena: Arena,
        recordings: Iterable[Recording],
        settings: CloningSettings,
        seed: int,
        progress: Progress,
    ) -> Bot:
        examples = examples_of(arena, demonstrations("bc", arena, recordings))
        if not examples.aiming.any():
            raise InputError("No hook is fired in these recordings, so bc has nothing to copy. Give others.")
        objective = _Objective(examples)
        with threadpool_limits(1):  # More would change the last digits, and crawl on a busy machine.
            network, loss = _fit(objective, settings, np.random.default_rng(seed), progress)
        arrays = network.arrays("actor") | {
            "output_mean": objective.mean,
            "output_scale": objective.scale,
            "noise_memory": objective.noise_memory(network),
        }
        summary = {"examples": len(examples.aiming), "held_out_loss": round(loss, 3)}
        return new_bot("bc", arena, arrays, settings, summary)


class _Objective:
    """The examples as standardised targets, and their negative log-likelihood."""

    def __init__(self, examples: Examples) -> None:
        self.observations = examples.observations
        count = len(examples.aiming)
        # Measured from the way to the flag, a shot makes sense in places that no recording reached.
        shots = examples.shots - self.observations[:, None, _WAY]
        targets = np.hstack([shots.reshape(count, -1), examples.poses.reshape(count, -1)])
        self.weights = np.ones(targets.shape, np.float32)
        self.weights[:, :_SHOTS] = _SHOT_WEIGHT * examples.aiming.repeat(3, axis=1)
        self.mean = np.average(targets, axis=0, weights=self.weights + 1e-9).astype(np.float32)
        variance = np.average((targets - self.mean) ** 2, axis=0, weights=self.weights + 1e-9)
        self.scale = np.sqrt(variance + 1e-6).astype(np.float32)
        self.targets = ((targets - self.mean) / self.scale).astype(np.float32)
        self.signs = np.where(examples.buttons, 1, -1).astype(np.float32)

    def errors(self, outputs: np.ndarray, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """Return each target's distance from its mean, in standard deviations, and the logs of those."""
        log_spreads = outputs[:, _SPREADS].clip(*_LOG_SPREADS)
        return (self.targets[rows] - outputs[:, _MEANS]) * np.exp(-log_spreads), log_spreads

    def loss(self, outputs: np.ndarray, rows: np.ndarray) -> float:
        errors, log_spreads = self.errors(outputs, rows)
        buttons = -log_ndtr(self.signs[rows] * outputs[:, _BUTTONS]).sum()
        gaussians = (self.weights[rows] * (errors**2 / 2 + log_spreads)).sum()
        return float(gaussians + _BUTTON_WEIGHT * buttons) / len(rows)

    def gradient(self, outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the gradient of `loss` with respect to the outputs."""
        (errors, log_spreads) = self.errors(outputs, rows)
        weights = self.weights[rows]
        margins = self.signs[rows] * outputs[:, _BUTTONS]
        inverse_mills = np.exp(-(margins**2) / 2 - log_ndtr(margins)) * (2 * np.pi) ** -0.5
        by_spread = weights * (1 - errors**2)
        by_spread *= (outputs[:, _SPREADS] - log_spreads) * by_spread >= 0  # Not further past a limit.
        by_mean = -weights * errors * np.exp(-log_spreads)
        return np.hstack([by_mean, -_BUTTON_WEIGHT * self.signs[rows] * inverse_mills, by_spread]) / len(rows)

    def noise_memory(self, network: Network) -> np.ndarray:
        """Measure how pose errors correlate from step to step. The noise in play does the same."""
        errors = self.errors(network(self.observations), slice(None))[0][:, _SHOTS:]
        products = (errors[EXAMPLES_PER_STEP:] * errors[:-EXAMPLES_PER_STEP]).sum(axis=0)
        return np.pad((products / ((errors**2).sum(axis=0) + 1e-9)).clip(0, 0.999), (_SHOTS, 2))


def _fit(
    objective: _Objective, settings: CloningSettings, rng: np.random.Generator, progress: Progress
) -> tuple[Network, float]:
    """Train with Adam, written out so that it needs no torch. Keep the best network on held-out rows."""
    inputs = objective.observations
    sizes = (SIZE, settings.width, settings.width, _SPREADS.stop)
    layers = [
        (rng.standard_normal((ins, outs), np.float32) * 0.5 * ins**-0.5, np.zeros(outs, np.float32))
        for ins, outs in itertools.pairwise(sizes)
    ]
    network = Network(inputs.mean(axis=0), 1 / (inputs.std(axis=0) + 0.03), layers)
    parameters = [values for layer in layers for values in layer]
    moments = [(np.zeros_like(values), np.zeros_like(values)) for values in parameters]
    is_held_out = np.arange(len(inputs)) // 20 % 12 == 0
    training_rows = np.flatnonzero(~is_held_out)
    held_out = np.flatnonzero(is_held_out)[:20_000]
    best = deepcopy(network)
    least_loss = objective.loss(network(inputs[held_out]), held_out)
    for update in range(1, settings.updates + 1):
        rows = training_rows[rng.integers(len(training_rows), size=settings.batch_size)]
        activations = network.activations(inputs[rows])
        gradients = network.gradients(activations, objective.gradient(activations[-1], rows))
        rate = settings.learning_rate * min(update / 50, 1 - (update - 1) / settings.updates)
        for values, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += max(0.01, 1 / update) * (gradient**2 - square)
            values -= rate * mean / (np.sqrt(square) + 1e-8)
        if update % _CHECK_UPDATES == 0 or update == settings.updates:
            progress(update, settings.updates)
            if (loss := objective.loss(network(inputs[held_out]), held_out)) < least_loss:
                best = deepcopy(network)
                least_loss = loss
    return best, least_loss

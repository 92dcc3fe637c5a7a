"""Fits a network to players' actions by maximum likelihood, for behaviour cloning on hooks and on foot.

The network's outputs are the means of some Gaussians, a probit for each button, and the log spreads.
"""

import itertools
from copy import deepcopy

import numpy as np
from pydantic import Field
from scipy.special import log_ndtr
from threadpoolctl import threadpool_limits

from vrena_env.storage.documents import Schema
from vrena_env.storage.progress import Progress
from vrena_policies.learning.network import Network

LOG_SPREADS = -3.0, 1.0
_CHECK_UPDATES = 100
# Examples come in blocks of this many steps, and one block in so many is held out.
_BLOCK_STEPS = 10
_BLOCKS = 12


class CloningSettings(Schema):
    updates: int = Field(default=1500, ge=1, le=10**8, description="Gradient steps.")
    batch_size: int = Field(default=256, ge=1, le=65_536, description="Examples in each.")
    learning_rate: float = Field(default=5e-3, gt=0, le=1, description="At the start. It falls to zero.")
    width: int = Field(default=96, ge=1, le=2048, description="Units in each of the two hidden layers.")


class Likelihood:
    """Examples as standardised targets, and their negative log-likelihood under a network's outputs.

    Args:
        observations: A row for each example, in the order of time.
        targets: The values for the Gaussians.
        weights: What each of those counts for.
        buttons: Whether each button is down.
        button_weight: What a button counts for.
        examples_per_step: How many rows lie between one step of the policy and the next.
    """

    def __init__(
        self,
        observations: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        buttons: np.ndarray,
        button_weight: float,
        examples_per_step: int,
    ) -> None:
        self.observations = observations
        self.weights = weights
        self.button_weight = button_weight
        self.examples_per_step = examples_per_step
        self.mean = np.average(targets, axis=0, weights=weights + 1e-9).astype(np.float32)
        variance = np.average((targets - self.mean) ** 2, axis=0, weights=weights + 1e-9)
        self.scale = np.sqrt(variance + 1e-6).astype(np.float32)
        self.targets = ((targets - self.mean) / self.scale).astype(np.float32)
        self.signs = np.where(buttons, 1, -1).astype(np.float32)
        # The columns of the network's outputs.
        self.means = slice(0, len(self.mean))
        self.buttons = slice(self.means.stop, self.means.stop + buttons.shape[1])
        self.spreads = slice(self.buttons.stop, self.buttons.stop + len(self.mean))

    def errors(self, outputs: np.ndarray, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """Return each target's distance from its mean, in standard deviations, and the logs of those."""
        log_spreads = outputs[:, self.spreads].clip(*LOG_SPREADS)
        return (self.targets[rows] - outputs[:, self.means]) * np.exp(-log_spreads), log_spreads

    def loss(self, outputs: np.ndarray, rows: np.ndarray) -> float:
        errors, log_spreads = self.errors(outputs, rows)
        buttons = -log_ndtr(self.signs[rows] * outputs[:, self.buttons]).sum()
        gaussians = (self.weights[rows] * (errors**2 / 2 + log_spreads)).sum()
        return float(gaussians + self.button_weight * buttons) / len(rows)

    def gradient(self, outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the gradient of `loss` with respect to the outputs."""
        errors, log_spreads = self.errors(outputs, rows)
        weights = self.weights[rows]
        margins = self.signs[rows] * outputs[:, self.buttons]
        inverse_mills = np.exp(-(margins**2) / 2 - log_ndtr(margins)) * (2 * np.pi) ** -0.5
        by_spread = weights * (1 - errors**2)
        by_spread *= (outputs[:, self.spreads] - log_spreads) * by_spread >= 0  # Not further past a limit.
        by_mean = -weights * errors * np.exp(-log_spreads)
        by_button = -self.button_weight * self.signs[rows] * inverse_mills
        return np.hstack([by_mean, by_button, by_spread]) / len(rows)

    def error_memory(self, network: Network, columns: slice) -> np.ndarray:
        """Measure how some targets' errors correlate from step to step. The noise in play does the same."""
        errors = self.errors(network(self.observations), slice(None))[0][:, columns]
        products = (errors[self.examples_per_step :] * errors[: -self.examples_per_step]).sum(axis=0)
        return (products / ((errors**2).sum(axis=0) + 1e-9)).clip(0, 0.999)


def fit(
    likelihood: Likelihood, settings: CloningSettings, rng: np.random.Generator, progress: Progress
) -> tuple[Network, float]:
    """Return the network that does best on held-out examples, and its loss on them."""
    with threadpool_limits(1):  # More would change the last digits, and crawl on a busy machine.
        return _descend(likelihood, settings, rng, progress)


def _descend(
    likelihood: Likelihood, settings: CloningSettings, rng: np.random.Generator, progress: Progress
) -> tuple[Network, float]:
    """Train with Adam, written out so that it needs no torch."""
    inputs = likelihood.observations
    sizes = (inputs.shape[1], settings.width, settings.width, likelihood.spreads.stop)
    layers = [
        (rng.standard_normal((ins, outs), np.float32) * 0.5 * ins**-0.5, np.zeros(outs, np.float32))
        for ins, outs in itertools.pairwise(sizes)
    ]
    network = Network(inputs.mean(axis=0), 1 / (inputs.std(axis=0) + 0.03), layers)
    parameters = [values for layer in layers for values in layer]
    moments = [(np.zeros_like(values), np.zeros_like(values)) for values in parameters]
    is_held_out = np.arange(len(inputs)) // (_BLOCK_STEPS * likelihood.examples_per_step) % _BLOCKS == 0
    training_rows = np.flatnonzero(~is_held_out)
    held_out = np.flatnonzero(is_held_out)[:20_000]
    best = deepcopy(network)
    least_loss = likelihood.loss(network(inputs[held_out]), held_out)
    for update in range(1, settings.updates + 1):
        rows = training_rows[rng.integers(len(training_rows), size=settings.batch_size)]
        activations = network.activations(inputs[rows])
        gradients = network.gradients(activations, likelihood.gradient(activations[-1], rows))
        rate = settings.learning_rate * min(update / 50, 1 - (update - 1) / settings.updates)
        for values, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += max(0.01, 1 / update) * (gradient**2 - square)
            values -= rate * mean / (np.sqrt(square) + 1e-8)
        if update % _CHECK_UPDATES == 0 or update == settings.updates:
            progress(update, settings.updates)
            if (loss := likelihood.loss(network(inputs[held_out]), held_out)) < least_loss:
                best = deepcopy(network)
                least_loss = loss
    return best, least_loss

"""Bengio and Frasconi's input-output hidden Markov model, with discrete inputs and outputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_LONGEST = 64  # Longer sequences are cut up, so that all are worked on side by side.
_SMOOTHING, _TOLERANCE = 0.1, 1e-5


class IOHMM(NamedTuple):
    """At each step, the input picks the tables by which the state moves on and then gives an output."""

    start: np.ndarray
    """(inputs, states)"""
    transitions: np.ndarray
    """(inputs, states, states)"""
    emissions: np.ndarray
    """(inputs, states, outputs)"""

    @classmethod
    def random(cls, inputs: int, states: int, outputs: int, rng: np.random.Generator) -> "IOHMM":
        """States that last and give the same under every input, so that each keeps one meaning."""
        transitions = np.tile(0.6 * np.eye(states) + 0.4 / states, (inputs, 1, 1))
        emissions = np.tile(rng.dirichlet(np.ones(outputs), states), (inputs, 1, 1))
        return cls(np.full((inputs, states), 1 / states), transitions, emissions)

    def step(
        self, states: np.ndarray, inputs: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw the next states and their outputs. A state of −1 begins a sequence."""
        states = _draw(
            np.where(states[:, None] < 0, self.start[inputs], self.transitions[inputs, states]), rng
        )
        return states, _draw(self.emissions[inputs, states], rng)


def fit(
    model: IOHMM,
    sequences: Sequence[np.ndarray],
    rounds: int,
    prior: IOHMM | None = None,
    weight: float = 0.0,
) -> tuple[IOHMM, float]:
    """Expectation-maximisation from `model`, on sequences of rows of an input and an output.

    Each distribution of a `prior` counts as `weight` steps. The mean log-likelihood of a step comes back too.
    """
    pieces = [each[at : at + _LONGEST] for each in sequences for at in range(0, len(each), _LONGEST)]
    padded = np.full((max(map(len, pieces)), len(pieces), 2), -1)
    for number, piece in enumerate(pieces):
        padded[: len(piece), number] = piece
    likelihood = -np.inf
    for _ in range(rounds):
        before, (counts, likelihood) = likelihood, _expect(model, padded[..., 0], padded[..., 1])
        tables = [
            count + _SMOOTHING + weight * old for count, old in zip(counts, prior or model, strict=True)
        ]
        model = IOHMM(*(table / table.sum(axis=-1, keepdims=True) for table in tables))
        if abs(likelihood - before) < _TOLERANCE:
            break
    return model, likelihood


def _expect(model: IOHMM, inputs: np.ndarray, outputs: np.ndarray) -> tuple[IOHMM, float]:
    """The expected count of each entry of each table, by the scaled forward-backward algorithm."""
    real = inputs >= 0
    evidence = np.where(real[..., None], model.emissions[inputs, :, outputs], 1)
    moves = model.transitions[inputs] * evidence[:, :, None]
    forward, backward, scale = np.empty_like(evidence), np.ones_like(evidence), np.empty(real.shape)
    for step in range(len(inputs)):
        belief = (
            (forward[step - 1, :, None] @ moves[step])[:, 0] if step else model.start[inputs[0]] * evidence[0]
        )
        scale[step] = belief.sum(axis=1)
        forward[step] = belief / scale[step, :, None]
    moves /= scale[..., None, None]
    for step in range(len(inputs) - 1, 0, -1):
        backward[step - 1] = (moves[step] @ backward[step, ..., None])[..., 0]
    states, pairs = forward * backward, forward[:-1, ..., None] * moves[1:] * backward[1:, :, None]
    given = (inputs[..., None] == np.arange(len(model.start))).astype(float)
    seen = outputs[..., None] == np.arange(model.emissions.shape[-1])
    counts = IOHMM(
        given[0].T @ states[0],
        np.tensordot(given[1:], pairs, ((0, 1), (0, 1))),
        np.tensordot(given, states[..., None] * seen[:, :, None], ((0, 1), (0, 1))),
    )
    return counts, float(np.log(scale[real]).mean())


def _draw(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    totals = chances.cumsum(axis=1)
    return (totals < rng.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)

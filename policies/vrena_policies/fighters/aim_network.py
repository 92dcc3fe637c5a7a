"""The aim of `orion`: a small network that turns a hand and pulls its trigger, given the enemy's motion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

from vrena_env.arena.physics import TICK_S
from vrena_policies import stored
from vrena_policies.bot import Bot
from vrena_policies.fighters.encounters import Encounters
from vrena_policies.fighters.sights import degrees_to, frame, in_frame, turned
from vrena_policies.learning.network import Network, read_layers
from vrena_policies.navigators.directions import unit

FIELD_DEG = 45.0
"""The network is trained and used only for an enemy that is this near to the aim, on each axis."""
_INPUT_SCALES = np.array([0.1, 0.1, 0.5, 0.5, 0.1, 0.1, 0.05])
_MIRRORED_INPUTS = np.array([-1, 1, -1, 1, -1, 1, 1])
_MIRRORED_OUTPUTS = np.array([-1, 1, 1])
_MOST_EXAMPLES = 8000
_WEIGHT_DECAY = 0.5
_OUTLIER_DEG = 1.0  # A larger residual counts linearly. So a hand that turns away to hook weighs little.
_SWING_SHARE = 0.15
_HOOKING_TICKS = 25
_ARMED_TICKS = 100
_MAD_TO_SD = 1.4826


def aim_inputs(
    aim: np.ndarray, offset: np.ndarray, velocity: np.ndarray, enemy_velocity: np.ndarray
) -> np.ndarray:
    """Return the network's inputs, in the hand's frame.

    They are the degrees to the enemy, their change over the last tick, the enemy's speed across the line, and
    its distance.
    """
    axes = frame(aim)
    degrees = degrees_to(axes, offset)
    change = degrees - degrees_to(axes, offset - (enemy_velocity - velocity) * TICK_S)
    across_mps = in_frame(axes, enemy_velocity)[:, :2]
    return np.column_stack([degrees, change, across_mps, np.linalg.norm(offset, axis=1)])


def aim_examples(lives: Sequence[Encounters]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the weapon, the inputs, and the turn and trigger that followed, for each tick of a gun hand."""
    weapons = []
    inputs = []
    outputs = []
    for life in lives:
        trigger = life["trigger"]
        aim = unit(life["aim"].astype(float))
        hooking = maximum_filter1d(life["button"], _HOOKING_TICKS, axis=0)
        armed = maximum_filter1d(trigger, _ARMED_TICKS, axis=0)
        rows, hands = np.nonzero(life.fighting[:, None] & armed & (trigger | ~hooking))
        before = aim[rows - 1, hands]
        offset = life.muzzle_offset[rows, hands]
        weapons.append(life["weapon"][rows, hands])
        inputs.append(aim_inputs(before, offset, life["velocity"][rows], life.enemy_velocity[rows]))
        outputs.append(np.column_stack([degrees_to(frame(before), aim[rows, hands]), trigger[rows, hands]]))
    in_field = abs(np.vstack(inputs)[:, :2]).max(axis=1) < FIELD_DEG
    return np.concatenate(weapons)[in_field], np.vstack(inputs)[in_field], np.vstack(outputs)[in_field]


@dataclass(frozen=True)
class AimModel:
    """The aim with one weapon."""

    network: Network
    tremor_deg: np.ndarray
    """The spread of the turns that the network does not explain. Without it, the aim would become perfect."""

    @classmethod
    def fit(
        cls, inputs: np.ndarray, outputs: np.ndarray, width: int, rounds: int, rng: np.random.Generator
    ) -> "AimModel":
        """Fit the network by L-BFGS. Half the examples are mirrored, so that it favours neither side."""
        chosen = rng.permutation(len(inputs))[:_MOST_EXAMPLES]
        mirrored = rng.random((len(chosen), 1)) < 0.5
        inputs = inputs[chosen] * np.where(mirrored, _MIRRORED_INPUTS, 1)
        outputs = outputs[chosen] * np.where(mirrored, _MIRRORED_OUTPUTS, 1)
        shapes = (len(_INPUT_SCALES), width), (width,), (width, 3), (3,)
        ends = np.cumsum([np.prod(shape) for shape in shapes])

        def network_of(weights: np.ndarray) -> Network:
            parts = list(map(np.reshape, np.split(weights, ends[:-1]), shapes))
            return _network([(parts[0], parts[1]), (parts[2], parts[3])])

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            network = network_of(weights)
            layers = network.activations(inputs)
            residual = layers[-1][:, :2] - outputs[:, :2]
            logit = layers[-1][:, 2]
            size = np.hypot(residual, _OUTLIER_DEG)
            total = size.sum() + (np.logaddexp(0, logit) - logit * outputs[:, 2]).sum()
            output_gradient = np.column_stack([residual / size, expit(logit) - outputs[:, 2]])
            gradients = network.gradients(layers, output_gradient)
            gradient = np.concatenate([each.ravel() for each in gradients]) + _WEIGHT_DECAY * weights
            return (total + _WEIGHT_DECAY / 2 * weights @ weights) / len(inputs), gradient / len(inputs)

        guess = rng.normal(0, 0.2, ends[-1])
        with threadpool_limits(1):  # More would change the last digits, and crawl on a busy machine.
            found = minimize(loss, guess, jac=True, method="L-BFGS-B", options={"maxiter": rounds})
        network = network_of(found.x)
        residuals_deg = abs(network(inputs) - outputs)[:, :2]
        return cls(network, _MAD_TO_SD * np.median(residuals_deg, axis=0))

    @classmethod
    def read(cls, bot: Bot, name: str) -> "AimModel":
        network = _network(read_layers(bot, name, len(_INPUT_SCALES), len(_MIRRORED_OUTPUTS)))
        return cls(network, stored.numbers(bot, f"{name}_tremor_deg", 2))

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        layers = {key: values for key, values in self.network.arrays(name).items() if key.startswith(name)}
        return layers | {f"{name}_tremor_deg": self.tremor_deg.astype(np.float32)}

    def respond(
        self, aim: np.ndarray, inputs: np.ndarray, noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the next tick's aim, and the chance that the trigger is down.

        `noise` is standard normal, and scales the tremor.
        """
        outputs = self.network(inputs)
        out_of_field = abs(inputs[:, :2]).max(axis=1) > FIELD_DEG
        turn = np.where(out_of_field[:, None], _SWING_SHARE * inputs[:, :2], outputs[:, :2])
        return turned(frame(aim), turn + self.tremor_deg * noise), expit(outputs[:, 2]) * ~out_of_field


def _network(layers: list[tuple[np.ndarray, np.ndarray]]) -> Network:
    return Network(np.zeros(len(_INPUT_SCALES)), _INPUT_SCALES, layers)

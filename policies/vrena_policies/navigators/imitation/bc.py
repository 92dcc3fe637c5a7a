"""Behaviour cloning: a network gives the chance of each button, and a Gaussian over shots and poses."""

from collections.abc import Iterable

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.locomotion.hooks.observation import OBSERVATION_SLICES
from vrena_env.locomotion.hooks.player import HEAD, POSE_RANGE_M
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress
from vrena_policies import stored
from vrena_policies.bot import Bot, new_bot
from vrena_policies.learning.network import Network, NeuralPolicy, Temperature
from vrena_policies.navigators.directions import rotation_of, to_angles, unit
from vrena_policies.navigators.imitation.bc_examples import EXAMPLES_PER_STEP, Examples, examples_of
from vrena_policies.navigators.imitation.demonstrations import demonstrations
from vrena_policies.navigators.imitation.maximum_likelihood import (
    LOG_SPREADS,
    CloningSettings,
    Likelihood,
    fit,
)

# The network's outputs: the means of two shots and three poses, two buttons, and the means' log spreads.
_SHOTS = 2 * 3
_GAUSSIANS = 2 * 3 + 3 * 7
_MEANS = slice(0, _GAUSSIANS)
_BUTTONS = slice(_GAUSSIANS, _GAUSSIANS + 2)
_SPREADS = slice(_GAUSSIANS + 2, 2 * _GAUSSIANS + 2)
_WAY = slice(OBSERVATION_SLICES["goal"].stop - 3, OBSERVATION_SLICES["goal"].stop)
# They outweigh the many values of a pose.
_SHOT_WEIGHT = 10.0
_BUTTON_WEIGHT = 15.0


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
        spreads = np.exp(np.clip(outputs[..., _SPREADS], *LOG_SPREADS))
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
        likelihood = likelihood_of(examples)
        network, loss = fit(likelihood, settings, np.random.default_rng(seed), progress)
        pose_memory = likelihood.error_memory(network, slice(_SHOTS, None))
        arrays = network.arrays("actor") | {
            "output_mean": likelihood.mean,
            "output_scale": likelihood.scale,
            "noise_memory": np.pad(pose_memory, (_SHOTS, 2)),
        }
        summary = {"examples": len(examples.aiming), "held_out_loss": round(loss, 3)}
        return new_bot("bc", arena, arrays, settings, summary)


def likelihood_of(examples: Examples) -> Likelihood:
    """Lay out the examples as the network's targets: two shots, three poses, and the buttons."""
    count = len(examples.aiming)
    # Measured from the way to the flag, a shot makes sense in places that no recording reached.
    shots = examples.shots - examples.observations[:, None, _WAY]
    targets = np.hstack([shots.reshape(count, -1), examples.poses.reshape(count, -1)])
    weights = np.ones(targets.shape, np.float32)
    weights[:, :_SHOTS] = _SHOT_WEIGHT * examples.aiming.repeat(3, axis=1)
    return Likelihood(
        examples.observations, targets, weights, examples.buttons, _BUTTON_WEIGHT, EXAMPLES_PER_STEP
    )

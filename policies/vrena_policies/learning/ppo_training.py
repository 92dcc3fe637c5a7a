"""Stable-Baselines3's PPO on the native batch, with checkpoints that are plain arrays and not pickles."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
import torch
from gymnasium.wrappers.vector import TransformObservation
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

from vrena_env.arena.arena import Arena
from vrena_env.games.flag_run.observation import OBSERVATION_SLICES, SIZE
from vrena_env.games.flag_run.vector import FlagRunVectorEnv
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress
from vrena_policies import stored
from vrena_policies.bot import Bot, damaged, new_bot
from vrena_policies.learning.learning_curve import LearningCurve
from vrena_policies.learning.network import INPUT_LIMIT, Network
from vrena_policies.learning.practice import practice_arena
from vrena_policies.learning.vec_env import SB3VecEnv
from vrena_policies.navigators.ppo import LOG_SPREADS, PPOSettings
from vrena_policies.rollout import episode_seeds

_SQUARES = 0, 1e12
_MOMENTS = {"exp_avg": stored.USUAL, "exp_avg_sq": _SQUARES, "step": stored.COUNTS}
"""Adam's state for each parameter, with the range of each part."""


def train_ppo(
    arena: Arena,
    settings: PPOSettings,
    seed: int,
    progress: Progress,
    earlier: Bot | None,
    checkpoint: Callable[[Bot], None] | None,
) -> Bot:
    curve = LearningCurve(earlier)
    if curve.steps >= settings.steps:
        raise InputError(
            f"The bot has had {curve.steps:,} steps already. "
            f"Ask for more, as in --set steps={2 * curve.steps}."
        )
    threads = torch.get_num_threads()
    torch.set_num_threads(settings.threads)
    try:
        with closing(_worlds(arena, settings, seed)) as env:
            learner = _Learner(arena, settings, env, curve, seed)
            if earlier:
                learner.restore(earlier)
            while curve.steps < settings.steps:
                progress(curve.steps, settings.steps)
                before = curve.steps
                learner.update()
                if (
                    checkpoint
                    and curve.steps // settings.checkpoint_steps > before // settings.checkpoint_steps
                ):
                    checkpoint(learner.bot(with_optimiser=True))
            progress(settings.steps, settings.steps)
            return learner.bot(with_optimiser=False)
    finally:
        torch.set_num_threads(threads)


def _senses(settings: PPOSettings) -> np.ndarray:
    """1 for each value of the observation that the network gets. One that knows its place learns a map."""
    used = np.ones(SIZE, np.float32)
    if settings.practice_arenas:
        used[OBSERVATION_SLICES["position"]] = used[OBSERVATION_SLICES["sector"]] = 0
    return used


def _worlds(arena: Arena, settings: PPOSettings, seed: int) -> VecNormalize:
    rng, used = np.random.default_rng(seed), _senses(settings)
    arenas = [arena, *(practice_arena(rng) for _ in range(settings.practice_arenas))]
    worlds = max(1, settings.worlds // len(arenas))
    batches = [FlagRunVectorEnv(worlds, each, time_limit_s=settings.time_limit_s) for each in arenas]
    env = SB3VecEnv(*(TransformObservation(batch, lambda values: values * used) for batch in batches))
    return VecNormalize(VecMonitor(env), clip_obs=INPUT_LIMIT, gamma=settings.discount, epsilon=1e-3)


class _Learner:
    def __init__(
        self, arena: Arena, settings: PPOSettings, env: VecNormalize, curve: LearningCurve, seed: int
    ) -> None:
        self.arena, self.settings, self.env, self.curve = arena, settings, env, curve
        self.rollout = env.num_envs * settings.rollout_steps
        self.model = PPO(
            "MlpPolicy",
            env,
            learning_rate=lambda _: settings.learning_rate * max(0.1, 1 - curve.steps / settings.steps),
            n_steps=settings.rollout_steps,
            batch_size=max(2, self.rollout // settings.minibatches),
            n_epochs=settings.epochs,
            gamma=settings.discount,
            ent_coef=settings.entropy_weight,
            policy_kwargs={"net_arch": [settings.width] * 2, "log_std_init": -0.5},
            seed=episode_seeds(seed + curve.steps, 1, "ppo")[0] % 2**31,
            device="cpu",
        )
        self.model.set_logger(Logger(None, []))
        policy = self.model.policy
        self.networks = {
            "actor": [*policy.mlp_extractor.policy_net[::2], policy.action_net],
            "critic": [*policy.mlp_extractor.value_net[::2], policy.value_net],
        }
        self.seconds = {"wall_s": 0.0, "cpu_s": 0.0}

    def update(self) -> None:
        """Play one rollout, and learn from it."""
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        self.model.learn(self.rollout, callback=self._note_endings, reset_num_timesteps=False)
        self.curve.advance(self.rollout)
        self.seconds["wall_s"] += time.perf_counter() - wall_s
        self.seconds["cpu_s"] += time.process_time() - cpu_s

    def _note_endings(self, step: dict[str, Any], _: object) -> bool:
        ended = [step["infos"][world] for world in np.flatnonzero(step["dones"])]
        self.curve.note([info["success"] for info in ended], [info["episode"]["r"] for info in ended])
        return True

    def bot(self, *, with_optimiser: bool) -> Bot:
        inputs, returns = self.env.obs_rms, self.env.ret_rms
        scale = _senses(self.settings) / np.sqrt(inputs.var + self.env.epsilon)
        arrays = self.curve.arrays() | {
            "log_spread": _array(self.model.policy.log_std),
            "input_variance": inputs.var.copy(),
            "return_moments": np.array([returns.mean, returns.var]),
        }
        for name, layers in self.networks.items():
            weights = [(_array(layer.weight).T, _array(layer.bias)) for layer in layers]
            arrays |= Network(inputs.mean, scale, weights).arrays(name)
        if with_optimiser:
            for number, state in self.model.policy.optimizer.state_dict()["state"].items():
                arrays |= {f"adam_{moment}_{number}": _array(state[moment]) for moment in _MOMENTS}
        summary = self.curve.summary() | {name: round(value, 1) for name, value in self.seconds.items()}
        return new_bot("ppo", self.arena, arrays, self.settings, summary)

    def restore(self, bot: Bot) -> None:
        policy, inputs, returns = self.model.policy, self.env.obs_rms, self.env.ret_rms
        if (width := stored.numbers(bot, "actor_biases_0", None).size) != self.settings.width:
            raise InputError(
                f"{bot.label} has the width {width}, which cannot change. Leave that setting out."
            )
        for name, layers in self.networks.items():
            for number, layer in enumerate(layers):
                weights = stored.numbers(
                    bot, f"{name}_weights_{number}", layer.in_features, layer.out_features
                )
                biases = stored.numbers(bot, f"{name}_biases_{number}", layer.out_features)
                layer.weight.data[:], layer.bias.data[:] = torch.tensor(weights.T), torch.tensor(biases)
        policy.log_std.data[:] = torch.tensor(
            stored.numbers(bot, "log_spread", len(policy.log_std), within=LOG_SPREADS)
        )
        inputs.mean = stored.numbers(bot, "input_mean", SIZE)
        inputs.var = stored.numbers(bot, "input_variance", SIZE, within=_SQUARES)
        returns.mean, returns.var = stored.numbers(bot, "return_moments", 2)
        if returns.var < 0:
            raise damaged(bot, "the array return_moments is out of range")
        inputs.count = returns.count = self.curve.steps
        if "adam_step_0" in bot.arrays:
            for number, parameter in enumerate(policy.parameters()):
                state = policy.optimizer.state[parameter]
                for moment, within in _MOMENTS.items():
                    shape = () if moment == "step" else parameter.shape
                    values = stored.numbers(bot, f"adam_{moment}_{number}", *shape, within=within)
                    state[moment] = torch.tensor(values, dtype=torch.float32)
        for name in self.seconds:
            if isinstance(spent := bot.manifest.summary.get(name), int | float):
                self.seconds[name] = spent


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().numpy().copy()

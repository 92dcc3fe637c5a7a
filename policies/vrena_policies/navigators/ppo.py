"""Schulman et al., "Proximal Policy Optimization Algorithms". Training needs torch, and playing does not."""

from collections.abc import Callable, Iterable
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from vrena_env.arena.arena import Arena
from vrena_env.locomotion.player import AIM_COMMAND_SIZE
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import Schema
from vrena_env.storage.errors import require_extra
from vrena_env.storage.progress import Progress
from vrena_policies import stored
from vrena_policies.bot import Bot, amended, load_bot
from vrena_policies.learned import SHIPPED, shipped_bot, warn_of_stand_in
from vrena_policies.learning.network import Network, NeuralPolicy, Temperature

MOST_ROLLOUT = 1 << 22
LOG_SPREADS = -50, 50


class PPOSettings(Schema):
    steps: int = Field(
        default=1_000_000, ge=1, le=10**11, description="Steps in all, those before a resume too."
    )
    worlds: int = Field(default=256, ge=1, le=65_536, description="Runs played side by side.")
    rollout_steps: int = Field(default=32, ge=2, le=4096, description="Steps of each world between updates.")
    epochs: int = Field(default=4, ge=1, le=100, description="Passes over each rollout.")
    minibatches: int = Field(default=8, ge=1, le=1024, description="Gradient steps in each pass.")
    learning_rate: float = Field(default=1e-3, gt=0, le=1, description="At the start. It falls to a tenth.")
    discount: float = Field(default=0.98, gt=0, le=1, description="For each step of 0.1 s.")
    entropy_weight: float = Field(default=0.0, ge=0, le=1, description="Of the bonus for exploring.")
    width: int = Field(default=64, ge=1, le=1024, description="Units in each of the two hidden layers.")
    time_limit_s: float = Field(default=30, ge=1, le=3600, description="The length of a training run.")
    practice_arenas: int = Field(
        default=0,
        ge=0,
        le=256,
        description="Also train in this many generated arenas, blind to the position.",
    )
    checkpoint_steps: int = Field(default=250_000, ge=1, description="Steps between checkpoints.")
    threads: int = Field(
        default=1, ge=1, le=256, description="Torch's threads. A network this small needs one."
    )

    @model_validator(mode="after")
    def _rollout_fits_in_memory(self) -> Self:
        if self.worlds * self.rollout_steps > MOST_ROLLOUT:
            raise ValueError(f"worlds × rollout_steps is over {MOST_ROLLOUT:,}. Lower one of them")
        return self


class PPO(NeuralPolicy):
    """A Gaussian over the `aim` actions. A `temperature` of 0 plays its mean, and 1 plays as in training."""

    needs_recordings = False
    resumable = True
    Settings = PPOSettings
    noise_size = AIM_COMMAND_SIZE

    def __init__(self, arena: Arena, bot: Bot, *, temperature: Temperature | None = None) -> None:
        super().__init__(arena, bot)
        self._actor = Network.read(bot, "actor", AIM_COMMAND_SIZE)
        self._spread = np.exp(stored.numbers(bot, "log_spread", AIM_COMMAND_SIZE, within=LOG_SPREADS))
        if temperature is None:  # On a strange map the mean action gets stuck, and chance frees it.
            temperature = 1.0 if stored.settings(bot, PPOSettings).practice_arenas else 0.0
        self.temperature, self.noise_memory = temperature, np.zeros(AIM_COMMAND_SIZE)

    def decide(self, observations: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return np.clip(self._actor(observations) + self._spread * noise, -1, 1)

    @classmethod
    def train(
        cls,
        arena: Arena,
        recordings: Iterable[Recording],
        settings: PPOSettings,
        seed: int,
        progress: Progress,
        earlier: Bot | None = None,
        checkpoint: Callable[[Bot], None] | None = None,
    ) -> Bot:
        require_extra("stable_baselines3", "rl", "Training ppo")
        from vrena_policies.learning.ppo_training import train_ppo

        return train_ppo(arena, settings, seed, progress, earlier, checkpoint)

    @classmethod
    def default_bot(cls, arena: Arena) -> Bot:
        if bot := shipped_bot("ppo", arena):
            return bot
        warn_of_stand_in("ppo", arena, "general weights, which never saw it")
        return amended(load_bot(SHIPPED / "ppo-general"), arena=arena.name)

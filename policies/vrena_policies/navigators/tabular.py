"""Q-learning (Watkins) and SARSA (Rummery and Niranjan): a value for each sector and discrete action."""

from collections.abc import Iterable
from contextlib import closing
from typing import ClassVar

import numpy as np
from gymnasium.vector import AutoresetMode
from pydantic import Field

from vrena_env.arena.arena import Arena
from vrena_env.arena.sectors import SectorGrid
from vrena_env.games.flag_run.vector import FlagRunVectorEnv
from vrena_env.locomotion.hooks.actions import DISCRETE_AIMS
from vrena_env.locomotion.hooks.observation import OBSERVATION_SLICES
from vrena_env.locomotion.scales import scales_of
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress, silent
from vrena_policies import stored
from vrena_policies.bot import Bot, new_bot
from vrena_policies.learned import LearnedPolicy, shipped_bot
from vrena_policies.learning.learning_curve import LearningCurve
from vrena_policies.learning.reward_settings import RewardSettings
from vrena_policies.rollout import episode_seeds

ACTIONS = len(DISCRETE_AIMS)
MOST_SECTORS = 1_000_000
_COARSEST_M = 4.0
_DEFAULT_SECTORS = 50_000
_QUICK_STEPS = 150_000


class TabularSettings(RewardSettings):
    steps: int = Field(default=1_000_000, ge=1, le=10**11, description="Steps in all.")
    worlds: int = Field(default=256, ge=1, le=65_536, description="Runs played side by side, on one table.")
    unit_m: float | None = Field(
        default=None,
        ge=0.1,
        le=10_000,
        description="A sector's edge. By default the arena's own, but 4 m at most.",
    )
    ticks_per_step: int = Field(default=15, ge=1, le=500, description="Ticks of 0.02 s between decisions.")
    learning_rate: float = Field(
        default=0.05, gt=0, le=1, description="The least step size. It starts at 1/visits."
    )
    discount: float = Field(default=0.9, gt=0, le=1, description="For each step.")
    exploration: float = Field(
        default=0.5, ge=0, le=1, description="The share of random actions at the start."
    )
    final_exploration: float = Field(
        default=0.03, ge=0, le=1, description="That share at the end, and in play."
    )
    time_limit_s: float = Field(default=30, ge=1, le=3600, description="The length of a training run.")


class QLearning(LearnedPolicy):
    """Learns the value of acting greedily from the next step on."""

    actions = "discrete"
    needs_recordings = False
    tasks = ("flag",)
    stand_in = "a table from a short training"
    Settings = TabularSettings
    kind: ClassVar[str] = "qlearning"

    def __init__(self, arena: Arena, bot: Bot) -> None:
        super().__init__(arena, bot)
        settings = stored.settings(bot, TabularSettings)
        self.ticks_per_step = settings.ticks_per_step
        self._exploration = settings.final_exploration
        self._grid = _grid(arena, settings.unit_m)
        self._values = stored.numbers(bot, "values", self._grid.count, ACTIONS)

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return _epsilon_greedy(
            self._values[_sectors(self.arena, self._grid, observations)], self._exploration, rng
        )

    @staticmethod
    def value_ahead(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Return the value of each next sector, given its action values and the action chosen there."""
        return values.max(axis=1)

    @classmethod
    def train(
        cls,
        arena: Arena,
        recordings: Iterable[Recording],
        settings: TabularSettings,
        seed: int,
        progress: Progress,
    ) -> Bot:
        rng = np.random.default_rng(seed)
        grid = _grid(arena, settings.unit_m)
        curve = LearningCurve(settings.worlds)
        values = np.zeros((grid.count, ACTIONS), np.float32)
        visits = np.zeros((grid.count, ACTIONS))
        env = FlagRunVectorEnv(
            settings.worlds,
            arena,
            actions="discrete",
            ticks_per_step=settings.ticks_per_step,
            time_limit_s=settings.time_limit_s,
            autoreset_mode=AutoresetMode.DISABLED,
            rewards=settings.rewards,
        )
        with closing(env):
            observations, _ = env.reset(seed=episode_seeds(seed, settings.worlds, "tabular"))
            sectors = _sectors(arena, grid, observations)
            chosen = _epsilon_greedy(values[sectors], 1, rng)
            returns = np.zeros(settings.worlds)
            while curve.steps < settings.steps:
                progress(curve.steps, settings.steps)
                exploration = _exploration_at(curve.steps, settings)
                observations, rewards, terminated, truncated, info = env.step(chosen)
                next_sectors = _sectors(arena, grid, observations)
                next_chosen = _epsilon_greedy(values[next_sectors], exploration, rng)
                # After a time-out the run could have gone on, so the next sector's value still counts.
                ahead = np.where(terminated, 0, cls.value_ahead(values[next_sectors], next_chosen))
                targets = rewards + settings.discount * ahead
                _update(values.ravel(), visits.ravel(), sectors * ACTIONS + chosen, targets, settings)
                sectors = next_sectors
                chosen = next_chosen
                returns = returns + rewards
                if (over := terminated | truncated).any():
                    curve.add_runs(np.flatnonzero(over), info["success"][over], returns[over])
                    observations, _ = env.reset(options={"reset_mask": over})
                    sectors[over] = _sectors(arena, grid, observations[over])
                    chosen[over] = _epsilon_greedy(values[sectors[over]], exploration, rng)
                    returns[over] = 0
                curve.advance(settings.worlds)
        progress(settings.steps, settings.steps)
        summary = curve.summary() | {"sectors_visited": int(visits.any(axis=1).sum())}
        arrays = curve.arrays() | {"values": values.astype(np.float16)}
        return new_bot(cls.kind, arena, arrays, settings, summary)

    @classmethod
    def default_bot(cls, arena: Arena) -> Bot:
        if bot := shipped_bot(cls.kind, arena):
            return bot
        return cls.train(arena, (), TabularSettings(steps=_QUICK_STEPS), 0, silent)


class Sarsa(QLearning):
    """Learns the value of the action that it really takes next, even if that is a random one."""

    kind = "sarsa"

    @staticmethod
    def value_ahead(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return values[np.arange(len(chosen)), chosen]


def _exploration_at(steps: int, settings: TabularSettings) -> float:
    """Return the share of random actions, which falls linearly over the first 80% of training."""
    first_and_final = settings.exploration, settings.final_exploration
    return float(np.interp(steps, (0, 0.8 * settings.steps), first_and_final))


def _grid(arena: Arena, unit_m: float | None) -> SectorGrid:
    """Return the table's sectors. The default size grows in a large arena, to keep the table small."""
    grid = arena.sectors.with_unit(unit_m or min(arena.sectors.unit_m, _COARSEST_M))
    while unit_m is None and grid.count > _DEFAULT_SECTORS:
        grid = grid.with_unit(1.25 * grid.unit_m)
    if grid.count > MOST_SECTORS:
        raise InputError(
            f"{arena.label} has {grid.count:,} sectors of {unit_m} m, and a table holds {MOST_SECTORS:,}. "
            "Train with a larger unit_m."
        )
    return grid


def _sectors(arena: Arena, grid: SectorGrid, observations: np.ndarray) -> np.ndarray:
    """Return the number of each head's sector, in a grid that may be finer than the observation's."""
    scales = scales_of(arena)
    heads = observations[:, OBSERVATION_SLICES["position"]] * scales.half_size + scales.centre
    heads[:, 1] += arena.physics.eye_m
    return grid.number(grid.index(heads))


def _epsilon_greedy(values: np.ndarray, exploration: float, rng: np.random.Generator) -> np.ndarray:
    """Choose the best action of each row, or with a chance of `exploration` a random one.

    In a sector that was never visited, the action is always random.
    """
    at_random = (rng.random(len(values)) < exploration) | ~values.any(axis=1)
    return np.where(at_random, rng.integers(ACTIONS, size=len(values)), values.argmax(axis=1))


def _update(
    values: np.ndarray,
    visits: np.ndarray,
    entries: np.ndarray,
    targets: np.ndarray,
    settings: TabularSettings,
) -> None:
    """Move entries toward their targets. Worlds that share an entry count as that many visits to it."""
    entries, which, counts = np.unique(entries, return_inverse=True, return_counts=True)
    visits[entries] += counts
    rates = np.maximum(counts / visits[entries], 1 - (1 - settings.learning_rate) ** counts)
    values[entries] += rates * (np.bincount(which, targets) / counts - values[entries])

"""What the policies that are trained and saved have in common."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import builtin_arenas, load_arena
from vrena_env.documents import Schema
from vrena_env.errors import InputError
from vrena_env.progress import Progress, silent
from vrena_env.recording.recording import Recording
from vrena_policies.bot import Bot, load_bot
from vrena_policies.policy import Policy

DEFAULT_RECORDINGS = 100
SHIPPED = Path(__file__).parent / "shipped"


class LearnedPolicy(Policy):
    """A kind of `vrena train`. Arguments after `bot` are its options, as in `lookup@difficulty=7..10`."""

    needs_recordings: ClassVar[bool] = True
    resumable: ClassVar[bool] = False
    """Whether `train` also takes `earlier`, a bot to carry on from, and `checkpoint`, to call with bots."""
    Settings: ClassVar[type[Schema]] = Schema
    """What training can be told. Every field has a default."""

    def __init__(self, arena: Arena, bot: Bot) -> None:
        if bot.manifest.arena.lower() != arena.name.lower():
            raise InputError(
                f"{bot.label} was made for {bot.manifest.arena}, not for {arena.name}. "
                "Give its arena with --arena, or train it again for this one."
            )
        super().__init__(arena)
        self.bot = bot
        self.learned_from, self.trained_on = bot.manifest.learned_from, bot.manifest.trained_on

    def indices(self, name: str, count: int, *shape: int | None) -> np.ndarray:
        """A stored array of that shape, which points into `count` things."""
        values = self.bot.array(name, *shape)
        if not count or values.dtype.kind not in "iu" or ((values < 0) | (values >= count)).any():
            raise InputError(f"{self.bot.label}: the array {name} is out of range. Make the bot again.")
        return values.astype(np.intp)

    @classmethod
    @abstractmethod
    def train(
        cls, arena: Arena, recordings: Sequence[Recording], settings: Any, seed: int, progress: Progress
    ) -> Bot:
        """`settings` is an instance of `Settings`."""

    @classmethod
    def default_bot(cls, arena: Arena) -> Bot:
        """What the kind's bare name stands for."""
        return cls.train(
            arena, default_recordings(arena) if cls.needs_recordings else (), cls.Settings(), 0, silent
        )


def shipped_bot(kind: str, arena: Arena) -> Bot | None:
    """The bot that comes with Vrena for a built-in arena, where training would keep the user waiting."""
    folder = SHIPPED / f"{kind}-{arena.name}"
    if arena.name not in builtin_arenas() or not folder.is_dir():
        return None
    builtin = load_arena(arena.name)
    return (
        load_bot(folder)
        if (builtin.fingerprint, builtin.physics) == (arena.fingerprint, arena.physics)
        else None
    )


def warn_of_stand_in(kind: str, arena: Arena, stand_in: str) -> None:
    logging.getLogger("vrena").warning(
        f"{kind} plays {arena.name} with {stand_in}. For its full strength, use `vrena train {kind} --arena`."
    )


@lru_cache(maxsize=2)
def default_recordings(arena: Arena) -> tuple[Recording, ...]:
    """Synthetic runs, on seeds that no recording or comparison by a user shares."""
    from vrena_policies.catalogue import load_policy
    from vrena_policies.rollout import episode_seeds, play

    return tuple(play(load_policy("pilot", arena), episode_seeds(0, DEFAULT_RECORDINGS, "default bots")))

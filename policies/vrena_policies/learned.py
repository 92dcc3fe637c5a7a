"""What the policies that are trained and saved have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar

from vrena_env.arena.arena import Arena
from vrena_env.documents import Schema
from vrena_env.errors import InputError
from vrena_env.progress import Progress, silent
from vrena_env.recording.recording import Recording
from vrena_policies.bot import Bot
from vrena_policies.policy import Policy

DEFAULT_RECORDINGS = 100


class LearnedPolicy(Policy):
    """A kind of `vrena train`. Arguments after `bot` are its options, as in `lookup@difficulty=7..10`."""

    needs_recordings: ClassVar[bool] = True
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


@lru_cache(maxsize=2)
def default_recordings(arena: Arena) -> tuple[Recording, ...]:
    """Synthetic runs, on seeds that no recording or comparison by a user shares."""
    from vrena_policies.catalogue import load_policy
    from vrena_policies.rollout import episode_seeds, play

    return tuple(play(load_policy("pilot", arena), episode_seeds(0, DEFAULT_RECORDINGS, "default bots")))

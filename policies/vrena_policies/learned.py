"""What the policies that are trained and saved have in common."""

import logging
from abc import abstractmethod
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import builtin_arenas, load_arena
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import Schema
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress, silent
from vrena_policies import stored
from vrena_policies.bot import Bot, is_made_for, load_bot, with_sources
from vrena_policies.navigators.pilot.pilot import Pilot
from vrena_policies.policy import Policy
from vrena_policies.rollout import episode_seeds, play

DEFAULT_RECORDINGS = 100
_OUTSIDE_M = 30.0
SHIPPED = Path(__file__).parent / "shipped"


class LearnedPolicy(Policy):
    """A kind of `vrena train`. Arguments after `bot` are its options, as in `lookup@difficulty=7..10`."""

    needs_recordings: ClassVar[bool] = True
    resumable: ClassVar[bool] = False
    """Whether `train` also takes `earlier`, a bot to carry on from, and `checkpoint`, to call with bots."""
    plays_anywhere: ClassVar[bool] = False
    """Whether what it learned holds in other arenas than its own."""
    Settings: ClassVar[type[Schema]] = Schema
    """What training can be told. Every field has a default."""

    def __init__(self, arena: Arena, bot: Bot) -> None:
        if not self.plays_anywhere and not is_made_for(bot, arena):
            raise InputError(
                f"{bot.label} was made for {bot.manifest.arena}, not for {arena.name}. "
                "Give its arena with --arena, or train it again for this one."
            )
        if not self.plays_anywhere and bot.manifest.arena_fingerprint not in (None, arena.fingerprint):
            logging.getLogger("vrena").warning(
                f"{bot.label} was made when {arena.label} had other surfaces. It may play badly."
            )
        super().__init__(arena)
        self.bot = bot
        self.learned_from, self.trained_on = bot.manifest.learned_from, bot.manifest.trained_on

    @classmethod
    @abstractmethod
    def train(
        cls, arena: Arena, recordings: Iterable[Recording], settings: Any, seed: int, progress: Progress
    ) -> Bot:
        """`settings` is an instance of `Settings`. The recordings can be gone through once."""

    @classmethod
    def default_bot(cls, arena: Arena) -> Bot:
        """What the kind's bare name stands for."""
        recordings = default_recordings(arena) if cls.needs_recordings else ()
        return with_sources(lambda runs: cls.train(arena, runs, cls.Settings(), 0, silent), recordings)


def check_within(arena: Arena, run: Recording) -> None:
    """Refuse a recording that cannot have been played in the arena, as one in the wrong units."""
    middle = np.median(run.position, axis=0)
    if np.linalg.norm(middle - middle.clip(*arena.bounds)) > _OUTSIDE_M + arena.physics.reach_m:
        raise InputError(
            f"{run.name} lies far outside {arena.name}. Give its arena with --arena, "
            "or import it again with the right axes and units."
        )
    for name, values in run.channels().items():
        # Half the range, since a bot also stores differences.
        if name != "time" and (wild := np.abs(values) > stored.USUAL[1] / 2).any():
            raise InputError(
                f"{run.name}, row {wild.nonzero()[0][0] + 1}: {name} is far too large. Mend that row."
            )


def shipped_bot(kind: str, arena: Arena) -> Bot | None:
    """The bot that comes with Vrena for a built-in arena, where training would keep the user waiting."""
    folder = SHIPPED / f"{kind}-{arena.name}"
    if arena.name not in builtin_arenas() or not folder.is_dir():
        return None
    builtin = load_arena(arena.name)
    unchanged = (builtin.fingerprint, builtin.physics) == (arena.fingerprint, arena.physics)
    return load_bot(folder) if unchanged else None


def warn_of_stand_in(kind: str, arena: Arena, stand_in: str) -> None:
    logging.getLogger("vrena").warning(
        f"{kind} plays {arena.name} with {stand_in}. For its full strength, use `vrena train {kind} --arena`."
    )


@lru_cache(maxsize=2)
def default_recordings(arena: Arena) -> tuple[Recording, ...]:
    """Synthetic runs, on seeds that no recording or comparison by a user shares."""
    return tuple(play(Pilot(arena), episode_seeds(0, DEFAULT_RECORDINGS, "default bots")))

"""Making the variants of a comparison that are not a user's code, with any training that they need."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import fold
from vrena_env.storage.errors import InputError
from vrena_evaluation.comparing.sweeps import RECORDINGS, Variant, training_names
from vrena_policies.bot import Bot
from vrena_policies.catalogue import (
    KINDS,
    kind_of,
    load_policy,
)
from vrena_policies.learned import DEFAULT_RECORDINGS, default_recordings
from vrena_policies.policy import Policy
from vrena_policies.rollout import episode_seeds, play
from vrena_policies.specs import call_with_options, split_options
from vrena_policies.training import train

MOST_SYNTHETIC_RECORDINGS = 2000


class Trainer:
    """Variants that differ only in options share one bot."""

    def __init__(self, arena: Arena, recordings: Sequence[Recording], seed: int) -> None:
        self._arena, self._given, self._seed = arena, recordings, seed
        self._bot, self._synthetic = cache(self._train), cache(self._play_pilots)

    def policy(self, variant: Variant) -> Policy:
        if variant.spec is None:
            return load_policy(variant.policy, self._arena)
        spec, kind = variant.swept_spec(variant.spec), variant.builtin
        if kind is None or kind not in KINDS:
            return load_policy(spec if variant.varied else variant.policy, self._arena)
        taught, options = training_names(kind), split_options(spec)[1]
        training = {taught[fold(name)]: value for name, value in options.items() if fold(name) in taught}
        if not training and not (self._given and RECORDINGS in taught):
            return load_policy(spec, self._arena)
        bot = self._bot(kind, tuple(training.items()))
        options = {name: value for name, value in options.items() if fold(name) not in taught}
        policy = call_with_options(kind_of(kind), [self._arena, bot], options, spec)
        policy.name = spec
        return policy

    def _train(self, kind: str, training: tuple[tuple[str, str], ...]) -> Bot:
        settings = dict(training)
        count = settings.pop(RECORDINGS, None)
        runs = self._recordings(count) if kind_of(kind).needs_recordings else None
        return train(kind, runs, arena=self._arena, settings=settings, seed=self._seed)

    def _recordings(self, count: str | None) -> Sequence[Recording]:
        """A smaller number of recordings is always part of a larger one."""
        if count is None:
            return self._given or default_recordings(self._arena)
        most = len(self._given) if self._given else MOST_SYNTHETIC_RECORDINGS
        if not (count.isdecimal() and len(count) < 10 and 1 <= int(count) <= most):
            raise InputError(
                f"recordings={count}: give a whole number from 1 to {most}, which is all there are."
            )
        pool = self._given or default_recordings(self._arena)
        runs = [pool[index] for index in np.random.default_rng(self._seed).permutation(len(pool))]
        while len(runs) < int(count):
            runs += self._synthetic(len(runs))
        return runs[: int(count)]

    def _play_pilots(self, start: int) -> list[Recording]:
        seeds = episode_seeds(0, start + DEFAULT_RECORDINGS, "default bots")[start:]
        return list(play(load_policy("pilot", self._arena), seeds))

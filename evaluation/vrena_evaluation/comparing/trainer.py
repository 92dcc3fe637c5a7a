"""Making the policies of a comparison, with any training that they need."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import fold
from vrena_env.storage.errors import InputError
from vrena_evaluation.comparing.sweeps import RECORDINGS, Variant, training_names
from vrena_policies.bot import Bot
from vrena_policies.catalogue import KINDS, WALKING_KINDS, form_in, kind_of, load_policy
from vrena_policies.learned import DEFAULT_RECORDINGS, default_recordings, synthetic_runs
from vrena_policies.policy import Policy
from vrena_policies.rollout import episode_seeds
from vrena_policies.specs import call_with_options, split_options
from vrena_policies.training import train

MOST_SYNTHETIC_RECORDINGS = 2000


class Trainer:
    """Turns variants into policies. Variants with the same training settings share one trained bot."""

    def __init__(self, arena: Arena, recordings: Sequence[Recording], seed: int) -> None:
        self._arena = arena
        self._given = recordings
        self._seed = seed
        self._bot = cache(self._train)
        self._synthetic = cache(self._play_pilots)

    def policy(self, variant: Variant) -> Policy:
        spec = variant.swept_spec
        if spec is None:
            return load_policy(variant.policy, self._arena)
        if variant.builtin is None or variant.builtin not in KINDS | WALKING_KINDS:
            return load_policy(spec if variant.varied else variant.policy, self._arena)
        kind = form_in(variant.builtin, self._arena)
        settings = training_names(kind)
        _, options = split_options(spec)
        training = {settings[fold(name)]: value for name, value in options.items() if fold(name) in settings}
        if not training and not (self._given and RECORDINGS in settings):
            return load_policy(spec, self._arena)
        bot = self._bot(kind, tuple(training.items()))
        options = {name: value for name, value in options.items() if fold(name) not in settings}
        policy = call_with_options(kind_of(kind), [self._arena, bot], options, spec)
        policy.name = spec
        return policy

    def _train(self, kind: str, training: tuple[tuple[str, str], ...]) -> Bot:
        settings = dict(training)
        count = settings.pop(RECORDINGS, None)
        runs = self._recordings(count) if kind_of(kind).needs_recordings else None
        return train(kind, runs, arena=self._arena, settings=settings, seed=self._seed)

    def _recordings(self, count: str | None) -> Sequence[Recording]:
        """The recordings to train on. A smaller number of them is always part of a larger one."""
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
        return list(synthetic_runs(self._arena, seeds))

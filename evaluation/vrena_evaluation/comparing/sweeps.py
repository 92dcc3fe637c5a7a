"""From the policies that a user names, and the values to sweep, to the variants that will play."""

import inspect
import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.documents import fold
from vrena_env.errors import InputError
from vrena_env.recording.recording import Recording
from vrena_policies.bot import Bot, load_bot
from vrena_policies.catalogue import (
    KINDS,
    SCRIPTED,
    PolicyLike,
    kind_of,
    load_policy,
)
from vrena_policies.learned import DEFAULT_RECORDINGS, default_recordings
from vrena_policies.pilot.pilot import Pilot
from vrena_policies.policy import Policy
from vrena_policies.rollout import episode_seeds, play
from vrena_policies.specs import call_with_options, split_options
from vrena_policies.training import train

MOST_VARIANTS = 64
MOST_SYNTHETIC_RECORDINGS = 2000
RECORDINGS = "recordings"
_ALIASES = {"unitsize": "unit_m", "sectorsize": "unit_m"}
Sweep = Mapping[str, Sequence[object]]


@dataclass(frozen=True)
class Variant:
    policy: PolicyLike
    varied: dict[str, str] = field(default_factory=dict)

    @property
    def spec(self) -> str | None:
        """What the user called it, unless it is an object."""
        return os.fspath(self.policy) if isinstance(self.policy, str | os.PathLike) else None

    @property
    def builtin(self) -> str | None:
        name = split_options(self.policy)[0].lower() if isinstance(self.policy, str) else None
        return name if name in KINDS or name in SCRIPTED else None

    @property
    def is_users_code(self) -> bool:
        return bool(self.spec and not self.builtin and not Path(split_options(self.spec)[0]).exists())

    def swept_spec(self, spec: str) -> str:
        target, options = split_options(spec)
        return _joined(target, options | self.varied)


def parse_sweep(texts: Sequence[str]) -> dict[str, list[str]]:
    """From texts such as `unit_m=5,10,20`."""
    sweep: dict[str, list[str]] = {}
    for text in texts:
        name, _, listed = text.partition("=")
        values = [value.strip() for value in listed.replace(";", ",").split(",") if value.strip()]
        if not name.strip() or not values:
            raise InputError(f"--sweep {text}: give a name and its values, such as unit_m=5,10,20.")
        sweep.setdefault(name.strip(), []).extend(values)
    return sweep


def variants_of(policies: Sequence[PolicyLike], sweep: Sweep) -> list[Variant]:
    """Each policy in every combination of the swept values that it takes. One that takes none plays once."""
    if not policies:
        raise InputError("Name at least one policy, such as: vrena compare lookup planner --out results")
    wanted = {fold(_ALIASES.get(fold(name), name)): name for name in sweep}
    variants, unused = [], set(wanted)
    for base in map(Variant, policies):
        known = _sweepable(base)
        names = {key: known[key] for key in wanted if key in known}
        unused -= names.keys()
        grid = itertools.product(*(dict.fromkeys(map(str, sweep[wanted[key]])) for key in names))
        for values in itertools.islice(grid, MOST_VARIANTS + 1):
            variants.append(replace(base, varied=dict(zip(names.values(), values, strict=True))))
    if unused:
        offered = sorted({name for base in map(Variant, policies) for name in _sweepable(base).values()})
        raise InputError(
            f"--sweep {wanted[min(unused)]}: none of these policies has that. They can sweep: "
            f"{', '.join(offered) or 'nothing'}. To sweep training, name a kind, such as lookup. "
            "To sweep an option of your own policy, give it once, as in mine:make@speed=1."
        )
    if not 0 < len(variants) <= MOST_VARIANTS:
        raise InputError(f"A comparison takes from 1 to {MOST_VARIANTS} policies. Sweep fewer values.")
    return variants


class Trainer:
    """Makes the variants that are not a user's code. Those that differ only in options share one bot."""

    def __init__(self, arena: Arena, recordings: Sequence[Recording] | None, seed: int) -> None:
        self._arena, self._given, self._seed = arena, recordings, seed
        self._bot, self._synthetic = cache(self._train), cache(self._play_pilots)

    def policy(self, variant: Variant) -> Policy:
        if variant.spec is None:
            return load_policy(variant.policy, self._arena)
        spec, kind = variant.swept_spec(variant.spec), variant.builtin
        if kind is None or kind not in KINDS:
            return load_policy(spec if variant.varied else variant.policy, self._arena)
        taught, options = _taught(kind), split_options(spec)[1]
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
        if not (count.isdecimal() and 1 <= int(count) <= most):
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


def _sweepable(variant: Variant) -> dict[str, str]:
    """The names that a policy takes, by their folded form."""
    if variant.is_users_code:  # It is not run to find out. It takes the options that it is written with.
        return {fold(name): name for name in split_options(str(variant.spec))[1]}
    if variant.spec is None or variant.builtin == "random":
        return {}
    if variant.builtin == "pilot":
        return _options(Pilot, skip=1)
    if variant.builtin:
        return _taught(variant.builtin) | _options(kind_of(variant.builtin), skip=2)
    bot = load_bot(split_options(variant.spec)[0])
    return _options(kind_of(bot.manifest.kind, bot.label), skip=2)


def _taught(kind: str) -> dict[str, str]:
    learner = kind_of(kind)
    return {
        fold(name): name
        for name in [*learner.Settings.model_fields, *[RECORDINGS] * learner.needs_recordings]
    }


def _options(policy: type, skip: int) -> dict[str, str]:
    return {fold(name): name for name in list(inspect.signature(policy).parameters)[skip:]}


def _joined(target: str, options: Mapping[str, str]) -> str:
    return f"{target}@{','.join(f'{name}={value}' for name, value in options.items())}" if options else target

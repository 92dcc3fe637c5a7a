"""Policies made ready to travel: each is loaded or trained once, and every job gets a fresh copy."""

import hashlib
import inspect
import random
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import joblib
import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.storage.errors import InputError
from vrena_evaluation.jobs.parcel import arena_digest, pack, unpack
from vrena_evaluation.jobs.process import Failure
from vrena_policies.catalogue import PolicyLike
from vrena_policies.learned import LearnedPolicy
from vrena_policies.policy import Policy


@dataclass(frozen=True)
class Entrant:
    name: str
    varied: dict[str, str] = field(default_factory=dict)
    failure: Failure | None = None
    """Why it could not be loaded."""
    parcel: bytes = b""
    identity: str = ""
    """Changes with the policy's code and arrays, so that stale results are not resumed."""
    source: str = "policy"
    learned_from: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    """Where loading found the user's modules, for those that the policy imports only later."""

    def policy(self) -> Policy:
        sys.path += [folder for folder in self.folders if folder not in sys.path]
        policy = unpack(self.parcel)()
        policy.name = self.name
        return policy


def listed(policies: PolicyLike | Iterable[PolicyLike]) -> list[PolicyLike]:
    return list(policies) if isinstance(policies, Iterable) and not isinstance(policies, str) else [policies]


def own_arena(policies: Sequence[PolicyLike]) -> Arena | None:
    """That of the first policy which was given as an object."""
    return next((each.arena for each in policies if isinstance(each, Policy)), None)


def numbered(entrants: Iterable[Entrant]) -> list[Entrant]:
    """Those that share a name get a number."""
    named: dict[str, Entrant] = {}
    for entrant in entrants:
        name, number = entrant.name, 1
        while name in named:
            number += 1
            name = f"{entrant.name} #{number}"
        named[name] = replace(entrant, name=name)
    return list(named.values())


def seed_global_generators(seed: int) -> None:
    """For policies that draw from those, and not from the generator that they are given."""
    random.seed(seed)
    np.random.seed(seed % 2**32)


def entrant_of(policy: Policy, arena: Arena, load_again: Callable[[], Policy] | None = None) -> Entrant:
    name = policy.name or type(policy).__name__
    if policy.arena is not arena and arena_digest(policy.arena) != arena_digest(arena):
        raise InputError(
            f"{name} was made for another arena than {arena.label}. Let all play in one arena, and name it."
        )
    try:
        parcel = pack(lambda: policy)
    except Exception as error:  # It holds something like an open session. Each job then loads its own.
        if load_again is None:
            message = f"It cannot be pickled ({error}). Name it as module:factory instead."
            return Entrant(name, failure=Failure("raised", message))
        parcel = pack(load_again)
    return Entrant(name, {}, None, parcel, _identity(policy), policy.source, tuple(policy.learned_from))


def _identity(policy: Policy) -> str:
    digest = hashlib.sha256(type(policy).__qualname__.encode())
    with suppress(TypeError, OSError):
        digest.update(Path(inspect.getfile(type(policy))).read_bytes())
    if isinstance(policy, LearnedPolicy):
        options = {
            name: value for name, value in vars(policy).items() if isinstance(value, int | float | tuple)
        }
        state: object = policy.bot.manifest.model_dump_json(), dict(policy.bot.arrays), options
    else:
        state = {name: value for name, value in vars(policy).items() if not isinstance(value, Arena)}
    with suppress(Exception):  # What cannot be pickled cannot be hashed. Its code then has to do.
        digest.update(str(joblib.hash(state)).encode())
    return digest.hexdigest()

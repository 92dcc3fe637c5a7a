"""Policies made ready to travel: each is loaded or trained once, and every batch gets a fresh copy."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import joblib

from vrena_env.arena.arena import Arena
from vrena_env.errors import InputError
from vrena_evaluation.comparing.sweeps import Trainer, Variant
from vrena_evaluation.jobs.parcel import arena_digest, pack, unpack
from vrena_evaluation.jobs.workers import Failure, Workers
from vrena_policies.catalogue import load_policy
from vrena_policies.learned import LearnedPolicy
from vrena_policies.policy import Policy

LOADING_TIMEOUTS = 4
"""Loading a user's policy may take this many times as long as one of its decisions."""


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


def enter(
    variants: Sequence[Variant], trainer: Trainer, arena: Arena, timeout_s: float, done: Callable[[], None]
) -> list[Entrant]:
    """A user's code is loaded first, so that a wrong name is found before any training."""
    entrants: dict[int, Entrant] = {}
    specs = {n: each.swept_spec(str(each.spec)) for n, each in enumerate(variants) if each.is_users_code}
    with Workers(1) as workers:  # On this machine, which has the files, but where a hang can be stopped.
        loads = ((number, partial(_load_users_code, spec, arena)) for number, spec in specs.items())
        for number, result in workers.run(loads, timeout_s=LOADING_TIMEOUTS * timeout_s):
            if isinstance(result, Failure) and result.kind == "refused":
                raise InputError(result.message)
            entrants[number] = (
                Entrant(specs[number], failure=result) if isinstance(result, Failure) else result
            )
            done()
    for number, variant in sorted(enumerate(variants), key=lambda pair: bool(pair[1].builtin)):
        if number not in entrants:
            policy = trainer.policy(variant)
            if policy.arena is not arena and arena_digest(policy.arena) != arena_digest(arena):
                raise InputError(
                    f"{policy.name or type(policy).__name__} was made for another arena than {arena.label}. "
                    "Compare policies in one arena, and name it."
                )
            entrants[number] = _entrant(policy)
            done()
    named: dict[str, Entrant] = {}
    for number, variant in enumerate(variants):
        name = base = entrants[number].name
        for copy in range(2, len(variants) + 1):
            name = f"{base} #{copy}" if name in named else name
        named[name] = replace(entrants[number], name=name, varied=variant.varied)
    return list(named.values())


def _load_users_code(spec: str, arena: Arena) -> Entrant:
    before = set(sys.path)
    entrant = _entrant(load_policy(spec, arena), partial(load_policy, spec, arena))
    _users_folders.update(set(sys.path) - before)
    return replace(entrant, folders=tuple(sorted(_users_folders)))


_users_folders: set[str] = set()


def _entrant(policy: Policy, load_again: Callable[[], Policy] | None = None) -> Entrant:
    name = policy.name or type(policy).__name__
    try:
        parcel = pack(lambda: policy)
    except Exception as error:  # It holds something like an open session. Each batch then loads its own.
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

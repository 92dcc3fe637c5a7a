"""From the variants of a comparison to its entrants."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from vrena_env.arena.arena import Arena
from vrena_env.storage.errors import InputError
from vrena_evaluation.comparing.sweeps import Variant
from vrena_evaluation.comparing.trainer import Trainer
from vrena_evaluation.jobs.entrants import Entrant, entrant_of, numbered
from vrena_evaluation.jobs.process import Failure
from vrena_evaluation.jobs.workers import Workers
from vrena_policies.catalogue import load_policy

LOADING_TIMEOUTS = 4
"""Loading a user's policy may take this many times as long as one of its decisions."""
_users_folders: set[str] = set()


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
            entrants[number] = entrant_of(trainer.policy(variant), arena)
            done()
    return numbered(replace(entrants[number], varied=each.varied) for number, each in enumerate(variants))


def _load_users_code(spec: str, arena: Arena) -> Entrant:
    before = set(sys.path)
    entrant = entrant_of(load_policy(spec, arena), arena, partial(load_policy, spec, arena))
    _users_folders.update(set(sys.path) - before)
    return replace(entrant, folders=tuple(sorted(_users_folders)))

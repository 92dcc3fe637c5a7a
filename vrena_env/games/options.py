"""The arguments and reset options that all games' environments share."""

import difflib
import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import Physics
from vrena_env.storage.errors import InputError

PhysicsLike = Physics | Mapping[str, Any]
Weights = TypeVar("Weights", bound=Any)
_FIXED = "travel", "radius_m", "height_m"


def check_count(name: str, value: object, most: int, least: int = 1) -> None:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def with_physics(arena: Arena, physics: PhysicsLike | None) -> Arena:
    """The arena with some of its constants overridden."""
    return arena if physics is None else _replaced(arena, arena.physics.amended(physics))


def varied(arena: Arena, physics: PhysicsLike | None, chosen: np.ndarray) -> Arena:
    """The arena with the constants of the reset option `physics`, which keep the body and its travel."""
    if not chosen.all():
        raise InputError("All worlds of a batch share their physics. Reset all of them to change it.")
    changed = with_physics(arena, physics)
    for name in _FIXED:
        if getattr(changed.physics, name) != getattr(arena.physics, name):
            raise InputError(f"A reset cannot change {name}. Make another environment with physics=.")
    return changed


def weights_from(usual: Weights, given: Mapping[str, float] | None) -> Weights:
    """A named tuple of the reward's weights, with those that are given in place of the usual ones."""
    names = ", ".join(usual._fields)
    if not isinstance(given, Mapping | None):
        raise InputError(f"rewards must be a dict of weights. The terms are: {names}.")
    for name, weight in (given or {}).items():
        if name not in usual._fields:
            raise InputError(f"The reward has no term {name!r}. The terms are: {names}.")
        if not isinstance(weight, Real) or not math.isfinite(weight):
            raise InputError(f"The weight of {name} must be a finite number, not {weight!r}.")
    return usual._replace(**{name: float(weight) for name, weight in (given or {}).items()})


class UnknownOptions:
    """Warns once of each reset option that an environment does not have."""

    def __init__(self, *known: str) -> None:
        self._known = known
        self._passed = {*known, "reset_mask"}

    def warn(self, options: Mapping[str, Any]) -> None:
        for name in options.keys() - self._passed:
            self._passed.add(name)
            like = difflib.get_close_matches(str(name), self._known, n=1)
            mend = f"Did you mean {like[0]!r}?" if like else f"The options are: {', '.join(self._known)}."
            warnings.warn(f"There is no reset option {name!r}, so it is ignored. {mend}", stacklevel=4)


@lru_cache(maxsize=4)
def _replaced(arena: Arena, physics: Physics) -> Arena:
    """The same object for the same constants, since routes and search trees are cached for each arena."""
    return arena if physics == arena.physics else replace(arena, physics=physics)

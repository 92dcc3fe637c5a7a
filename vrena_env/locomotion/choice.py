"""The locomotion of each way of travel."""

from vrena_env.arena.arena import Arena
from vrena_env.locomotion.hooks.locomotion import Hooks
from vrena_env.locomotion.interface import Locomotion
from vrena_env.locomotion.walking.locomotion import Walking

_LOCOMOTIONS: dict[str, type[Locomotion]] = {"hooks": Hooks, "walk": Walking}


def locomotion_of(arena: Arena) -> Locomotion:
    return _LOCOMOTIONS[arena.physics.travel](arena)

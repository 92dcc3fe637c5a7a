"""Keeps the ways of travel apart, so that a bot never travels in a way that its recordings did not."""

import logging
from collections.abc import Iterable

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import Travel
from vrena_env.engine.queries import cast_rays
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError

WALKER = "-walker"
"""The ending of the kinds of bot that walk."""
_WAYS = {"hooks": "by hooks", "walk": "on foot"}
_SETTINGS = {
    "hooks": 'travel = "hooks"',
    "walk": 'travel = "walk", with preset = "quake" or "direct",',
}
_SAMPLE_S = 0.1
_ENOUGH_M = 2000.0
_LEAST_M = 30.0
_JUMP_M = 1.5  # Feet that are lower than this over a floor may be in a walker's jump.
_TELEPORT_MPS = 100.0
# The share of the way that is travelled near the ground. Between these two, either arena is accepted.
_LEAST_OF_WALKERS = 0.5
_MOST_OF_HOOKS = 0.65


def travel_of(kind: str) -> Travel:
    return "walk" if kind.lower().endswith(WALKER) else "hooks"


def check_arena(label: str, travel: Travel, arena: Arena) -> None:
    """Refuse an arena whose players travel in another way than the bot that `label` names."""
    if arena.physics.travel != travel:
        raise InputError(
            f"{label} travels {_WAYS[travel]}, and in {arena.name} players travel "
            f"{_WAYS[arena.physics.travel]}. Choose another arena, or a bot that was made for this one."
        )


def check_recording(arena: Arena, run: Recording) -> None:
    """Refuse a recording which says that it was played with another way of travel than the arena's."""
    if run.travel is not None and run.travel != arena.physics.travel:
        raise _mismatch(f"{run.name} was played {_WAYS[run.travel]}", run.travel, arena)


def check_motion(arena: Arena, runs: Iterable[Recording]) -> None:
    """Refuse logs of positions whose motion clearly belongs to the other way of travel.

    Walkers keep near the ground, and players on hooks do not. Only the first 2 km of movement are read.
    Under a low ceiling hooks keep low too, so an arena that itself says `travel = "hooks"` is believed.
    """
    near_ground_m = 0.0
    total_m = 0.0
    for run in runs:
        moves_m, is_near_ground = _moves(arena, run)
        near_ground_m += moves_m[is_near_ground].sum()
        total_m += moves_m.sum()
        if total_m > _ENOUGH_M:
            break
    if total_m < _LEAST_M:
        return
    share = near_ground_m / total_m
    seen = f"{share:.0%} of their way is within {_JUMP_M:g} m of a floor"
    if arena.physics.travel == "hooks" and share > _MOST_OF_HOOKS:
        problem = f"These recordings seem to have been played on foot, since {seen}"
        if "travel" not in arena.physics.model_fields_set:
            raise _mismatch(problem, "walk", arena, ' If they did use hooks, set travel = "hooks" there.')
        logging.getLogger("vrena").warning(f"{problem}. The bot will use hooks, as {arena.label} says.")
    if arena.physics.travel == "walk" and share < _LEAST_OF_WALKERS:
        problem = f"These recordings seem to fly, since only {seen}"
        raise _mismatch(problem, "hooks", arena, " If they did walk, import them with other axes or units.")


def _moves(arena: Arena, run: Recording) -> tuple[np.ndarray, np.ndarray]:
    """Return the length of each tenth of a second's move, and whether it ends near the ground."""
    _, rows = np.unique(np.floor((run.time - run.time[0]) / _SAMPLE_S), return_index=True)
    positions = run.position[rows]
    moves_m = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    moves_m[moves_m > _TELEPORT_MPS * _SAMPLE_S] = 0
    drops_m, _ = cast_rays(arena, positions, (0, -1, 0), arena.physics.height_m / 2 + _JUMP_M)
    return moves_m, np.isfinite(drops_m[1:])


def _mismatch(problem: str, travel: Travel, arena: Arena, more: str = "") -> InputError:
    return InputError(
        f"{problem}, but in {arena.name} players travel {_WAYS[arena.physics.travel]}. Set "
        f"{_SETTINGS[travel]} under [physics] in the arena's TOML file, and give that with --arena.{more}"
    )

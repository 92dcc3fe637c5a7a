"""The bots of a live match. They run in a background worker, where a hang cannot freeze the server."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.games.match.actions import ACTION_SIZES, as_body
from vrena_env.locomotion.interface import checked_actions
from vrena_env.storage.errors import InputError
from vrena_policies.catalogue import load_fighter
from vrena_policies.policy import Fighter


class SlotBots:
    """A fighter for every slot. The slots are shared evenly among `specs`."""

    def __init__(self, arena: Arena, specs: Sequence[str], slots: int) -> None:
        self._fighters = [load_fighter(spec, arena) for spec in islice(cycle(specs), slots)]
        for fighter in self._fighters:
            if fighter.actions not in ACTION_SIZES:
                raise InputError(
                    f"{fighter.name} gives {fighter.actions} actions. A match needs aim or body."
                )
        self._actions = np.zeros((slots, ACTION_SIZES["body"]), np.float32)

    def begin(self, seed: int) -> list[dict[str, Any]]:
        """Deal the fighters to the slots afresh. Returns each slot's fields of `RecordingInfo`."""
        self._rng = np.random.default_rng(seed)
        order = self._rng.permutation(len(self._fighters))
        self._fighters = [self._fighters[place] for place in order]
        for fighter in self._fighters:
            fighter.reset(1, self._rng)
            fighter.restart(np.arange(1), self._rng)
        return [_recording_info(fighter) for fighter in self._fighters]

    def act(self, observations: np.ndarray, tick: int) -> np.ndarray:
        """An action of the mode `body` for each slot. A fighter holds its action between its decisions."""
        for slot, fighter in enumerate(self._fighters):
            if tick % fighter.ticks_per_step == 0:
                action = fighter.act(observations[[slot]], self._rng)
                action = checked_actions(fighter.actions, action, (1, ACTION_SIZES[fighter.actions]))
                self._actions[slot] = as_body(action)[0]
        return self._actions


def _recording_info(fighter: Fighter) -> dict[str, Any]:
    return {
        "player": fighter.player(0),
        "source": fighter.source,
        "learned_from": fighter.learned_from,
        "trained_on": fighter.trained_on,
    }

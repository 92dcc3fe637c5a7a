"""A world of the flag run for each seat, all in one batch, so that a tick costs little more for many."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.games.flag_run import rules
from vrena_env.games.flag_run.batch import RunBatch
from vrena_env.games.recorder import RunRecorder
from vrena_env.locomotion.hooks.actions import body_action
from vrena_env.recording.recording import Recording
from vrena_play.avatars import avatar_rows
from vrena_play.controls import body_actions
from vrena_play.protocol import Command

State = dict[str, Any]


class Worlds:
    def __init__(self, arena: Arena, seats: int, time_limit_s: float) -> None:
        self._batch = RunBatch(seats, arena, actions="body", ticks_per_step=1, time_limit_s=time_limit_s)
        self._seats = np.arange(seats)
        self._keepers: dict[int, Callable[[Recording], None]] = {}
        self._tape = RunRecorder(self._batch, lambda seat, run: self._keepers[seat](run), source="human")
        self._actions = body_action(np.ones((seats, 2, 3)), False)
        # This compiles the kernels now, and not in the middle of someone's run.
        self._batch.reset(np.ones(seats, bool))
        self._advance([])

    def claim(self, keep: Callable[[Recording], None]) -> int | None:
        """A free seat, if there is one. Each run in it is handed to `keep` as it ends."""
        seat = next((seat for seat in range(len(self._seats)) if seat not in self._keepers), None)
        if seat is not None:
            self._keepers[seat] = keep
        return seat

    def release(self, seat: int) -> None:
        del self._keepers[seat]

    def spawn(self, seat: int, seed: int) -> State:
        self._batch.reset(self._seats == seat, [seed] * len(self._seats))
        return self._states([seat])[seat]

    def stop(self, seat: int) -> None:
        self._tape.stop(self._seats == seat)

    def step(self, commands: Mapping[int, Command]) -> dict[int, State]:
        """Play one tick in each seat that has a command."""
        seats = list(commands)
        self._actions[seats] = body_actions(commands.values())
        self._advance(seats)
        return self._states(seats)

    def _advance(self, seats: list[int]) -> None:
        # To the rules the other worlds' runs are over, which makes them stand still.
        self._batch.worlds["outcome"] = rules.TIMEOUT
        self._batch.worlds["outcome"][seats] = rules.RUNNING
        self._batch.step(self._actions)

    def _states(self, seats: list[int]) -> dict[int, State]:
        ticks, rows = self._batch.worlds["ticks"][seats].tolist(), avatar_rows(self._batch.players[seats, 0])
        return {
            seat: {"tick": tick, "avatars": [row]} for seat, tick, row in zip(seats, ticks, rows, strict=True)
        }

"""A world for each solo player. All are in one batch, so that a tick costs little more for many."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.games.flag_run.batch import RunBatch
from vrena_env.games.flag_run.recorder import RunRecorder
from vrena_env.locomotion.interface import Channels
from vrena_env.recording.recording import Recording
from vrena_play.avatars import avatar_rows
from vrena_play.controls import controls_of
from vrena_play.protocol import TickMessage

StateFields = dict[str, Any]


class SoloWorlds:
    """Players run to the flag where the arena has one, and otherwise roam.

    Each run is handed to `keep` as it ends, with the number of its world.
    """

    def __init__(
        self, arena: Arena, count: int, time_limit_s: float, keep: Callable[[int, Recording], None]
    ) -> None:
        self.controls = controls_of(arena)
        self._batch = RunBatch(
            count,
            arena,
            actions=self.controls.action_mode,
            ticks_per_step=1,
            time_limit_s=time_limit_s,
            task=None,
        )
        self.task = self._batch.task
        self._recorder = RunRecorder(self._batch, keep, source="human")
        self._actions = np.zeros((count, *(self._batch.action_space.shape or ())), np.float32)
        # This compiles the kernels now, and not in the middle of someone's run.
        self._batch.reset(np.ones(count, bool))
        self._batch.step_only(self._mask([]), self._actions)

    def spawn(self, world: int, seed: int) -> StateFields:
        self._batch.reset(self._mask([world]), [seed] * len(self._batch))
        self.controls.spawned(world, self._players([world]))
        return self._states([world])[world]

    def stop(self, world: int) -> None:
        self._recorder.stop(self._mask([world]))

    def step(self, commands: Mapping[int, TickMessage]) -> dict[int, StateFields]:
        """Play one tick in each world that has a command. The others stand still."""
        worlds = list(commands)
        self._actions[worlds] = self.controls.actions(commands)
        self._batch.step_only(self._mask(worlds), self._actions)
        return self._states(worlds)

    def _mask(self, worlds: list[int]) -> np.ndarray:
        mask = np.zeros(len(self._batch), bool)
        mask[worlds] = True
        return mask

    def _players(self, worlds: list[int]) -> Channels:
        return self._batch.locomotion.channels(self._batch.player_states()[worlds])

    def _states(self, worlds: list[int]) -> dict[int, StateFields]:
        ticks = self._batch.ticks()[worlds].tolist()
        rows = avatar_rows(self._players(worlds))
        return {
            world: {"tick": tick, "avatars": [row], **self.controls.echo(world)}
            for world, tick, row in zip(worlds, ticks, rows, strict=True)
        }

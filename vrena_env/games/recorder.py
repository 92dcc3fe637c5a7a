"""The one recorder. It follows the worlds of a batch, whatever the game, and keeps a row for every tick."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from vrena_env.games.batching import Batch
from vrena_env.recording.recording import played_in

Made = TypeVar("Made")


class Recorder(ABC, Generic[Made]):
    """Listens to a batch, and hands each finished recording to `keep` with the number of its world.

    Play that a reset or `stop` cuts short is kept too. Each game says what its ticks become.
    """

    def __init__(self, batch: Batch, keep: Callable[[int, Made], None], worlds: int | None = None) -> None:
        """With `worlds`, only that many are recorded, from the first."""
        self._batch = batch
        self._keep = keep
        self._worlds = len(batch) if worlds is None else worlds
        batch.watch()
        batch.listeners.append(self)
        self._buffers = [self._new_buffers() for _ in range(self._worlds)]
        self._posed: dict[str, np.ndarray] = {}
        """For each part that the body model can pose, which players have posed it themselves."""

    def stepped(self) -> None:
        batch = self._batch
        played = batch.ticks_played()
        for part, posed in batch.locomotion.posed_parts(batch.actions, batch.commands).items():
            self._posed[part] = self._posed.get(part, False) | (posed.T & (played > 0)).T
        for world in np.flatnonzero(played[: self._worlds]).tolist():
            for buffer, records in zip(self._buffers[world], batch.traced(world), strict=True):
                buffer += records.view(np.uint8).data
        self.stop((played > 0) & batch.is_over())

    def stop(self, chosen: np.ndarray, *, timed_out: bool = False) -> None:
        """End the chosen worlds' recordings here. `timed_out` says that a wrapper's time limit ended them."""
        for world in np.flatnonzero(chosen[: self._worlds]).tolist():
            buffers = self._buffers[world]
            self._buffers[world] = self._new_buffers()
            if buffers[0]:
                parts = [
                    np.frombuffer(buffer + last.tobytes(), last.dtype)
                    for buffer, last in zip(buffers, self._batch.latest(world), strict=True)
                ]
                self._keep(world, self._recording(world, parts, timed_out))

    @abstractmethod
    def _recording(self, world: int, parts: Sequence[np.ndarray], timed_out: bool) -> Made:
        """A world's recording, from all the records of each part of its trace."""

    def _new_buffers(self) -> list[bytearray]:
        return [bytearray() for _ in self._batch.latest(0)]

    def _setting(self) -> dict[str, Any]:
        """The fields of a recording's info that say where, and by what physics, it was played."""
        arena = self._batch.arena
        return played_in(arena) | {"physics": arena.physics, "engine": self._batch.engine_name}

    def _take_modelled(self, player: int | tuple[int, int]) -> tuple[str, ...]:
        """The parts that a player has left to the body model since this was last asked."""
        modelled = tuple(part for part, posed in self._posed.items() if not posed[player])
        for posed in self._posed.values():
            posed[player] = False
        return modelled

"""The run to the flag: one player, in a world of their own."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from vrena_env.actions import body_action
from vrena_env.arena.arena import Arena
from vrena_env.flag_run.batch import Batch
from vrena_env.recording.recorder import Tape
from vrena_env.recording.recording import Recording
from vrena_play.archive import Archive
from vrena_play.avatars import avatar_rows
from vrena_play.connection import Connection
from vrena_play.controls import Controls
from vrena_play.protocol import Command, Join, Message, Refusal, Start, Stop
from vrena_play.settings import PlaySettings

SHORTEST_STOPPED_S = 1.0
_THE_WORLD = np.ones(1, bool)


@dataclass(frozen=True)
class Course:
    """What all players' runs share."""

    arena: Arena
    settings: PlaySettings
    archive: Archive
    seeds: Iterator[int]

    def new_batch(self) -> Batch:
        return Batch(1, self.arena, actions="body", ticks_per_step=1, time_limit_s=self.settings.time_limit_s)

    def warm_up(self) -> None:
        """Compile the kernels and check the arena now, and not in the middle of someone's run."""
        batch = self.new_batch()
        batch.watch()
        batch.reset(_THE_WORLD, [0])
        batch.step(body_action(np.ones((1, 2, 3)), False))


@dataclass
class _Run:
    number: int
    start: Start
    controls: Controls = field(default_factory=Controls)
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))


class Solo:
    def __init__(self, course: Course, player: Join, connection: Connection) -> None:
        self._course, self._player, self._connection = course, player, connection
        self._batch = course.new_batch()
        self._tape = Tape(self._batch, self._finish, source="human", player=player.pseudonym)
        self._run: _Run | None = None
        self._started = 0

    def obey(self, message: Message) -> None:
        match message:
            case Command():
                # Commands for an earlier run may still be on their way.
                if self._run and message.run == self._run.number:
                    self._run.controls.add(message)
            case Start():
                self._start(message)
            case Stop():
                self.stop()
            case Join():
                raise Refusal("A page joins only once.")

    def tick(self) -> None:
        run = self._run
        if run and (action := run.controls.next_action()) is not None:
            self._batch.step(action[None])
            self._connection.send("state", **self._state(run))

    def stop(self) -> None:
        self._tape.stop(_THE_WORLD)
        if self._run:  # It had no tick yet, so the tape had nothing to finish.
            self._connection.send("ended", run=self._run.number, outcome="stopped", time_s=0, kept="empty")
            self._run = None

    def _start(self, start: Start) -> None:
        if start.recorded and not self._player.consent:
            raise Refusal("A run is recorded only with the player's consent.")
        self.stop()
        self._started += 1
        self._run = _Run(self._started, start)
        self._batch.reset(_THE_WORLD, [next(self._course.seeds) if start.seed is None else start.seed])
        roster = [{"name": self._player.pseudonym, "team": "blue"}]
        self._connection.send("spawned", roster=roster, you=0, **self._state(self._run))

    def _state(self, run: _Run) -> dict[str, Any]:
        tick = int(self._batch.worlds["ticks"][0])
        return {"run": run.number, "tick": tick, "avatars": avatar_rows(self._batch.players[0])}

    def _finish(self, world: int, recording: Recording) -> None:
        run, self._run = self._run, None
        assert run

        def tell(kept: str) -> None:
            ending = {"outcome": recording.info.outcome, "time_s": recording.duration_s, "kept": kept}
            self._connection.send("ended", run=run.number, **ending)

        if run.start.recorded and _holds_play(recording):
            saving = asyncio.wrap_future(self._course.archive.save(self._described(recording, run)))
            saving.add_done_callback(lambda saved: tell("saved" if saved.result() else "delayed"))
        else:
            asyncio.get_running_loop().call_soon(tell, "empty" if run.start.recorded else "practice")

    def _described(self, recording: Recording, run: _Run) -> Recording:
        notes: dict[str, Any] = {
            "started_at": run.started_at.isoformat(timespec="seconds"),
            "consent": self._course.settings.consent,
            "late_ticks": run.controls.late_ticks,
        }
        if run.start.comfort:
            notes["comfort"] = run.start.comfort.model_dump()
        return replace(
            recording, info=recording.info.model_copy(update={"device": run.start.device, "notes": notes})
        )


def _holds_play(recording: Recording) -> bool:
    """A false start, or a player who never moved, would only be noise to whatever learns from the folder."""
    if recording.info.outcome == "stopped" and recording.duration_s < SHORTEST_STOPPED_S:
        return False
    return recording.info.outcome == "flag" or bool(recording.need("hooked").any())

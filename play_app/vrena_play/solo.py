"""The run to the flag: one player, in a world of their own."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from vrena_env.arena.arena import Arena
from vrena_env.recording.recording import Recording
from vrena_play.archive import Archive
from vrena_play.connection import Connection
from vrena_play.controls import Controls
from vrena_play.protocol import FULL, TRY_LATER, Command, Join, Message, Rate, Refusal, Start, Stop
from vrena_play.settings import PlaySettings
from vrena_play.worlds import State, Worlds

SHORTEST_STOPPED_S = 1.0


class Course:
    """What all players' runs share."""

    def __init__(self, arena: Arena, settings: PlaySettings, archive: Archive, seeds: Iterator[int]) -> None:
        self.settings, self.archive, self.seeds = settings, archive, seeds
        self.worlds = Worlds(arena, settings.max_players, settings.time_limit_s)
        self.games: dict[int, Solo] = {}

    @property
    def busy(self) -> bool:
        return bool(self.games)

    def admit(self, player: Join, connection: Connection) -> "Solo":
        game = Solo(self, player, connection)
        self.games[game.seat] = game
        return game

    def tick(self) -> None:
        commands = {seat: command for seat, game in self.games.items() if (command := game.next_command())}
        if commands:
            for seat, state in self.worlds.step(commands).items():
                self.games[seat].show(state)

    def stop(self) -> None:
        for game in self.games.values():
            game.stop()

    def close(self) -> None:
        self.stop()
        self.archive.close()


@dataclass
class _Run:
    number: int
    start: Start
    controls: Controls = field(default_factory=Controls)
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))


class Solo:
    def __init__(self, course: Course, player: Join, connection: Connection) -> None:
        self._course, self._player, self._connection = course, player, connection
        seat = course.worlds.claim(self._finish)
        if seat is None:
            raise Refusal(FULL, TRY_LATER)
        self.seat = seat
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
            case Rate():
                raise Refusal("There is no one to rate.")

    def next_command(self) -> Command | None:
        return self._run.controls.next() if self._run else None

    def show(self, state: State) -> None:
        self._connection.send("state", run=self._started, **state)

    def leave(self) -> None:
        del self._course.games[self.seat]
        self.stop()
        self._course.worlds.release(self.seat)

    def stop(self) -> None:
        self._course.worlds.stop(self.seat)
        if self._run:  # It had no tick yet, so the tape had nothing to finish.
            self._connection.send("ended", run=self._run.number, outcome="stopped", time_s=0, kept="empty")
            self._run = None

    def _start(self, start: Start) -> None:
        if start.recorded and not self._player.consent:
            raise Refusal("A run is recorded only with the player's consent.")
        self.stop()
        self._started += 1
        self._run = _Run(self._started, start)
        state = self._course.worlds.spawn(
            self.seat, next(self._course.seeds) if start.seed is None else start.seed
        )
        roster = [{"name": self._player.pseudonym, "team": "blue"}]
        self._connection.send("spawned", run=self._started, roster=roster, you=0, **state)

    def _finish(self, recording: Recording) -> None:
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
        known = {"player": self._player.pseudonym, "device": run.start.device, "notes": notes}
        return replace(recording, info=recording.info.model_copy(update=known))


def _holds_play(recording: Recording) -> bool:
    """A false start, or a player who never moved, would only be noise to whatever learns from the folder."""
    if recording.info.outcome == "stopped" and recording.duration_s < SHORTEST_STOPPED_S:
        return False
    return recording.info.outcome == "flag" or bool(recording.need("hooked").any())

"""A server of matches: people queue, and one match is played at a time."""

import asyncio
from collections.abc import Iterator
from typing import Any

from vrena_env.match.recording import MatchRecording
from vrena_play.archive import Archive
from vrena_play.bout import Bout
from vrena_play.connection import Connection
from vrena_play.contestant import Contestant
from vrena_play.protocol import FULL, TRY_LATER, Command, Join, Message, Refusal, Start, Stop
from vrena_play.ring import Ring
from vrena_play.scenery import describe_match
from vrena_play.settings import PlaySettings
from vrena_play.solo import SHORTEST_STOPPED_S


class Lobby:
    def __init__(self, ring: Ring, settings: PlaySettings, archive: Archive, seeds: Iterator[int]) -> None:
        self._ring, self._settings, self._archive, self._seeds = ring, settings, archive, seeds
        self.visitors: set[Visitor] = set()
        self._queue: list[Contestant] = []
        self._bout: Bout | None = None
        self._endings: set[asyncio.Task[None]] = set()

    @property
    def busy(self) -> bool:
        return self._bout is not None

    def describe(self) -> dict[str, Any]:
        return describe_match(self._ring.batch)

    def admit(self, player: Join, connection: Connection) -> "Visitor":
        if len(self.visitors) >= self._settings.max_players:
            raise Refusal(FULL, TRY_LATER)
        self.visitors.add(visitor := Visitor(self, player, connection))
        return visitor

    def enter(self, person: Contestant) -> None:
        self._queue.append(person)
        person.tell("waiting")

    def withdraw(self, person: Contestant) -> None:
        if person in self._queue:
            self._queue.remove(person)
        elif self._bout and list(self._bout.people.values()) == [person]:
            self.stop()
        elif self._bout and person in self._bout.people.values():
            self._bout.dismiss(person)
            person.tell("ended", outcome="left", winner=None, kept="later")

    def tick(self) -> None:
        if not self._bout and len(self._queue) >= self._settings.people_needed:
            self._bout = self._new_bout()
        if self._bout:
            while self._queue and self._bout.has_room:
                self._bout.admit(self._queue.pop(0))
            if recording := self._bout.tick():
                self._end(recording)

    def stop(self) -> None:
        if self._bout:
            self._end(self._ring.stop())

    def close(self) -> None:
        self._archive.close()

    def _new_bout(self) -> Bout:
        people, self._queue = self._queue[: self._settings.players], self._queue[self._settings.players :]
        return Bout(self._ring, dict(enumerate(people)), next(self._seeds), self._settings.consent)

    def _end(self, match: MatchRecording | None) -> None:
        assert self._bout
        people, self._bout = self._bout.people, None
        if match is None or (match.info.outcome == "stopped" and match.duration_s < SHORTEST_STOPPED_S):
            for person in people.values():
                person.tell("ended", outcome="stopped", winner=None, kept="empty")
            return
        # Saving starts here and not in the task, which a server that is stopping would never run.
        saving = asyncio.wrap_future(self._archive.save(match))

        async def conclude() -> None:
            kept = "saved" if await saving else "delayed"
            for person in people.values():
                person.tell("ended", outcome=match.info.outcome, winner=match.info.winner, kept=kept)

        self._endings.add(task := asyncio.create_task(conclude()))
        task.add_done_callback(self._endings.discard)


class Visitor:
    """One page's connection to the lobby."""

    def __init__(self, lobby: Lobby, player: Join, connection: Connection) -> None:
        self._lobby, self._player, self._connection = lobby, player, connection
        self._person: Contestant | None = None

    def obey(self, message: Message) -> None:
        match message:
            case Command():
                if self._person:
                    self._person.obey(message)
            case Start():
                if not (message.recorded and self._player.consent):
                    raise Refusal("Every match is recorded, so it needs the player's consent.")
                self._stop()
                run = self._person.run + 1 if self._person else 1
                self._person = Contestant(self._player.pseudonym, self._connection, message, run)
                self._lobby.enter(self._person)
            case Stop():
                self._stop()
            case Join():
                raise Refusal("A page joins only once.")

    def leave(self) -> None:
        self._lobby.visitors.discard(self)
        self._stop()

    def _stop(self) -> None:
        if self._person:
            self._lobby.withdraw(self._person)

"""A server of matches: people queue, and one match is played at a time."""

import asyncio
from collections.abc import Iterator
from typing import Any

from vrena_env.recording.match import MatchRecording
from vrena_play.archive import Archive, new_name
from vrena_play.blind_bout import BlindBout
from vrena_play.bout import Bout
from vrena_play.connection import Connection
from vrena_play.contestant import Contestant
from vrena_play.jury import Jury
from vrena_play.protocol import FULL, TRY_LATER, Command, Join, Message, Rate, Refusal, Start, Stop
from vrena_play.ring import Ring
from vrena_play.scenery import describe_match
from vrena_play.settings import PlaySettings, most_people, people_needed
from vrena_play.solo import SHORTEST_STOPPED_S


class Lobby:
    def __init__(self, ring: Ring, settings: PlaySettings, archive: Archive, seeds: Iterator[int]) -> None:
        self._ring, self._settings, self._archive, self._seeds = ring, settings, archive, seeds
        self._jury = Jury(settings.turing_test, settings.consent) if settings.turing_test else None
        self.visitors: set[Visitor] = set()
        self._queue: list[Contestant] = []
        self._bout: Bout | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def busy(self) -> bool:
        return self._bout is not None

    def describe(self) -> dict[str, Any]:
        return describe_match(self._ring.batch) | {
            "turing_test": self._jury.describe() if self._jury else None
        }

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

    def rate(self, person: Contestant | None, rating: Rate) -> None:
        if not self._jury:
            raise Refusal("There is no one to rate.")
        self._hold(self._jury.hear(person, rating))

    def tick(self) -> None:
        if not self._bout and len(self._queue) >= people_needed(self._settings):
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
        self.stop()
        self._archive.close()
        if self._jury:
            self._jury.close()

    def _new_bout(self) -> Bout:
        most = most_people(self._settings)
        people, self._queue = self._queue[:most], self._queue[most:]
        if self._jury:
            return BlindBout(self._ring, people, next(self._seeds), self._settings.consent)
        return Bout(self._ring, dict(enumerate(people)), next(self._seeds), self._settings.consent)

    def _end(self, match: MatchRecording | None) -> None:
        assert self._bout
        people, self._bout = self._bout.people, None
        if match is None or (match.info.outcome == "stopped" and match.duration_s < SHORTEST_STOPPED_S):
            for person in people.values():
                person.tell("ended", outcome="stopped", winner=None, kept="empty")
            return
        name = new_name(match)
        # Saving starts here and not in the task, which a server that is stopping would never run.
        saving = asyncio.wrap_future(self._archive.save(match, name))

        async def conclude() -> None:
            kept = "saved" if await saving else "delayed"
            for person in people.values():
                person.tell("ended", outcome=match.info.outcome, winner=match.info.winner, kept=kept)
            if self._jury and match.info.outcome != "stopped":
                await self._jury.ask(match, name, people)

        self._hold(asyncio.create_task(conclude()))

    def _hold(self, task: asyncio.Task[None]) -> None:
        """The event loop keeps only a weak reference to a task."""
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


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
            case Rate():
                self._lobby.rate(self._person, message)
            case Join():
                raise Refusal("A page joins only once.")

    def leave(self) -> None:
        self._lobby.visitors.discard(self)
        self._stop()

    def _stop(self) -> None:
        if self._person:
            self._lobby.withdraw(self._person)

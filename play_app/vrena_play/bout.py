"""One match: who has which slot, and what each of them is told."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from vrena_env.arena.combat import TEAMS
from vrena_env.arena.physics import TICK_S
from vrena_env.recording.match import MatchRecording
from vrena_play.broadcast import Broadcast
from vrena_play.contestant import Contestant
from vrena_play.ring import Ring

COUNTDOWN_S = 3.0


class Bout:
    """An open match. People play under their pseudonyms, and bots are named as bots."""

    def __init__(self, ring: Ring, people: Mapping[int, Contestant], seed: int, consent: str) -> None:
        ring.begin(seed)
        self.people = dict(people)
        """By slot. Those who have fallen silent are among them, and those who have left are not."""
        self._ring, self._consent = ring, consent
        self._slots = range(ring.batch.slots)
        self._playing: dict[int, Contestant] = {}
        self._countdown_ticks = round(COUNTDOWN_S / TICK_S)
        self._broadcast = self._new_broadcast()
        self._state = self._broadcast.to_all()
        for slot in self._slots:
            self._seat(slot, self.people.get(slot))
        for slot in self.people:
            self._welcome(slot)

    @property
    def has_room(self) -> bool:
        return len(self.people) < len(self._slots)

    def admit(self, person: Contestant) -> None:
        """A latecomer replaces a bot, on the side that has fewer people."""
        free = (slot for slot in self._slots if slot not in self.people)
        slot = min(free, key=lambda slot: sum(taken % 2 == slot % 2 for taken in self.people))
        self.people[slot] = person
        if not self._countdown_ticks:
            self._ring.renew(slot)
        self._seat(slot, person)
        self._welcome(slot)
        self._announce()

    def dismiss(self, person: Contestant) -> None:
        """The slot's bot takes over at the next tick."""
        self.people = {slot: each for slot, each in self.people.items() if each is not person}

    def tick(self) -> MatchRecording | None:
        """Gives the recording when the match is over."""
        present = {slot: person for slot, person in self.people.items() if not person.silent}
        if present != self._playing:
            for slot in self._slots:
                if present.get(slot) is not self._playing.get(slot):
                    self._seat(slot, present.get(slot))
            self._announce()
        commands = {slot: person.controls.next() for slot, person in present.items()}
        if self._countdown_ticks:
            self._countdown_ticks -= 1
            return None
        recording = self._ring.step(commands)
        self._state = self._broadcast.to_all()
        for slot, person in self.people.items():
            # A page that is behind misses states, but needs the last one for the final score.
            person.tell("final" if recording else "state", **self._state, **self._broadcast.to_slot(slot))
        return recording

    def _seat(self, slot: int, person: Contestant | None) -> None:
        notes, before = self._notes(slot), self._playing.pop(slot, None)
        if person is None:
            self._ring.seat_bot(slot, notes | ({"stands_in_for": before.pseudonym} if before else {}))
            return
        notes |= {"started_at": datetime.now(UTC).isoformat(timespec="seconds"), "consent": self._consent}
        if person.start.comfort:
            notes["comfort"] = person.start.comfort.model_dump()
        self._ring.seat_person(slot, person.pseudonym, person.start.device, notes)
        self._playing[slot] = person

    def _welcome(self, slot: int) -> None:
        setting = {"roster": self._roster(), "you": slot, "starts_in_s": self._countdown_ticks * TICK_S}
        self.people[slot].wake()
        self.people[slot].tell("spawned", **setting, **self._state, **self._broadcast.to_slot(slot))

    def _roster(self) -> list[dict[str, Any]]:
        ctf = self._ring.batch.setting.ctf
        return [{"name": self._name(slot), "team": TEAMS[slot % 2] if ctf else None} for slot in self._slots]

    def _announce(self) -> None:
        for person in self.people.values():
            person.tell("roster", roster=self._roster())

    def _name(self, slot: int) -> str:
        person = self._playing.get(slot)
        return (
            person.pseudonym if person else f"Bot {slot + 1} ({self._ring.bot_name(slot).partition('@')[0]})"
        )

    def _notes(self, slot: int) -> dict[str, Any]:
        return {}

    def _new_broadcast(self) -> Broadcast:
        return Broadcast(self._ring.batch)

"""The live Turing test's ballots and its key. A thread writes both, so that the game does not wait."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vrena_env.arena.combat import NOBODY
from vrena_env.recording.match import MatchRecording
from vrena_env.storage.files import PathLike
from vrena_play.matches.participant import Participant
from vrena_play.protocol import MAX_REASON, ConnectionRefusal, RateMessage
from vrena_survey.live import LiveStudy
from vrena_survey.questions import REASON, SEVEN_POINTS
from vrena_survey.study import Clip


@dataclass
class _Ballot:
    run: int
    players: dict[int, dict[str, Any]]
    """What the page shows of each of the other players, by slot."""
    clip_ids: dict[int, str]
    """Each slot's id in the key."""
    ratings: dict[int, "asyncio.Future[bool]"] = field(default_factory=dict)
    """The latest attempt to store each slot's rating."""

    def failed_or_missing(self, slot: int) -> bool:
        rating = self.ratings.get(slot)
        return rating is None or (rating.done() and not rating.result())


class BallotBox:
    """Keeps each pseudonym's latest ballot, so that a ballot outlasts its page's connection."""

    def __init__(self, folder: PathLike, consent: str) -> None:
        self._study = LiveStudy(folder, consent)
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="vrena-ballots")
        self._ballots: dict[str, _Ballot] = {}

    def describe(self) -> dict[str, Any]:
        """The questions, as the page asks them."""
        return {
            "question": SEVEN_POINTS.text,
            "options": SEVEN_POINTS.options,
            "reason": REASON.text,
            "max_reason": MAX_REASON,
        }

    async def open(
        self,
        match: MatchRecording,
        file_name: str,
        people: Mapping[int, Participant],
        roster: Sequence[dict[str, Any]],
    ) -> bool:
        """Add a match to the key, and make its people's ballots. Returns whether the key could be saved.

        If it could not, there are no ballots, since answers mean nothing without the key.
        """
        slots = range(match.info.slots)
        clip_ids = {slot: f"{Path(file_name).stem}-{slot}" for slot in slots}
        key = {clip_ids[slot]: _who_played(match, slot, file_name) for slot in slots}
        if not await self._write(self._study.add, key):
            return False
        best_first = sorted(slots, key=lambda slot: -match["score"][-1, slot])
        players = {slot: {"slot": slot, **roster[slot], **_final_score(match, slot)} for slot in best_first}
        for own_slot, person in people.items():
            others = {slot: player for slot, player in players.items() if slot != own_slot}
            self._ballots[person.pseudonym] = _Ballot(person.run, others, clip_ids)
        return True

    def unanswered(self, pseudonym: str) -> dict[str, Any] | None:
        """The fields of a `ballot` message with the players whom this person has yet to rate, if any."""
        ballot = self._ballots.get(pseudonym)
        if ballot is None:
            return None
        players = [player for slot, player in ballot.players.items() if ballot.failed_or_missing(slot)]
        return {"run": ballot.run, "players": players} if players else None

    def rate(self, pseudonym: str, rating: RateMessage) -> "asyncio.Future[bool]":
        """Resolves to whether the rating is stored. One that is sent twice is stored once."""
        ballot = self._ballots.get(pseudonym)
        if ballot is None or rating.run != ballot.run:
            raise ConnectionRefusal("The server no longer has this ballot. Tell the researcher.")
        if rating.slot not in ballot.players:
            raise ConnectionRefusal("That player is not on your ballot.")
        if ballot.failed_or_missing(rating.slot):
            answer = pseudonym, ballot.clip_ids[rating.slot], rating.choice, rating.reason
            ballot.ratings[rating.slot] = self._write(self._study.rate, *answer)
        return ballot.ratings[rating.slot]

    def discard(self, pseudonym: str) -> None:
        self._ballots.pop(pseudonym, None)

    def close(self) -> None:
        self._writer.shutdown()
        self._study.close()

    def _write(self, write: Callable[..., None], *arguments: Any) -> "asyncio.Future[bool]":
        def attempt() -> bool:
            try:
                write(*arguments)
            except Exception as error:  # Whatever went wrong, the player must hear of it.
                logging.getLogger("vrena").error("The live test cannot be saved: %s", error)
                return False
            return True

        return asyncio.wrap_future(self._writer.submit(attempt))


def _final_score(match: MatchRecording, slot: int) -> dict[str, int]:
    return {name: int(match[name][-1, slot]) for name in ("kills", "deaths")}


def _who_played(match: MatchRecording, slot: int, file_name: str) -> list[Clip]:
    """Everyone who played in a slot, in turn. It is read from the recording, so that the two agree."""
    numbers = dict.fromkeys(match["seat"][:, slot].tolist())
    seats = [match.info.seats[number] for number in numbers if number != NOBODY]
    return [
        Clip(truth="human", policy="people", player=seat.player, origin=file_name)
        if seat.source == "human"
        else Clip(truth="bot", policy=seat.player, origin=file_name)
        for seat in seats
    ]

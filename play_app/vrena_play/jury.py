"""The live Turing test's ballots, and the key to them. Both are written without making the game wait."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from vrena_env.arena.combat import NOBODY
from vrena_env.recording.match import MatchRecording
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike
from vrena_play.contestant import Contestant
from vrena_play.protocol import MAX_REASON, Rate, Refusal
from vrena_survey.live import LiveStudy
from vrena_survey.questions import REASON, SEVEN_POINTS
from vrena_survey.study import Clip


class Jury:
    def __init__(self, folder: PathLike, consent: str) -> None:
        self._study = LiveStudy(folder, consent)
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="vrena-jury")

    def describe(self) -> dict[str, Any]:
        return {
            "question": SEVEN_POINTS.text,
            "options": SEVEN_POINTS.options,
            "reason": REASON.text,
            "max_reason": MAX_REASON,
        }

    async def ask(self, match: MatchRecording, file_name: str, people: Mapping[int, Contestant]) -> None:
        """Ballots go out only once the key is on disk, since answers mean nothing without it."""
        ids = {slot: f"{Path(file_name).stem}-{slot}" for slot in range(match.info.slots)}
        players = {ids[slot]: _turns(match, slot, file_name) for slot in ids}
        if await self._written(self._study.add, players):
            for own, person in people.items():
                person.ballot = {slot: name for slot, name in ids.items() if slot != own}
                person.tell("ballot", slots=list(person.ballot))

    def hear(self, person: Contestant | None, rating: Rate) -> "asyncio.Task[None]":
        """The page is told once the rating is on disk, and may send it again if it is not."""
        if person is None or rating.run != person.run or rating.slot not in person.ballot:
            raise Refusal("That player is not on your ballot, or has been rated already.")
        player = person.ballot.pop(rating.slot)
        writing = self._written(self._study.rate, person.pseudonym, player, rating.choice, rating.reason)

        async def confirm() -> None:
            if not (kept := await writing):
                person.ballot[rating.slot] = player
            person.tell("rated", slot=rating.slot, kept=kept)

        return asyncio.create_task(confirm())

    def close(self) -> None:
        self._writer.shutdown()
        self._study.close()

    def _written(self, write: Callable[..., None], *arguments: Any) -> "asyncio.Future[bool]":
        def attempt() -> bool:
            try:
                write(*arguments)
            except (InputError, OSError) as error:
                logging.getLogger("vrena").error("The live test cannot be saved: %s", error)
                return False
            return True

        return asyncio.wrap_future(self._writer.submit(attempt))


def _turns(match: MatchRecording, slot: int, file_name: str) -> list[Clip]:
    """Who played in a slot. It is read from the recording, so that the two cannot disagree."""
    seats = (
        match.info.seats[seat] for seat in dict.fromkeys(match["seat"][:, slot].tolist()) if seat != NOBODY
    )
    return [
        Clip(truth="human", policy="people", player=seat.player, origin=file_name)
        if seat.source == "human"
        else Clip(truth="bot", policy=seat.player, origin=file_name)
        for seat in seats
    ]

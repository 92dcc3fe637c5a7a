"""What a page may say over its WebSocket, and how much of it.

A page sends `join` once. Each `start` is answered by `spawned`, which names the run and its avatars. The
run begins with the first `command` that names it. From then on each tick sends a `state`, with a row for
every avatar, until `ended`. That is sent only when the run is on disk.

At a server of matches, a `start` is answered by `waiting`, and by `spawned` once there is a slot. The match
does not wait for commands. Its last state is sent as `final`, and `roster` tells of a change of players.
In a live Turing test there is no `roster`. A `ballot` follows `ended`, and `rated` answers each `rate`.
"""

import time
import unicodedata
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, field_validator

from vrena_survey.questions import SEVEN_POINTS

VERSION = 1
MAX_MESSAGE_BYTES = 2048
MAX_PSEUDONYM = 32
MAX_REASON = 300
MESSAGES_PER_S, MESSAGE_BURST = 150, 600
"""A page sends 50 a second. The burst lets in those that a stalled network delivers at once."""
START_COST = 15
"""A `start` counts as this many messages."""

BAD_MESSAGE, TRY_LATER = 1008, 1013
FULL = "The server is full. Try again in a few minutes."

_Number = Annotated[float, Field(ge=-100, le=100)]
Direction = tuple[_Number, _Number, _Number]
Pose = tuple[_Number, _Number, _Number, _Number, _Number, _Number, _Number]
"""An offset from the body's centre in metres, and an `xyzw` rotation, both along the world's axes."""


class Refusal(Exception):
    """Ends one connection. The page shows the reason."""

    def __init__(self, reason: str, code: int = BAD_MESSAGE) -> None:
        self.reason, self.code = reason, code


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", allow_inf_nan=False)


class Join(_Strict):
    type: Literal["join"]
    version: int
    pseudonym: str
    consent: bool

    @field_validator("version")
    @classmethod
    def _is_ours(cls, version: int) -> int:
        if version != VERSION:
            raise ValueError("this page is from another release. Reload it")
        return version

    @field_validator("pseudonym")
    @classmethod
    def _is_a_name(cls, text: str) -> str:
        name = " ".join(unicodedata.normalize("NFC", text).split())
        if not 1 <= len(name) <= MAX_PSEUDONYM or not name.isprintable():
            raise ValueError(f"it must have 1 to {MAX_PSEUDONYM} visible characters")
        return name


class Comfort(_Strict):
    vignette: bool = False
    snap_turning: bool = False
    adaptive_rotation: bool = False


class Start(_Strict):
    type: Literal["start"]
    device: Literal["desktop", "vr"]
    recorded: bool
    seed: int | None = Field(default=None, ge=0, lt=2**53)
    """A ghost's, so that the race begins where its run did."""
    comfort: Comfort | None = None


class Command(_Strict):
    """One tick of input. Pairs are left, then right. The body model poses a hand that is null."""

    type: Literal["command"]
    run: int
    aims: tuple[Direction, Direction]
    buttons: tuple[bool, bool]
    head: Pose
    hands: tuple[Pose | None, Pose | None] = (None, None)
    triggers: tuple[bool, bool] = (False, False)
    """The weapons', in a match. `buttons` are the hooks'."""


class Stop(_Strict):
    type: Literal["stop"]


class Rate(_Strict):
    type: Literal["rate"]
    run: int
    slot: int
    choice: int = Field(ge=0, lt=len(SEVEN_POINTS.options))
    reason: str = Field(default="", max_length=MAX_REASON)

    @field_validator("reason")
    @classmethod
    def _is_text(cls, text: str) -> str:
        """A database or a spreadsheet may refuse control characters."""
        return " ".join("".join(" " if unicodedata.category(c) == "Cc" else c for c in text).split())


Message = Join | Start | Command | Stop | Rate
_MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])


def parse(text: str | None) -> Message:
    if text is None:
        raise Refusal("A message must be JSON text.")
    try:
        return _MESSAGE.validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"][1:])) or "message"
        raise Refusal(f"Bad {place}: {fault['msg'].removeprefix('Value error, ')}.") from None


class Allowance:
    """A bucket that refills at a steady rate."""

    def __init__(self, per_s: float, burst: float) -> None:
        self._per_s, self._burst = per_s, burst
        self._left, self._checked_s = burst, time.monotonic()

    def spend(self, cost: float) -> bool:
        """Whether there was enough."""
        now_s = time.monotonic()
        self._left = min(self._burst, self._left + (now_s - self._checked_s) * self._per_s) - cost
        self._checked_s = now_s
        return self._left >= 0

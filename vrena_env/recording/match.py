"""The recording of a match: every slot at every tick."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, JsonValue

from vrena_env.arena.combat import MOST_PLAYERS, NOBODY, RESTOCK_S, TEAMS, WEAPON_NAMES
from vrena_env.arena.physics import TICK_S, Physics
from vrena_env.recording.recording import TRACKED_CHANNELS, Channel, Recording, RecordingInfo
from vrena_env.storage.documents import Schema
from vrena_env.storage.errors import InputError

FLAG_STATES = "home", "carried", "dropped"


class MatchInfo(Schema):
    """Who played a match, where, by which rules, and how it ended."""

    mode: Literal["ctf", "deathmatch"]
    slots: int = Field(ge=2, le=MOST_PLAYERS)
    seats: tuple[RecordingInfo, ...] = Field(fail_fast=True)
    """Each stay of a player in a slot, with that player's own source."""
    arena: str
    arena_file: str | None = None
    arena_fingerprint: str | None = None
    physics: Physics | None = None
    engine: str | None = None
    seed: int | None = None
    score_limit: int
    time_limit_s: float
    outcome: Literal["score", "time", "stopped"]
    winner: int | None = None
    """The team in ctf, 0 for blue and 1 for red, and else the slot. A draw has none."""
    notes: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies defaults)


MATCH_CHANNELS = TRACKED_CHANNELS | {
    "seat": Channel((), np.int32),  # An index into `info.seats`, or −1 while the slot is empty.
    "alive": Channel((), np.bool_),
    "health": Channel((), np.int16),
    "hurt_by": Channel((), np.int8),  # The slot that last hurt it in this life, or that killed it.
    "score": Channel((), np.int32),
    "kills": Channel((), np.int32),
    "deaths": Channel((), np.int32),
    "team_score": Channel((), np.int32),
    "carrying": Channel((), np.bool_),
    "pickup": Channel((), np.int32),  # The index of the arena's pickup that it has just taken, or −1.
    "sees": Channel((MOST_PLAYERS,), np.bool_),
    "hears": Channel((MOST_PLAYERS,), np.bool_),
    "weapon": Channel((2,), np.int8),
    "trigger": Channel((2,), np.bool_),
    # All about a shot is in the row where it is fired, however long it flies.
    "shot": Channel((2,), np.bool_),
    "muzzle": Channel((2, 3), np.float32),
    "impact": Channel((2, 3), np.float32),
    "flight_s": Channel((2,), np.float32),
    "struck": Channel((2,), np.int8),  # The slot that it hit directly, or −1.
    "damage": Channel((2,), np.int16),  # To enemies, with the splash.
    "flag_state": Channel((2,), np.int8),  # Blue's, then red's.
    "flag_position": Channel((2, 3), np.float32),
}


@dataclass(frozen=True, eq=False)
class MatchRecording:
    """A whole match. `match["health"]` is a read-only channel with the leading axes `(ticks, slots)`.

    A row holds the state at its time, what the player saw and heard then, and what it did from then on.

    Args:
        info: Who played, where, by which rules, and how it ended.
        channels: An array for each of the channels that docs/matches.md lists.
        path: The file that it was read from, for messages.
    """

    info: MatchInfo
    channels: Mapping[str, np.ndarray]
    path: Path | None = None

    def __post_init__(self) -> None:
        checked: dict[str, np.ndarray] = {}
        rows = len(self.channels["time"])
        ranges = {
            "seat": (NOBODY, len(self.info.seats) - 1),
            "weapon": (0, len(WEAPON_NAMES) - 1),
            "flag_state": (0, len(FLAG_STATES) - 1),
            "hurt_by": (NOBODY, self.info.slots - 1),
            "struck": (NOBODY, self.info.slots - 1),
        }
        for name, (shape, dtype) in MATCH_CHANNELS.items():
            values = np.asarray(self.channels[name])
            needed = rows, self.info.slots, *shape
            if values.shape != needed or not len(values):
                raise InputError(f"{self.name}: {name} has shape {values.shape}, and needs {needed}.")
            low, high = ranges.get(name, (-1e9, 1e9))
            self._refuse(~((values >= low) & (values <= high)), f"{name} is not from {low:g} to {high:g}")
            checked[name] = np.array(values, dtype=dtype, order="C")
            checked[name].setflags(write=False)
        ticks = (checked["time"] - checked["time"][0, 0]) / TICK_S
        self._refuse(abs(ticks - np.arange(rows)[:, None]) > 1e-3, "time is not that of the next tick")
        self._refuse(checked["alive"] & (checked["seat"] == NOBODY), "a living player has no seat")
        object.__setattr__(self, "channels", checked)

    def _refuse(self, bad: np.ndarray, problem: str) -> None:
        if bad.any():
            row = bad.reshape(len(bad) * self.info.slots, -1).any(axis=1).argmax() + 1
            raise InputError(f"{self.name}, row {row}: {problem}. Mend that row, or copy the file again.")

    def __len__(self) -> int:
        return len(self["time"])

    def __getitem__(self, channel: str) -> np.ndarray:
        return self.channels[channel]

    @property
    def name(self) -> str:
        return str(self.path) if self.path else "the recording of a match"

    @property
    def duration_s(self) -> float:
        return float(self["time"][-1, 0] - self["time"][0, 0])

    @property
    def sides(self) -> np.ndarray:
        """The side of each slot. Two slots are enemies when their sides differ."""
        return np.arange(self.info.slots) % (2 if self.info.mode == "ctf" else self.info.slots)

    def team(self, slot: int) -> str | None:
        return TEAMS[slot % 2] if self.info.mode == "ctf" else None

    def stocked(self, tick: int, pickups: int) -> np.ndarray:
        """Whether each of the arena's pickups is there at a row."""
        taken = self["pickup"][max(tick + 1 - round(RESTOCK_S / TICK_S), 0) : tick + 1]
        return ~np.isin(np.arange(pickups), taken)

    def lives(self) -> list["MatchRun"]:
        """Each life as an ordinary recording, slot by slot. A life is cut where its slot changes hands."""
        lives = []
        for slot in range(self.info.slots):
            living_seat = np.where(self["alive"][:, slot], self["seat"][:, slot], NOBODY)
            deaths = self["deaths"][:, slot]
            changes = (np.flatnonzero(np.diff(living_seat)) + 1).tolist()
            for start, stop in pairwise([0, *changes, len(self)]):
                seat = living_seat[start]
                died = bool(stop < len(self) and deaths[stop] > deaths[start])
                end = stop + died  # A life includes the row of its death.
                if seat != NOBODY and end - start > 1:
                    lives.append(self._run(slot, slice(start, end), self.info.seats[seat], died=died))
        return lives

    def follow(self, slot: int) -> "MatchRun":
        """A slot through the whole match, dead or alive, for filming. It has the info of its first player."""
        if slot not in self.played_slots:
            raise InputError(f"{self.name} has no player in slot {slot}. Choose one of {self.played_slots}.")
        seats = self["seat"][:, slot]
        return self._run(slot, slice(None), self.info.seats[seats[seats != NOBODY][0]])

    @property
    def played_slots(self) -> list[int]:
        return np.flatnonzero((self["seat"] != NOBODY).any(axis=0)).tolist()

    def _run(self, slot: int, rows: slice, seat: RecordingInfo, **more: JsonValue) -> "MatchRun":
        notes = seat.notes | {"mode": self.info.mode, "slot": slot, "team": self.team(slot)} | more
        info = seat.model_copy(update={"outcome": "stopped", "notes": notes})
        channels = {name: self[name][rows, slot] for name in TRACKED_CHANNELS}
        return MatchRun(info, **channels, path=self.path, match=self, slot=slot)


@dataclass(frozen=True, eq=False)
class MatchRun(Recording):
    """One slot's play as a recording, such as a life. Its times are the match's, also when it is sliced."""

    match: MatchRecording = field(kw_only=True, repr=False)
    slot: int = field(kw_only=True)

    @property
    def match_mode(self) -> str:
        return self.match.info.mode

    def need_match(self, purpose: str = "This") -> "MatchRun":
        return self

    @property
    def ticks(self) -> np.ndarray:
        """The match's row for each of its own, as in `run.match["health"][run.ticks, run.slot]`."""
        ticks = np.rint((self.time - self.match["time"][0, 0]) / TICK_S).astype(np.intp)
        return ticks.clip(0, len(self.match) - 1)

"""Recording the matches of a batch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vrena_env.arena.combat import MOST_PLAYERS, NOBODY
from vrena_env.arena.physics import TICK_S
from vrena_env.games.match import state
from vrena_env.games.match.actions import COMBAT_SIZE
from vrena_env.games.match.batch import MatchBatch
from vrena_env.games.match.state import IMPACT, PICKUP, RUNNING, SHOT
from vrena_env.locomotion.player import AIM_COMMAND_SIZE, HEAD, PLAYER, POSE_SIZE
from vrena_env.recording.match import MATCH_CHANNELS, MatchInfo, MatchRecording
from vrena_env.recording.recording import RecordingInfo, played_in

OUTCOMES = {RUNNING: "stopped", state.SCORE_LIMIT: "score", state.TIME_LIMIT: "time"}
_PARTS = PLAYER, state.STATUS, state.FLAG, state.EVENT


@dataclass
class _Seat:
    slot: int
    first_tick: int
    info: RecordingInfo
    commanded: np.ndarray = field(default_factory=lambda: np.zeros(3, bool))


class MatchRecorder:
    """Listens to a batch, and hands each finished match to `keep` with the number of its world.

    One that a reset or `stop` cuts short is kept too. Everyone is a `policy` until `seat` says otherwise.
    """

    def __init__(
        self, batch: MatchBatch, keep: Callable[[int, MatchRecording], None], worlds: int | None = None
    ) -> None:
        """With `worlds`, only that many are recorded, from the first."""
        arena, self._worlds = batch.arena, len(batch) if worlds is None else worlds
        self._batch, self._keep = batch, keep
        self._place = played_in(arena)
        self._place.update(physics=arena.physics, engine=batch.engine_name)
        unknown = RecordingInfo(source="policy", player="policy", **self._place)
        self._reels = [[bytearray() for _ in _PARTS] for _ in range(self._worlds)]
        self._sitting = [
            [_Seat(slot, 0, unknown) for slot in range(batch.slots)] for _ in range(self._worlds)
        ]
        self._left: list[list[_Seat]] = [[] for _ in range(self._worlds)]
        self._commanded = np.zeros((len(batch), batch.slots, 3), bool)
        batch.watch()
        batch.listeners.append(self)

    def seat(self, slot: int, world: int = 0, **info: Any) -> None:
        """Say who plays in a slot from now on, in later matches too. `info` is fields of `RecordingInfo`."""
        ticks = len(self._reels[world][0]) // (PLAYER.itemsize * self._batch.slots)
        seat = _Seat(slot, ticks, RecordingInfo(**self._place, **info))
        self._left[world].append(self._stand_up(world, slot))
        self._sitting[world][slot] = seat

    def stepped(self) -> None:
        batch = self._batch
        played, traces = batch.worlds["ticks_played"], [part.view(np.uint8) for part in batch.trace]
        poses = batch.commands[..., AIM_COMMAND_SIZE:-COMBAT_SIZE]
        if poses.size:
            commanded = poses.reshape(*self._commanded.shape, POSE_SIZE)[..., 3:].any(axis=-1)
            self._commanded |= commanded & (played > 0)[:, None, None]
        for world, (ticks, events) in enumerate(
            batch.worlds[["ticks_played", "events"]][: self._worlds].tolist()
        ):
            if ticks:
                for reel, trace in zip(self._reels[world], traces, strict=False):
                    reel += trace[world, :ticks].data
                if events:
                    self._reels[world][-1] += batch.events(world).tobytes()
        self.stop((played > 0) & (batch.worlds["outcome"] != RUNNING))

    def stop(self, chosen: np.ndarray) -> None:
        """End the chosen worlds' recordings here."""
        batch = self._batch
        for world in np.flatnonzero(chosen[: self._worlds]).tolist():
            reels, self._reels[world] = self._reels[world], [bytearray() for _ in _PARTS]
            seats = self._left[world] + [self._stand_up(world, slot) for slot in range(batch.slots)]
            self._left[world] = []
            self._sitting[world] = [_Seat(seat.slot, 0, seat.info) for seat in self._sitting[world]]
            if reels[0]:
                for reel, last in zip(reels, (batch.players, batch.status, batch.flags), strict=False):
                    reel += last[world].tobytes()
                self._keep(world, self._recording(world, seats, *map(np.frombuffer, reels, _PARTS)))

    def _stand_up(self, world: int, slot: int) -> _Seat:
        seat = self._sitting[world][slot]
        seat.commanded, self._commanded[world, slot] = self._commanded[world, slot].copy(), False
        return seat

    def _recording(self, world: int, seats: list[_Seat], *parts: np.ndarray) -> MatchRecording:
        batch, ending = self._batch, self._batch.worlds[world]
        players, status = (part.reshape(-1, batch.slots) for part in parts[:2])
        first_tick = int(ending["ticks"]) + 1 - len(players)
        channels = _states(players, status, parts[2].reshape(-1, 2), first_tick, batch.setting.ctf)
        channels |= _shots(parts[3], batch.projectiles(world), players.shape, first_tick)
        sat = np.empty(players.shape, int)
        for number, seat in enumerate(seats):
            sat[seat.first_tick :, seat.slot] = number
        used = np.unique(sat[status["present"]])
        channels["seat"] = np.where(status["present"], np.searchsorted(used, sat), NOBODY)
        words: dict[str, Any] = {"mode": batch.mode, "outcome": OUTCOMES[ending["outcome"]]}
        info = MatchInfo(
            slots=batch.slots,
            seats=tuple(_described(seats[number], batch.seeds[world]) for number in used),
            seed=batch.seeds[world],
            score_limit=batch.setting.score_limit,
            time_limit_s=batch.setting.most_ticks * TICK_S,
            winner=None if ending["winner"] == NOBODY else int(ending["winner"]),
            **words,
            **self._place,
        )
        return MatchRecording(info, channels)


def _described(seat: _Seat, seed: int | None) -> RecordingInfo:
    modelled = ("head",) * (not seat.commanded[HEAD]) + ("hands",) * (not seat.commanded[:HEAD].any())
    return seat.info.model_copy(update={"modelled": modelled, "seed": seed})


def _states(
    players: np.ndarray, status: np.ndarray, flags: np.ndarray, first_tick: int, ctf: bool
) -> dict[str, np.ndarray]:
    ticks, slots = players.shape
    places = players["position"][:, :, None] + players["offset"]
    channels = {name: players[name] for name in PLAYER.names or () if name in MATCH_CHANNELS}
    channels |= {name: status[name] for name in state.STATUS.names or () if name in MATCH_CHANNELS}
    channels |= {name: status[name][..., None] >> np.arange(MOST_PLAYERS) & 1 for name in ("sees", "hears")}
    return channels | {
        "time": np.repeat((first_tick + np.arange(ticks))[:, None] * TICK_S, slots, axis=1),
        "head_position": places[:, :, HEAD],
        "head_rotation": players["rotation"][:, :, HEAD],
        "hand_position": places[:, :, :HEAD],
        "hand_rotation": players["rotation"][:, :, :HEAD],
        "team_score": flags["team_score"][:, np.arange(slots) % 2] if ctf else status["score"],
        "flag_state": np.repeat(flags["state"][:, None], slots, axis=1),
        "flag_position": np.repeat(flags["position"][:, None], slots, axis=1),
    }


def _shots(
    events: np.ndarray, flying: np.ndarray, shape: tuple[int, ...], first_tick: int
) -> dict[str, np.ndarray]:
    """The channels that come of events. A projectile that is still in flight ends where it is."""
    names = "shot", "muzzle", "impact", "flight_s", "damage", "struck", "pickup"
    channels: dict[str, np.ndarray] = {
        name: np.zeros(shape + MATCH_CHANNELS[name].shape, MATCH_CHANNELS[name].dtype) for name in names
    }
    channels["struck"][:], channels["pickup"][:] = NOBODY, NOBODY
    taken, shots = events[events["kind"] == PICKUP], events[events["kind"] == SHOT]
    channels["pickup"][taken["tick"] - first_tick, taken["player"]] = taken["other"]
    fired = shots["tick"] - first_tick, shots["player"], shots["hand"]
    channels["shot"][fired], channels["muzzle"][fired] = True, shots["position"]

    flying = flying[flying["fired_tick"] >= first_tick]
    fired = flying["fired_tick"] - first_tick, flying["owner"], flying["hand"]
    channels["impact"][fired], channels["flight_s"][fired] = (
        flying["position"],
        (shape[0] - 1 - fired[0]) * TICK_S,
    )
    landed = events[(events["kind"] == IMPACT) & (events["fired_tick"] >= first_tick)]
    fired = landed["fired_tick"] - first_tick, landed["player"], landed["hand"]
    channels["impact"][fired], channels["flight_s"][fired] = (
        landed["position"],
        (landed["tick"] - landed["fired_tick"]) * TICK_S,
    )
    channels["struck"][fired], channels["damage"][fired] = landed["other"], landed["amount"]
    return channels

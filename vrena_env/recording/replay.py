"""Simulating a recording again from its first position and its hook commands alone."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from vrena_env.arena.loading import ArenaLike
from vrena_env.arena.physics import Constants
from vrena_env.engine.interface import Engine, Scene, make_engine
from vrena_env.engine.vectors import load, store
from vrena_env.locomotion.hooks.motion import travel
from vrena_env.locomotion.player import PLAYER
from vrena_env.recording.loading import arena_of, load_recording
from vrena_env.recording.recording import Recording
from vrena_env.recording.sampling import between, in_ticks, rows_at
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike

LONGEST_S = 6 * 3600


@dataclass(frozen=True)
class Drift:
    """How far a replay strays from its recording."""

    position: np.ndarray
    """Where the simulated body was at each of the recording's times."""
    error_m: np.ndarray

    @property
    def median_error_m(self) -> float:
        return float(np.median(self.error_m))

    @property
    def max_error_m(self) -> float:
        return float(self.error_m.max())


def replay(
    recording: Recording | PathLike, arena: ArenaLike | None = None, *, engine: str = "numba"
) -> Drift:
    """How far the arena's physics drifts from a recording, given only when each hook held, and where."""
    recording = recording if isinstance(recording, Recording) else load_recording(recording)
    arena = arena_of([recording], arena)
    with closing(make_engine(engine, arena)) as running:
        return drift(recording, running, arena.physics.constants())


def drift(recording: Recording, engine: Engine, physics: Constants) -> Drift:
    hooked, anchor = recording.need("hooked", "Replay"), recording.need("anchor", "Replay")
    if recording.duration_s > LONGEST_S:
        raise InputError(
            f"{recording.name} lasts over {LONGEST_S // 3600} hours. Check that its time is in seconds."
        )
    at_tick = in_ticks(recording.time)
    ticks = np.arange(np.ceil(at_tick[-1]) + 1)
    row = rows_at(at_tick.round(), ticks)
    player = np.zeros(1, PLAYER)
    player["position"] = recording.position[0]
    if recording.velocity is not None:
        player["velocity"] = recording.velocity[0]
    path = np.empty((len(ticks), 3))
    engine.run(follow_hooks, 1, physics, player, hooked[None, row], anchor[None, row], path[None])
    position = between(ticks, path, at_tick)
    return Drift(position, np.linalg.norm(position - recording.position, axis=1))


def follow_hooks(
    scene: Scene,
    physics: Constants,
    players: np.ndarray,
    hooked: np.ndarray,
    anchor: np.ndarray,
    path: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Move each player by its hooks' state on every tick, and fill `path` with its positions."""
    for run in range(start, stop):
        player = players[run]
        for tick in range(path.shape[1]):
            store(path[run, tick], load(player["position"]))
            for hand in range(2):
                player["hooked"][hand] = hooked[run, tick, hand]
                store(player["anchor"][hand], load(anchor[run, tick, hand]))
            travel(scene, physics, player)

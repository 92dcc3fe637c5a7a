"""Simulating recordings again from their commands alone, to see how far the physics drifts from them."""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike
from vrena_env.arena.physics import Constants
from vrena_env.engine.interface import Engine, Scene, make_engine
from vrena_env.engine.vectors import load, store
from vrena_env.locomotion.hooks.motion import travel
from vrena_env.locomotion.hooks.player import PLAYER
from vrena_env.locomotion.walking.walker import walk_constants
from vrena_env.recording import walks
from vrena_env.recording.loading import RecordingsLike, arena_of, load_recording, load_recordings
from vrena_env.recording.recording import Recording
from vrena_env.recording.sampling import between, in_ticks, rows_at
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import is_folder


@dataclass(frozen=True)
class Drift:
    """How far a replay strays from its recording."""

    position: np.ndarray
    """Where the simulated body was at each of the recording's times."""
    error_m: np.ndarray
    """How far that was from the recorded position."""

    @property
    def median_error_m(self) -> float:
        return float(np.median(self.error_m))

    @property
    def max_error_m(self) -> float:
        return float(self.error_m.max())


@dataclass(frozen=True)
class WalkDrift(Drift):
    """The drift of a walker. For a log, `position` and `error_m` are those at the ends of the windows."""

    windows: int
    """How many calm windows of a second were simulated. It is 0 where recorded commands were replayed."""
    calm_share: float
    """The share of the time that is clear of shoves."""
    jumps: int
    shoves: int


def replay(recording: RecordingsLike, arena: ArenaLike | None = None, *, engine: str = "numba") -> Drift:
    """Simulate a recording again, and measure how far the arena's physics drifts from it.

    A run on hooks, or a simulated walker's run, is replayed whole from its first state. A log of a walker
    has no keys, so its commands are recovered, and each calm second is replayed from its logged state.

    Args:
        recording: A recording or its file. A folder or a list gives the errors of all its runs together.
        arena: The arena whose physics is used. By default it is the one that the recording names.
        engine: `numba` or `pybullet`.
    """
    return replay_runs(runs_to_replay(recording), arena, engine)


def runs_to_replay(recording: RecordingsLike) -> list[Recording]:
    """One file's run, or the runs of a folder or a list."""
    if isinstance(recording, str | os.PathLike) and not is_folder(recording):
        return [load_recording(recording)]
    return load_recordings(recording)


def replay_runs(runs: Sequence[Recording], arena: ArenaLike | None, engine: str) -> Drift:
    """As `replay`, for recordings that are loaded."""
    arena = arena_of(runs, arena)
    with closing(make_engine(engine, arena)) as running:
        if arena.physics.travel == "walk":
            return _walk_drift(runs, arena, running)
        drifts = [hook_drift(run, running, arena.physics.constants()) for run in runs]
    return Drift(np.vstack([each.position for each in drifts]), np.hstack([each.error_m for each in drifts]))


def _walk_drift(runs: Sequence[Recording], arena: Arena, engine: Engine) -> WalkDrift:
    """Replay walkers whole if all of them have their commands, and otherwise by calm windows."""
    whole = all(map(walks.has_commands, runs))
    physics = walk_constants(arena)
    played = [walks.walk_of(run, arena) for run in walks.on_the_floor(runs, arena)]
    simulated = []
    recorded = []
    for walk in played:
        if whole:
            simulated.append(
                walks.simulate_windows(walk, np.zeros(1, int), len(walk) - 1, engine, physics)[0]
            )
            recorded.append(walk.position)
        else:
            starts = walks.calm_windows(walk)
            simulated.append(walks.simulate_windows(walk, starts, walks.WINDOW_TICKS, engine, physics)[:, -1])
            recorded.append(walk.position[starts + walks.WINDOW_TICKS])
    position = np.vstack(simulated)
    if not len(position):
        raise InputError(
            f"{runs[0].name}: there is no calm second in which a walker can follow the log. "
            "Give more play, or fit the arena's physics with `vrena calibrate`."
        )
    return WalkDrift(
        position,
        error_m=np.linalg.norm(position - np.vstack(recorded), axis=1),
        windows=0 if whole else len(position),
        calm_share=float(np.hstack([walk.calm for walk in played]).mean()),
        jumps=sum(int(walk.takes_off.sum()) for walk in played),
        shoves=sum(int(walk.shoved.sum()) for walk in played),
    )


def hook_drift(recording: Recording, engine: Engine, physics: Constants) -> Drift:
    """Replay a whole run from its first state, given only when each hook held, and where."""
    hooked = recording.need("hooked", "Replay")
    anchor = recording.need("anchor", "Replay")
    walks.check_duration(recording)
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

"""A walker's recording as commands on every tick, and how well those commands repeat its play."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S, Physics
from vrena_env.engine.interface import Engine, Scene
from vrena_env.engine.vectors import load, store
from vrena_env.locomotion.walking.motion import travel
from vrena_env.locomotion.walking.recovery import RecoveredWalk, place, recover_walk
from vrena_env.locomotion.walking.walker import WALKER, WalkConstants, heading_of, view_angles, walk_constants
from vrena_env.recording.footing import find_footing
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError

WINDOW_TICKS = 50
LONGEST_S = 6 * 3600
_SIMULATED = "move", "jump", "velocity", "grounded", "head_rotation"


def check_duration(recording: Recording) -> None:
    """Refuse a recording that is too long to simulate tick by tick."""
    if recording.duration_s > LONGEST_S:
        raise InputError(
            f"{recording.name} lasts over {LONGEST_S // 3600} hours. Check that its time is in seconds."
        )


def has_commands(recording: Recording) -> bool:
    """Whether a recording has a walker's state and commands on every tick, as the simulator's do."""
    return set(_SIMULATED) <= recording.channels().keys() and np.allclose(np.diff(recording.time), TICK_S)


def on_the_floor(runs: Sequence[Recording], arena: Arena) -> list[Recording]:
    """The runs, with logs raised or lowered alike so that the arena's walker stands on its floors."""
    for run in runs:
        if run.travel == "hooks":
            raise InputError(
                f"{run.name} was played with hooks, and players walk in {arena.name}. "
                'Give an arena with travel = "hooks".'
            )
    logged = [run.position for run in runs if not has_commands(run)]
    rise_m = find_footing(arena, np.vstack(logged)).rise_m if logged else None
    if not rise_m:
        return list(runs)
    rise = np.array([0, rise_m, 0])
    return [run if has_commands(run) else replace(run, position=run.position + rise) for run in runs]


def walk_of(recording: Recording, arena: Arena, physics: Physics | None = None) -> RecoveredWalk:
    """The recording's own commands if the simulator made it, and otherwise recovered ones."""
    check_duration(recording)
    if not has_commands(recording):
        return recover_walk(arena, recording.time, recording.position, recording.head_rotation, physics)
    move, jump, velocity, grounded, head_rotation = map(recording.need, _SIMULATED)
    yaw, pitch = view_angles(head_rotation)
    leaves_ground = grounded & ~np.append(grounded[1:], True)
    takes_off = jump & leaves_ground & (np.append(velocity[1:, 1], 0) > 0)
    states = recording.time, recording.position, velocity, grounded, np.unwrap(yaw), pitch
    return RecoveredWalk(*states, move, jump, takes_off, shoved=np.zeros(len(recording), bool))


def calm_windows(walk: RecoveredWalk, every_ticks: int = WINDOW_TICKS) -> np.ndarray:
    """The first tick of each window of a second in which nothing shoves the walker."""
    starts = np.arange(0, len(walk) - WINDOW_TICKS, every_ticks)
    unquiet = np.concatenate([[0], np.cumsum(~walk.calm)])
    return starts[unquiet[starts + WINDOW_TICKS + 1] == unquiet[starts]]


def simulate_windows(
    walk: RecoveredWalk, starts: np.ndarray, ticks: int, engine: Engine, physics: WalkConstants
) -> np.ndarray:
    """Where the commands alone take a walker from its logged state at each start: (windows, ticks + 1, 3)."""
    commands = np.zeros(len(walk), WALKER)
    commands["move"] = walk.move
    commands["jump"] = walk.jump
    commands["heading"] = heading_of(walk.yaw)
    states = (np.array(each[starts], order="C") for each in (walk.position, walk.velocity, walk.grounded))
    paths = np.empty((len(starts), ticks + 1, 3))
    walkers = np.zeros(len(starts), WALKER)
    engine.run(_obey_commands, len(starts), physics, commands, np.array(starts), *states, walkers, paths)
    return paths


def window_errors_m(
    walk: RecoveredWalk, starts: np.ndarray, arena: Arena, engine: Engine, physics: Physics | None = None
) -> np.ndarray:
    """How far from the logged position each simulated window of a second ends."""
    ends = simulate_windows(walk, starts, WINDOW_TICKS, engine, walk_constants(arena, physics))[:, -1]
    return np.linalg.norm(ends - walk.position[starts + WINDOW_TICKS], axis=1)


def _obey_commands(
    scene: Scene,
    physics: WalkConstants,
    commands: np.ndarray,
    starts: np.ndarray,
    positions: np.ndarray,
    velocities: np.ndarray,
    grounded: np.ndarray,
    walkers: np.ndarray,
    paths: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill `paths` with the positions of walkers who obey the commands from their own start on."""
    for window in range(start, stop):
        walker = walkers[window]
        place(scene, physics, walker, positions[window], velocities[window], grounded[window])
        store(paths[window, 0], load(walker["position"]))
        for tick in range(1, paths.shape[1]):
            command = commands[starts[window] + tick - 1]
            for axis in range(2):
                walker["move"][axis] = command["move"][axis]
                walker["heading"][axis] = command["heading"][axis]
            walker["jump"] = command["jump"]
            travel(scene, physics, walker)
            store(paths[window, tick], load(walker["position"]))

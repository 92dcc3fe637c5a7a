"""A recording as an avatar at each frame.

It reads the channels and never the recording's `info`, so that a clip cannot depend on its source. For the
same reason velocity and ground contact are worked out afresh, whether or not the recording has them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from vrena_env.arena.arena import Arena, Team
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.vectors import FORWARD, load, load_quat
from vrena_env.locomotion import body
from vrena_env.locomotion.player import AIM_COMMAND_SIZE, HEAD, PLAYER
from vrena_env.recording.recording import Recording
from vrena_env.recording.sampling import rows_at
from vrena_env.rendering.avatar import Avatar, Hand
from vrena_policies.navigators.directions import forward, from_angles, to_angles, unit

_LEAP_MPS, _LEAST_LEAP_M = 120.0, 5.0  # Faster and further than this is a respawn, and not a flight.


@dataclass(frozen=True)
class Performance:
    """Arrays with a row for each frame. An axis of three is the left hand, the right hand and the head."""

    fps: float
    team: Team
    position: np.ndarray
    velocity: np.ndarray
    facing: np.ndarray
    places: np.ndarray
    rotations: np.ndarray
    hooked: np.ndarray
    anchor: np.ndarray
    leaps: np.ndarray
    """The frames at which the player appears somewhere else."""

    def __len__(self) -> int:
        return len(self.position)

    def avatar(self, frame: int) -> Avatar:
        places, rotations = map(load, self.places[frame]), map(load_quat, self.rotations[frame])
        anchors = [
            load(at) if held else None
            for at, held in zip(self.anchor[frame], self.hooked[frame], strict=True)
        ]
        left, right, head = map(Hand, places, rotations, [*anchors, None])
        motion = load(self.position[frame]), load(self.velocity[frame])
        return Avatar(
            *motion, head.position, head.rotation, (left, right), load(self.facing[frame]), self.team
        )

    def smoothed(self, values: np.ndarray, blur_s: float) -> np.ndarray:
        """Values for each frame, blurred over time, though never across a leap."""
        return np.concatenate([smooth(part, blur_s * self.fps) for part in np.split(values, self.leaps)])


def smooth(values: np.ndarray, blur_rows: float) -> np.ndarray:
    return gaussian_filter1d(values, blur_rows, axis=0, mode="nearest")


def steady_heading(directions: np.ndarray, blur_rows: float) -> np.ndarray:
    """Level unit directions. Blurring the angle turns an about-face into a sweep."""
    yaw = smooth(np.unwrap(to_angles(directions)[:, 0]), blur_rows)
    return from_angles(np.column_stack([yaw, np.zeros_like(yaw)]))


def frame_count(recording: Recording, fps: float) -> int:
    return int(recording.duration_s * fps + 1e-6) + 1


def perform(recording: Recording, arena: Arena, fps: float) -> Performance:
    run = recording[np.diff(recording.time, append=np.inf) > 1e-6]  # The last row of a repeated time counts.
    steps_m = np.linalg.norm(np.diff(run.position, axis=0), axis=1)
    leaps = 1 + np.flatnonzero(steps_m > np.maximum(_LEAP_MPS * np.diff(run.time), _LEAST_LEAP_M))
    times = run.time[0] + np.arange(frame_count(recording, fps)) / fps
    position, rows = _position(run, leaps, times), rows_at(run.time, times)
    offsets, rotations = _poses(run, leaps, arena, times)
    hooked, anchor = (each[rows] for each in _hooks(run))
    # The chest follows the head and the hands. The head's right side still tells the way when it looks up.
    to_right = Rotation.from_quat(rotations[:, HEAD]).apply((1, 0, 0))
    reach = offsets[:, :HEAD].mean(axis=1) - offsets[:, HEAD]
    facing = steady_heading(np.cross((0, 1, 0), to_right) + 2 * reach, 0.15 * fps)
    return Performance(
        fps,
        _team(arena, run.position[0]),
        position,
        smooth(_velocity(run, leaps, times), 0.12 * fps),
        facing,
        position[:, None] + offsets,
        rotations,
        hooked,
        anchor,
        np.setdiff1d(np.searchsorted(rows, leaps), [len(rows)]),
    )


def _team(arena: Arena, start: np.ndarray) -> Team:
    nearest = min(arena.spawns, key=lambda spawn: float(np.linalg.norm(start - spawn.position)), default=None)
    return (nearest and nearest.team) or "blue"


def _curve(known: np.ndarray, values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Smooth, so that a slow log does not show as corners. It never overshoots, as into a floor."""
    if len(known) == 1:
        return np.repeat(values.astype(float), len(times), axis=0)
    with np.errstate(over="ignore"):
        return PchipInterpolator(known, values)(np.clip(times, known[0], known[-1]))


def _turning(known: np.ndarray, rotations: np.ndarray, times: np.ndarray) -> np.ndarray:
    rotations = unit(rotations.astype(float))
    flips = (rotations[1:] * rotations[:-1]).sum(axis=-1, keepdims=True) < 0
    rotations[1:] *= np.cumprod(np.where(flips, -1, 1), axis=0)
    return unit(_curve(known, rotations, times))


def _position(run: Recording, leaps: np.ndarray, times: np.ndarray) -> np.ndarray:
    spells = np.split(times, np.searchsorted(rows_at(run.time, times), leaps))
    return np.concatenate(list(map(_curve, np.split(run.time, leaps), np.split(run.position, leaps), spells)))


def _velocity(run: Recording, leaps: np.ndarray, times: np.ndarray) -> np.ndarray:
    velocity = (_position(run, leaps, times + TICK_S) - _position(run, leaps, times - TICK_S)) / (2 * TICK_S)
    return velocity * (np.linalg.norm(velocity, axis=1, keepdims=True) < _LEAP_MPS)


def _hooks(run: Recording) -> tuple[np.ndarray, np.ndarray]:
    if run.anchor is None:
        return np.zeros((len(run), 2), bool), np.zeros((len(run), 2, 3))
    return (np.linalg.norm(run.anchor, axis=-1) > 0 if run.hooked is None else run.hooked), run.anchor


def _poses(
    run: Recording, leaps: np.ndarray, arena: Arena, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Offsets from the body's centre, and rotations. The bots' own body model fills in what is missing."""
    offsets, rotations = np.empty((len(times), 3, 3)), np.empty((len(times), 3, 4))
    parts = (slice(HEAD), run.hand_position, run.hand_rotation), (HEAD, run.head_position, run.head_rotation)
    if any(place is None or rotation is None for _, place, rotation in parts):
        ticks = run.time[0] + TICK_S * np.arange(frame_count(run, 1 / TICK_S) + 1)
        states = _modelled(run, leaps, arena, ticks)
        offsets, rotations = (
            _curve(ticks, states["offset"], times),
            _turning(ticks, states["rotation"], times),
        )
    if run.head_position is not None and run.hand_position is None:
        head = _curve(run.time, run.head_position - run.position, times)
        offsets += (head - offsets[:, HEAD])[:, None]
    for part, place, rotation in parts:
        if place is not None:
            centres = run.position if part == HEAD else run.position[:, None]
            offsets[:, part] = _curve(run.time, place - centres, times)
        if rotation is not None:
            rotations[:, part] = _turning(run.time, rotation, times)
    return offsets, rotations


def _modelled(run: Recording, leaps: np.ndarray, arena: Arena, ticks: np.ndarray) -> np.ndarray:
    rows, states = rows_at(run.time, ticks), np.zeros(len(ticks), PLAYER)
    head = None if run.head_rotation is None else _turning(run.time, run.head_rotation, ticks)
    gaze = _way_of_travel(_velocity(run, leaps, ticks)) if head is None else forward(head)
    # With nothing to aim at, hands are held low, as one carries a tool.
    states["aim"] = unit(gaze - (0, 0.6, 0))[:, None] if run.aim is None else unit(run.aim[rows])
    states["position"] = _position(run, leaps, ticks)
    states["hooked"], states["anchor"] = (each[rows] for each in _hooks(run))
    states["button"] = states["hooked"] if run.button is None else run.button[rows]

    physics, no_poses, start = arena.physics.constants(), np.zeros(AIM_COMMAND_SIZE), states[:1].copy()[0]
    body.stand(physics, start, load(gaze[0]))
    for tick, state in enumerate(states):
        before = states[tick - 1] if tick else start
        state["offset"], state["rotation"] = before["offset"], before["rotation"]
        if head is not None:
            state["rotation"][HEAD] = head[tick]
        body.pose(physics, state, no_poses, 1)
    return states


def _way_of_travel(velocity: np.ndarray) -> np.ndarray:
    """A player who stops keeps facing the same way."""
    moving = np.flatnonzero(np.hypot(velocity[:, 0], velocity[:, 2]) > 0.5)
    if not len(moving):
        return np.tile(FORWARD, (len(velocity), 1))
    return steady_heading(velocity[moving[rows_at(moving, np.arange(len(velocity)))]], 0.2 / TICK_S)

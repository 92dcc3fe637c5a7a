"""Animating a player who travels on hooks, from its recorded head, hands and ropes."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from vrena_env.arena.arena import Arena, Team
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.vectors import load, load_quat
from vrena_env.locomotion.hooks import body
from vrena_env.locomotion.hooks.player import AIM_COMMAND_SIZE, HEAD, PLAYER
from vrena_env.recording.recording import Recording
from vrena_env.recording.sampling import rows_at
from vrena_env.rendering.avatar import Avatar, Hand
from vrena_evaluation.filming.animation import (
    Animation,
    cut_frames,
    frame_count,
    frame_times,
    interpolate,
    interpolate_rotations,
    smooth,
    steady_heading,
    way_of_travel,
    without_repeats,
)
from vrena_policies.navigators.directions import forward, unit

# A move that is both faster and longer than these is a respawn, and not a flight.
_CUT_MPS = 120.0
_LEAST_CUT_M = 5.0
_HANDS = slice(HEAD)


@dataclass(frozen=True)
class HookAnimation(Animation):
    facing: np.ndarray
    hand_position: np.ndarray
    hand_rotation: np.ndarray
    hooked: np.ndarray
    anchor: np.ndarray
    fights: bool

    def avatar(self, frame: int) -> Avatar:
        return Avatar(
            position=load(self.position[frame]),
            velocity=load(self.velocity[frame]),
            head_position=load(self.head_position[frame]),
            head_rotation=load_quat(self.head_rotation[frame]),
            hands=(self._hand(frame, 0), self._hand(frame, 1)),
            facing=load(self.facing[frame]),
            team=self.team,
        )

    def chase_heading(self) -> np.ndarray:
        """A run goes where the player flies. A fight is where the player looks, whichever way it flies."""
        if self.fights:
            direction = self.velocity / 16 + 3 * forward(self.head_rotation)
        else:
            direction = self.velocity + 3 * self.facing
        return steady_heading(self.smoothed(direction, 0.4), 0.3 * self.fps)

    def _hand(self, frame: int, hand: int) -> Hand:
        anchor = load(self.anchor[frame, hand]) if self.hooked[frame, hand] else None
        return Hand(load(self.hand_position[frame, hand]), load_quat(self.hand_rotation[frame, hand]), anchor)


def animate_hooks(recording: Recording, arena: Arena, fps: float, team: Team) -> HookAnimation:
    run = without_repeats(recording)
    moves_m = np.linalg.norm(np.diff(run.position, axis=0), axis=1)
    cut_rows = 1 + np.flatnonzero(moves_m > np.maximum(_CUT_MPS * np.diff(run.time), _LEAST_CUT_M))
    times = frame_times(recording, fps)
    rows = rows_at(run.time, times)
    position = _position(run, cut_rows, times)
    offsets, rotations = _poses(run, cut_rows, arena, times)
    hooked, anchor = ropes_of(run)
    # The chest follows the head and the hands. The head's right side still tells the way when it looks up.
    to_right = Rotation.from_quat(rotations[:, HEAD]).apply((1, 0, 0))
    to_hands = offsets[:, _HANDS].mean(axis=1) - offsets[:, HEAD]
    return HookAnimation(
        fps=fps,
        team=team,
        position=position,
        velocity=smooth(_velocity(run, cut_rows, times), 0.12 * fps),
        head_position=position + offsets[:, HEAD],
        head_rotation=rotations[:, HEAD],
        cuts=cut_frames(run, cut_rows, times),
        facing=steady_heading(np.cross((0, 1, 0), to_right) + 2 * to_hands, 0.15 * fps),
        hand_position=position[:, None] + offsets[:, _HANDS],
        hand_rotation=rotations[:, _HANDS],
        hooked=hooked[rows],
        anchor=anchor[rows],
        fights=recording.match_mode is not None,
    )


def ropes_of(run: Recording) -> tuple[np.ndarray, np.ndarray]:
    """For each row and hand, whether a rope is drawn, and its anchor."""
    if run.anchor is None:
        return np.zeros((len(run), 2), bool), np.zeros((len(run), 2, 3))
    hooked = np.linalg.norm(run.anchor, axis=-1) > 0 if run.hooked is None else run.hooked
    return hooked, run.anchor


def _position(run: Recording, cut_rows: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each part between two cuts has a curve of its own."""
    wanted = np.split(times, np.searchsorted(rows_at(run.time, times), cut_rows))
    parts = zip(np.split(run.time, cut_rows), np.split(run.position, cut_rows), wanted, strict=True)
    return np.concatenate([interpolate(*part) for part in parts])


def _velocity(run: Recording, cut_rows: np.ndarray, times: np.ndarray) -> np.ndarray:
    moved = _position(run, cut_rows, times + TICK_S) - _position(run, cut_rows, times - TICK_S)
    velocity = moved / (2 * TICK_S)
    return velocity * (np.linalg.norm(velocity, axis=1, keepdims=True) < _CUT_MPS)


def _poses(
    run: Recording, cut_rows: np.ndarray, arena: Arena, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The offsets from the body's centre and the rotations of the left hand, the right hand and the head.

    The bots' own body model fills in what was not recorded.
    """
    offsets = np.empty((len(times), 3, 3))
    rotations = np.empty((len(times), 3, 4))
    parts = (_HANDS, run.hand_position, run.hand_rotation), (HEAD, run.head_position, run.head_rotation)
    if any(place is None or rotation is None for _, place, rotation in parts):
        ticks = run.time[0] + TICK_S * np.arange(frame_count(run, 1 / TICK_S) + 1)
        states = _modelled_states(run, cut_rows, arena, ticks)
        offsets = interpolate(ticks, states["offset"], times)
        rotations = interpolate_rotations(ticks, states["rotation"], times)
    if run.head_position is not None and run.hand_position is None:  # Modelled hands go with a tracked head.
        head = interpolate(run.time, run.head_position - run.position, times)
        offsets += (head - offsets[:, HEAD])[:, None]
    for part, place, rotation in parts:
        if place is not None:
            centres = run.position if part == HEAD else run.position[:, None]
            offsets[:, part] = interpolate(run.time, place - centres, times)
        if rotation is not None:
            rotations[:, part] = interpolate_rotations(run.time, rotation, times)
    return offsets, rotations


def _modelled_states(run: Recording, cut_rows: np.ndarray, arena: Arena, ticks: np.ndarray) -> np.ndarray:
    """A `PLAYER` record for each tick, posed by the body model."""
    rows = rows_at(run.time, ticks)
    head = None if run.head_rotation is None else interpolate_rotations(run.time, run.head_rotation, ticks)
    gaze = way_of_travel(_velocity(run, cut_rows, ticks)) if head is None else forward(head)
    hooked, anchor = ropes_of(run)
    states = np.zeros(len(ticks), PLAYER)
    # With nothing to aim at, hands are held low, as one carries a tool.
    states["aim"] = unit(gaze - (0, 0.6, 0))[:, None] if run.aim is None else unit(run.aim[rows])
    states["position"] = _position(run, cut_rows, ticks)
    states["hooked"] = hooked[rows]
    states["anchor"] = anchor[rows]
    states["button"] = hooked[rows] if run.button is None else run.button[rows]

    physics = arena.physics.constants()
    no_poses = np.zeros(AIM_COMMAND_SIZE)
    previous = states[:1].copy()[0]
    body.stand(physics, previous, load(gaze[0]))
    for tick, state in enumerate(states):
        state["offset"] = previous["offset"]
        state["rotation"] = previous["rotation"]
        if head is not None:
            state["rotation"][HEAD] = head[tick]
        body.pose(physics, state, no_poses, 1)
        previous = state
    return states

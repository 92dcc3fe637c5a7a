"""A recording as a figure at each frame: what the two ways of travel have in common.

An animation is made from a recording's channels and never from its `info`, so that a clip cannot depend on
who played. For the same reason, velocity and ground contact are worked out afresh for every recording.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d

from vrena_env.arena.arena import Team
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.vectors import FORWARD
from vrena_env.recording.recording import Recording
from vrena_env.recording.sampling import rows_at
from vrena_env.rendering.avatar import Avatar
from vrena_policies.navigators.directions import from_angles, to_angles, unit


@dataclass(frozen=True)
class Animation(ABC):
    """Arrays with a row for each frame."""

    on_foot: ClassVar[bool] = False

    fps: float
    team: Team
    position: np.ndarray
    velocity: np.ndarray
    head_position: np.ndarray
    head_rotation: np.ndarray
    cuts: np.ndarray
    """The frames at which the player appears somewhere else, after a respawn or a teleport."""

    def __len__(self) -> int:
        return len(self.position)

    @abstractmethod
    def avatar(self, frame: int) -> Avatar: ...

    @abstractmethod
    def chase_heading(self) -> np.ndarray:
        """For each frame, the level direction in which a camera behind the player should look."""

    def smoothed(self, values: np.ndarray, blur_s: float) -> np.ndarray:
        """Values for each frame, blurred over time, though never across a cut."""
        return np.concatenate([smooth(part, blur_s * self.fps) for part in np.split(values, self.cuts)])


def frame_count(recording: Recording, fps: float) -> int:
    return int(recording.duration_s * fps + 1e-6) + 1


def frame_times(recording: Recording, fps: float) -> np.ndarray:
    return recording.time[0] + np.arange(frame_count(recording, fps)) / fps


def without_repeats(recording: Recording) -> Recording:
    """Of the rows that share a time, the last one counts."""
    return recording[np.diff(recording.time, append=np.inf) > 1e-6]


def cut_frames(run: Recording, cut_rows: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The first frame at or after each of these rows."""
    frames = np.searchsorted(rows_at(run.time, times), cut_rows)
    return np.setdiff1d(frames, [0, len(times)])


def smooth(values: np.ndarray, blur_rows: float) -> np.ndarray:
    return gaussian_filter1d(values, blur_rows, axis=0, mode="nearest")


def steady_heading(directions: np.ndarray, blur_rows: float) -> np.ndarray:
    """Level unit directions. Blurring the angle turns an about-face into a sweep."""
    yaw = smooth(np.unwrap(to_angles(directions)[:, 0]), blur_rows)
    return from_angles(np.column_stack([yaw, np.zeros_like(yaw)]))


def way_of_travel(velocity: np.ndarray, interval_s: float = TICK_S) -> np.ndarray:
    """Where a player looks whose gaze was not recorded. One who stops keeps facing the same way."""
    moving = np.flatnonzero(np.hypot(velocity[:, 0], velocity[:, 2]) > 0.5)
    if not len(moving):
        return np.tile(FORWARD, (len(velocity), 1))
    last_moving = moving[rows_at(moving, np.arange(len(velocity)))]
    return steady_heading(velocity[last_moving], 0.2 / interval_s)


def interpolate(known_times: np.ndarray, values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """A smooth curve, so that a slow log does not show as corners. It never overshoots, as into a floor."""
    if len(known_times) == 1:
        return np.repeat(values.astype(float), len(times), axis=0)
    with np.errstate(over="ignore"):
        return PchipInterpolator(known_times, values)(np.clip(times, known_times[0], known_times[-1]))


def interpolate_rotations(known_times: np.ndarray, rotations: np.ndarray, times: np.ndarray) -> np.ndarray:
    """`interpolate` for quaternions, along the shorter arc whatever their signs."""
    rotations = unit(rotations.astype(float))
    flips = (rotations[1:] * rotations[:-1]).sum(axis=-1, keepdims=True) < 0
    rotations[1:] *= np.cumprod(np.where(flips, -1, 1), axis=0)
    return unit(interpolate(known_times, rotations, times))

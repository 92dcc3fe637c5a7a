"""Animating a walker: legs that walk, run, strafe, backpedal, jump and land.

All of it comes from the position, the gaze and the level. Recorded hands, velocities and keys are not used,
because a bot's recording has them and a game's log does not.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt, maximum_filter1d
from scipy.spatial.transform import Rotation

from vrena_env.arena.arena import Arena, Team
from vrena_env.engine.vectors import load, load_quat, looking_along
from vrena_env.recording.recording import Recording
from vrena_env.recording.sampling import between, rows_at
from vrena_env.rendering.avatar import ANKLE_HEIGHT_M, Avatar, Foot, Legs
from vrena_env.rendering.walker import Stride, direction_of, hips_twist, pose_walker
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
from vrena_evaluation.filming.footing import SAMPLE_S, find_footing, samples
from vrena_evaluation.filming.footsteps import BodyPath, Footstep, plan_footsteps
from vrena_policies.navigators.directions import forward, from_angles, rotation_of, to_angles

# A move that is both faster and longer than these is a teleport or a respawn.
_CUT_MPS = 60.0
_LEAST_CUT_M = 2.5
_LEVEL_BLUR_S = 0.04  # It hides the jitter of a log's clock, by which viewers could tell a log from a bot.
_HEIGHT_BLUR_S = 0.025  # It also eases the body up each stair.
_TUCK_S = 0.15  # The legs take this long to draw up after a take-off, and to reach down before a landing.
_LANDING_S = 0.35


class Gait(NamedTuple):
    """Arrays with a row for each moment. An axis of two is the left foot and the right."""

    position: np.ndarray
    velocity: np.ndarray
    gaze: np.ndarray
    """Yaw and pitch."""
    hips: np.ndarray
    hips_yaw: np.ndarray
    crouch_m: np.ndarray
    soles: np.ndarray
    foot_angles: np.ndarray
    """Yaw and pitch."""
    planted: np.ndarray
    """1 while a foot is down, and 0 while it swings."""
    airborne: np.ndarray
    """How far the legs are in the pose of a jump, from 0 to 1."""


@dataclass(frozen=True)
class WalkAnimation(Animation):
    on_foot = True

    arena: Arena
    gait: Gait
    armed: bool

    def avatar(self, frame: int) -> Avatar:
        gait = self.gait
        left, right = (
            Foot(load(sole), looking_along(direction_of(*angles)))
            for sole, angles in zip(gait.soles[frame], gait.foot_angles[frame], strict=True)
        )
        heading = direction_of(gait.hips_yaw[frame])
        legs = Legs(load(gait.hips[frame]), heading, (left, right), gait.crouch_m[frame])
        position = load(self.position[frame])
        velocity = load(self.velocity[frame])
        head_rotation = load_quat(self.head_rotation[frame])
        avatar = pose_walker(self.arena.physics, position, velocity, head_rotation, legs, armed=self.armed)
        return avatar._replace(team=self.team)

    def chase_heading(self) -> np.ndarray:
        """Along the gaze, so that strafing and backpedalling show as such."""
        gaze = from_angles(self.gait.gaze * (1, 0))
        return np.concatenate([steady_heading(part, 0.25 * self.fps) for part in np.split(gaze, self.cuts)])


def animate_walk(recording: Recording, arena: Arena, fps: float, team: Team) -> WalkAnimation:
    run = without_repeats(recording)
    times = frame_times(recording, fps)
    cut_rows = teleport_rows(run, arena)
    frame_rows = rows_at(run.time, times)
    parts = []
    for start, stop in pairwise([0, *cut_rows, len(run)]):
        own_times = times[slice(*np.searchsorted(frame_rows, [start, stop]))]
        if len(own_times):
            parts.append(_gait_at(run[start:stop], arena, own_times))
    gait = Gait(*map(np.concatenate, zip(*parts, strict=True)))
    return WalkAnimation(
        fps=fps,
        team=team,
        position=gait.position,
        velocity=gait.velocity,
        head_position=np.add(gait.position, (0, arena.physics.eye_m, 0)),
        head_rotation=rotation_of(gait.gaze),
        cuts=cut_frames(run, cut_rows, times),
        arena=arena,
        gait=gait,
        armed=recording.match_mode is not None,
    )


def teleport_rows(run: Recording, arena: Arena) -> np.ndarray:
    """The rows at which the walker appears somewhere else."""
    before = run.position[:-1]
    after = run.position[1:]
    moves_m = np.linalg.norm(after - before, axis=1)
    cut = moves_m > np.maximum(_CUT_MPS * np.diff(run.time), _LEAST_CUT_M)
    # A short teleport, or one in a slow log, is a move that the way through a teleporter explains better.
    for teleporter in arena.teleporters:
        to_entrance_m = np.linalg.norm(before - np.clip(before, teleporter.low, teleporter.high), axis=1)
        from_exit_m = np.linalg.norm(after - arena.standing_at(teleporter.to), axis=1)
        cut |= to_entrance_m + from_exit_m < moves_m - arena.physics.radius_m
    return 1 + np.flatnonzero(cut)


def _gait_at(run: Recording, arena: Arena, times: np.ndarray) -> Gait:
    """The gait of a run without cuts, at any times."""
    count = max(frame_count(run, 1 / SAMPLE_S), 2)  # A velocity needs two.
    sample_times = run.time[0] + SAMPLE_S * np.arange(count)
    gait = _gait_of(run, arena, sample_times)
    return Gait(*(between(sample_times, values, times) for values in gait))


def _gait_of(run: Recording, arena: Arena, times: np.ndarray) -> Gait:
    """The gait at each sample: first the body's path, then the footsteps, and last the crouch."""
    stride = Stride(arena.physics)
    recorded = interpolate(run.time, run.position, times)
    position = _steadied(recorded, _LEVEL_BLUR_S)
    position[:, 1] = _steadied(recorded, _HEIGHT_BLUR_S)[:, 1]
    velocity = smooth(np.gradient(position, SAMPLE_S, axis=0), samples(0.05))
    speed_mps = np.hypot(velocity[:, 0], velocity[:, 2])
    gaze = _gaze(run, times, velocity)
    hips_yaw = smooth(gaze[:, 0] + hips_twist(gaze[:, 0], velocity), samples(0.09))
    drive = stride.drive(velocity, hips_yaw)

    # Over an edge, the hips move part of the way to the floor, and the feet a little further than all of it.
    flying, to_edge = find_footing(arena, recorded, velocity)
    to_edge = smooth(to_edge, samples(0.1))
    ground = position - (0, arena.physics.height_m / 2, 0) + stride.hips_offset(drive)
    to_right = _turned(np.array([stride.foot_out_m, 0, 0]), hips_yaw)
    homes = (ground + 1.1 * to_edge)[:, None] + np.stack([-to_right, to_right], axis=1)
    standing_hips = ground + 0.6 * to_edge + (0, stride.hip_height_m, 0)

    path = BodyPath(homes, hips_yaw, speed_mps, drive, flying)
    airborne = _airborne(flying)
    left, right = plan_footsteps(arena, path)
    feet = _foot_path(stride, path, airborne, 0, left), _foot_path(stride, path, airborne, 1, right)
    soles, foot_angles, planted = (np.stack(both, axis=1) for both in zip(*feet, strict=True))

    needed_m = (_crouch_to_reach(stride, standing_hips, soles) * planted).max(axis=1)
    wished_m = stride.crouch_m(speed_mps) * (1 - airborne) + _landing_dips(stride, flying, velocity)
    crouch_m = np.minimum(np.maximum(needed_m, wished_m), 0.55 * stride.leg_m)
    crouch_m = smooth(maximum_filter1d(crouch_m, samples(0.09)), samples(0.03))
    hips = standing_hips - np.outer(crouch_m, (0, 1, 0))
    soles = np.where(planted[..., None], soles, _within_reach(stride, hips, soles))
    return Gait(position, velocity, gaze, hips, hips_yaw, crouch_m, soles, foot_angles, planted, airborne)


def _airborne(flying: np.ndarray) -> np.ndarray:
    """It eases from 0 to 1 after a take-off, and back before a landing."""
    if flying.all():
        return np.ones(len(flying))
    return _ease(distance_transform_edt(flying) / samples(_TUCK_S))


def _steadied(position: np.ndarray, blur_s: float) -> np.ndarray:
    """A blurred path that keeps its speed up to both ends."""
    margin = 4 * samples(blur_s) + 2
    extended = np.pad(position, [(margin, margin), (0, 0)], mode="reflect", reflect_type="odd")
    return smooth(extended, blur_s / SAMPLE_S)[margin:-margin]


def _gaze(run: Recording, times: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """The unwrapped yaw and the pitch. Roll is left out, because a game adds it for effect."""
    if run.head_rotation is None:
        yaw, pitch = to_angles(way_of_travel(velocity, SAMPLE_S)).T
    else:
        head = interpolate_rotations(run.time, run.head_rotation, times)
        to_right = Rotation.from_quat(head).apply(
            (1, 0, 0)
        )  # It tells the yaw even when looking straight up.
        yaw, _ = to_angles(forward(head) + 1e-3 * np.cross((0, 1, 0), to_right)).T
        _, pitch = to_angles(forward(head)).T
    return np.column_stack([np.unwrap(yaw), pitch])


def _foot_path(
    stride: Stride, path: BodyPath, airborne: np.ndarray, foot: int, steps: list[Footstep]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One foot at each sample: its sole, its yaw and pitch, and whether it is planted."""
    home = path.homes[:, foot]
    sole = home.copy()
    angles = np.zeros((len(home), 2))
    planted = np.zeros(len(home))
    for step in steps:
        stance = slice(step.down, step.up)
        axes = slice(None) if step.on_floor else slice(None, None, 2)
        sole[stance, axes] = step.place[axes]
        angles[stance, 0] = step.yaw
        planted[stance] = 1

    def from_home(step: Footstep, sample: int) -> tuple[np.ndarray, float]:
        """A step's offset from the foot's home and its yaw, both as the hips have them at a sample."""
        sample = min(sample, len(home) - 1)
        offset = (step.place - home[sample]) * (1, step.on_floor, 1)
        return _turned(offset, -path.yaw[sample]), step.yaw - path.yaw[sample]

    # A foot swings in the frame of the hips, so that it keeps up with them through any turn or fall.
    for step, following in pairwise(steps):
        rows = np.arange(step.up, min(following.down, len(home)))
        share = (rows - step.up) / (following.down - step.up)
        start, start_yaw = from_home(step, step.up)
        end, end_yaw = from_home(following, following.down)
        offset = _turned(start + np.outer(_ease(share), end - start), path.yaw[rows])
        offset += stride.swing(share, path.drive[rows])
        # In a jump, the foot that will land first leads, and the other trails.
        leads = np.logical_and.accumulate(path.flying[rows][::-1])[::-1]
        jumping = stride.leg_m * (np.where(leads, 0.35, -0.5)[:, None] * path.drive[rows] + (0, 0.3, 0))
        sole[rows] = home[rows] + offset + airborne[rows, None] * (jumping - offset)
        angles[rows, 0] = path.yaw[rows] + start_yaw + _ease(share) * (end_yaw - start_yaw)
        angles[rows, 1] = stride.toe_pitch(share, path.drive[rows])
    return sole, angles, planted


def _within_reach(stride: Stride, hips: np.ndarray, soles: np.ndarray) -> np.ndarray:
    """The feet, drawn in toward the hips as far as the legs' length asks."""
    legs = np.add(soles, (0, ANKLE_HEIGHT_M * stride.size, 0)) - hips[:, None]
    lengths_m = np.linalg.norm(legs, axis=-1, keepdims=True)
    return soles - legs * (1 - stride.leg_m / np.maximum(lengths_m, stride.leg_m))


def _crouch_to_reach(stride: Stride, hips: np.ndarray, soles: np.ndarray) -> np.ndarray:
    """How far the hips have to sink for each leg to reach its foot."""
    x, y, z = np.moveaxis(hips[:, None] - soles, -1, 0)
    upright_m = np.sqrt(np.maximum(stride.leg_m**2 - x**2 - z**2, 0))
    return np.maximum(y - ANKLE_HEIGHT_M * stride.size - upright_m, 0)


def _landing_dips(stride: Stride, flying: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """The knees give way after each landing, and more so after a faster fall."""
    dips_m = np.zeros(len(flying))
    shape = np.sin(np.pi * np.linspace(0, 1, samples(_LANDING_S)) ** 0.5) ** 2
    for landing in 1 + np.flatnonzero(flying[:-1] & ~flying[1:]):
        fall_mps = -velocity[max(landing - samples(_TUCK_S), 0) : landing, 1].min()
        after = slice(landing, landing + len(shape))
        dip_m = stride.leg_m * np.clip(0.035 * fall_mps, 0, 0.35) * shape[: len(dips_m[after])]
        dips_m[after] = np.maximum(dips_m[after], dip_m)
    return dips_m * ~flying


def _turned(vectors: np.ndarray, yaw: np.ndarray) -> np.ndarray:
    """Vectors turned about +Y."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    turned = x * np.cos(yaw) + z * np.sin(yaw), y, z * np.cos(yaw) - x * np.sin(yaw)
    return np.stack(np.broadcast_arrays(*turned), axis=-1)


def _ease(share: np.ndarray) -> np.ndarray:
    """Smoothstep."""
    share = np.clip(share, 0, 1)
    return share * share * (3 - 2 * share)

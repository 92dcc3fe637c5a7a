"""A figure as the page draws it: one row of numbers, whether it is live or from a recording.

`static/js/avatar.js` reads these rows. They hold the position, the velocity, two anchors, the offsets and
then the rotations of the left hand, the right hand and the head, two buttons, two hooked flags, and whether
the figure is on the ground.
"""

import json
import math

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.locomotion.choice import locomotion_of
from vrena_env.locomotion.interface import Channels
from vrena_env.recording.recording import Recording
from vrena_policies.navigators.directions import rotation_of, to_angles

MOST_TRACK_ROWS = 15_000
_RESTING_HANDS = np.array([[-0.25, -0.55, -0.2], [0.25, -0.55, -0.2]])


def avatar_rows(channels: Channels) -> list[list[float]]:
    """The rows of some players, or of one over time. Hands and hooks that the channels lack are at rest."""
    position = channels["position"]
    count = len(position)
    head_position = channels["head_position"][:, None]
    head_rotation = channels["head_rotation"][:, None]
    hand_position = channels.get("hand_position")
    if hand_position is None:
        hand_position = head_position + _resting_hands(head_rotation)
    hand_rotation = channels.get("hand_rotation", head_rotation.repeat(2, axis=1))
    hooked = channels["hooked"] if {"hooked", "anchor"} <= channels.keys() else np.zeros((count, 2))
    columns = (
        position,
        channels["velocity"],
        channels.get("anchor", np.zeros((count, 6))),
        hand_position - position[:, None],
        head_position - position[:, None],
        hand_rotation,
        head_rotation,
        channels.get("button", hooked),
        hooked,
        channels["grounded"],
    )
    rows = np.hstack([column.reshape(count, -1) for column in columns])
    return (rows.round(4) + 0.0).tolist()


def track_json(recording: Recording, arena: Arena) -> bytes:
    """A whole run for the page to play back. A very long one is thinned evenly."""
    run = recording[:: math.ceil(len(recording) / MOST_TRACK_ROWS)]
    seed = run.info.seed
    track = {
        "name": run.info.player,
        "source": run.info.source,
        "outcome": run.info.outcome,
        "seed": seed if seed is not None and 0 <= seed < 2**53 else None,
        "times": (run.time - run.time[0]).round(4).tolist(),
        "rows": avatar_rows(_completed_channels(run, arena)),
    }
    return json.dumps(track, separators=(",", ":")).encode()


def _completed_channels(run: Recording, arena: Arena) -> Channels:
    """A log may have positions alone. Its figure is then made to face the way that it travels."""
    channels = run.channels()
    if run.velocity is None:
        channels["velocity"] = _velocity(run)
    if run.head_position is None:
        channels["head_position"] = run.position + np.array([0, arena.physics.eye_m, 0])
    if run.head_rotation is None:
        channels["head_rotation"] = _facing(channels["velocity"])
    if run.grounded is None:
        channels["grounded"] = locomotion_of(arena).on_ground(run.position)
    return channels


def _resting_hands(head_rotation: np.ndarray) -> np.ndarray:
    """Where idle hands hang, measured from the head."""
    yaw = 2 * np.arctan2(head_rotation[..., 1], head_rotation[..., 3])
    x, y, z = _RESTING_HANDS.T
    turned_x = x * np.cos(yaw) + z * np.sin(yaw)
    turned_z = z * np.cos(yaw) - x * np.sin(yaw)
    return np.stack(np.broadcast_arrays(turned_x, y, turned_z), axis=-1)


def _velocity(run: Recording) -> np.ndarray:
    step_s = np.diff(run.time, append=run.time[-1])[:, None]
    step_m = np.diff(run.position, axis=0, append=run.position[-1:])
    return step_m / np.where(step_s > 1e-6, step_s, np.inf)


def _facing(velocity: np.ndarray) -> np.ndarray:
    """For each row, the rotation that faces along the latest level movement."""
    moving = np.hypot(velocity[:, 0], velocity[:, 2]) > 0.2
    latest = velocity[np.maximum.accumulate(np.where(moving, np.arange(len(moving)), 0))]
    return rotation_of(to_angles(latest * (1, 0, 1)))

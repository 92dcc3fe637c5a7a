"""A figure as the page draws it: one row of numbers, whether it is live or from a recording.

`static/js/avatar.js` reads these rows. They hold the position, the velocity, two anchors, the offsets and
then the rotations of the left hand, the right hand and the head, two buttons and two hooked flags.
"""

import json
import math

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.locomotion.player import HEAD, PLAYER
from vrena_env.recording.recording import Recording
from vrena_policies.navigators.directions import rotation_of, to_angles

MOST_TRACK_ROWS = 15_000
_FIELDS = "position", "velocity", "anchor", "offset", "rotation", "button", "hooked"
_RESTING_HANDS = np.array([[-0.25, -0.55, -0.2], [0.25, -0.55, -0.2]])


def avatar_rows(players: np.ndarray) -> list[list[float]]:
    """A row for each record of `PLAYER`."""
    rows = np.hstack([players[name].reshape(len(players), -1) for name in _FIELDS])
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
        "rows": avatar_rows(_player_records(run, arena)),
    }
    return json.dumps(track, separators=(",", ":")).encode()


def _player_records(run: Recording, arena: Arena) -> np.ndarray:
    """A `PLAYER` record for each row. A log with positions alone is made to face the way that it travels."""
    players = np.zeros(len(run), PLAYER)
    players["position"] = run.position
    players["velocity"] = _velocity(run) if run.velocity is None else run.velocity
    if run.hooked is not None and run.anchor is not None:
        players["hooked"] = run.hooked
        players["anchor"] = run.anchor
    players["button"] = players["hooked"] if run.button is None else run.button

    offset = players["offset"]
    rotation = players["rotation"]
    eyes = 0, arena.physics.eye_m, 0
    offset[:, HEAD] = eyes if run.head_position is None else run.head_position - run.position
    rotation[:, HEAD] = _facing(players["velocity"]) if run.head_rotation is None else run.head_rotation
    rotation[:, :HEAD] = rotation[:, HEAD:] if run.hand_rotation is None else run.hand_rotation
    if run.hand_position is None:
        offset[:, :HEAD] = offset[:, HEAD:] + _resting_hands(rotation[:, HEAD:])
    else:
        offset[:, :HEAD] = run.hand_position - run.position[:, None]
    return players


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

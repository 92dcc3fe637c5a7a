"""Between the tool's columns and a recording's channels."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from vrena_env.arena.physics import Physics
from vrena_env.recording.logai.lines import UNITY, Columns, unity_euler
from vrena_env.recording.recording import LEFT, RIGHT, Recording

IDLE = 0
PRESS, RELEASE = {LEFT: 3, RIGHT: 1}, {LEFT: 4, RIGHT: 2}
_SIDES = "left", "right"
# A hand's model aims when it is pitched 45° up from looking at its target.
_TILT = Rotation.from_euler("X", 45, degrees=True)
_PURPOSE = "A Log AI file"
_AHEAD = 0.0, 0.0, -1.0
_HANDS_AT_REST_M = np.array([(-0.2, -0.3, -0.3), (0.2, -0.3, -0.3)])


def to_channels(columns: Columns, body: Physics) -> dict[str, Any]:
    """A row for each line. A channel that the lines cannot give is left out."""
    feet = UNITY.points(columns["playerPosition"])
    channels = {"time": columns["time"], "position": feet + np.array([0, body.height_m / 2, 0])}
    channels |= _hooks(columns)
    if "state" in columns:
        channels["grounded"] = columns["state"] == 0
    if "cameraPosition" in columns:
        channels["head_position"] = feet - UNITY.points(columns["cameraPosition"])
    if "cameraRotation" in columns:
        head = UNITY.from_euler(np.radians(columns["cameraRotation"]))
        channels["head_rotation"], channels["aim"] = (
            head.as_quat(),
            np.stack([head.apply(_AHEAD)] * 2, axis=1),
        )
    if all(f"{side}HandPosition" in columns for side in _SIDES):
        places = [feet - UNITY.points(columns[f"{side}HandPosition"]) for side in _SIDES]
        channels["hand_position"] = np.stack(places, axis=1)
    if all(f"{side}HandRotation" in columns for side in _SIDES):
        hands = [
            UNITY.from_euler(np.radians(columns[f"{side}HandRotation"])) * _TILT.inv() for side in _SIDES
        ]
        channels["hand_rotation"] = np.stack([hand.as_quat() for hand in hands], axis=1)
        channels["aim"] = np.stack([hand.apply(_AHEAD) for hand in hands], axis=1)
    return channels


def _hooks(columns: Columns) -> dict[str, Any]:
    action = columns["action"]
    targets = UNITY.points(columns.get("targetPoint", np.zeros((len(action), 3))))
    button, anchor = np.zeros((len(action), 2), bool), np.zeros((len(action), 2, 3))
    for hand in LEFT, RIGHT:
        pressed, released = action == PRESS[hand], action == RELEASE[hand]
        button[:, hand] = _held(pressed, pressed | released)
        hit = pressed & targets.any(axis=1)
        anchor[:, hand] = _held(targets * hit[:, None], hit | released)
    if "targetPoint" not in columns:
        return {"button": button}
    return {"button": button, "hooked": anchor.any(axis=2), "anchor": anchor}


def _held(values: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """On each row, the value of the latest row that changes it, and zero before the first."""
    return np.concatenate([np.zeros_like(values[:1]), values[changes]])[np.cumsum(changes)]


def from_recording(recording: Recording, body: Physics) -> tuple[Columns, np.ndarray]:
    """The lines, and the row of each. An anchor that moves is let go and hooked again."""
    button, anchor = recording.need("button", _PURPOSE), recording.need("anchor", _PURPOSE)
    was_down = np.vstack([[False, False], button[:-1]])
    moved = np.diff(anchor, axis=0, prepend=anchor[:1]).any(axis=2)
    press, release = button & (~was_down | moved), was_down & (~button | moved)
    return with_actions(pose_columns(recording, body), press, release, anchor)


def with_actions(
    poses: Columns, press: np.ndarray, release: np.ndarray, target: np.ndarray
) -> tuple[Columns, np.ndarray]:
    """The lines, and the row of each. A line holds one action, so a row with several gives several lines."""
    rows, kind = np.nonzero(np.column_stack([release, press, ~(press | release).any(axis=1)]))
    action = np.array([RELEASE[LEFT], RELEASE[RIGHT], PRESS[LEFT], PRESS[RIGHT], IDLE])[kind]
    target = UNITY.points(target[rows, kind % 2]) * np.isin(action, list(PRESS.values()))[:, None]
    return {name: values[rows] for name, values in poses.items()} | {
        "action": action,
        "targetPoint": target,
    }, rows


def last_of_each(rows: np.ndarray) -> np.ndarray:
    """Whether each line is the last one of its row."""
    return np.diff(rows, append=rows[-1] + 1) > 0


def pose_columns(recording: Recording, body: Physics) -> Columns:
    """The tool needs every field. A missing head is at the eyes, and missing hands are held before it."""
    feet = recording.position - (0, body.height_m / 2, 0)
    head_at, hands_at = recording.head_position, recording.hand_position
    if head_at is None:
        head_at = recording.position + np.array([0, body.eye_m, 0])
    head = Rotation.identity(len(feet))
    if recording.head_rotation is not None:
        head = Rotation.from_quat(recording.head_rotation.copy())
    if hands_at is None:
        hands_at = np.stack([head_at + head.apply(offset) for offset in _HANDS_AT_REST_M], axis=1)
    # Mirroring X is its own inverse, so the same call takes points back to Unity.
    columns = {
        "time": recording.time,
        "state": np.where(recording.need("grounded", _PURPOSE), 0, 1),
        "playerPosition": UNITY.points(feet),
        "cameraPosition": UNITY.points(feet - head_at),
        "cameraRotation": unity_euler(head),
    }
    for hand, side in enumerate(_SIDES):
        turns = recording.hand_rotation
        turn = head if turns is None else Rotation.from_quat(turns[:, hand].copy())
        columns[f"{side}HandPosition"] = UNITY.points(feet - hands_at[:, hand])
        columns[f"{side}HandRotation"] = unity_euler(turn * _TILT)
    return columns

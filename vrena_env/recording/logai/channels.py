"""Converting between the Log AI tool's columns and a recording's channels."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from vrena_env.arena.physics import Physics
from vrena_env.recording.logai.lines import UNITY, Columns, unity_euler
from vrena_env.recording.recording import LEFT, RIGHT, Recording

IDLE = 0
PRESS = {LEFT: 3, RIGHT: 1}
RELEASE = {LEFT: 4, RIGHT: 2}
_SIDES = "left", "right"
# A hand's model aims when it is pitched 45° up from looking at its target.
_TILT = Rotation.from_euler("X", 45, degrees=True)
_PURPOSE = "A Log AI file"
_AHEAD = 0.0, 0.0, -1.0
_HANDS_AT_REST_M = np.array([(-0.2, -0.3, -0.3), (0.2, -0.3, -0.3)])


def to_channels(columns: Columns, body: Physics) -> dict[str, Any]:
    """A recording's channels, with a row for each line. One that the lines cannot give is left out."""
    feet = UNITY.points(columns["playerPosition"])
    channels = {"time": columns["time"], "position": feet + np.array([0, body.height_m / 2, 0])}
    channels |= _hooks(columns)
    if "state" in columns:
        channels["grounded"] = columns["state"] == 0
    if "cameraPosition" in columns:
        channels["head_position"] = feet - UNITY.points(columns["cameraPosition"])
    if "cameraRotation" in columns:
        head = UNITY.from_euler(np.radians(columns["cameraRotation"]))
        channels["head_rotation"] = head.as_quat()
        channels["aim"] = np.stack([head.apply(_AHEAD)] * 2, axis=1)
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
    """The buttons, and the anchors if the lines have targets, from the lines' presses and releases."""
    action = columns["action"]
    targets = UNITY.points(columns.get("targetPoint", np.zeros((len(action), 3))))
    button = np.zeros((len(action), 2), bool)
    anchor = np.zeros((len(action), 2, 3))
    for hand in LEFT, RIGHT:
        pressed = action == PRESS[hand]
        released = action == RELEASE[hand]
        button[:, hand] = _held(pressed, pressed | released)
        hit = pressed & targets.any(axis=1)
        anchor[:, hand] = _held(targets * hit[:, None], hit | released)
    if "targetPoint" not in columns:
        return {"button": button}
    return {"button": button, "hooked": anchor.any(axis=2), "anchor": anchor}


def _held(values: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """On each row, the value of the latest row that changes it, and zero before the first."""
    return np.concatenate([np.zeros_like(values[:1]), values[changes]])[np.cumsum(changes)]


def check_writable(recording: Recording) -> None:
    """Refuse a recording that lacks a channel which the tool's lines need. A walker needs no hooks."""
    if recording.travel == "hooks":
        recording.need("button", _PURPOSE)
        recording.need("anchor", _PURPOSE)
    recording.need("grounded", _PURPOSE)


def from_recording(recording: Recording, body: Physics) -> tuple[Columns, np.ndarray]:
    """A recording's lines, and the row of each. An anchor that moves is let go and hooked again."""
    check_writable(recording)
    button = np.zeros((len(recording), 2), bool) if recording.button is None else recording.button
    anchor = np.zeros((len(recording), 2, 3)) if recording.anchor is None else recording.anchor
    was_down = np.vstack([[False, False], button[:-1]])
    moved = np.diff(anchor, axis=0, prepend=anchor[:1]).any(axis=2)
    press = button & (~was_down | moved)
    release = was_down & (~button | moved)
    return with_actions(pose_columns(recording, body), press, release, anchor)


def with_actions(
    poses: Columns, press: np.ndarray, release: np.ndarray, target: np.ndarray
) -> tuple[Columns, np.ndarray]:
    """Add actions to poses, and return the lines with the row of each.

    A line holds one action, so a row with several gives several lines, its releases first.
    """
    idle = ~(press | release).any(axis=1)
    rows, kind = np.nonzero(np.column_stack([release, press, idle]))
    action = np.array([RELEASE[LEFT], RELEASE[RIGHT], PRESS[LEFT], PRESS[RIGHT], IDLE])[kind]
    is_press = np.isin(action, list(PRESS.values()))
    lines = {name: values[rows] for name, values in poses.items()}
    lines["action"] = action
    lines["targetPoint"] = UNITY.points(target[rows, kind % 2]) * is_press[:, None]
    return lines, rows


def last_of_each(rows: np.ndarray) -> np.ndarray:
    """Whether each line is the last one of its row."""
    return np.diff(rows, append=rows[-1] + 1) > 0


def pose_columns(recording: Recording, body: Physics) -> Columns:
    """Every column but the actions. A missing head is put at the eyes, and missing hands before it."""
    feet = recording.position - (0, body.height_m / 2, 0)
    head_at = recording.head_position
    if head_at is None:
        head_at = recording.position + np.array([0, body.eye_m, 0])
    head = Rotation.identity(len(feet))
    if recording.head_rotation is not None:
        head = Rotation.from_quat(recording.head_rotation.copy())
    hands_at = recording.hand_position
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

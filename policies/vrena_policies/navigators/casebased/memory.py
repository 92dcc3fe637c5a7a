"""The recorded play that the bot stores: a row for each tick, with the recordings laid end to end."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial.transform import Rotation

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.queries import on_ground
from vrena_env.locomotion.hooks.navigation import goal_field, read_field
from vrena_env.locomotion.hooks.player import HEAD
from vrena_env.recording.recording import Recording
from vrena_env.recording.sampling import between, every, held, rotations_between
from vrena_env.storage.errors import InputError
from vrena_policies.learned import check_within
from vrena_policies.navigators.directions import forward, to_angles
from vrena_policies.navigators.lookup.table import poses_of

# An axis of three parts is the left hand, the right hand and the head.
ROW = np.dtype(
    [
        ("position", "f4", 3),
        ("velocity", "f4", 3),
        ("distance_m", "f4"),  # To the flag.
        ("target", "f4", (2, 3)),  # Where each hand's present or next shot goes.
        ("offset", "f4", (3, 3)),
        ("angles", "f4", (3, 3)),  # Yaw, pitch and roll.
        ("rows_left", "i4"),  # In its recording.
        ("tracked", "u1", 3),
        ("button", "u1", 2),
        ("hooked", "u1", 2),
        ("grounded", "u1"),
        ("to_flag", "u1"),  # Whether its recording ends at the flag.
    ],
    align=True,
)
LONGEST_S = 12 * 3600
_PURPOSE = "Case-based learning"


def remember(recording: Recording, arena: Arena) -> np.ndarray:
    """Resample a recording of any rate as `ROW` records, one for each tick."""
    check_within(arena, recording)
    if recording.duration_s > LONGEST_S:
        raise InputError(
            f"{recording.name} lasts over {LONGEST_S // 3600} hours. "
            "Split it, or import it again with the right unit of time."
        )
    time = recording.time - recording.time[0]
    ticks = every(time, TICK_S)
    rows = np.zeros(len(ticks), ROW)
    rows["position"] = between(time, recording.position, ticks)
    rows["rows_left"] = np.arange(len(rows))[::-1]
    if recording.velocity is None:
        rows["velocity"][1:] = np.diff(rows["position"], axis=0) / TICK_S
    else:
        rows["velocity"] = between(time, recording.velocity, ticks)
    if recording.grounded is None:
        rows["grounded"] = on_ground(arena, rows["position"])
    else:
        rows["grounded"] = held(time, recording.grounded, ticks)
    rows["button"], rows["hooked"], anchor = (
        held(time, recording.need(name, _PURPOSE), ticks) for name in ("button", "hooked", "anchor")
    )
    rows["distance_m"] = np.minimum(read_field(goal_field(arena), rows["position"])[0], 1e6)
    rows["to_flag"] = recording.info.outcome == "flag"

    offset, rotation = poses_of(recording.channels(), arena.physics.eye_m)
    rows["offset"] = between(time, offset, ticks)
    rows["tracked"] = rotation[0].any(axis=-1)
    turned = rotations_between(time, rotation, ticks)
    turned[..., 3] += ~turned.any(axis=-1)
    angles = Rotation.from_quat(turned.reshape(-1, 4)).as_euler("YXZ", suppress_warnings=True)
    rows["angles"] = angles.reshape(-1, 3, 3)
    _fill_targets(rows, anchor, forward(turned), arena.physics.reach_m)
    return rows


def _fill_targets(rows: np.ndarray, anchor: np.ndarray, facing: np.ndarray, reach_m: float) -> None:
    """Set each shot's target to its anchor, or for a miss to a point beyond reach.

    A hand that was not tracked is pointed at its target.
    """
    for hand in range(HEAD):
        button = rows["button"][:, hand] > 0
        place = rows["position"] + rows["offset"][:, hand]
        presses = np.flatnonzero(button & ~np.append(False, button[:-1]))
        if not len(presses):
            continue
        beyond_reach = place + facing[:, hand if rows["tracked"][0, hand] else HEAD] * 1.1 * reach_m
        targets = np.where(rows["hooked"][presses, hand, None], anchor[presses, hand], beyond_reach[presses])
        shot = np.searchsorted(presses, np.arange(len(rows)), side="right") - button
        rows["target"][:, hand] = targets[np.minimum(shot, len(presses) - 1)]
        if not rows["tracked"][0, hand]:
            rows["angles"][:, hand, :2] = to_angles(rows["target"][:, hand] - place)


def end_to_end(parts: Iterable[np.ndarray], row: np.dtype) -> np.ndarray:
    """Concatenate records, without ever holding all the parts beside the whole."""
    joined = bytearray()
    for part in parts:
        joined += part.tobytes()
    return np.frombuffer(joined, row)


def to_arrays(rows: np.ndarray) -> dict[str, np.ndarray]:
    """Split records into an array for each field, as a bot stores them."""
    return {name: rows[name] for name in rows.dtype.names or ()}

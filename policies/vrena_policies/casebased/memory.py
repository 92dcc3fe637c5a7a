"""What the bot remembers: recorded play, a row for each tick, laid end to end."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.queries import on_ground
from vrena_env.errors import InputError
from vrena_env.navigation import goal_field, read_field
from vrena_env.recording.recording import Recording
from vrena_env.sim.player import HEAD
from vrena_policies.bot import Bot
from vrena_policies.directions import blend, forward, to_angles
from vrena_policies.lookup.refiner import poses_of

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
_FIELDS = ROW.names or ()
_PURPOSE = "Case-based learning"


def remember(recording: Recording, arena: Arena) -> np.ndarray:
    """A recording of any rate, as rows."""
    at_tick = ((recording.time - recording.time[0]) / TICK_S).round(6)
    ticks = np.arange(math.floor(at_tick[-1]) + 1)
    before = np.searchsorted(at_tick, ticks, side="right") - 1
    after = np.minimum(before + 1, len(at_tick) - 1)
    share = ((ticks - at_tick[before]) / np.maximum(at_tick[after] - at_tick[before], 1e-9))[:, None]

    def between(values: np.ndarray) -> np.ndarray:
        return values[before] + (values[after] - values[before]) * share.reshape(-1, *[1] * (values.ndim - 1))

    rows = np.zeros(len(ticks), ROW)
    rows["position"], rows["rows_left"] = between(recording.position), ticks[::-1]
    if recording.velocity is not None:
        rows["velocity"] = between(recording.velocity)
    else:
        rows["velocity"][1:] = np.diff(rows["position"], axis=0) / TICK_S
    rows["grounded"] = (
        on_ground(arena, rows["position"]) if recording.grounded is None else recording.grounded[before]
    )
    rows["button"], rows["hooked"] = (recording.need(name, _PURPOSE)[before] for name in ("button", "hooked"))
    rows["distance_m"] = np.minimum(read_field(goal_field(arena), rows["position"])[0], 1e6)
    rows["to_flag"] = recording.info.outcome == "flag"

    offset, rotation = poses_of(recording, arena)
    rows["offset"], rows["tracked"] = between(offset), rotation[0].any(axis=-1)
    turned = blend(rotation[before], rotation[after], share[..., None])
    turned[..., 3] += ~turned.any(axis=-1)
    rows["angles"] = (
        Rotation.from_quat(turned.reshape(-1, 4)).as_euler("YXZ", suppress_warnings=True).reshape(-1, 3, 3)
    )
    _note_targets(rows, recording.need("anchor", _PURPOSE)[before], forward(turned), arena.physics.reach_m)
    return rows


def _note_targets(rows: np.ndarray, anchor: np.ndarray, facing: np.ndarray, reach_m: float) -> None:
    """A shot's target is its anchor, or for a miss a point beyond reach. An untracked hand points at it."""
    for hand in range(HEAD):
        button, place = rows["button"][:, hand] > 0, rows["position"] + rows["offset"][:, hand]
        presses = np.flatnonzero(button & ~np.append(False, button[:-1]))
        if not len(presses):
            continue
        astray = place + facing[:, hand if rows["tracked"][0, hand] else HEAD] * 1.1 * reach_m
        targets = np.where(rows["hooked"][presses, hand, None], anchor[presses, hand], astray[presses])
        shot = np.searchsorted(presses, np.arange(len(rows)), side="right") - button
        rows["target"][:, hand] = targets[np.minimum(shot, len(presses) - 1)]
        if not rows["tracked"][0, hand]:
            rows["angles"][:, hand, :2] = to_angles(rows["target"][:, hand] - place)


def to_arrays(parts: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([part[name] for part in parts]) for name in _FIELDS}


def from_bot(bot: Bot) -> np.ndarray:
    rows = np.zeros(len(bot.array("rows_left", None)), ROW)
    for name in _FIELDS:
        rows[name] = bot.array(name, len(rows), *ROW[name].shape)
    left = rows["rows_left"]
    if not len(rows) or (left < 0).any() or (left + np.arange(len(rows)) >= len(rows)).any():
        raise InputError(f"{bot.label}: its rows do not add up to recordings. Train it again.")
    return rows

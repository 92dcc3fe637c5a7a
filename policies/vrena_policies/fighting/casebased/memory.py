"""What the fighter remembers: lives in matches, a row for each tick, laid end to end."""

import numpy as np

from vrena_env.errors import InputError
from vrena_env.match.weapons import WEAPONS
from vrena_policies.bot import Bot
from vrena_policies.fighting.encounters import Encounters
from vrena_policies.fighting.sights import degrees_to, frame, line_of_fire

STATE = np.dtype(
    [
        ("position", "f4", 3),
        ("velocity", "f4", 3),
        ("health", "i2"),
        ("weapon", "u1", 2),
        ("side", "u1"),  # 0 in a deathmatch, 1 for blue and 2 for red.
        ("carrying", "u1"),
        ("flag_state", "u1", 2),  # Of its own flag and the enemy's.
        ("enemies", "u1"),  # How many are in sight.
        ("enemy_offset", "f4", 3),  # Of the one that it attends to.
        ("enemy_velocity", "f4", 3),
    ]
)
"""What a player knows, whether it is remembered or playing now."""
ROW = np.dtype(
    [
        *STATE.descr,
        ("aiming", "u1"),  # It has reacted to an enemy, and has a hand on it.
        ("drawn", "u1"),  # The weapon in that hand.
        ("error_deg", "f4", 2),  # Of that hand, to the right of the line of fire and above it.
        ("trigger", "u1"),
        ("rows_left", "i4"),  # In its life.
    ]
)
FIELDS = ROW.names or ()
_ELSEWHERE_DEG = 20.0


def remember(life: Encounters) -> np.ndarray:
    run, match, number = life.run, life.run.match, np.arange(len(life.run))
    rows, ctf, team = np.zeros(len(run), ROW), match.info.mode == "ctf", run.slot % 2
    for name in "position", "velocity", "health", "weapon", "carrying":
        rows[name] = life[name]
    if ctf:
        rows["side"], rows["flag_state"] = 1 + team, life["flag_state"][:, [team, 1 - team]]
    rows["enemies"] = (life["sees"][:, : match.info.slots] & (match.sides != match.sides[run.slot])).sum(
        axis=1
    )
    rows["enemy_offset"] = life.offset * life.sees[:, None]
    rows["enemy_velocity"] = life.enemy_velocity * life.sees[:, None]

    lines = line_of_fire(life.muzzle_offset, life.enemy_velocity[:, None], life["weapon"])
    errors_deg = degrees_to(frame(lines), life["aim"])
    off_deg = np.linalg.norm(errors_deg, axis=-1)
    # A hand that fires is the gun, and one that holds a hook is not.
    gun = number, (off_deg + 360.0 * life["button"] - 720.0 * life["trigger"]).argmin(axis=1)
    rows["aiming"] = life.fighting & (off_deg[gun] < _ELSEWHERE_DEG)
    rows["error_deg"] = errors_deg[gun] * rows["aiming"][:, None]
    rows["drawn"], rows["trigger"], rows["rows_left"] = (
        life["weapon"][gun],
        life["trigger"][gun],
        number[::-1],
    )
    return rows


def from_bot(bot: Bot) -> np.ndarray:
    rows = np.zeros(len(bot.array("rows_left", None)), ROW)
    for name in FIELDS:
        rows[name] = bot.array(name, len(rows), *ROW[name].shape)
    left = rows["rows_left"]
    if (left < 0).any() or (left + np.arange(len(rows)) >= len(rows)).any():
        raise InputError(f"{bot.label}: its rows do not add up to lives. Make the bot again.")
    if (rows["weapon"] >= len(WEAPONS)).any():
        raise InputError(f"{bot.label}: the array weapon is out of range. Make the bot again.")
    return rows

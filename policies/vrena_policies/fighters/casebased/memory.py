"""What the fighter remembers: lives in matches, a row for each tick, laid end to end."""

import numpy as np

from vrena_env.arena.combat import WEAPONS
from vrena_env.games.match.senses import OTHERS
from vrena_policies.fighters.encounters import Encounters
from vrena_policies.fighters.sights import degrees_to, frame, line_of_fire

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
HIGHEST = {
    "health": np.iinfo(np.int16).max,
    "weapon": len(WEAPONS) - 1,
    "drawn": len(WEAPONS) - 1,
    "side": 2,
    "flag_state": 2,
    "enemies": OTHERS,
}
"""Of the whole numbers that are more than a yes or a no."""
_ELSEWHERE_DEG = 20.0


def remember(life: Encounters) -> np.ndarray:
    run, match, number = life.run, life.run.match, np.arange(len(life.run))
    rows, ctf, team = np.zeros(len(run), ROW), match.info.mode == "ctf", run.slot % 2
    for name in "position", "velocity", "health", "weapon", "carrying":
        rows[name] = life[name]
    if ctf:
        rows["side"], rows["flag_state"] = 1 + team, life["flag_state"][:, [team, 1 - team]]
    is_enemy = match.sides != match.sides[run.slot]
    rows["enemies"] = (life["sees"][:, : match.info.slots] & is_enemy).sum(axis=1)
    rows["enemy_offset"] = life.offset * life.sees[:, None]
    rows["enemy_velocity"] = life.enemy_velocity * life.sees[:, None]

    lines = line_of_fire(life.muzzle_offset, life.enemy_velocity[:, None], life["weapon"])
    errors_deg = degrees_to(frame(lines), life["aim"])
    off_deg = np.linalg.norm(errors_deg, axis=-1)
    # A hand that fires is the gun, and one that holds a hook is not.
    gun = number, (off_deg + 360.0 * life["button"] - 720.0 * life["trigger"]).argmin(axis=1)
    rows["aiming"] = life.fighting & (off_deg[gun] < _ELSEWHERE_DEG)
    rows["error_deg"] = errors_deg[gun] * rows["aiming"][:, None]
    rows["drawn"], rows["trigger"] = life["weapon"][gun], life["trigger"][gun]
    rows["rows_left"] = number[::-1]
    return rows

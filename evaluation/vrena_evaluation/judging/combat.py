"""What the judge reads of a fight: for each tick of a life, how the player aims, reacts and stands."""

import numpy as np

from vrena_env.arena.physics import TICK_S, Physics
from vrena_env.recording.match import MatchRun
from vrena_policies.fighters.encounters import Encounters, encounters_of
from vrena_policies.fighters.sights import line_of_fire
from vrena_policies.navigators.directions import angle_deg, forward, length, unit

_FORGOTTEN_TICKS = 40  # An enemy that was out of sight for less is no surprise.
_LONGEST_REACTION_TICKS = 100
_ELSEWHERE_DEG = 35.0  # A hand this far off is meant for something else.
_ON_TARGET_DEG = 8.0


def combat_readings(run: MatchRun) -> dict[str, np.ndarray]:
    """A value for each row, which is NaN where it does not apply."""
    life = encounters_of(run, (run.match.info.physics or Physics()).eye_m)
    aim, shot, offset = life["aim"], life["shot"], life.muzzle_offset
    led = line_of_fire(offset, life.enemy_velocity[:, None], life["weapon"])
    off_deg = np.minimum(angle_deg(aim, offset), angle_deg(aim, led))  # Whether it leads its shots or not.
    nearest_deg, fired_deg = off_deg.min(axis=1), np.where(shot, off_deg, np.inf).min(axis=1)
    fires = shot.any(axis=1)
    aimed = life.sees & (fired_deg < _ELSEWHERE_DEG)
    toward = unit(life.offset)
    closing = (life["velocity"] * toward).sum(axis=1)
    readings = {
        "error": (aimed, fired_deg),
        "tracking": (life.fighting & (nearest_deg < _ELSEWHERE_DEG), nearest_deg),
        "hits": (aimed, (life["damage"] > 0).any(axis=1)),
        "blind": (fires, ~life.sees),
        "shots": (life.sees, shot.sum(axis=1) / TICK_S),
        "range": (aimed, life.distance_m),
        "gaze": (life.fighting, angle_deg(forward(life["head_rotation"]), life.offset)),
        "approach": (life.fighting, closing.clip(0)),
        "retreat": (life.fighting, (-closing).clip(0)),
        "strafe": (life.fighting, length(life["velocity"] - closing[:, None] * toward)),
    }
    return {name: np.where(applies, values, np.nan) for name, (applies, values) in readings.items()} | {
        "acquiring": _delays_s(life, nearest_deg < _ON_TARGET_DEG),
        "first_shot": _delays_s(life, aimed),
    }


def _delays_s(life: Encounters, answers: np.ndarray) -> np.ndarray:
    """In each row where an enemy comes into sight, the time until the first of the `answers`."""
    delays_s, seen = np.full(len(answers), np.nan), np.flatnonzero(life.sees)
    for row in seen[np.diff(seen, prepend=0) > _FORGOTTEN_TICKS]:
        span = slice(row, row + _LONGEST_REACTION_TICKS)
        answered = answers[span] & life.sees[span]
        if answered.any():
            delays_s[row] = answered.argmax() * TICK_S
    return delays_s

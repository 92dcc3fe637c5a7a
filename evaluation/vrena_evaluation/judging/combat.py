"""The judge's measurements of a fight: how the player aims, reacts and moves at each tick of a life."""

import numpy as np

from vrena_env.arena.physics import TICK_S, Physics
from vrena_env.recording.match import MatchRun
from vrena_policies.fighters.encounters import Encounters, encounters_of
from vrena_policies.fighters.sights import line_of_fire
from vrena_policies.navigators.directions import angle_deg, forward, length, unit

_NEW_SIGHTING_TICKS = 40  # An enemy counts as new only after it was out of sight for longer than this.
_LONGEST_REACTION_TICKS = 100
_MOST_AIM_ERROR_DEG = 35.0  # A hand that is further off is aiming at something else.
_ON_TARGET_DEG = 8.0


def combat_readings(run: MatchRun) -> dict[str, np.ndarray]:
    """Each measurement by name, with a value for each row of the life, or NaN where it does not apply."""
    life = encounters_of(run, (run.match.info.physics or Physics()).eye_m)
    shot = life["shot"]
    lead = line_of_fire(life.muzzle_offset, life.enemy_velocity[:, None], life["weapon"])
    # Some players lead their shots and some do not, so the smaller of the two errors counts.
    error_deg = np.minimum(angle_deg(life["aim"], life.muzzle_offset), angle_deg(life["aim"], lead))
    nearest_deg = error_deg.min(axis=1)
    fired_deg = np.where(shot, error_deg, np.inf).min(axis=1)
    fires = shot.any(axis=1)
    aimed = life.sees & (fired_deg < _MOST_AIM_ERROR_DEG)
    toward = unit(life.offset)
    closing_mps = (life["velocity"] * toward).sum(axis=1)
    readings = {
        "error": (aimed, fired_deg),
        "tracking": (life.fighting & (nearest_deg < _MOST_AIM_ERROR_DEG), nearest_deg),
        "hits": (aimed, (life["damage"] > 0).any(axis=1)),
        "blind": (fires, ~life.sees),
        "shots": (life.sees, shot.sum(axis=1) / TICK_S),
        "range": (aimed, life.distance_m),
        "gaze": (life.fighting, angle_deg(forward(life["head_rotation"]), life.offset)),
        "approach": (life.fighting, closing_mps.clip(0)),
        "retreat": (life.fighting, (-closing_mps).clip(0)),
        "strafe": (life.fighting, length(life["velocity"] - closing_mps[:, None] * toward)),
    }
    measured = {name: np.where(applies, values, np.nan) for name, (applies, values) in readings.items()}
    measured["acquiring"] = _delays_s(life, nearest_deg < _ON_TARGET_DEG)
    measured["first_shot"] = _delays_s(life, aimed)
    return measured


def _delays_s(life: Encounters, reacts: np.ndarray) -> np.ndarray:
    """In each row where an enemy comes into sight, the time until `reacts` is first true."""
    delays_s = np.full(len(reacts), np.nan)
    seen = np.flatnonzero(life.sees)
    sightings = seen[np.diff(seen, prepend=0) > _NEW_SIGHTING_TICKS]
    for row in sightings:
        span = slice(row, row + _LONGEST_REACTION_TICKS)
        reacted = reacts[span] & life.sees[span]
        if reacted.any():
            delays_s[row] = reacted.argmax() * TICK_S
    return delays_s

"""How a duellist notices an enemy, aims at it and fires, with a person's delays and errors."""

import math

from vrena_env.arena.combat import NOBODY, WEAPONS
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.vectors import ZERO, Vec, add, along, dot, length, load, scale, store, sub, unit
from vrena_env.games.match.duellist.mind import NEVER, Skill, normal, normals, turned
from vrena_env.games.match.senses import OTHERS
from vrena_env.games.match.state import Record
from vrena_env.games.match.weapons import flight_s

_REACTION_SPREAD = 0.2  # Of its logarithm.
_FORGETS_S = 0.6  # An enemy that was out of sight for longer has to be noticed again.
_ERROR_MEMORY_S = 0.3
_ON_TARGET = math.cos(math.radians(4))
_ALARM_S = 1.2


@inline
def is_fighting(mind: Record) -> bool:
    return mind["enemy"] != NOBODY and mind["reacts_in_s"] <= 0


@subroutine
def watch(skill: Skill, step_s: float, mind: Record, sensed: Record, position: Vec) -> None:
    """Stay with an enemy while it is in sight. Else take the nearest, and start to react to it."""
    mind["reacts_in_s"] -= step_s
    mind["unseen_s"] += step_s
    enemy = mind["enemy"]
    if enemy == NOBODY or not sensed["other_seen"][enemy]:
        nearest = _nearest_enemy(sensed)
        if nearest != NOBODY:
            enemy, mind["reacts_in_s"] = nearest, skill.reaction_s * math.exp(_REACTION_SPREAD * normal(mind))
            store(mind["enemy_velocity"], load(sensed["other_velocity"][enemy]))
        elif mind["unseen_s"] > _FORGETS_S:
            enemy = NOBODY
    mind["enemy"] = enemy
    believed = load(mind["enemy_velocity"])
    if enemy != NOBODY and sensed["other_seen"][enemy]:
        # A change of course takes a reaction time to sink in, and until then the aim runs on.
        surprise = sub(load(sensed["other_velocity"][enemy]), believed)
        store(mind["enemy_velocity"], along(believed, surprise, 1 - math.exp(-step_s / skill.reaction_s)))
        place = add(position, load(sensed["other_offset"][enemy]))
        store(mind["enemy_at"], along(place, surprise, -skill.reaction_s / 3))
        mind["unseen_s"] = 0.0
    elif enemy != NOBODY:
        store(mind["enemy_at"], along(load(mind["enemy_at"]), believed, step_s / 2))
    _listen(step_s, mind, sensed)


@inline
def alarm_of(skill: Skill, mind: Record) -> Vec:
    """The way to look after a sound or a wound, once it has had time to react; or zero."""
    return load(mind["alarm"]) if skill.reaction_s < mind["alarm_age_s"] < _ALARM_S else ZERO


@subroutine
def aim_gun(skill: Skill, step_s: float, mind: Record, sensed: Record, eyes: Vec, hand: int) -> bool:
    """Bring a hand toward the enemy and track it. Say whether to pull the trigger."""
    kind, offset = round(sensed["weapon"][hand]), sub(load(mind["enemy_at"]), eyes)
    lead_s = skill.lead * flight_s(kind, length(offset))
    line = unit(along(offset, load(mind["enemy_velocity"]), lead_s), load(mind["gaze"]))
    pointing, last = load(mind["hand"][hand]), load(mind["sight_line"][hand])
    if last != ZERO:  # Smooth pursuit: the hand keeps up with steady motion, and only the rest lags.
        pointing = unit(add(pointing, sub(line, last)), line)
    pointing = turned(pointing, line, skill.aiming_s, step_s)
    store(mind["hand"][hand], pointing)
    store(mind["sight_line"][hand], line)
    safe = length(offset) > WEAPONS[kind].splash_m
    return mind["unseen_s"] < skill.reaction_s and dot(pointing, line) > _ON_TARGET and safe


@inline
def waver(skill: Skill, step_s: float, mind: Record, hand: int) -> Vec:
    """A hand's aim: where it points, and an error that drifts."""
    keep = math.exp(-step_s / _ERROR_MEMORY_S)
    error = along(scale(load(mind["error"][hand]), keep), normals(mind), math.sqrt(1 - keep * keep))
    store(mind["error"][hand], error)
    return unit(along(load(mind["hand"][hand]), error, math.radians(skill.aim_error_deg)))


@inline
def _nearest_enemy(sensed: Record) -> int:
    """One that carries the flag counts as nearer."""
    nearest, nearest_m = NOBODY, NEVER
    for row in range(OTHERS):
        distance = length(load(sensed["other_offset"][row])) / (1 + 3 * sensed["other_carrying"][row])
        if sensed["other_enemy"][row] and sensed["other_seen"][row] and distance < nearest_m:
            nearest, nearest_m = row, distance
    return nearest


@inline
def _listen(step_s: float, mind: Record, sensed: Record) -> None:
    mind["alarm_age_s"] += step_s
    if mind["alarm_age_s"] < _ALARM_S:
        return
    source = load(sensed["hurt_from"]) if sensed["since_hurt_s"] < 0.5 else ZERO
    for row in range(OTHERS):
        if source == ZERO and sensed["other_enemy"][row]:
            source = load(sensed["other_sound"][row])
    if source != ZERO:
        store(mind["alarm"], source)
        mind["alarm_age_s"] = 0.0

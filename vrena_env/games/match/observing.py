"""Filling a player's observation with what it could see or hear, and with nothing else."""

import math

import numpy as np

from vrena_env.arena.combat import HOME
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.interface import Scene
from vrena_env.engine.vectors import ZERO, Vec, dot, length, load, store, sub, unit
from vrena_env.games.flag_run.observation import observe
from vrena_env.games.match.perception import eyes_of, in_sight, sound_of
from vrena_env.games.match.senses import MEMORY_S, PROJECTILES_SEEN, SIZE, to_units
from vrena_env.games.match.state import Match, Record, Setting
from vrena_env.locomotion.hooks.navigation import look_up

PICKUP_SIGHT_M = 40.0


@inline
def side_score(setting: Setting, match: Match, slot: int) -> int:
    status = match.status[slot]
    return match.flags[status["side"]]["team_score"] if setting.ctf else status["score"]


@subroutine
def look_around(
    scene: Scene, setting: Setting, match: Match, slot: int, values: np.ndarray, out: Record
) -> None:
    """Fill all but the rays. `values` and `out` are one memory, as floats and as an `OBSERVATION` record."""
    for at in range(SIZE):
        values[at] = 0.0
    eyes = eyes_of(scene, setting.physics, match, slot)
    _note_run(setting, match, slot, eyes, out)
    _note_self(setting, match, slot, out)
    _note_others(setting, match, slot, eyes, out)
    if setting.ctf:
        _note_flags(scene, match, slot, eyes, out)
    if match.status[slot]["alive"]:
        _note_pickups(scene, setting, match, slot, eyes, out)
        _note_projectiles(scene, match, slot, eyes, out)
    to_units(values)


@inline
def _note_run(setting: Setting, match: Match, slot: int, eyes: Vec, out: Record) -> None:
    player, status = match.players[slot], match.status[slot]
    goal = position = load(player["position"])
    distance_m, way = 0.0, ZERO
    if setting.ctf:
        base = status["side"] if status["carrying"] else 1 - status["side"]
        back_m = 0.0 if status["carrying"] else length(sub(setting.bases[0], setting.bases[1]))
        goal, (distance_m, waypoint) = setting.bases[base], look_up(setting.ways[base], position)
        if distance_m == math.inf:  # In a gap too narrow for the lattice, the last known distance stands.
            distance_m = max(status["to_go_m"] - back_m, 0.0)
        status["to_go_m"], way = distance_m + back_m, unit(sub(waypoint, position))
    observe(setting.physics, setting.scales, player, eyes, goal, distance_m, way, out["run"])


@inline
def _note_self(setting: Setting, match: Match, slot: int, out: Record) -> None:
    status, now = match.status[slot], match.world["ticks"]
    out["alive"], out["health"], out["carrying"] = status["alive"], status["health"], status["carrying"]
    for hand in range(2):
        out["weapon"][hand] = status["weapon"][hand]
        out["ready_in_s"][hand] = max(status["ready_tick"][hand] - now, 0) * TICK_S
    store(out["gaze"], load(status["gaze"]))
    store(out["hurt_from"], load(status["hurt_from"]))
    out["life_s"] = min((now - status["spawn_tick"]) * TICK_S, MEMORY_S)
    out["since_hit_s"] = min((now - status["hit_tick"]) * TICK_S, MEMORY_S)
    out["since_hurt_s"] = min((now - status["hurt_tick"]) * TICK_S, MEMORY_S)
    out["ctf"], out["slot"], out["team"] = setting.ctf, slot, status["side"] if setting.ctf else 0
    out["left_s"], out["score"] = (setting.most_ticks - now) * TICK_S, status["score"]
    out["side_scores"][0] = side_score(setting, match, slot)


@inline
def _note_others(setting: Setting, match: Match, slot: int, eyes: Vec, out: Record) -> None:
    own, centre, best = match.status[slot], load(match.players[slot]["position"]), -math.inf
    for row in range(len(match.status) - 1):
        other = (slot + 1 + row) % len(match.status)
        player, status = match.players[other], match.status[other]
        if status["present"] and status["side"] != own["side"]:
            out["other_enemy"][row], best = 1.0, max(best, side_score(setting, match, other))
        if own["hears"] >> other & 1:
            store(out["other_sound"][row], sound_of(match, other, eyes))
        if own["sees"] >> other & 1:
            out["other_seen"][row], out["other_carrying"][row] = 1.0, status["carrying"]
            store(out["other_offset"][row], sub(load(player["position"]), centre))
            store(out["other_velocity"][row], load(player["velocity"]))
            store(out["other_gaze"][row], load(status["gaze"]))
            for hand in range(2):
                out["other_weapon"][row, hand] = status["weapon"][hand]
    out["side_scores"][1] = best if best > -math.inf else 0.0


@inline
def _note_flags(scene: Scene, match: Match, slot: int, eyes: Vec, out: Record) -> None:
    """Everyone is told when a flag is taken, dropped or returned, but not where."""
    status = match.status[slot]
    for row in range(2):
        flag = match.flags[status["side"] ^ row]
        place, out["flag_state"][row] = load(flag["position"]), flag["state"]
        known = flag["state"] == HOME or flag["carrier"] == slot
        if known or (status["alive"] and in_sight(scene, eyes, load(status["gaze"]), place)):
            out["flag_known"][row] = 1.0
            store(out["flag_offset"][row], sub(place, load(match.players[slot]["position"])))


@inline
def _note_pickups(scene: Scene, setting: Setting, match: Match, slot: int, eyes: Vec, out: Record) -> None:
    centre, gaze = load(match.players[slot]["position"]), load(match.status[slot]["gaze"])
    for index in range(len(setting.pickups)):
        place, kind = load(setting.pickups[index]), int(setting.pickups[index, 3])
        offset = sub(place, centre)
        nearest_m = length(load(out["pickup_offset"][kind])) if out["pickup_seen"][kind] else PICKUP_SIGHT_M
        nearer = dot(offset, offset) < nearest_m * nearest_m
        if (
            nearer
            and match.pickup_ticks[index] <= match.world["ticks"]
            and in_sight(scene, eyes, gaze, place)
        ):
            out["pickup_seen"][kind] = 1.0
            store(out["pickup_offset"][kind], offset)


@inline
def _note_projectiles(scene: Scene, match: Match, slot: int, eyes: Vec, out: Record) -> None:
    status, centre, beyond_m = match.status[slot], load(match.players[slot]["position"]), -1.0
    for row in range(PROJECTILES_SEEN):
        nearest_m = math.inf
        for index in range(match.world["projectiles"]):
            shot = match.projectiles[index]
            place, hostile = load(shot["position"]), match.status[shot["owner"]]["side"] != status["side"]
            distance = length(sub(place, centre))
            if (
                hostile
                and beyond_m < distance < nearest_m
                and in_sight(scene, eyes, load(status["gaze"]), place)
            ):
                nearest_m, out["projectile_weapon"][row] = distance, shot["weapon"]
                store(out["projectile_offset"][row], sub(place, centre))
                store(out["projectile_direction"][row], load(shot["direction"]))
        beyond_m = nearest_m

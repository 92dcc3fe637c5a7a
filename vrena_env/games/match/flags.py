"""Taking, carrying, dropping, returning and capturing flags."""

import math

from vrena_env.arena.combat import CARRIED, DROPPED, HOME, NOBODY
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.compiled import inline
from vrena_env.engine.interface import Scene, cast_ray
from vrena_env.engine.vectors import DOWN, Vec, along, dot, load, store, sub
from vrena_env.games.flag_run.rules import FLAG_RADIUS_M
from vrena_env.games.match.perception import has_line_of_sight
from vrena_env.games.match.state import (
    CAPTURE,
    DROP,
    RETURN,
    TAKE,
    MatchSetting,
    MatchState,
    add_event,
    slot_in_turn,
)

RETURN_S = 30.0
"""A flag that lies this long goes home by itself, so that one out of reach cannot stall a match."""


@inline
def return_flag(setting: MatchSetting, match: MatchState, team: int) -> None:
    flag = match.flags[team]
    flag["state"] = HOME
    flag["carrier"] = NOBODY
    store(flag["position"], setting.bases[team])


@inline
def update_flag(scene: Scene, setting: MatchSetting, match: MatchState, team: int) -> None:
    """Play one tick of a team's flag: it is carried, returns by itself, or is touched by a player."""
    flag = match.flags[team]
    if flag["state"] == CARRIED:
        _carry(scene, setting, match, team)
        return
    place = load(flag["position"])
    if flag["state"] == DROPPED and match.world["ticks"] >= flag["return_tick"]:
        add_event(match, RETURN, NOBODY, team, place)
        return_flag(setting, match, team)
        return
    for turn in range(len(match.status)):
        slot = slot_in_turn(match, turn)
        status = match.status[slot]
        may_touch = status["side"] != team or flag["state"] == DROPPED
        if status["alive"] and may_touch and _touches(scene, load(match.players[slot]["position"]), place):
            if status["side"] == team:
                add_event(match, RETURN, slot, team, place)
                return_flag(setting, match, team)
            else:
                add_event(match, TAKE, slot, team, place)
                flag["state"] = CARRIED
                flag["carrier"] = slot
                status["carrying"] = True
            return


@inline
def _carry(scene: Scene, setting: MatchSetting, match: MatchState, team: int) -> None:
    """Move a flag with its carrier. It drops if the carrier has died, and is captured at the other base."""
    flag = match.flags[team]
    physics = setting.physics
    slot = flag["carrier"]
    status = match.status[slot]
    place = load(match.players[slot]["position"])
    store(flag["position"], place)
    if not status["alive"]:
        status["carrying"] = False
        add_event(match, DROP, slot, team, place)
        drop_m = cast_ray(scene, place, DOWN, max(place[1] - setting.lowest_m, 1e-3))
        if drop_m == math.inf:
            add_event(match, RETURN, NOBODY, team, place)
            return_flag(setting, match, team)
            return
        flag["state"] = DROPPED
        flag["carrier"] = NOBODY
        flag["return_tick"] = match.world["ticks"] + round(RETURN_S / TICK_S)
        standing = along(place, DOWN, drop_m - physics.half_axis_m - physics.radius_m)
        store(flag["position"], standing)
    elif _touches(scene, place, setting.bases[1 - team]):
        status["carrying"] = False
        status["to_go_m"] = 0.0
        status["score"] += 1
        match.flags[1 - team]["team_score"] += 1
        add_event(match, CAPTURE, slot, team, place)
        return_flag(setting, match, team)


@inline
def _touches(scene: Scene, centre: Vec, place: Vec) -> bool:
    offset = sub(place, centre)
    return dot(offset, offset) < FLAG_RADIUS_M**2 and has_line_of_sight(scene, centre, place)

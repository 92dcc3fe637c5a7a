"""Taking, carrying, dropping, returning and capturing flags."""

import math

from vrena_env.arena.combat import CARRIED, DROPPED, HOME, NOBODY
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.compiled import inline
from vrena_env.engine.interface import Scene, cast_ray
from vrena_env.engine.vectors import DOWN, Vec, along, dot, load, store, sub
from vrena_env.games.flag_run.rules import FLAG_RADIUS_M
from vrena_env.games.match.perception import in_line
from vrena_env.games.match.state import CAPTURE, DROP, RETURN, TAKE, Match, Setting, in_turn, tell

RETURN_S = 30.0
"""A flag that lies this long goes home by itself, so that one out of reach cannot stall a match."""


@inline
def send_home(setting: Setting, match: Match, team: int) -> None:
    flag = match.flags[team]
    flag["state"], flag["carrier"] = HOME, NOBODY
    store(flag["position"], setting.bases[team])


@inline
def tend_flag(scene: Scene, setting: Setting, match: Match, team: int) -> None:
    """One tick of a team's flag."""
    flag = match.flags[team]
    if flag["state"] == CARRIED:
        _carry(scene, setting, match, team)
        return
    place = load(flag["position"])
    if flag["state"] == DROPPED and match.world["ticks"] >= flag["return_tick"]:
        tell(match, RETURN, NOBODY, team, place)
        send_home(setting, match, team)
        return
    for turn in range(len(match.status)):
        slot = in_turn(match, turn)
        status = match.status[slot]
        wanted = status["side"] != team or flag["state"] == DROPPED
        if status["alive"] and wanted and _touches(scene, load(match.players[slot]["position"]), place):
            if status["side"] == team:
                tell(match, RETURN, slot, team, place)
                send_home(setting, match, team)
            else:
                tell(match, TAKE, slot, team, place)
                flag["state"], flag["carrier"], status["carrying"] = CARRIED, slot, True
            return


@inline
def _carry(scene: Scene, setting: Setting, match: Match, team: int) -> None:
    flag, physics = match.flags[team], setting.physics
    slot = flag["carrier"]
    status, place = match.status[slot], load(match.players[slot]["position"])
    store(flag["position"], place)
    if not status["alive"]:
        status["carrying"] = False
        tell(match, DROP, slot, team, place)
        drop_m = cast_ray(scene, place, DOWN, max(place[1] - setting.lowest_m, 1e-3))
        if drop_m == math.inf:
            tell(match, RETURN, NOBODY, team, place)
            send_home(setting, match, team)
            return
        flag["state"], flag["carrier"] = DROPPED, NOBODY
        flag["return_tick"] = match.world["ticks"] + round(RETURN_S / TICK_S)
        store(flag["position"], along(place, DOWN, drop_m - physics.half_axis_m - physics.radius_m))
    elif _touches(scene, place, setting.bases[1 - team]):
        status["carrying"], status["to_go_m"] = False, 0.0
        status["score"] += 1
        match.flags[1 - team]["team_score"] += 1
        tell(match, CAPTURE, slot, team, place)
        send_home(setting, match, team)


@inline
def _touches(scene: Scene, centre: Vec, place: Vec) -> bool:
    offset = sub(place, centre)
    return dot(offset, offset) < FLAG_RADIUS_M**2 and in_line(scene, centre, place)

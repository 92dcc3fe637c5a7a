"""Spawning and dying, and the scores that come of it."""

import math

from vrena_env.arena.combat import FULL_HEALTH, NOBODY, PISTOL
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.interface import Scene
from vrena_env.engine.vectors import FORWARD, ZERO, Vec, length, load, store, sub, unit
from vrena_env.games.match.state import KILL, LONG_AGO, SPAWN, Match, Setting, tell
from vrena_env.locomotion.body import stand
from vrena_env.locomotion.spawning import draw, put, spawn_point

RESPAWN_S = 5.0
_SPAWN_DRAWS = 3


@subroutine
def spawn(scene: Scene, setting: Setting, match: Match, slot: int) -> None:
    """Begin a life at the safest of a few drawn places, facing about toward the arena's middle."""
    player, status, generator = match.players[slot], match.status[slot], match.world["generator"]
    centre, safest_m = ZERO, -1.0
    for _ in range(_SPAWN_DRAWS):
        drawn = spawn_point(scene, setting.physics, setting.spawns[slot % 2], generator)
        if _nearest_other_m(match, drawn) > safest_m:
            centre, safest_m = drawn, _nearest_other_m(match, drawn)
    put(scene, setting.physics, player, centre)
    x, _, z = sub(setting.middle, centre)
    heading = math.atan2(x, z) + draw(generator) - 0.5
    facing = unit((math.sin(heading), 0.0, math.cos(heading)), FORWARD)
    stand(setting.physics, player, facing)
    store(status["gaze"], facing)
    store(status["eyes"], (0.0, setting.physics.eye_m, 0.0))
    store(status["hurt_from"], ZERO)
    status["alive"], status["health"], status["spawn_tick"] = True, FULL_HEALTH, match.world["ticks"]
    status["hurt_by"], status["hurt_tick"] = NOBODY, LONG_AGO
    for hand in range(2):
        status["weapon"][hand], status["ready_tick"][hand] = PISTOL, 0
    tell(match, SPAWN, slot, NOBODY, centre)


@subroutine
def die(match: Match, slot: int) -> None:
    """The last blow gets the point. One's own splash costs a point, and so does a fall out of the arena."""
    player, status = match.players[slot], match.status[slot]
    killer = status["hurt_by"] if status["health"] <= 0 else slot
    match.status[killer]["score"] += -1 if killer == slot else 1
    match.status[killer]["kills"] += killer != slot
    status["deaths"] += 1
    status["alive"], status["health"], status["hurt_by"] = False, 0, killer
    status["spawn_tick"] = match.world["ticks"] + round(RESPAWN_S / TICK_S)
    store(player["velocity"], ZERO)
    for hand in range(2):
        player["button"][hand] = player["hooked"][hand] = status["trigger"][hand] = False
        store(player["anchor"][hand], ZERO)
    tell(match, KILL, killer, slot, load(player["position"]))


@inline
def _nearest_other_m(match: Match, place: Vec) -> float:
    nearest_m = 1e9
    for slot in range(len(match.status)):
        if match.status[slot]["alive"]:
            nearest_m = min(nearest_m, length(sub(load(match.players[slot]["position"]), place)))
    return nearest_m

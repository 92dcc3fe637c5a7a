"""The four weapons: shots, projectiles, splash and damage."""

import math

from vrena_env.arena.combat import NOBODY, WEAPONS
from vrena_env.arena.physics import TICK_S, Constants
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.interface import Scene, cast_ray
from vrena_env.engine.vectors import Vec, along, clamp, dot, length, load, scale, store, sub, unit
from vrena_env.games.match.perception import GUNFIRE, in_line, make_noise, roughly
from vrena_env.games.match.state import HURT, IMPACT, SHOT, Match, tell

RANGE_M = 100.0
MOST_IN_FLIGHT = 32  # For each player. Two plasma guns keep up 24 over the whole range.
_OFF_WALL_M = 0.05  # A shot ends this far before a wall, so that its splash is on the near side.


@inline
def flight_s(kind: int, distance_m: float) -> float:
    return distance_m / WEAPONS[kind].speed_mps


@subroutine
def shoot(scene: Scene, physics: Constants, match: Match, slot: int, hand: int, muzzle: Vec) -> None:
    status, world = match.status[slot], match.world
    kind, aim = status["weapon"][hand], unit(load(match.players[slot]["aim"][hand]))
    status["ready_tick"][hand] = world["ticks"] + round(WEAPONS[kind].interval_s / TICK_S)
    make_noise(match, slot, GUNFIRE)
    tell(match, SHOT, slot, NOBODY, muzzle, 0, hand, kind)
    free_m = clamp(cast_ray(scene, muzzle, aim, RANGE_M) - _OFF_WALL_M, 0.0, RANGE_M)
    if WEAPONS[kind].speed_mps == math.inf:
        struck, distance = _first_enemy(physics, match, slot, muzzle, aim, free_m)
        end = along(muzzle, aim, distance)
        _land(scene, physics, match, slot, hand, kind, world["ticks"], struck, end, aim)
    elif world["projectiles"] < len(match.projectiles):
        shot = match.projectiles[world["projectiles"]]
        world["projectiles"] += 1
        shot["owner"], shot["hand"], shot["weapon"] = slot, hand, kind
        shot["left_m"], shot["fired_tick"] = free_m, world["ticks"]
        store(shot["position"], muzzle)
        store(shot["direction"], aim)


@subroutine
def fly(scene: Scene, physics: Constants, match: Match) -> None:
    """Move each projectile for a tick, along its whole stretch so that it skips no one."""
    for index in range(match.world["projectiles"] - 1, -1, -1):
        shot = match.projectiles[index]
        start, direction = load(shot["position"]), load(shot["direction"])
        owner, hand, kind = shot["owner"], shot["hand"], shot["weapon"]
        stretch_m = min(WEAPONS[kind].speed_mps * TICK_S, shot["left_m"])
        struck, distance = _first_enemy(physics, match, owner, start, direction, stretch_m)
        end = along(start, direction, distance)
        store(shot["position"], end)
        shot["left_m"] -= distance
        if struck != NOBODY or shot["left_m"] <= 0:
            _land(scene, physics, match, owner, hand, kind, shot["fired_tick"], struck, end, direction)
            match.world["projectiles"] -= 1
            match.projectiles[index] = match.projectiles[match.world["projectiles"]]


@inline
def from_axis(physics: Constants, centre: Vec, point: Vec) -> Vec:
    """The shortest vector from a body's upright axis to a point."""
    x, y, z = sub(point, centre)
    return x, y - clamp(y, -physics.half_axis_m, physics.half_axis_m), z


@inline
def distance_to_body(physics: Constants, centre: Vec, origin: Vec, direction: Vec) -> float:
    """Along a unit direction to a capsule, which is a cylinder and two balls; or inf."""
    if length(from_axis(physics, centre, origin)) <= physics.radius_m:
        return 0.0
    x, y, z = sub(origin, centre)
    nearest = _distance_to_ball((x, 0.0, z), (direction[0], 0.0, direction[2]), physics.radius_m)
    if not (nearest < math.inf and abs(y + nearest * direction[1]) <= physics.half_axis_m):
        nearest = math.inf
    for cap in -physics.half_axis_m, physics.half_axis_m:
        nearest = min(nearest, _distance_to_ball((x, y - cap, z), direction, physics.radius_m))
    return nearest


@inline
def _distance_to_ball(offset: Vec, direction: Vec, radius: float) -> float:
    a, b, c = dot(direction, direction), dot(offset, direction), dot(offset, offset) - radius * radius
    return (-b - math.sqrt(b * b - a * c)) / a if b < 0 <= c and b * b >= a * c else math.inf


@inline
def _first_enemy(
    physics: Constants, match: Match, shooter: int, origin: Vec, direction: Vec, reach: float
) -> tuple[int, float]:
    struck = NOBODY
    for slot in range(len(match.status)):
        if match.status[slot]["alive"] and match.status[slot]["side"] != match.status[shooter]["side"]:
            distance = distance_to_body(physics, load(match.players[slot]["position"]), origin, direction)
            if distance <= reach:
                struck, reach = slot, distance
    return struck, reach


@subroutine
def _land(
    scene: Scene,
    physics: Constants,
    match: Match,
    shooter: int,
    hand: int,
    kind: int,
    fired_tick: int,
    struck: int,
    place: Vec,
    direction: Vec,
) -> None:
    """Splash reaches enemies and the shooter, where no wall is in the way. Teammates are spared."""
    weapon, dealt = WEAPONS[kind], 0
    for slot in range(len(match.status)):
        player, status = match.players[slot], match.status[slot]
        exposed = slot == shooter or status["side"] != match.status[shooter]["side"]
        if not (status["alive"] and exposed and (slot == struck or weapon.splash_m > 0)):
            continue
        centre, share, away = load(player["position"]), 1.0, direction
        if slot != struck:
            gap_m = max(length(from_axis(physics, centre, place)) - physics.radius_m, 0.0)
            if gap_m >= weapon.splash_m or not in_line(scene, place, centre):
                continue
            share, away = 1 - gap_m / weapon.splash_m, unit(sub(centre, place), direction)
        store(player["velocity"], along(load(player["velocity"]), away, share * weapon.shove_mps))
        damage = math.ceil(share * weapon.splash_damage) + (weapon.damage if slot == struck else 0)
        damage = _hurt(match, shooter, slot, damage, scale(away, -1.0))
        dealt += damage if slot != shooter else 0
    tell(match, IMPACT, shooter, struck, place, dealt, hand, kind, fired_tick)


@inline
def _hurt(match: Match, shooter: int, slot: int, damage: int, source: Vec) -> int:
    """The health that is lost. Death waits for the tick's end, so two players can kill each other."""
    status, lost = match.status[slot], min(damage, match.status[slot]["health"])
    if lost > 0:
        status["health"] -= lost
        status["hurt_by"], status["hurt_tick"] = shooter, match.world["ticks"]
        store(status["hurt_from"], roughly(source))
        if slot != shooter:
            match.status[shooter]["hit_tick"] = match.world["ticks"]
        tell(match, HURT, shooter, slot, load(match.players[slot]["position"]), lost)
    return lost

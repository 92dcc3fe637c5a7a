"""A picture of a match: armed players, shots, blasts, pickups, and flags wherever they are."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena, Flag, Team
from vrena_env.arena.combat import CARRIED, PISTOL, RAILGUN, ROCKET, TEAMS, WEAPON_NAMES, WEAPONS
from vrena_env.engine.vectors import (
    DOWN,
    FORWARD,
    Quat,
    Vec,
    add,
    along,
    length,
    load,
    looking_along,
    rotate,
    scale,
    sub,
    unit,
)
from vrena_env.rendering.avatar import TEAM_PAINTS, Avatar, as_seen_from, hand_size
from vrena_env.rendering.camera import Camera
from vrena_env.rendering.props import UPRIGHT, Paint, Props, Spot
from vrena_env.rendering.renderer import render

AFTERGLOW_S = 0.6
"""How long a shot or a death can be seen after it is over."""
WEAPON_PAINTS = (
    Paint(255, 250, 225, 1),
    Paint(60, 255, 170, 1),
    Paint(225, 90, 255, 1),
    Paint(255, 150, 40, 1),
)
_BARRELS_M = (0.3, 0.03), (0.75, 0.035), (0.42, 0.075), (0.6, 0.095)  # Length and radius.
_TRACER_S = {PISTOL: 0.07, RAILGUN: 0.4}
_TRACER_WIDTHS = {PISTOL: 1, RAILGUN: 3}
_BLAST_S = 0.3
_STEEL = Paint(46, 50, 62)
_HEALTH = Paint(50, 225, 90, 0.7)
_WHITE = Paint(250, 250, 250, 0.6)
_SHARDS = np.random.default_rng(0).normal(0, 1, (14, 3))


class ArmedAvatar(NamedTuple):
    """A living player, and the weapon in each of its hands."""

    avatar: Avatar
    weapons: Sequence[int]


class VisibleShot(NamedTuple):
    """A shot that is in flight or has just ended. Its age counts from when it was fired."""

    weapon: int
    muzzle: Vec
    impact: Vec
    flight_s: float
    age_s: float


class Death(NamedTuple):
    position: Vec
    team: Team
    age_s: float


class Fight(NamedTuple):
    """What there is to see of a match at one moment."""

    living: Sequence[ArmedAvatar]
    shots: Sequence[VisibleShot]
    deaths: Sequence[Death]
    stocked: Sequence[bool] | np.ndarray
    """For each of the arena's pickups."""
    flags: Sequence[tuple[int, Vec]]
    """The state and the position of blue's and red's. A deathmatch has none."""


def team_shown(ctf: bool, slot: int, followed: int) -> Team:
    """The colour of a slot. In a deathmatch the followed player is blue, and all its enemies are red."""
    return TEAMS[slot % 2 if ctf else slot != followed]


def render_fight(
    arena: Arena, camera: Camera, fight: Fight, size: tuple[int, int], time_s: float
) -> np.ndarray:
    """A picture of a match, as `render` gives it."""
    standing = [
        Flag(team=team, position=along(position, DOWN, arena.physics.height_m / 2))
        for team, (state, position) in zip(TEAMS, fight.flags, strict=False)
        if state != CARRIED
    ]
    avatars = [each.avatar for each in fight.living]
    return render(arena, camera, avatars, size, time_s, partial(_draw_fight, arena, fight, time_s), standing)


def _draw_fight(arena: Arena, fight: Fight, time_s: float, props: Props) -> None:
    """Draw all but the figures and the flags that stand."""
    for avatar, weapons in fight.living:
        size = hand_size(as_seen_from(props.eye, avatar, arena.physics), arena.physics)
        for hand, weapon in zip(avatar.hands, weapons, strict=True):
            _draw_weapon(props, weapon, hand.position, hand.rotation, size)
    for pickup, there in zip(arena.pickups, fight.stocked, strict=False):
        props.block(pickup.position, UPRIGHT, (0.6, 0.05, 0.6), _STEEL, squareness=0)
        if there:
            _draw_pickup(props, pickup.kind, load(arena.standing_at(pickup.position)), time_s)
    for team, (state, position) in zip(TEAMS, fight.flags, strict=False):
        if state == CARRIED:
            _draw_pennant(props, team, add(position, (0.0, arena.physics.height_m / 2, 0.0)), time_s)
    for shot in fight.shots:
        if shot.weapon in _TRACER_S:
            _draw_tracer(props, shot)
        elif shot.age_s < shot.flight_s:
            _draw_projectile(props, shot)
        else:
            _draw_blast(props, shot)
    for position, team, age_s in fight.deaths:
        for shard in _SHARDS:
            place = along(along(position, load(shard), 0.3 + 3 * age_s), DOWN, 5 * age_s**2)
            props.spark(place, 0.2 * (1.01 - age_s / AFTERGLOW_S), TEAM_PAINTS[team]._replace(glow=0.6))


def _draw_weapon(props: Props, weapon: int, grip: Vec, rotation: Quat, size: float) -> None:
    length_m, radius_m = _BARRELS_M[weapon]
    start = along(grip, rotate(rotation, (0.0, 0.1, 0.06)), size)
    end = along(grip, rotate(rotation, (0.0, 0.1, -length_m)), size)
    props.limb(start, end, radius_m * size, 0.8 * radius_m * size, _STEEL)
    for share in (0.95,) if weapon == PISTOL else (0.35, 0.65, 0.95):
        ring = scale((1.25 * radius_m, 1.25 * radius_m, 0.035), size)
        props.block(along(start, sub(end, start), share), rotation, ring, WEAPON_PAINTS[weapon], squareness=0)


def _draw_pickup(props: Props, kind: str, centre: Vec, time_s: float) -> None:
    """Draw a pickup that turns and bobs."""
    heading = math.sin(1.5 * time_s), 0.0, math.cos(1.5 * time_s)
    centre = along(centre, DOWN, 0.08 * math.sin(2.5 * time_s))
    rotation = looking_along(heading)
    if kind == "health":
        paint = _HEALTH
        props.block(centre, rotation, (0.42, 0.14, 0.14), paint, squareness=1)
        props.block(centre, rotation, (0.14, 0.42, 0.14), paint, squareness=1)
    else:
        weapon = WEAPON_NAMES.index(kind)
        paint = WEAPON_PAINTS[weapon]
        _draw_weapon(props, weapon, along(centre, heading, -_BARRELS_M[weapon][0]), rotation, 2.0)
    _glow(props, centre, 1.9, paint, 0.9)


def _draw_pennant(props: Props, team: Team, crown: Vec, time_s: float) -> None:
    """A carried flag flies above its carrier's head, out of the carrier's own view."""
    foot = along(crown, DOWN, -0.1)
    top = along(crown, DOWN, -1.1)
    props.line(foot, top, 0.03, 0.03, _WHITE)
    x, _, z = unit(sub(props.eye, crown), FORWARD)
    side = unit((z + 0.2 * math.sin(9 * time_s), 0.0, -x), FORWARD)
    cloth = along(along(top, DOWN, 0.3), side, 0.45)
    paint = TEAM_PAINTS[team]._replace(glow=0.8)
    props.block(cloth, looking_along(side), (0.03, 0.3, 0.45), paint, squareness=1)


def _draw_tracer(props: Props, shot: VisibleShot) -> None:
    """Draw the fading trace of a hitscan shot."""
    strength = 1 - shot.age_s / _TRACER_S[shot.weapon]
    if strength <= 0:
        return
    paint = WEAPON_PAINTS[shot.weapon]
    width = _TRACER_WIDTHS[shot.weapon] * strength
    path = sub(shot.impact, shot.muzzle)
    start = along(shot.muzzle, unit(path), min(0.5, length(path)))
    start_radius = width * max(0.008, 0.8 * props.pixel_m(start))
    end_radius = width * max(0.008, 0.8 * props.pixel_m(shot.impact))
    props.line(start, shot.impact, start_radius, end_radius, paint, widest=0.04)
    props.spark(shot.impact, 0.1 * width, paint)
    _glow(props, shot.impact, 0.9, paint, strength)


def _draw_projectile(props: Props, shot: VisibleShot) -> None:
    paint = WEAPON_PAINTS[shot.weapon]
    path = sub(shot.impact, shot.muzzle)
    nose = along(shot.muzzle, path, max(shot.age_s, 0) / shot.flight_s)
    tail = along(shot.muzzle, path, max(shot.age_s - 0.04, 0) / shot.flight_s)
    radius_m = max(0.16 if shot.weapon == ROCKET else 0.1, 1.5 * props.pixel_m(nose))
    props.line(nose, tail, radius_m, radius_m / 4, paint, widest=0.1)
    _glow(props, nose, 2.5, paint, 0.7)


def _draw_blast(props: Props, shot: VisibleShot) -> None:
    progress = (shot.age_s - shot.flight_s) / _BLAST_S
    if progress >= 1:
        return
    paint = WEAPON_PAINTS[shot.weapon]
    hot = paint._replace(green=paint.green + 90 * (1 - progress))
    reach_m = WEAPONS[shot.weapon].splash_m
    for shard in _SHARDS if shot.weapon == ROCKET else _SHARDS[:5]:
        place = along(shot.impact, load(shard), reach_m * 0.3 * math.sqrt(progress))
        props.spark(place, reach_m * 0.13 * (1.01 - progress), hot)
    _glow(props, shot.impact, reach_m, paint, 2 * (1 - progress))


def _glow(props: Props, centre: Vec, radius_m: float, paint: Paint, strength: float) -> None:
    """Light the surfaces around a point in a paint's colour."""
    gain = scale((paint.red - 60, paint.green - 60, paint.blue - 60), strength / 200)
    props.spots.append(Spot(centre, radius_m, gain))

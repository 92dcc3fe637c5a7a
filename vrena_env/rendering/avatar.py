"""A player's figure. A recording has at most a head and hands, so the rest is posed to fit them."""

import math
from typing import NamedTuple

from vrena_env.arena.arena import Team
from vrena_env.arena.physics import Physics
from vrena_env.engine.vectors import (
    DOWN,
    FORWARD,
    ZERO,
    Quat,
    Vec,
    add,
    along,
    clamp,
    dot,
    length,
    looking_along,
    rotate,
    scale,
    sub,
    unit,
)
from vrena_env.rendering.props import Paint, Props, Spot

TEAM_PAINTS = {"blue": Paint(28, 118, 255), "red": Paint(245, 52, 44)}
ROPE = Paint(255, 226, 64, glow=0.85)
_SHELL = Paint(244, 246, 250)
_JOINT = Paint(52, 58, 74)
_VISOR = Paint(14, 18, 30)
_GLOVE = Paint(255, 134, 24, glow=0.2)
_EYES = Paint(120, 250, 255, glow=1)

# The measures of a figure of size 1.
LEG_M = 0.86
ANKLE_HEIGHT_M = 0.1
HIP_HEIGHT_M = 0.92
HIP_OUT_M = 0.1
_ARM_BONE_M = 0.25
_MUZZLE_M = 0.24
_HALF_WIDTH_M = 0.325
_CROWN_M = 0.193  # From the eyes to the top of the head.

_FIRST_PERSON_HAND_SIZE = 0.62  # At full size, the player's own hands would hide much of its view.
_SIDES = -1, 1


class Hand(NamedTuple):
    position: Vec
    rotation: Quat
    anchor: Vec | None = None


class Foot(NamedTuple):
    sole: Vec
    """The point of the sole that is under the ankle."""
    rotation: Quat


class Legs(NamedTuple):
    """A walker's lower body."""

    hips: Vec
    heading: Vec
    """The way that the hips point, on the level."""
    feet: tuple[Foot, Foot]
    crouch_m: float
    """How far the head and hands are drawn below their places, so that the knees can bend."""


class Avatar(NamedTuple):
    """One player at one moment, in the world's frame."""

    position: Vec
    velocity: Vec
    head_position: Vec
    head_rotation: Quat
    hands: tuple[Hand, Hand]
    facing: Vec
    """The way that the chest points, on the level."""
    team: Team = "blue"
    seen_from_inside: bool = False
    """The camera is in its head, so only the forearms and what they hold are drawn."""
    legs: Legs | None = None
    """A walker's. A player without them has hook guns, and legs that stand or trail."""
    armed: bool = True
    """Whether its hands hold anything."""


class _Frame(NamedTuple):
    """A body part's own axes: right, up and back."""

    origin: Vec
    rotation: Quat
    size: float
    girth: float = 1.0
    """Widens it to the right and the back."""

    def at(self, right: float, up: float, back: float) -> Vec:
        return along(self.origin, rotate(self.rotation, self._widened((right, up, back))), self.size)

    def block(self, props: Props, centre: Vec, size: Vec, paint: Paint, squareness: float = 0.7) -> None:
        props.block(self.at(*centre), self.rotation, scale(self._widened(size), self.size), paint, squareness)

    def _widened(self, vector: Vec) -> Vec:
        return vector[0] * self.girth, vector[1], vector[2] * self.girth


def figure_size(physics: Physics) -> float:
    """The figure's scale. It is 1 for a person whose eyes are 1.7 m above the floor."""
    return (physics.height_m / 2 + physics.eye_m) / 1.7


def walker_girth(physics: Physics) -> float:
    """How much broader than a person a walker is, so that its shoulders span most of the player's width."""
    return min(0.75 * physics.radius_m / (_HALF_WIDTH_M * figure_size(physics)), 1.45)


def hand_size(avatar: Avatar, physics: Physics) -> float:
    """The scale of the hands, and of what they hold."""
    return _FIRST_PERSON_HAND_SIZE if avatar.seen_from_inside else figure_size(physics)


def middle_joint(root: Vec, tip: Vec, bone_m: float, bend: Vec) -> Vec:
    """Inverse kinematics for two equal bones: the elbow or knee, on the side of `bend`.

    A tip out of reach stretches the limb, because a hand must be shown where it was.
    """
    line = sub(tip, root)
    axis = unit(line, DOWN)
    outward = unit(along(bend, axis, -dot(bend, axis)))
    out_m = math.sqrt(max(bone_m**2 - dot(line, line) / 4, 0.0))
    return along(along(root, line, 0.5), outward, out_m)


def as_seen_from(eye: Vec, avatar: Avatar, physics: Physics) -> Avatar:
    """The avatar as a camera is to draw it. One that the camera is inside would fill the picture."""
    size = figure_size(physics)
    x, y, z = sub(eye, avatar.head_position)
    if avatar.seen_from_inside or (math.hypot(x, z) < 0.45 * size and -1.5 * size < y < 0.45 * size):
        return avatar._replace(seen_from_inside=True)
    if avatar.legs is None:
        return avatar
    crouch_m = avatar.legs.crouch_m
    left, right = (hand._replace(position=along(hand.position, DOWN, crouch_m)) for hand in avatar.hands)
    return avatar._replace(head_position=along(avatar.head_position, DOWN, crouch_m), hands=(left, right))


def draw_avatar(props: Props, avatar: Avatar, physics: Physics, above_floor_m: float) -> None:
    """`above_floor_m` runs from the body's centre straight down, and is infinite over a void."""
    if avatar.legs is None:
        _draw_hook_player(props, avatar, physics, above_floor_m)
    else:
        _draw_walker(props, avatar, avatar.legs, physics)
    if above_floor_m < math.inf:
        darkness = -0.32 - 0.4 / (1 + above_floor_m / 4)
        radius_m = figure_size(physics) * (0.8 + min(above_floor_m, 12) / 20)
        props.spots.append(Spot(along(avatar.position, DOWN, above_floor_m), radius_m, (darkness,) * 3))


def _draw_hook_player(props: Props, avatar: Avatar, physics: Physics, above_floor_m: float) -> None:
    size = figure_size(physics)
    team = TEAM_PAINTS[avatar.team]
    airborne = clamp((above_floor_m - 0.55 * physics.height_m) / (0.8 * size), 0.0, 1.0)
    # In the air the body trails behind the head, as it would on a rope.
    trail = scale((avatar.velocity[0], 0.0, avatar.velocity[2]), -airborne / (length(avatar.velocity) + 9))
    head = _Frame(avatar.head_position, avatar.head_rotation, size)
    chest = _Frame(_neck(head), _leaning(avatar.facing, unit(along(DOWN, trail, 0.9))), size)
    for side, hand in zip(_SIDES, avatar.hands, strict=True):
        grip = _Frame(hand.position, hand.rotation, hand_size(avatar, physics))
        _draw_arm(props, chest, grip, side, team, whole=not avatar.seen_from_inside)
        _draw_hook_gun(props, grip, hand.anchor)
    if avatar.seen_from_inside:
        return

    _draw_head(props, head, team)
    _draw_trunk(props, chest, team)
    chest.block(props, (0, -0.55, 0), (0.165, 0.1, 0.125), team)
    floor_y = avatar.position[1] - min(above_floor_m, physics.height_m / 2)
    toes = unit(along(rotate(chest.rotation, FORWARD), DOWN, 0.8 * airborne), FORWARD)
    for side in _SIDES:
        hip = chest.at(HIP_OUT_M * side, -0.6, 0)
        x, _, z = chest.at(0.19 * side, -0.6, 0.08 * side)
        standing = x, clamp(floor_y + ANKLE_HEIGHT_M * size, hip[1] - 1.1 * size, hip[1] - 0.2 * size), z
        hanging = along(chest.at(0.14 * side, -1.3 + 0.07 * side, 0.16 + 0.1 * side), trail, 0.2 * size)
        ankle = add(scale(standing, 1 - airborne), scale(hanging, airborne))
        bend = rotate(chest.rotation, (0.15 * side, 0.0, -1.0))
        _draw_leg(props, hip, _Frame(ankle, looking_along(toes), size), bend, team)


def _draw_walker(props: Props, avatar: Avatar, legs: Legs, physics: Physics) -> None:
    size = figure_size(physics)
    girth = walker_girth(physics)
    team = TEAM_PAINTS[avatar.team]
    neck = _neck(_Frame(avatar.head_position, avatar.head_rotation, size))
    spine = unit(sub(legs.hips, neck), DOWN)
    chest = _Frame(neck, _leaning(avatar.facing, spine), size, girth)
    if avatar.armed or not avatar.seen_from_inside:
        for side, hand in zip(_SIDES, avatar.hands, strict=True):
            grip = _Frame(hand.position, hand.rotation, hand_size(avatar, physics))
            _draw_arm(props, chest, grip, side, team, whole=not avatar.seen_from_inside)
    if avatar.seen_from_inside:
        return

    # The head grows, and then its helmet rises, until the figure is as tall as the arena's player.
    above_eyes_m = physics.height_m / 2 - physics.eye_m
    head_size = clamp(above_eyes_m / _CROWN_M, 0.7 * size, 1.25 * size)
    dome = clamp(above_eyes_m / head_size - _CROWN_M, 0.0, 0.15)
    _draw_head(props, _Frame(avatar.head_position, avatar.head_rotation, head_size), team, dome)
    _draw_trunk(props, chest, team)
    pelvis = _Frame(legs.hips, _leaning(legs.heading, spine), size, girth)
    pelvis.block(props, (0, 0.06, 0), (0.165, 0.11, 0.125), team)
    for side, foot in zip(_SIDES, legs.feet, strict=True):
        ankle = along(foot.sole, DOWN, -ANKLE_HEIGHT_M * size)
        bend = rotate(pelvis.rotation, (0.12 * side, 0.25, -1.0))
        boot = _Frame(ankle, foot.rotation, size, math.sqrt(girth))
        _draw_leg(props, pelvis.at(HIP_OUT_M * side, 0, 0), boot, bend, team)


def _neck(head: _Frame) -> Vec:
    return along(head.at(0, -0.08, 0.05), DOWN, 0.1 * head.size)


def _leaning(facing: Vec, down: Vec) -> Quat:
    """The rotation that faces along `facing`, tipped the shortest way until its −Y is `down`."""
    _, y, _, w = looking_along(unit((facing[0], 0.0, facing[2]), FORWARD))
    tip_x, tip_z, tip_w = unit((-down[2], down[0], 1 - down[1]))
    return tip_x * w - tip_z * y, tip_w * y, tip_x * y + tip_z * w, tip_w * w


def _draw_head(props: Props, head: _Frame, team: Paint, dome: float = 0.0) -> None:
    """`dome` raises the top of the helmet."""
    head.block(props, (0, 0.02 + dome / 2, 0.03), (0.15, 0.155 + dome / 2, 0.165), _SHELL, 0.25)
    head.block(props, (0, 0.005, -0.075), (0.13, 0.075, 0.105), _VISOR)
    head.block(props, (0, 0.01, -0.13), (0.105, 0.026, 0.06), _EYES, 1)
    head.block(props, (0, 0.055 + dome / 2, 0.055), (0.042, 0.138 + dome / 2, 0.16), team, 0.3)
    head.block(props, (0, 0.0, 0.04), (0.172, 0.06, 0.06), team)


def _draw_trunk(props: Props, chest: _Frame, team: Paint) -> None:
    waist_m = 0.125 * chest.size * chest.girth
    props.limb(chest.at(0, 0.06, 0), chest.at(0, -0.46, 0), 0.055 * chest.size, waist_m, _JOINT)
    chest.block(props, (0, -0.2, 0), (0.2, 0.18, 0.135), _SHELL)
    chest.block(props, (0, -0.18, -0.07), (0.13, 0.1, 0.085), team)
    chest.block(props, (0, -0.21, 0.15), (0.14, 0.17, 0.08), team, 1)
    chest.block(props, (0, -0.2, 0.21), (0.03, 0.1, 0.03), _EYES, 1)


def _draw_arm(props: Props, chest: _Frame, grip: _Frame, side: int, team: Paint, *, whole: bool) -> None:
    """An arm that is not `whole` begins at the elbow."""
    shoulder = chest.at(0.235 * side, -0.1, 0)
    wrist = grip.at(0, -0.01, 0.06)
    bend = rotate(chest.rotation, (0.7 * side, -1.0, 0.4))
    elbow = middle_joint(shoulder, wrist, _ARM_BONE_M * chest.size, bend)
    if whole:
        thickness = chest.size * chest.girth
        props.ball(shoulder, 0.09 * thickness, team)
        props.limb(shoulder, elbow, 0.062 * thickness, 0.052 * chest.size, _SHELL)
        props.ball(elbow, 0.064 * chest.size, _JOINT)
    cuff = along(wrist, unit(sub(elbow, wrist)), 0.1 * grip.size)
    props.limb(elbow, wrist, (0.058 if whole else 0.04) * grip.size, 0.048 * grip.size, _SHELL)
    props.limb(cuff, wrist, 0.064 * grip.size, 0.06 * grip.size, team)
    grip.block(props, ZERO, (0.07, 0.075, 0.088), _GLOVE)


def _draw_hook_gun(props: Props, grip: _Frame, anchor: Vec | None) -> None:
    breech = grip.at(0, 0.045, -0.02)
    muzzle = grip.at(0, 0.035, -_MUZZLE_M)
    props.limb(breech, grip.at(0, 0.035, 0.04 - _MUZZLE_M), 0.048 * grip.size, 0.036 * grip.size, _JOINT)
    props.ball(muzzle, 0.03 * grip.size, _GLOVE if anchor is None else ROPE)
    if anchor is None:
        return
    near_radius = max(0.014 * grip.size, 1.1 * props.pixel_m(muzzle))
    far_radius = max(0.014 * grip.size, 1.1 * props.pixel_m(anchor))
    props.line(muzzle, anchor, near_radius, far_radius, ROPE)
    props.spark(anchor, max(0.14, 4 * props.pixel_m(anchor)), ROPE)
    props.spots.append(Spot(anchor, 0.9, (1.0, 0.7, -0.2)))


def _draw_leg(props: Props, hip: Vec, boot: _Frame, bend: Vec, team: Paint) -> None:
    """`boot` is at the ankle, and the knee bends toward `bend`."""
    thickness = boot.size * boot.girth
    knee = middle_joint(hip, boot.origin, LEG_M / 2 * boot.size, bend)
    props.limb(hip, knee, 0.1 * thickness, 0.07 * thickness, _SHELL)
    props.ball(knee, 0.078 * thickness, _JOINT)
    props.limb(knee, boot.origin, 0.07 * thickness, 0.056 * thickness, _SHELL)
    boot.block(props, (0, -0.035, -0.05), (0.07, 0.065, 0.145), team)

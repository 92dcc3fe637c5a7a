"""A player's figure. Only the head and hands are known, so the rest of the body is posed to fit them."""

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
_SHELL, _JOINT, _VISOR = Paint(244, 246, 250), Paint(52, 58, 74), Paint(14, 18, 30)
_GLOVE, _EYES = Paint(255, 134, 24, glow=0.2), Paint(120, 250, 255, glow=1)
_ARM_BONE_M, _LEG_BONE_M, _MUZZLE_M = 0.25, 0.43, 0.24


class Hand(NamedTuple):
    position: Vec
    rotation: Quat
    anchor: Vec | None = None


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
    """The camera is in its head, so only forearms, hands and ropes are drawn."""


class _Frame(NamedTuple):
    """A body part's own axes: right, up and back."""

    origin: Vec
    rotation: Quat
    size: float

    def at(self, right: float, up: float, back: float) -> Vec:
        return along(self.origin, rotate(self.rotation, (right, up, back)), self.size)

    def block(self, props: Props, centre: Vec, size: Vec, paint: Paint, squareness: float = 0.7) -> None:
        props.block(self.at(*centre), self.rotation, scale(size, self.size), paint, squareness)


def figure_size(physics: Physics) -> float:
    """The figure's scale. It is 1 for a person whose eyes are 1.7 m above the floor."""
    return (physics.height_m / 2 + physics.eye_m) / 1.7


def middle_joint(root: Vec, tip: Vec, bone_m: float, bend: Vec) -> Vec:
    """Inverse kinematics for two equal bones: the elbow or knee, on the side of `bend`.

    A tip out of reach stretches the limb, because a hand must be shown where it was.
    """
    line = sub(tip, root)
    axis = unit(line, DOWN)
    out = math.sqrt(max(bone_m**2 - dot(line, line) / 4, 0.0))
    return along(along(root, line, 0.5), unit(along(bend, axis, -dot(bend, axis))), out)


def draw_avatar(props: Props, avatar: Avatar, physics: Physics, above_floor_m: float) -> None:
    """`above_floor_m` runs from the body's centre straight down, and is infinite over a void."""
    size = figure_size(physics)
    airborne = clamp((above_floor_m - 0.55 * physics.height_m) / (0.8 * size), 0.0, 1.0)
    head = _Frame(avatar.head_position, avatar.head_rotation, size)
    # In the air the body trails behind the head, as it would on a rope.
    trail = scale((avatar.velocity[0], 0.0, avatar.velocity[2]), -airborne / (length(avatar.velocity) + 9))
    neck = along(head.at(0, -0.08, 0.05), DOWN, 0.1 * size)
    chest = _Frame(neck, _leaning(avatar.facing, unit(along(DOWN, trail, 0.9))), size)
    team = TEAM_PAINTS[avatar.team]
    for side, hand in zip((-1, 1), avatar.hands, strict=True):
        _draw_arm(props, chest, hand, side, team, whole=not avatar.seen_from_inside)
    if not avatar.seen_from_inside:
        _draw_head(props, head, team)
        _draw_trunk(props, chest, team)
        floor_y = avatar.position[1] - min(above_floor_m, physics.height_m / 2)
        for side in -1, 1:
            _draw_leg(props, chest, side, floor_y, airborne, trail, team)
    if above_floor_m < math.inf:
        darkness = -0.32 - 0.4 / (1 + above_floor_m / 4)
        below = along(avatar.position, DOWN, above_floor_m)
        props.spots.append(Spot(below, size * (0.8 + min(above_floor_m, 12) / 20), (darkness,) * 3))


def _leaning(facing: Vec, down: Vec) -> Quat:
    """The rotation that faces along `facing`, tipped the shortest way until its −Y is `down`."""
    _, y, _, w = looking_along(unit((facing[0], 0.0, facing[2]), FORWARD))
    tip_x, tip_z, tip_w = unit((-down[2], down[0], 1 - down[1]))
    return tip_x * w - tip_z * y, tip_w * y, tip_x * y + tip_z * w, tip_w * w


def _draw_head(props: Props, head: _Frame, team: Paint) -> None:
    head.block(props, (0, 0.02, 0.03), (0.15, 0.155, 0.165), _SHELL, 0.25)
    head.block(props, (0, 0.005, -0.075), (0.13, 0.075, 0.105), _VISOR)
    head.block(props, (0, 0.01, -0.13), (0.105, 0.026, 0.06), _EYES, 1)
    head.block(props, (0, 0.055, 0.055), (0.042, 0.138, 0.16), team, 0.3)
    head.block(props, (0, 0.0, 0.04), (0.172, 0.06, 0.06), team)


def _draw_trunk(props: Props, chest: _Frame, team: Paint) -> None:
    props.limb(chest.at(0, 0.06, 0), chest.at(0, -0.46, 0), 0.055 * chest.size, 0.125 * chest.size, _JOINT)
    chest.block(props, (0, -0.2, 0), (0.2, 0.18, 0.135), _SHELL)
    chest.block(props, (0, -0.18, -0.07), (0.13, 0.1, 0.085), team)
    chest.block(props, (0, -0.21, 0.15), (0.14, 0.17, 0.08), team, 1)
    chest.block(props, (0, -0.2, 0.21), (0.03, 0.1, 0.03), _EYES, 1)
    chest.block(props, (0, -0.55, 0), (0.165, 0.1, 0.125), team)


def _draw_arm(props: Props, chest: _Frame, hand: Hand, side: int, team: Paint, *, whole: bool) -> None:
    size = chest.size
    grip = _Frame(hand.position, hand.rotation, size if whole else 0.62)
    shoulder, wrist = chest.at(0.235 * side, -0.1, 0), grip.at(0, -0.01, 0.06)
    elbow = middle_joint(shoulder, wrist, _ARM_BONE_M * size, rotate(chest.rotation, (0.7 * side, -1.0, 0.4)))
    if whole:
        props.ball(shoulder, 0.09 * size, team)
        props.limb(shoulder, elbow, 0.062 * size, 0.052 * size, _SHELL)
        props.ball(elbow, 0.064 * size, _JOINT)
    cuff = along(wrist, unit(sub(elbow, wrist)), 0.1 * grip.size)
    props.limb(elbow, wrist, (0.058 if whole else 0.04) * grip.size, 0.048 * grip.size, _SHELL)
    props.limb(cuff, wrist, 0.064 * grip.size, 0.06 * grip.size, team)
    grip.block(props, ZERO, (0.07, 0.075, 0.088), _GLOVE)
    muzzle = grip.at(0, 0.035, -_MUZZLE_M)
    props.limb(
        grip.at(0, 0.045, -0.02),
        grip.at(0, 0.035, 0.04 - _MUZZLE_M),
        0.048 * grip.size,
        0.036 * grip.size,
        _JOINT,
    )
    props.ball(muzzle, 0.03 * grip.size, _GLOVE if hand.anchor is None else ROPE)
    if hand.anchor is not None:
        _draw_rope(props, muzzle, hand.anchor, grip.size)


def _draw_rope(props: Props, muzzle: Vec, anchor: Vec, size: float) -> None:
    near, far = (max(0.014 * size, 1.1 * props.pixel_m(end)) for end in (muzzle, anchor))
    props.limb(muzzle, anchor, near, far, ROPE)
    props.ball(anchor, max(0.14, 4 * props.pixel_m(anchor)), ROPE)
    props.spots.append(Spot(anchor, 0.9, (1.0, 0.7, -0.2)))


def _draw_leg(
    props: Props, chest: _Frame, side: int, floor_y: float, airborne: float, trail: Vec, team: Paint
) -> None:
    size, hip = chest.size, chest.at(0.1 * side, -0.6, 0)
    x, _, z = chest.at(0.19 * side, -0.6, 0.08 * side)
    standing = x, clamp(floor_y + 0.1 * size, hip[1] - 1.1 * size, hip[1] - 0.2 * size), z
    hanging = along(chest.at(0.14 * side, -1.3 + 0.07 * side, 0.16 + 0.1 * side), trail, 0.2 * size)
    ankle = add(scale(standing, 1 - airborne), scale(hanging, airborne))
    knee = middle_joint(hip, ankle, _LEG_BONE_M * size, rotate(chest.rotation, (0.15 * side, 0.0, -1.0)))
    props.limb(hip, knee, 0.1 * size, 0.07 * size, _SHELL)
    props.ball(knee, 0.078 * size, _JOINT)
    props.limb(knee, ankle, 0.07 * size, 0.056 * size, _SHELL)
    toes = unit(along(rotate(chest.rotation, FORWARD), DOWN, 0.8 * airborne), FORWARD)
    _Frame(ankle, looking_along(toes), size).block(props, (0, -0.035, -0.05), (0.07, 0.065, 0.145), team)

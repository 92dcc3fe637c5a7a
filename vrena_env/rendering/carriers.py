"""Teleporters, pads and lifts. They have no surfaces, and without these a viewer would see no cause."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from vrena_env.arena.arena import Arena
from vrena_env.arena.carriers import Carrier
from vrena_env.rendering.avatar import Avatar
from vrena_env.rendering.props import UPRIGHT, Paint, Props

_TELEPORTER = Paint(205, 130, 255, glow=1)
_PAD = Paint(110, 245, 190, glow=1)
_PLATFORM = Paint(120, 128, 146)
_HOOPS = 3
_HOOP_RISE_S = 2.0
_PLATFORM_M = 0.08  # Half its thickness.
_MOST_DRAWN = 32  # Of each kind, the nearest.


def draw_carriers(props: Props, arena: Arena, avatars: Sequence[Avatar], time_s: float) -> None:
    """Hoops rise through each teleporter and pad. A lift is a platform, under its rider or at its bottom."""
    for teleporter in _nearest(arena.teleporters, props):
        _draw_hoops(props, teleporter, _TELEPORTER, time_s)
    for pad in _nearest(arena.pads, props):
        _draw_hoops(props, pad, _PAD, time_s)
    for lift in _nearest(arena.lifts, props):
        left, top, front = lift.low
        right, _, back = lift.high
        for avatar in avatars:
            if rides(arena, lift, avatar.position, avatar.velocity):
                top = min(avatar.position[1] - arena.physics.height_m / 2, lift.high[1])
        centre = (left + right) / 2, top - _PLATFORM_M, (front + back) / 2
        size = max(right - left, 0.1) / 2, _PLATFORM_M, max(back - front, 0.1) / 2
        props.block(centre, UPRIGHT, size, _PLATFORM, squareness=1)


def rides(arena: Arena, lift: Carrier, position: ArrayLike, velocity: ArrayLike) -> np.ndarray:
    """Whether bodies with these centres have their feet in a lift, and are not falling through it."""
    feet = np.subtract(position, (0, arena.physics.height_m / 2, 0))
    margin = arena.physics.radius_m, 0.05, arena.physics.radius_m
    inside = (feet >= np.subtract(lift.low, margin)) & (feet <= np.add(lift.high, margin))
    return inside.all(axis=-1) & (np.asarray(velocity)[..., 1] > -1)


def _nearest(carriers: Sequence[Carrier], props: Props) -> list[Carrier]:
    return sorted(carriers, key=lambda carrier: props.pixel_m(carrier.low))[:_MOST_DRAWN]


def _draw_hoops(props: Props, box: Carrier, paint: Paint, time_s: float) -> None:
    left, bottom, front = box.low
    right, top, back = box.high
    for hoop in range(_HOOPS):
        y = bottom + (top - bottom) * ((hoop / _HOOPS + time_s / _HOOP_RISE_S) % 1)
        corners = [(left, y, front), (right, y, front), (right, y, back), (left, y, back)]
        for side in range(4):
            props.line(corners[side - 1], corners[side], 0.025, 0.025, paint)

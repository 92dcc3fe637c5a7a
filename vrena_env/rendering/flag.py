"""A flag on its pole."""

import numpy as np

from vrena_env.arena.arena import Flag
from vrena_env.engine.vectors import DOWN, FORWARD, add, cross, sub, unit
from vrena_env.rendering.avatar import TEAM_PAINTS
from vrena_env.rendering.props import UPRIGHT, Paint, Props, Spot, grid_triangles

_POLE_M = 3.6
_WIDTH_M = 2.1
_HEIGHT_M = 1.3
_STEEL = Paint(226, 230, 238)
_BRASS = Paint(255, 205, 80)
_PLINTH = Paint(44, 48, 60)
_ROWS = 11
_COLUMNS = 19
# For each point of the cloth, from 0 to 1: how far down it is, and how far from the pole.
_DOWN, _ALONG = np.indices((_ROWS, _COLUMNS)).reshape(2, -1) / [[_ROWS - 1], [_COLUMNS - 1]]
_OUT = _ALONG * (0.7 + 0.6 * np.abs(_DOWN - 0.5))  # A swallowtail.
_CLOTH = grid_triangles(_ROWS, _COLUMNS)
# A white hem sets it off from its own team's walls.
_HEM = (np.abs(_DOWN[_CLOTH].mean(axis=1) - 0.5) > 0.4) | (_ALONG[_CLOTH].min(axis=1) > 0.94)


def draw_flag(props: Props, flag: Flag, time_s: float) -> None:
    """Draw a flag that waves with the time."""
    foot = flag.position
    top = add(foot, (0.0, _POLE_M, 0.0))
    paint = TEAM_PAINTS[flag.team]
    props.block(foot, UPRIGHT, (0.5, 0.16, 0.5), _PLINTH, squareness=0)
    props.block(foot, UPRIGHT, (0.72, 0.05, 0.72), paint._replace(glow=1), squareness=0)
    props.line(foot, top, 0.05, 0.04, _STEEL, widest=0.08)
    props.spark(top, 0.1, _BRASS)
    glow = paint.red / 200 - 0.2, paint.green / 200 - 0.2, paint.blue / 200 - 0.2
    props.spots.append(Spot(foot, 2.2, glow))

    wave = 8 * _OUT + 1.8 * _DOWN - 5 * time_s
    drop = 0.15 + _HEIGHT_M * _DOWN + 0.18 * _OUT**2
    # It flies across the line of sight, so that no camera sees it edge on.
    x, _, z = sub(props.eye, foot)
    toward = unit((x, 0.0, z), FORWARD)
    cloth = top + np.outer(_OUT * _WIDTH_M, cross(toward, DOWN)) + np.outer(drop, DOWN)
    cloth += np.outer(0.25 * _OUT * np.sin(wave), toward) + np.outer(0.06 * _OUT * np.cos(wave), DOWN)
    dye = np.where(_HEM[:, None, None], _STEEL[:3], paint[:3])
    shade = 0.88 + 0.16 * np.cos(wave) * np.sqrt(_OUT)
    props.sheet(cloth[_CLOTH], dye * shade[_CLOTH, None])

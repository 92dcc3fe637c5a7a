"""A flag on its pole."""

import numpy as np

from vrena_env.arena.arena import Flag
from vrena_env.engine.vectors import add
from vrena_env.rendering.avatar import TEAM_PAINTS
from vrena_env.rendering.props import UPRIGHT, Paint, Props, Spot, grid_triangles

_POLE_M, _WIDTH_M, _HEIGHT_M = 3.6, 1.9, 1.2
_STEEL, _BRASS, _PLINTH = Paint(226, 230, 238), Paint(255, 205, 80), Paint(44, 48, 60)
_DOWN, _OUT = (grid.ravel() for grid in np.mgrid[0:1:7j, 0:1:19j])
_CLOTH = grid_triangles(7, 19)
_CHEVRON = np.abs(_OUT[_CLOTH].mean(axis=1) - 5 / 18) < 1 / 18
_OUT = _OUT * (1 + 0.7 * np.abs(_DOWN - 0.5) - 0.3)  # A swallowtail.


def draw_flag(props: Props, flag: Flag, time_s: float) -> None:
    foot, paint = flag.position, TEAM_PAINTS[flag.team]
    top = add(foot, (0.0, _POLE_M, 0.0))
    props.block(foot, UPRIGHT, (0.5, 0.16, 0.5), _PLINTH, squareness=0)
    props.block(foot, UPRIGHT, (0.72, 0.05, 0.72), paint._replace(glow=1), squareness=0)
    props.limb(foot, top, 0.05, 0.04, _STEEL)
    props.ball(top, 0.1, _BRASS)
    props.spots.append(
        Spot(foot, 2.2, (paint.red / 200 - 0.2, paint.green / 200 - 0.2, paint.blue / 200 - 0.2))
    )

    wave = 8 * _OUT + 1.8 * _DOWN - 5 * time_s
    drop = 0.15 + _HEIGHT_M * _DOWN + 0.18 * _OUT**2
    # It flies at a slant, so that it is not edge on from along either axis.
    cloth = top + np.outer(_OUT, (0.88 * _WIDTH_M, 0, 0.47 * _WIDTH_M)) - np.outer(drop, (0, 1, 0))
    cloth += np.outer(0.2 * _OUT * np.sin(wave), (-0.47, 0, 0.88))
    dye = np.where(_CHEVRON[:, None, None], _STEEL[:3], paint[:3])
    props.sheet(cloth[_CLOTH], dye * (0.88 + 0.16 * np.cos(wave) * np.sqrt(_OUT))[_CLOTH, None])

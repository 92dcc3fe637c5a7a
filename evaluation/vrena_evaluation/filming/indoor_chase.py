"""Planning a chase camera's way through rooms and corridors.

A walker is often within a step of a wall. A camera that only reacts then ends up against the player's back.
So the camera's direction is chosen for the whole run at once, and it swings aside before it would be trapped.
"""

import numpy as np
from scipy.ndimage import minimum_filter

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import cast_rays
from vrena_env.rendering.camera import boom_length_m
from vrena_evaluation.filming.animation import smooth
from vrena_policies.navigators.directions import from_angles, to_angles, wrap

_PLAN_S = 0.1
_YAWS = np.radians(np.arange(0, 360, 12))
_RISES = np.radians([4, 14, 30, 50])
_BOOMS = np.stack(np.meshgrid(_YAWS, _RISES, indexing="ij"), axis=-1)
"""(yaws, rises, 2): the angles of each direction from the player to the camera."""
_BEST_TURN_RAD = 0.25  # Aside from straight behind, so that the body hides less of what is ahead.
_BEST_RISE_RAD = _RISES[1]
_PLANS_AT_ONCE = 500

# What each moment of a plan costs. Angles are in radians, and every measure is squared.
_CRAMPED_COST = 30.0  # For the share of the boom that a wall takes away.
_ASIDE_COST = 1.0
_STEEP_COST = 3.0
_TURNING_COST = 14.0


def planned_offsets(arena: Arena, subject: np.ndarray, heading: np.ndarray, fps: float) -> np.ndarray:
    """The offset from the subject to the camera at each frame of a run without cuts, at full length."""
    every = max(round(_PLAN_S * fps), 1)
    frames = np.arange(0, len(subject), every)
    parts = np.split(frames, range(_PLANS_AT_ONCE, len(frames), _PLANS_AT_ONCE))
    costs = np.concatenate([_boom_costs(arena, subject[part], heading[part]) for part in parts])
    booms = _BOOMS.reshape(-1, 2)
    turning = _TURNING_COST * (wrap(booms[:, None] - booms) ** 2).sum(axis=-1) * (_PLAN_S * fps / every) ** 2
    yaw, rise = booms[cheapest_path(costs, turning)].T
    angles = [np.interp(np.arange(len(subject)), frames, angle) for angle in (np.unwrap(yaw), rise)]
    return boom_length_m(arena) * from_angles(smooth(np.column_stack(angles), 0.2 * fps))


def cheapest_path(costs: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """A column of `costs` for each row, at the least total with `transitions[new, old]`, by Viterbi."""
    columns = np.arange(costs.shape[1])
    came_from = np.zeros(costs.shape, np.int16)
    totals = costs[0].astype(float)
    for row in range(1, len(costs)):
        ways = totals + transitions
        came_from[row] = ways.argmin(axis=1)
        totals = ways[columns, came_from[row]] + costs[row]
    path = np.full(len(costs), totals.argmin())
    for row in range(len(costs) - 1, 0, -1):
        path[row - 1] = came_from[row, path[row]]
    return path


def _boom_costs(arena: Arena, subject: np.ndarray, heading: np.ndarray) -> np.ndarray:
    """What each direction of the camera costs at each moment."""
    boom_m = boom_length_m(arena)
    free_m, _ = cast_rays(arena, subject[:, None, None], from_angles(_BOOMS), boom_m)
    room = np.minimum(free_m / boom_m, 1)
    # Smoothing moves the camera off its plan, so the neighbouring moments and directions count too.
    room = (room + minimum_filter(room, (3, 3, 1), mode=("nearest", "wrap", "nearest"))) / 2
    best_yaw = to_angles(-heading)[:, 0] + _BEST_TURN_RAD
    aside = wrap(_BOOMS[..., 0] - best_yaw[:, None, None])
    steep = _BOOMS[..., 1] - _BEST_RISE_RAD
    costs = _CRAMPED_COST * (1 - room) ** 2 + _ASIDE_COST * aside**2 + _STEEP_COST * steep**2
    return costs.reshape(len(subject), -1).astype(np.float32)

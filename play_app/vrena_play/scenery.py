"""The arena, as the page needs it."""

from typing import Any

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.combat import WEAPON_NAMES
from vrena_env.arena.physics import TICK_S
from vrena_env.games.match.batch import MatchBatch

_FLAT_COS = 0.97


def describe(arena: Arena) -> dict[str, Any]:
    return {
        "name": arena.name,
        "physics": arena.physics.model_dump(),
        "bounds": arena.bounds.tolist(),
        "goal": (arena.goal if arena.flags else arena.bounds.mean(axis=0)).tolist(),
        "start": arena.standing_at(arena.starts[len(arena.starts) // 2].position).tolist(),
        "flags": [flag.model_dump() for flag in arena.flags],
    }


def describe_match(batch: MatchBatch) -> dict[str, Any]:
    return {
        "mode": batch.mode,
        "score_limit": batch.setting.score_limit,
        "time_limit_s": batch.setting.most_ticks * TICK_S,
        "weapons": WEAPON_NAMES,
        "pickups": [
            {"kind": each.kind, "position": batch.arena.standing_at(each.position).tolist()}
            for each in batch.arena.pickups
        ],
    }


def level_bytes(arena: Arena) -> bytes:
    """15 floats for each triangle: its corners, its colour, and whether each corner faces a crease."""
    columns = arena.triangles.reshape(-1, 9), arena.colours, creases(arena)
    return np.hstack(columns).astype("<f4").tobytes()


def creases(arena: Arena) -> np.ndarray:
    """For the edge opposite each corner, whether the surface bends or ends there. The page shades those."""
    _, corners = np.unique(arena.triangles.reshape(-1, 3).round(3) + 0.0, axis=0, return_inverse=True)
    corners = corners.reshape(-1, 3)
    ends = np.sort(np.dstack([np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1)]).reshape(-1, 2))
    _, edge, sharers = np.unique(ends, axis=0, return_inverse=True, return_counts=True)
    edge, normals = edge.ravel(), arena.normals.repeat(3, axis=0)
    one_of_them = np.empty((len(sharers), 3))
    one_of_them[edge] = normals
    bends = np.bincount(edge, np.abs((normals * one_of_them[edge]).sum(axis=1)) < _FLAT_COS) > 0
    return (bends | (sharers == 1))[edge].reshape(-1, 3)

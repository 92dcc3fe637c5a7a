"""Describes the arena and a match's rules for the page."""

from typing import Any

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.combat import WEAPON_NAMES
from vrena_env.arena.physics import TICK_S
from vrena_env.games.match.batch import MatchBatch

_FLAT_COS = 0.97


def describe_arena(arena: Arena) -> dict[str, Any]:
    return {
        "name": arena.name,
        "travel": arena.physics.travel,
        "physics": arena.physics.model_dump(),
        "bounds": arena.bounds.tolist(),
        "goal": (arena.goal if arena.flags else arena.bounds.mean(axis=0)).tolist(),
        "start": arena.standing_at(arena.starts[len(arena.starts) // 2].position).tolist(),
        "flags": [flag.model_dump() for flag in arena.flags],
        "teleporters": [teleporter.model_dump() for teleporter in arena.teleporters],
        "pads": [pad.model_dump() for pad in arena.pads],
        "lifts": [lift.model_dump() for lift in arena.lifts],
    }


def describe_match(batch: MatchBatch) -> dict[str, Any]:
    return {
        "mode": batch.mode,
        "score_limit": batch.score_limit,
        "time_limit_s": batch.most_ticks * TICK_S,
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
    points = arena.triangles.reshape(-1, 3).round(3) + 0.0
    corner_ids = np.unique(points, axis=0, return_inverse=True)[1].reshape(-1, 3)
    edge_ends = np.dstack([np.roll(corner_ids, -1, axis=1), np.roll(corner_ids, -2, axis=1)]).reshape(-1, 2)
    _, edge_ids, triangles_per_edge = np.unique(
        np.sort(edge_ends), axis=0, return_inverse=True, return_counts=True
    )
    edge_ids = edge_ids.ravel()

    # An edge bends if any of its triangles is at an angle to the one that is chosen here.
    normals = arena.normals.repeat(3, axis=0)
    chosen_normals = np.empty((len(triangles_per_edge), 3))
    chosen_normals[edge_ids] = normals
    at_an_angle = np.abs((normals * chosen_normals[edge_ids]).sum(axis=1)) < _FLAT_COS
    bends = np.bincount(edge_ids, at_an_angle) > 0
    return (bends | (triangles_per_edge == 1))[edge_ids].reshape(-1, 3)

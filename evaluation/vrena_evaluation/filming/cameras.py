"""The camera at each frame. A run is known in advance, so cameras can look ahead and never lag."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import minimum_filter1d

from vrena_env.arena.arena import Arena, CameraZone
from vrena_env.engine.queries import can_see
from vrena_env.engine.vectors import load, load_quat
from vrena_env.rendering.avatar import figure_size
from vrena_env.rendering.camera import (
    CHASE_FOV_DEG,
    FIRST_PERSON_FOV_DEG,
    HEAD_CLEARANCE_M,
    Camera,
    chase_offsets,
    clear_share,
)
from vrena_evaluation.filming.animation import Animation
from vrena_evaluation.filming.indoor_chase import planned_offsets
from vrena_evaluation.filming.zones import zones_of

CameraAt = Callable[[int], Camera]
CHASE = -1
"""In place of a zone, where no zone's camera sees the player."""

_MONITOR_FOV_DEG = 60.0
_LEAST_FOV_DEG = 6.0
_MOST_FOV_DEG = 100.0
_ZOOMED_HEIGHT_M = 8.0  # Of the picture, where the player is.
_SHORTEST_SHOT_S = 0.6
_FRAMES_AT_ONCE = 1000

# What the monitor's choice of zones costs. A cut costs once, and the others for each second.
_CUT_COST = 0.5
_OUTSIDE_COST = 2.0
_COST_PER_M_AWAY = 0.02
_OVERHEAD_COST = 1.5
_HIDDEN_COST = 30.0
_CHASE_COST = 12.0


def monitor(animation: Animation, arena: Arena, zoom: bool) -> CameraAt:
    """The spectator's view. The camera of the player's zone stays where it is, and turns to the player."""
    zones = zones_of(arena)
    active = active_zones(animation, arena, zones)
    eyes = np.array([*(zone.camera for zone in zones), (0, 0, 0)])[active]
    subject = _subject(animation)
    distance = np.linalg.norm(subject - eyes, axis=1)
    fov = np.full(len(active), _MONITOR_FOV_DEG)
    if zoom:
        wanted = np.degrees(2 * np.arctan2(_ZOOMED_HEIGHT_M * figure_size(arena.physics) / 2, distance))
        fov = np.clip(wanted, _LEAST_FOV_DEG, _MONITOR_FOV_DEG)
    # A steady pan lets the player move within the picture, though never near its edge.
    drift = animation.smoothed(subject, 0.2) - subject
    slack = 0.3 * distance * np.tan(np.radians(fov / 2)) + 1e-9
    target = subject + drift / np.hypot(1, np.linalg.norm(drift, axis=1) / slack)[:, None]
    behind = chase(animation, arena) if CHASE in active else None

    def camera_at(frame: int) -> Camera:
        if behind and active[frame] == CHASE:
            return behind(frame)
        return Camera.facing(eyes[frame], target[frame], fov[frame])

    return camera_at


def chase(animation: Animation, arena: Arena) -> CameraAt:
    """The view from behind the player. The camera swings aside or closes in to stay clear of walls."""
    if animation.on_foot:
        return _chase_walker(animation, arena)
    subject = _subject(animation)
    heading = animation.chase_heading()
    blocks = [slice(start, start + _FRAMES_AT_ONCE) for start in range(0, len(subject), _FRAMES_AT_ONCE)]
    offsets = np.concatenate([chase_offsets(arena, subject[block], heading[block]) for block in blocks])
    offsets = animation.smoothed(offsets + animation.smoothed(subject, 0.15) - subject, 0.2)
    eyes = _clear_of_walls(animation, arena, subject, offsets)
    target = (subject + animation.smoothed(subject, 0.08)) / 2 + (0, 0.15 * arena.physics.height_m, 0)
    return lambda frame: Camera.facing(eyes[frame], target[frame], CHASE_FOV_DEG)


def _chase_walker(animation: Animation, arena: Arena) -> CameraAt:
    subject = _subject(animation)
    parts = zip(
        np.split(subject, animation.cuts), np.split(animation.chase_heading(), animation.cuts), strict=True
    )
    offsets = np.concatenate([planned_offsets(arena, *part, animation.fps) for part in parts])
    # The camera follows only half of each hop, so that the walker is seen to leave the ground.
    offsets[:, 1] += (animation.smoothed(subject[:, 1], 0.3) - subject[:, 1]) / 2
    eyes = _clear_of_walls(animation, arena, subject, offsets)
    target = (animation.position + animation.smoothed(animation.position, 0.08)) / 2
    # Near a wall, the view widens to hold the whole figure.
    distance_m = np.linalg.norm(eyes - target, axis=1)
    needed_deg = np.degrees(2 * np.arctan2(0.75 * arena.physics.height_m, distance_m))
    fov = animation.smoothed(np.clip(needed_deg, CHASE_FOV_DEG, _MOST_FOV_DEG), 0.05)
    return lambda frame: Camera.facing(eyes[frame], target[frame], fov[frame])


def _clear_of_walls(
    animation: Animation, arena: Arena, subject: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Where the camera is. It starts to close in before a wall comes between, so that it does not jump."""
    clear = clear_share(arena, subject, offsets)
    window = 2 * round(0.2 * animation.fps) + 1
    least = np.concatenate([minimum_filter1d(part, window) for part in np.split(clear, animation.cuts)])
    return subject + offsets * np.minimum(clear, animation.smoothed(least, 0.1))[:, None]


def first_person(animation: Animation, arena: Arena) -> CameraAt:
    """The view from the head, which is held back if it leans through a wall."""
    centre = animation.position
    to_head = animation.head_position - centre
    eyes = centre + to_head * clear_share(arena, centre, to_head, HEAD_CLEARANCE_M)[:, None]
    rotations = animation.head_rotation
    return lambda frame: Camera(load(eyes[frame]), load_quat(rotations[frame]), FIRST_PERSON_FOV_DEG)


def active_zones(animation: Animation, arena: Arena, zones: tuple[CameraZone, ...]) -> np.ndarray:
    """The zone that films each frame, or `CHASE`. It is the player's own, unless a neighbour sees better."""
    subject = _subject(animation)
    head = animation.head_position
    costs = np.full((len(subject), len(zones) + 1), _CHASE_COST, np.float32)
    for number, zone in enumerate(zones):
        low, high = np.sort([zone.low, zone.high], axis=0)  # Any two opposite corners will do.
        outside = ((head < low) | (head > high)).any(axis=1)
        distance = np.linalg.norm(subject - zone.camera, axis=1)
        seen = np.mean([can_see(arena, zone.camera, part) for part in (head, animation.position)], axis=0)
        seen *= (
            distance > 0.6 * arena.physics.height_m
        )  # Any nearer, and the figure does not fit the picture.
        steep = ((subject[:, 1] - zone.camera[1]) / (distance + 1e-9)) ** 4
        away = np.minimum(_COST_PER_M_AWAY * distance, _CHASE_COST)
        awkward = _OUTSIDE_COST * outside + _OVERHEAD_COST * steep + away
        costs[:, number] = awkward + _HIDDEN_COST * (1 - seen)
    chosen = cheapest_shots(costs / animation.fps, _CUT_COST, round(_SHORTEST_SHOT_S * animation.fps))
    return np.where(chosen == len(zones), CHASE, chosen)


def cheapest_shots(costs: np.ndarray, cut_cost: float, shortest: int) -> np.ndarray:
    """A column of `costs` for each row, held for `shortest` rows or more, at the least total cost.

    This is Viterbi's algorithm, with a least duration.
    """
    frames = len(costs)
    shortest = max(min(shortest, len(costs)), 1)
    best = np.full(frames + 1, np.inf)
    starts = np.zeros(costs.shape[1], int)
    last_shot = np.zeros((frames + 1, 2), int)  # The column and start of the best way to end at each row.
    best[0] = 0
    totals = np.full(costs.shape[1], np.inf)
    for end in range(shortest, frames + 1):
        held = totals + costs[end - 1]
        fresh = best[end - shortest] + cut_cost + costs[end - shortest : end].sum(axis=0, dtype=float)
        totals = np.minimum(held, fresh)
        starts = np.where(fresh < held, end - shortest, starts)
        column = totals.argmin()
        best[end] = totals[column]
        last_shot[end] = column, starts[column]

    chosen = np.empty(frames, int)
    end = frames
    while end:
        column, start = last_shot[end]
        chosen[start:end] = column
        end = start
    return chosen


def _subject(animation: Animation) -> np.ndarray:
    """The middle of the figure, which is not the body's centre when a player walks about the room."""
    head = animation.head_position
    return head - np.outer(head[:, 1] - animation.position[:, 1], (0, 0.75, 0))

"""The camera at each frame. A run is known in advance, so cameras can look ahead and never lag."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import minimum_filter1d

from vrena_env.arena.arena import Arena, CameraZone
from vrena_env.engine.queries import can_see
from vrena_env.engine.vectors import load, load_quat
from vrena_env.locomotion.player import HEAD
from vrena_env.rendering.avatar import figure_size
from vrena_env.rendering.camera import CHASE_FOV_DEG, Camera, chase_offsets, clear_share
from vrena_evaluation.filming.performance import Performance, steady_heading
from vrena_evaluation.filming.zones import zones_of

CameraAt = Callable[[int], Camera]
CHASE = -1
"""In place of a zone, where no zone's camera sees the player."""

_MONITOR_FOV_DEG, _LEAST_FOV_DEG, _FIRST_PERSON_FOV_DEG = 60.0, 6.0, 80.0
_ZOOMED_HEIGHT_M = 8.0  # Of the picture, where the player is.
_SHORTEST_SHOT_S = 0.6
# What the monitor's choice of zones costs: for each cut, and for each second of the rest.
_CUT, _OUTSIDE, _EACH_METRE_AWAY, _OVERHEAD, _HIDDEN, _CHASING = 0.5, 2.0, 0.02, 1.5, 30.0, 12.0


def monitor(performance: Performance, arena: Arena, zoom: bool) -> CameraAt:
    """The camera of the player's zone stays where it is, and turns to the player."""
    zones = zones_of(arena)
    active = active_zones(performance, arena, zones)
    stands = np.array([*(zone.camera for zone in zones), (0, 0, 0)])[active]
    subject = _subject(performance)
    distance = np.linalg.norm(subject - stands, axis=1)
    fov = np.full(len(active), _MONITOR_FOV_DEG)
    if zoom:
        wanted = np.degrees(2 * np.arctan2(_ZOOMED_HEIGHT_M * figure_size(arena.physics) / 2, distance))
        fov = np.clip(wanted, _LEAST_FOV_DEG, _MONITOR_FOV_DEG)
    # A steady pan lets the player move within the picture, though never near its edge.
    drift = performance.smoothed(subject, 0.2) - subject
    slack = 0.3 * distance * np.tan(np.radians(fov / 2)) + 1e-9
    target = subject + drift / np.hypot(1, np.linalg.norm(drift, axis=1) / slack)[:, None]
    behind = chase(performance, arena) if CHASE in active else None
    return lambda frame: (
        behind(frame)
        if behind and active[frame] == CHASE
        else Camera.facing(stands[frame], target[frame], fov[frame])
    )


def chase(performance: Performance, arena: Arena) -> CameraAt:
    subject, fps = _subject(performance), performance.fps
    heading = steady_heading(
        performance.smoothed(performance.velocity + 3 * performance.facing, 0.4), 0.3 * fps
    )
    blocks = range(0, len(subject), 1000)
    offsets = np.concatenate(
        [chase_offsets(arena, subject[at : at + 1000], heading[at : at + 1000]) for at in blocks]
    )
    offsets = performance.smoothed(offsets + performance.smoothed(subject, 0.15) - subject, 0.2)
    # It starts to close in before a wall comes between, so that it does not jump.
    clear = clear_share(arena, subject, offsets)
    eased = performance.smoothed(minimum_filter1d(clear, 2 * round(0.2 * fps) + 1), 0.1)
    eyes = subject + offsets * np.minimum(clear, eased)[:, None]
    target = (subject + performance.smoothed(subject, 0.08)) / 2 + (0, 0.15 * arena.physics.height_m, 0)
    return lambda frame: Camera.facing(eyes[frame], target[frame], CHASE_FOV_DEG)


def first_person(performance: Performance, arena: Arena) -> CameraAt:
    """From the head, which is held back if it leans through a wall."""
    centre, offsets = performance.position, performance.places[:, HEAD] - performance.position
    eyes = centre + offsets * clear_share(arena, centre, offsets, clearance_m=0.05)[:, None]
    return lambda frame: Camera(
        load(eyes[frame]), load_quat(performance.rotations[frame, HEAD]), _FIRST_PERSON_FOV_DEG
    )


def active_zones(performance: Performance, arena: Arena, zones: tuple[CameraZone, ...]) -> np.ndarray:
    """Exactly one zone for each frame, or `CHASE`: the player's own, unless a neighbour sees better."""
    subject, head = _subject(performance), performance.places[:, HEAD]
    costs = np.full((len(subject), len(zones) + 1), _CHASING, np.float32)
    for number, zone in enumerate(zones):
        low, high = np.sort([zone.low, zone.high], axis=0)  # Any two opposite corners will do.
        outside = ((head < low) | (head > high)).any(axis=1)
        distance = np.linalg.norm(subject - zone.camera, axis=1)
        seen = np.mean([can_see(arena, zone.camera, part) for part in (head, performance.position)], axis=0)
        seen *= distance > 0.6 * arena.physics.height_m  # Any nearer, and the picture is all elbows.
        steep = ((subject[:, 1] - zone.camera[1]) / (distance + 1e-9)) ** 4
        awkward = _OUTSIDE * outside + _OVERHEAD * steep + np.minimum(_EACH_METRE_AWAY * distance, _CHASING)
        costs[:, number] = awkward + _HIDDEN * (1 - seen)
    chosen = cheapest_shots(costs / performance.fps, _CUT, round(_SHORTEST_SHOT_S * performance.fps))
    return np.where(chosen == len(zones), CHASE, chosen)


def cheapest_shots(costs: np.ndarray, cut_cost: float, shortest: int) -> np.ndarray:
    """A column of `costs` for each row, held for `shortest` rows or more, at the least total cost.

    This is Viterbi's algorithm, with a least duration.
    """
    frames, shortest = len(costs), max(min(shortest, len(costs)), 1)
    best, starts = np.full(frames + 1, np.inf), np.zeros(costs.shape[1], int)
    last_shot = np.zeros((frames + 1, 2), int)  # The column and start of the best way to end at each row.
    best[0], totals = 0, np.full(costs.shape[1], np.inf)
    for end in range(shortest, frames + 1):
        held = totals + costs[end - 1]
        fresh = best[end - shortest] + cut_cost + costs[end - shortest : end].sum(axis=0, dtype=float)
        totals, starts = np.minimum(held, fresh), np.where(fresh < held, end - shortest, starts)
        column = totals.argmin()
        best[end], last_shot[end] = totals[column], (column, starts[column])
    chosen, end = np.empty(frames, int), frames
    while end:
        column, start = last_shot[end]
        chosen[start:end], end = column, start
    return chosen


def _subject(performance: Performance) -> np.ndarray:
    """The middle of the figure, which is not the body's centre when a player walks about the room."""
    head = performance.places[:, HEAD]
    return head - np.outer(head[:, 1] - performance.position[:, 1], (0, 0.75, 0))

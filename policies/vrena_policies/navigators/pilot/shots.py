"""How a pilot picks its next shot: it simulates a few dozen, and takes the one that seems best."""

from dataclasses import dataclass

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import cast_rays
from vrena_env.locomotion.hooks.navigation import PathField, read_field
from vrena_policies.navigators.directions import from_angles, to_angles
from vrena_policies.navigators.foresight import Prediction, foresee

MOST_EFFORT = 3
_CANDIDATES = 48
_MISJUDGED_REACH = 1.15
_HORIZON_S = 8.0
_SHORTEST_HOLD_S = 0.2


@dataclass(frozen=True)
class PlannedShot:
    targets: np.ndarray
    """A point for each hand."""
    hands: np.ndarray
    """Which of them fire."""
    hold_s: float
    gain_s: float
    """How much sooner it would reach the flag than doing nothing would."""


def look_ahead(route: PathField, position: np.ndarray) -> np.ndarray:
    """Return a point some way along the route from each position."""
    for _ in range(3):
        _, position = read_field(route, position)
    return position


def seconds_to_go(arena: Arena, route: PathField, future: Prediction, caution: float) -> np.ndarray:
    """Estimate when each trial would reach the flag, with a penalty for jolts and falls."""
    physics = arena.physics
    # A body slides on after it lands, and can slide off.
    landed_and_slid = np.stack([future.position, future.position + 0.15 * future.velocity])
    rest_m = read_field(route, landed_and_slid)[0].min(axis=0)
    rest_s = np.minimum(rest_m, 1e4) / (0.4 * physics.hook_speed_mps) + 0.5 + 100 * future.fell
    return future.time_s + np.where(future.reached_flag, 0.0, rest_s) + caution * future.jolt_mps


def choose_shot(
    arena: Arena,
    route: PathField,
    traits: np.void,
    motion: tuple[np.ndarray, np.ndarray],
    wait_s: float,
    hands: np.ndarray,
    effort: int,
    rng: np.random.Generator,
) -> PlannedShot | None:
    """Return the best of some random shots that would be fired in `wait_s`, or None if there is none.

    `motion` is the position and the velocity. A higher `effort` tries more shots, in all directions.
    """
    physics = arena.physics
    count = _CANDIDATES * effort**2
    at_press = foresee(arena, *motion, np.zeros((2, 3)), wait_s, wait_s, horizon_s=wait_s)
    if at_press.reached_flag:
        return None
    eye = at_press.position + np.array([0, physics.eye_m, 0])
    ahead = to_angles(look_ahead(route, at_press.position) - at_press.position)
    angles = ahead + rng.normal((0, 0.3), (0.3, 0.25), (count, 2))
    angles[_CANDIDATES:] = rng.uniform((-np.pi, -0.5), (np.pi, 1.5), (count - _CANDIDATES, 2))
    apart = rng.uniform(0.1, 0.3, (count, 1, 1)) * np.array([[1, 0], [-1, 0]]) * hands.all()
    aims = from_angles(angles[:, None] + apart)
    reach_m = physics.reach_m * (_MISJUDGED_REACH if rng.random() < traits["overreach"] else 0.95)
    distances = cast_rays(arena, eye, aims, reach_m)[0]
    hit = np.isfinite(distances).all(axis=1)
    if not hit.any():
        return None
    # The last trial holds nothing, for comparison.
    targets = np.vstack([eye + aims[hit] * distances[hit, :, None], np.zeros((1, 2, 3))])
    pull_s = distances[hit].mean(axis=1) / physics.hook_speed_mps + 0.3
    hold_s = np.append(np.maximum(pull_s * rng.uniform(0.25, 1.0, len(pull_s)), _SHORTEST_HOLD_S), 0)
    future = foresee(
        arena, at_press.position, at_press.velocity, targets, 0, hold_s[:, None] * hands, _HORIZON_S
    )
    seconds = seconds_to_go(arena, route, future, traits["caution"])
    if effort == MOST_EFFORT:
        # Nothing helps from here in one jump. So a shot is worth the best that it passes, if it ends safely.
        horizons_s = hold_s + np.array([[0.5], [1.0], [1.5]])
        on_the_way = foresee(
            arena, at_press.position, at_press.velocity, targets, 0, hold_s[:, None] * hands, horizons_s
        )
        best_on_the_way_s = seconds_to_go(arena, route, on_the_way, 0.3).min(axis=0) + 100 * future.fell
        seconds[:-1] = np.minimum(seconds, best_on_the_way_s + rng.gumbel(size=len(best_on_the_way_s)))[:-1]
    best = np.argmin(seconds[:-1] + traits["choice_noise_s"] * rng.gumbel(size=len(pull_s)))
    return PlannedShot(targets[best], hands, hold_s[best], seconds[-1] - seconds[best])


def choose_hold(
    arena: Arena,
    route: PathField,
    traits: np.void,
    motion: tuple[np.ndarray, np.ndarray],
    anchors: np.ndarray,
    hooked: np.ndarray,
    planned_s: float,
) -> float:
    """Return how much longer to hold the hooks, now that their anchors are known."""
    hold_s = np.maximum(planned_s * np.array([0.6, 0.8, 0.9, 1.0, 1.1, 1.25, 1.5]), _SHORTEST_HOLD_S / 2)
    future = foresee(arena, *motion, anchors, 0, hold_s[:, None] * hooked, _HORIZON_S)
    return hold_s[seconds_to_go(arena, route, future, traits["caution"]).argmin()]

"""From where a policy wants to go to hook commands: model-predictive control by random shooting.

Each world keeps a plan: for each hand an anchor, and when to press and release. At each step the controller
tries that plan and some changes to it in the arena's physics, and keeps the one that follows the route best.
"""

from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.queries import can_see, cast_rays
from vrena_env.flag_run.observation import Senses
from vrena_policies.directions import unit
from vrena_policies.foresight import foresee

STEP_S = 5 * TICK_S
LEGS_S = 0.4, 0.6
"""A trial is judged at the end of each."""
HORIZON_S = sum(LEGS_S)
_SHOTS, _RETIMINGS = 20, 4
_ROUTE_POINTS = 16
_OFF_ROUTE = 1.3  # A metre beside the route costs as much as this many metres along it.
_PRESS_M = 0.7  # A new shot has to gain this much, so that the hands do not flutter.
_BEHIND_WALL_M, _FLAG_M = 6.0, 1000.0
_STUCK_S, _STUCK_M = 2.0, 2.0


class Plans(NamedTuple):
    anchors: np.ndarray
    """(worlds, trials, 2, 3)"""
    press_s: np.ndarray
    release_s: np.ndarray


class Steering:
    """Steers a batch of worlds that step every 0.1 s."""

    def __init__(self, arena: Arena, worlds: int) -> None:
        self.arena = arena
        self._plan = Plans(np.zeros((worlds, 1, 2, 3)), np.zeros((worlds, 1, 2)), np.zeros((worlds, 1, 2)))
        self._mark, self._still_s = np.zeros((worlds, 3)), np.zeros(worlds)
        self._committed_s = np.zeros(worlds)

    def follow(
        self, senses: Senses, routes: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The aims and buttons that best follow `routes`, `(worlds, points, 3)`, from the players onward.

        The player tries to be at a route's end in `HORIZON_S`, so its length sets the pace.
        """
        routes = evenly_spaced(routes, _ROUTE_POINTS)
        eyes = senses.position + np.array([0, self.arena.physics.eye_m, 0])
        trials, fires = self._trials(senses, eyes, routes, rng)
        costs, travelled_m = self._costs(senses, trials, routes)
        costs += _PRESS_M * fires
        costs[:, 0] -= 0.05 + _FLAG_M * (self._committed_s > 0)

        # Greed can leave a player in a corner for good. Any long move gets it out.
        stuck = self._stuck(senses.position)
        escapes = -travelled_m * rng.random(costs.shape)
        best = np.arange(len(costs)), np.where(stuck[:, None], escapes, costs).argmin(axis=1)
        self._committed_s = np.where(
            stuck, rng.uniform(0.3, HORIZON_S, len(stuck)), self._committed_s - STEP_S
        )

        anchors, press_s, release_s = (part[best] for part in trials)
        later = (np.maximum(times - STEP_S, 0).round(6)[:, None] for times in (press_s, release_s))
        self._plan = Plans(anchors[:, None], *later)
        aims = np.where((release_s > 0)[..., None], anchors, routes[:, -1:]) - eyes[:, None]
        return aims, (press_s == 0) & (release_s > 0)

    def _trials(
        self, senses: Senses, eyes: np.ndarray, routes: np.ndarray, rng: np.random.Generator
    ) -> tuple[Plans, np.ndarray]:
        """The plan as it stands, then retimings of it, then new shots. And which of them fire."""
        worlds, count = len(eyes), 1 + _RETIMINGS + _SHOTS
        held, missed = senses.hooked[:, None], (senses.button & ~senses.hooked)[:, None]
        anchors = np.where(held[..., None], senses.anchor[:, None], self._plan.anchors).repeat(count, axis=1)
        press_s = self._plan.press_s.repeat(count, axis=1)
        release_s = np.where(missed, 0, self._plan.release_s).repeat(count, axis=1)

        retimed = (rng.random(release_s.shape) < 0.6) & (held | (release_s > 0)) & (press_s == 0)
        retimed[:, 0] = False
        times_s = rng.choice([0, 0, 0, 0.1, 0.2, 0.4, 0.7, HORIZON_S], release_s.shape)
        release_s = np.where(retimed, times_s, release_s)

        targets, hit = self._targets(eyes, routes, rng)
        busy = senses.button[:, None] + rng.random((worlds, _SHOTS, 2))
        fires = np.zeros((worlds, count, 2), bool)
        fires[:, -_SHOTS:] = (busy == busy.min(axis=-1, keepdims=True)) & hit[..., None]
        anchors[:, -_SHOTS:] = np.where(
            fires[:, -_SHOTS:, :, None], targets[:, :, None], anchors[:, -_SHOTS:]
        )
        press_s = np.where(fires, STEP_S * senses.button[:, None], press_s)  # A button has to come up first.
        holds_s = rng.choice([0.1, 0.2, 0.4, 0.7, HORIZON_S, HORIZON_S], release_s.shape)
        return Plans(anchors, press_s, np.where(fires, press_s + holds_s, release_s)), fires.any(axis=-1)

    def _targets(
        self, eyes: np.ndarray, routes: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Points on surfaces, from close around the route to anywhere, and which rays found one."""
        towards = routes[:, rng.integers(2, _ROUTE_POINTS, _SHOTS)] - eyes[:, None]
        spread = np.geomspace(0.1, 1.2, _SHOTS)[:, None]
        aims = unit(unit(towards) + spread * (rng.standard_normal(towards.shape) + np.array([0, 0.4, 0])))
        distances_m, _ = cast_rays(self.arena, eyes[:, None], aims, 0.98 * self.arena.physics.reach_m)
        hit = np.isfinite(distances_m)
        return eyes[:, None] + aims * np.where(hit, distances_m, 0)[..., None], hit

    def _costs(self, senses: Senses, trials: Plans, routes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In metres still to go. And how far each trial travels, without falling."""
        position, velocity = senses.position[:, None], senses.velocity[:, None]
        costs, elapsed_s = np.zeros(trials.press_s.shape[:2]), 0.0
        for leg_s in LEGS_S:
            times_s = trials.press_s - elapsed_s, trials.release_s - elapsed_s
            future = foresee(self.arena, position, velocity, trials.anchors, *times_s, leg_s)
            position, velocity, elapsed_s = future.position, future.velocity, elapsed_s + leg_s
            to_go_m = self._to_go(position, routes)
            costs += np.where(future.reached_flag, 20 * future.time_s - 30, to_go_m) + _FLAG_M * future.fell
        doomed = self._doomed(position, velocity) & ~future.reached_flag
        travelled_m = np.linalg.norm(position - senses.position[:, None], axis=-1)
        return costs + 15 * doomed, travelled_m * ~doomed

    def _to_go(self, positions: np.ndarray, routes: np.ndarray) -> np.ndarray:
        """Along the route from its nearest point, and to that point."""
        squares = (routes**2).sum(axis=-1)[:, None] - 2 * positions @ routes.transpose(0, 2, 1)
        nearest = squares.argmin(axis=-1)
        points = np.take_along_axis(routes, nearest[..., None], axis=1)
        spacing_m = np.linalg.norm(np.diff(routes, axis=1), axis=-1).mean(axis=1, keepdims=True)
        along_m = spacing_m * (_ROUTE_POINTS - 1 - nearest)
        beside_m = np.linalg.norm(positions - points, axis=-1)
        return along_m + _OFF_ROUTE * beside_m + _BEHIND_WALL_M * ~can_see(self.arena, positions, points)

    def _doomed(self, positions: np.ndarray, velocities: np.ndarray) -> np.ndarray:
        """Whether a player is heading out over nothing, with no wall in the way."""
        ahead = positions + 0.6 * velocities * np.array([1, 0, 1])
        over_nothing = np.isinf(cast_rays(self.arena, ahead, np.array([0, -1, 0]))[0])
        over_nothing[over_nothing] = can_see(self.arena, positions[over_nothing], ahead[over_nothing])
        return over_nothing

    def _stuck(self, positions: np.ndarray) -> np.ndarray:
        moved = np.linalg.norm(positions - self._mark, axis=-1) > _STUCK_M
        self._mark[moved] = positions[moved]
        self._still_s = np.where(moved | (self._still_s > _STUCK_S), 0, self._still_s + STEP_S)
        return self._still_s > _STUCK_S


def evenly_spaced(routes: np.ndarray, points: int, most_m: float | np.ndarray = np.inf) -> np.ndarray:
    """The same routes, up to a length, as this many points at equal distances."""
    legs_m = np.linalg.norm(np.diff(routes, axis=1), axis=-1)
    ends_m = legs_m.cumsum(axis=1)
    wanted_m = np.minimum(ends_m[:, -1], most_m)[:, None] * np.linspace(0, 1, points)
    leg = (wanted_m[..., None] > ends_m[:, None, :-1]).sum(axis=-1)
    world = np.arange(len(routes))[:, None]
    short = (ends_m[world, leg] - wanted_m) / np.maximum(legs_m[world, leg], 1e-9)
    return routes[world, leg + 1] + short[..., None] * (routes[world, leg] - routes[world, leg + 1])

"""From where a policy wants to go to hook commands: model-predictive control by random shooting.

Each world keeps a plan: for each hand an anchor, and when to press and release. At each step the controller
tries that plan and some changes to it in the arena's physics, and keeps the one that follows the route best.
"""

from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import can_see, cast_rays
from vrena_env.locomotion.hooks.observation import Senses
from vrena_policies.learned import LearnedPolicy
from vrena_policies.navigators.directions import unit
from vrena_policies.navigators.foresight import foresee
from vrena_policies.policy import STEP_S

LEGS_S = 0.4, 0.6
"""A trial is judged at the end of each."""
HORIZON_S = sum(LEGS_S)
_SHOTS = 20
_RETIMINGS = 4
_ROUTE_POINTS = 16
# A plan's cost is in metres along the route, so the terms that are added to it are in metres too.
_OFF_ROUTE = 1.3  # For each metre beside the route.
_PRESS_M = 0.7  # A new shot has to gain this much, so that the hands do not flutter.
_RETIMING_M = 0.05  # Any other change to the plan has to gain this much.
_BEHIND_WALL_M = 6.0
_EDGE_M = 15.0
_FALL_M = 1000.0
_FLAG_M = -30.0
_FLAG_M_PER_S = 20.0
_STALL_M = 6.0  # For ending slower than `_STALL_MPS`.
_STALL_MPS = 2.0
_TRAP_M = 25.0  # For stalling within `_TRAP_RADIUS_M` of where the player last got stuck.
_TRAP_RADIUS_M = 4.0
# A player is stuck when it has moved less than this far in this time.
_STUCK_M = 2.0
_STUCK_S = 1.5


class HookPlans(NamedTuple):
    """For each world, trial and hand: the anchor, and when to press and to release."""

    anchors: np.ndarray
    """(worlds, trials, 2, 3)"""
    press_s: np.ndarray
    release_s: np.ndarray


_STEERING_STATE = np.dtype(
    [
        ("anchors", "f8", (1, 2, 3)),
        ("press_s", "f8", (1, 2)),
        ("release_s", "f8", (1, 2)),
        ("last_moved_at", "f8", 3),  # Where the player last was after a real move.
        ("stuck_at", "f8", 3),  # Where it last got stuck.
        ("still_s", "f8"),
        ("committed_s", "f8"),
    ]
)


class Steering:
    """Steers a batch of worlds that step every 0.1 s. With `to_flag`, it takes any chance at the flag."""

    def __init__(self, arena: Arena, worlds: int, to_flag: bool = True) -> None:
        self.arena = arena
        self._to_flag = to_flag
        self.playing = np.ones(worlds, bool)
        """Which worlds are steered. The others release their hooks."""
        self._state = np.zeros(worlds, _STEERING_STATE)
        self._state["stuck_at"] = np.inf

    def follow(
        self, senses: Senses, routes: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the aims and buttons that best follow `routes`, `(worlds, points, 3)`.

        A route starts at its player, who tries to reach its end in `HORIZON_S`. So its length sets the pace.
        """
        aims = np.zeros((len(routes), 2, 3))
        buttons = np.zeros((len(routes), 2), bool)
        if (playing := self.playing).any():
            state = self._state[playing]
            senses = Senses(**{name: values[playing] for name, values in vars(senses).items()})
            routes = evenly_spaced(routes[playing], _ROUTE_POINTS)
            aims[playing], buttons[playing] = self._decide(senses, routes, state, rng)
            self._state[playing] = state
        return aims, buttons

    def _decide(
        self, senses: Senses, routes: np.ndarray, state: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Adopt the cheapest candidate plan in each world, and return its aims and buttons for this step."""
        eyes = senses.position + np.array([0, self.arena.physics.eye_m, 0])
        trials, fires = self._candidate_plans(senses, eyes, routes, state, rng)
        costs, travelled_m = self._costs(senses, trials, routes, state["stuck_at"])
        costs += _PRESS_M * fires.any(axis=-1)
        costs[:, 0] -= _RETIMING_M + _FALL_M * (state["committed_s"] > 0)

        # Always taking the best plan can leave a player in a corner. Any long move gets it out.
        stuck = _stuck(senses.position, state)
        state["stuck_at"][stuck] = senses.position[stuck]
        escapes = -travelled_m * rng.random(costs.shape)
        best_trial = np.where(stuck[:, None], escapes, costs).argmin(axis=1)
        best = np.arange(len(costs)), best_trial
        escape_s = rng.uniform(0.3, HORIZON_S, len(stuck))
        state["committed_s"] = np.where(stuck, escape_s, state["committed_s"] - STEP_S)

        anchors, press_s, release_s = (part[best] for part in trials)
        state["anchors"][:, 0] = anchors
        for name, times_s in ("press_s", press_s), ("release_s", release_s):
            state[name][:, 0] = np.maximum(times_s - STEP_S, 0).round(6)
        aims = np.where((release_s > 0)[..., None], anchors, routes[:, -1:]) - eyes[:, None]
        return aims, (press_s == 0) & (release_s > 0)

    def _candidate_plans(
        self,
        senses: Senses,
        eyes: np.ndarray,
        routes: np.ndarray,
        state: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[HookPlans, np.ndarray]:
        """Return the plans to try, and which hands fire a new shot in each.

        The first is the present plan. Then come retimings of it, and then new shots.
        """
        worlds = len(eyes)
        count = 1 + _RETIMINGS + _SHOTS
        held = senses.hooked[:, None]
        missed = (senses.button & ~senses.hooked)[:, None]
        anchors = np.where(held[..., None], senses.anchor[:, None], state["anchors"]).repeat(count, axis=1)
        press_s = state["press_s"].repeat(count, axis=1)
        release_s = np.where(missed, 0, state["release_s"]).repeat(count, axis=1)

        retimed = (rng.random(release_s.shape) < 0.6) & (held | (release_s > 0)) & (press_s == 0)
        retimed[:, 0] = False
        times_s = rng.choice([0, 0, 0, 0.1, 0.2, 0.4, 0.7, HORIZON_S], release_s.shape)
        release_s = np.where(retimed, times_s, release_s)

        targets, hit = self._targets(eyes, routes, rng)
        # A free hand fires if there is one. Chance settles a tie.
        busy = senses.button[:, None] + rng.random((worlds, _SHOTS, 2))
        fires = np.zeros((worlds, count, 2), bool)
        fires[:, -_SHOTS:] = (busy == busy.min(axis=-1, keepdims=True)) & hit[..., None]
        anchors[:, -_SHOTS:] = np.where(
            fires[:, -_SHOTS:, :, None], targets[:, :, None], anchors[:, -_SHOTS:]
        )
        press_s = np.where(fires, STEP_S * senses.button[:, None], press_s)  # A button has to come up first.
        holds_s = rng.choice([0.1, 0.2, 0.4, 0.7, HORIZON_S, HORIZON_S], release_s.shape)
        return HookPlans(anchors, press_s, np.where(fires, press_s + holds_s, release_s)), fires

    def _targets(
        self, eyes: np.ndarray, routes: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Cast rays ever more widely around the route. Return the points, and which rays hit a surface."""
        towards = routes[:, rng.integers(2, _ROUTE_POINTS, _SHOTS)] - eyes[:, None]
        spread = np.geomspace(0.1, 1.2, _SHOTS)[:, None]
        aims = unit(unit(towards) + spread * (rng.standard_normal(towards.shape) + np.array([0, 0.4, 0])))
        distances_m, _ = cast_rays(self.arena, eyes[:, None], aims, 0.98 * self.arena.physics.reach_m)
        hit = np.isfinite(distances_m)
        return eyes[:, None] + aims * np.where(hit, distances_m, 0)[..., None], hit

    def _costs(
        self, senses: Senses, trials: HookPlans, routes: np.ndarray, stuck_at: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Simulate the plans. Return each one's cost, and how far it travels if it stays in the arena."""
        position = senses.position[:, None]
        velocity = senses.velocity[:, None]
        costs = np.zeros(trials.press_s.shape[:2])
        elapsed_s = 0.0
        for leg_s in LEGS_S:
            times_s = trials.press_s - elapsed_s, trials.release_s - elapsed_s
            future = foresee(self.arena, position, velocity, trials.anchors, *times_s, leg_s, self._to_flag)
            position = future.position
            velocity = future.velocity
            elapsed_s = elapsed_s + leg_s
            to_go_m = self._distance_to_go(position, routes)
            costs += np.where(future.reached_flag, _FLAG_M + _FLAG_M_PER_S * future.time_s, to_go_m)
            # Hanging under a ledge is near the goal and gets nowhere. Overshooting the ledge is better.
            stalled = (np.linalg.norm(velocity, axis=-1) < _STALL_MPS) & ~future.reached_flag
            stuck_before = np.linalg.norm(position - stuck_at[:, None], axis=-1) < _TRAP_RADIUS_M
            costs += _FALL_M * future.fell + stalled * (_STALL_M + _TRAP_M * stuck_before)
        leaving = self._leaving_arena(position, velocity) & ~future.reached_flag
        travelled_m = np.linalg.norm(position - senses.position[:, None], axis=-1)
        return costs + _EDGE_M * leaving, travelled_m * ~leaving

    def _distance_to_go(self, positions: np.ndarray, routes: np.ndarray) -> np.ndarray:
        """Return the weighted distance to the route's nearest point, plus the rest of the route."""
        squares = (routes**2).sum(axis=-1)[:, None] - 2 * positions @ routes.transpose(0, 2, 1)
        nearest = squares.argmin(axis=-1)
        points = np.take_along_axis(routes, nearest[..., None], axis=1)
        spacing_m = np.linalg.norm(np.diff(routes, axis=1), axis=-1).mean(axis=1, keepdims=True)
        along_m = spacing_m * (_ROUTE_POINTS - 1 - nearest)
        beside_m = np.linalg.norm(positions - points, axis=-1)
        return along_m + _OFF_ROUTE * beside_m + _BEHIND_WALL_M * ~can_see(self.arena, positions, points)

    def _leaving_arena(self, positions: np.ndarray, velocities: np.ndarray) -> np.ndarray:
        """Whether a player is heading out over nothing, with no wall in the way."""
        ahead = positions + 0.6 * velocities * np.array([1, 0, 1])
        over_nothing = np.isinf(cast_rays(self.arena, ahead, np.array([0, -1, 0]))[0])
        over_nothing[over_nothing] = can_see(self.arena, positions[over_nothing], ahead[over_nothing])
        return over_nothing


class SteeredPolicy(LearnedPolicy):
    """A policy that only chooses where to go, and leaves the hooks to its `steering`."""

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        self.steering = Steering(self.arena, worlds, to_flag=self.task == "flag")

    def retire(self, over: np.ndarray) -> None:
        self.steering.playing[over] = False


def _stuck(positions: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Update how long each player has stayed in one place, and return which ones are stuck."""
    moved = np.linalg.norm(positions - state["last_moved_at"], axis=-1) > _STUCK_M
    state["last_moved_at"][moved] = positions[moved]
    state["still_s"] = np.where(moved | (state["still_s"] > _STUCK_S), 0, state["still_s"] + STEP_S)
    return state["still_s"] > _STUCK_S


def evenly_spaced(routes: np.ndarray, points: int, most_m: float | np.ndarray = np.inf) -> np.ndarray:
    """Resample routes as this many points at equal distances, over at most their first `most_m` metres."""
    legs_m = np.linalg.norm(np.diff(routes, axis=1), axis=-1)
    ends_m = legs_m.cumsum(axis=1)
    wanted_m = np.minimum(ends_m[:, -1], most_m)[:, None] * np.linspace(0, 1, points)
    leg = (wanted_m[..., None] > ends_m[:, None, :-1]).sum(axis=-1)
    world = np.arange(len(routes))[:, None]
    share_left = (ends_m[world, leg] - wanted_m) / np.maximum(legs_m[world, leg], 1e-9)
    leg_start = routes[world, leg]
    leg_end = routes[world, leg + 1]
    return leg_end + share_left[..., None] * (leg_start - leg_end)

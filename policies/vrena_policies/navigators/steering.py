"""From where a policy wants to go to hook commands: model-predictive control by random shooting.

Each world keeps a plan: for each hand an anchor, and when to press and release. At each step the controller
tries that plan and some changes to it in the arena's physics, and keeps the one that follows the route best.
"""

from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import can_see, cast_rays
from vrena_env.games.flag_run.observation import Senses
from vrena_policies.learned import LearnedPolicy
from vrena_policies.navigators.directions import unit
from vrena_policies.navigators.foresight import foresee
from vrena_policies.policy import STEP_S

LEGS_S = 0.4, 0.6
"""A trial is judged at the end of each."""
HORIZON_S = sum(LEGS_S)
_SHOTS, _RETIMINGS = 20, 4
_ROUTE_POINTS = 16
_OFF_ROUTE = 1.3  # A metre beside the route costs as much as this many metres along it.
_PRESS_M = 0.7  # A new shot has to gain this much, so that the hands do not flutter.
_HABIT_M = 0.05  # And a retiming this much.
_BEHIND_WALL_M, _BRINK_M, _FALL_M = 6.0, 15.0, 1000.0
_FLAG_M, _FLAG_M_PER_S = -30.0, 20.0
_STUCK_S, _STUCK_M = 1.5, 2.0
_STALL_MPS, _STALL_M, _TRAP_M, _TRAP_RADIUS_M = 2.0, 6.0, 25.0, 4.0


class Plans(NamedTuple):
    anchors: np.ndarray
    """(worlds, trials, 2, 3)"""
    press_s: np.ndarray
    release_s: np.ndarray


_MEMORY = np.dtype(
    [
        ("anchors", "f8", (1, 2, 3)),
        ("press_s", "f8", (1, 2)),
        ("release_s", "f8", (1, 2)),
        ("mark", "f8", 3),  # Where the player last was after a real move.
        ("trap", "f8", 3),  # Where it last got stuck.
        ("still_s", "f8"),
        ("committed_s", "f8"),
    ]
)


class Steering:
    """Steers a batch of worlds that step every 0.1 s."""

    def __init__(self, arena: Arena, worlds: int) -> None:
        self.arena = arena
        self.playing = np.ones(worlds, bool)
        """The other worlds get no thought, and let go."""
        self._memory = np.zeros(worlds, _MEMORY)
        self._memory["trap"] = np.inf

    def follow(
        self, senses: Senses, routes: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The aims and buttons that best follow `routes`, `(worlds, points, 3)`, from the players onward.

        The player tries to be at a route's end in `HORIZON_S`, so its length sets the pace.
        """
        aims, buttons = np.zeros((len(routes), 2, 3)), np.zeros((len(routes), 2), bool)
        if (playing := self.playing).any():
            memory = self._memory[playing]
            senses = Senses(**{name: values[playing] for name, values in vars(senses).items()})
            routes = evenly_spaced(routes[playing], _ROUTE_POINTS)
            aims[playing], buttons[playing] = self._decide(senses, routes, memory, rng)
            self._memory[playing] = memory
        return aims, buttons

    def _decide(
        self, senses: Senses, routes: np.ndarray, memory: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        eyes = senses.position + np.array([0, self.arena.physics.eye_m, 0])
        trials, fires = self._trials(senses, eyes, routes, memory, rng)
        costs, travelled_m = self._costs(senses, trials, routes, memory["trap"])
        costs += _PRESS_M * fires.any(axis=-1)
        costs[:, 0] -= _HABIT_M + _FALL_M * (memory["committed_s"] > 0)

        # Greed can leave a player in a corner for good. Any long move gets it out.
        stuck = _stuck(senses.position, memory)
        memory["trap"][stuck] = senses.position[stuck]
        escapes = -travelled_m * rng.random(costs.shape)
        best = np.arange(len(costs)), np.where(stuck[:, None], escapes, costs).argmin(axis=1)
        escape_s = rng.uniform(0.3, HORIZON_S, len(stuck))
        memory["committed_s"] = np.where(stuck, escape_s, memory["committed_s"] - STEP_S)

        anchors, press_s, release_s = (part[best] for part in trials)
        memory["anchors"][:, 0] = anchors
        for name, times_s in ("press_s", press_s), ("release_s", release_s):
            memory[name][:, 0] = np.maximum(times_s - STEP_S, 0).round(6)
        aims = np.where((release_s > 0)[..., None], anchors, routes[:, -1:]) - eyes[:, None]
        return aims, (press_s == 0) & (release_s > 0)

    def _trials(
        self,
        senses: Senses,
        eyes: np.ndarray,
        routes: np.ndarray,
        memory: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[Plans, np.ndarray]:
        """The plan as it stands, then retimings of it, then new shots. And which hands fire anew in each."""
        worlds, count = len(eyes), 1 + _RETIMINGS + _SHOTS
        held, missed = senses.hooked[:, None], (senses.button & ~senses.hooked)[:, None]
        anchors = np.where(held[..., None], senses.anchor[:, None], memory["anchors"]).repeat(count, axis=1)
        press_s = memory["press_s"].repeat(count, axis=1)
        release_s = np.where(missed, 0, memory["release_s"]).repeat(count, axis=1)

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
        return Plans(anchors, press_s, np.where(fires, press_s + holds_s, release_s)), fires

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

    def _costs(
        self, senses: Senses, trials: Plans, routes: np.ndarray, traps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """In metres still to go. And how far each trial travels, without falling."""
        position, velocity = senses.position[:, None], senses.velocity[:, None]
        costs, elapsed_s = np.zeros(trials.press_s.shape[:2]), 0.0
        for leg_s in LEGS_S:
            times_s = trials.press_s - elapsed_s, trials.release_s - elapsed_s
            future = foresee(self.arena, position, velocity, trials.anchors, *times_s, leg_s)
            position, velocity, elapsed_s = future.position, future.velocity, elapsed_s + leg_s
            to_go_m = self._to_go(position, routes)
            costs += np.where(future.reached_flag, _FLAG_M + _FLAG_M_PER_S * future.time_s, to_go_m)
            # Hanging under a ledge is near the goal and gets nowhere. Overshooting the ledge is better.
            stalled = (np.linalg.norm(velocity, axis=-1) < _STALL_MPS) & ~future.reached_flag
            trapped = np.linalg.norm(position - traps[:, None], axis=-1) < _TRAP_RADIUS_M
            costs += _FALL_M * future.fell + stalled * (_STALL_M + _TRAP_M * trapped)
        doomed = self._doomed(position, velocity) & ~future.reached_flag
        travelled_m = np.linalg.norm(position - senses.position[:, None], axis=-1)
        return costs + _BRINK_M * doomed, travelled_m * ~doomed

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


class SteeredPolicy(LearnedPolicy):
    """A policy that only chooses where to go, and leaves the hooks to its `steering`."""

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        self.steering = Steering(self.arena, worlds)

    def retire(self, over: np.ndarray) -> None:
        self.steering.playing[over] = False


def _stuck(positions: np.ndarray, memory: np.ndarray) -> np.ndarray:
    moved = np.linalg.norm(positions - memory["mark"], axis=-1) > _STUCK_M
    memory["mark"][moved] = positions[moved]
    memory["still_s"] = np.where(moved | (memory["still_s"] > _STUCK_S), 0, memory["still_s"] + STEP_S)
    return memory["still_s"] > _STUCK_S


def evenly_spaced(routes: np.ndarray, points: int, most_m: float | np.ndarray = np.inf) -> np.ndarray:
    """The same routes, up to a length, as this many points at equal distances."""
    legs_m = np.linalg.norm(np.diff(routes, axis=1), axis=-1)
    ends_m = legs_m.cumsum(axis=1)
    wanted_m = np.minimum(ends_m[:, -1], most_m)[:, None] * np.linspace(0, 1, points)
    leg = (wanted_m[..., None] > ends_m[:, None, :-1]).sum(axis=-1)
    world = np.arange(len(routes))[:, None]
    short = (ends_m[world, leg] - wanted_m) / np.maximum(legs_m[world, leg], 1e-9)
    return routes[world, leg + 1] + short[..., None] * (routes[world, leg] - routes[world, leg + 1])

"""Short pieces of play on hooks, and how far a simulation of each one misses it.

One slip on an edge changes all the rest of a run. So each window starts afresh, from a recorded position.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S, Physics
from vrena_env.engine.interface import Engine
from vrena_env.engine.queries import clearance
from vrena_env.locomotion.hooks.player import PLAYER
from vrena_env.recording.recording import Recording
from vrena_env.recording.replay import follow_hooks
from vrena_env.recording.sampling import in_ticks, rows_at

WINDOW_TICKS = 100
MOST_WINDOWS = 80
_SAMPLES = 16
_LEAST_SAMPLES = 4
_WINDOW_EVERY_S = 0.2
_TOUCHING_M = 0.15
_NUDGE_MPS = 0.2
_DAMPING_S2 = 0.01


class HookWindows(NamedTuple):
    """Windows of recorded play. Each array has a row for each window."""

    hooked: np.ndarray
    anchor: np.ndarray
    tick: np.ndarray
    """When each sample was taken, in ticks that need not be whole."""
    position: np.ndarray
    velocity: np.ndarray
    """At the start."""
    velocity_is_guessed: np.ndarray

    def misses(self, engine: Engine, physics: Physics) -> np.ndarray:
        """The vector from each simulated position to the recorded one."""
        velocity = self.velocity.copy()
        misses = self._misses(engine, physics, velocity)
        # Each window's unknown first velocity is fitted too, by damped Gauss-Newton steps that have to help.
        for _ in range(2 if self.velocity_is_guessed.any() else 0):
            nudged = [self._misses(engine, physics, velocity + nudge) for nudge in np.eye(3) * _NUDGE_MPS]
            slopes = (misses[..., None] - np.stack(nudged, axis=-1)).reshape(len(misses), -1, 3) / _NUDGE_MPS
            damped = slopes.mT @ slopes + _DAMPING_S2 * np.eye(3)
            tried = velocity + np.linalg.solve(damped, slopes.mT @ misses.reshape(len(misses), -1, 1))[..., 0]
            after = self._misses(engine, physics, tried)
            better = self.velocity_is_guessed & ((after**2).sum(axis=(1, 2)) < (misses**2).sum(axis=(1, 2)))
            velocity[better] = tried[better]
            misses[better] = after[better]
        return misses

    def error_m(self, engine: Engine, physics: Physics) -> float:
        """The mean length of the misses."""
        return float(np.linalg.norm(self.misses(engine, physics), axis=-1).mean())

    def _misses(self, engine: Engine, physics: Physics, velocity: np.ndarray) -> np.ndarray:
        players = np.zeros(len(velocity), PLAYER)
        players["position"] = self.position[:, 0]
        players["velocity"] = velocity
        path = np.empty((len(velocity), WINDOW_TICKS + 2, 3))
        engine.run(follow_hooks, len(players), physics.constants(), players, self.hooked, self.anchor, path)
        window = np.arange(len(path))[:, None]
        tick = self.tick.astype(int)
        share = self.tick[..., None] % 1
        return self.position - (path[window, tick] * (1 - share) + path[window, tick + 1] * share)


def windows_of(runs: Sequence[Recording], clear_of: Arena | None = None) -> HookWindows | None:
    """Windows spread over the play, or None if no hook holds in any. With an arena, they touch nothing."""
    spans = []
    for run in runs:
        hooked = run.need("hooked", "Calibration")
        run.need("anchor", "Calibration")
        firsts = np.unique((run.time - run.time[0]) // _WINDOW_EVERY_S, return_index=True)[1]
        stops = np.searchsorted(run.time, run.time[firsts] + WINDOW_TICKS * TICK_S + 1e-9, side="right")
        if clear_of:
            touches = np.append(np.flatnonzero(_touches(run, clear_of)), len(run))
            stops = np.minimum(stops, touches[np.searchsorted(touches, firsts)])
        for first, stop in zip(firsts, stops, strict=True):
            if len(np.unique(run.time[first:stop])) >= _LEAST_SAMPLES and (
                hooked[first:stop].any() or np.ptp(run.position[first:stop], axis=0).max() > _TOUCHING_M
            ):
                spans.append((run, slice(first, stop)))
    chosen = np.linspace(0, len(spans) - 1, min(len(spans), MOST_WINDOWS)).round().astype(int)
    windows = [_window(run[rows]) for run, rows in (spans[each] for each in chosen)]
    if not any(hooked.any() for hooked, *_ in windows):
        return None
    return HookWindows(*map(np.array, zip(*windows, strict=True)))


def _touches(run: Recording, arena: Arena) -> np.ndarray:
    """Whether the body is at a surface on each row, or on its way there from the row before."""
    body = arena.physics.constants()
    step = np.diff(run.position, axis=0, prepend=run.position[:1])
    points = run.position[:, None] - step[:, None] * np.array([0, 0.25, 0.5, 0.75])[:, None]
    return np.isfinite(clearance(arena, points, body.radius_m + _TOUCHING_M, body.half_axis_m)[0]).any(axis=1)


def _window(part: Recording) -> tuple[np.ndarray, ...]:
    """One window's row of each of the fields of `HookWindows`."""
    tick = in_ticks(part.time)
    row = rows_at(tick.round(), np.arange(WINDOW_TICKS + 2))
    samples = np.linspace(0, len(part) - 1, _SAMPLES).round().astype(int)
    later = min(int(np.searchsorted(tick, 5)), len(part) - 1)
    guess = (part.position[later] - part.position[0]) / (max(tick[later], 1) * TICK_S)
    velocity = guess if part.velocity is None else part.velocity[0]
    hooks = part.need("hooked")[row], part.need("anchor")[row]
    return *hooks, tick[samples], part.position[samples], velocity, np.array(part.velocity is None)

"""Fitting the hook model and its constants, so that simulated windows follow the recorded ones."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import Physics
from vrena_env.engine.interface import Engine, make_engine
from vrena_env.recording.calibration.hook_windows import HookWindows, windows_of
from vrena_env.recording.calibration.result import Calibration
from vrena_env.recording.recording import Recording
from vrena_env.recording.replay import hook_drift
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress

_BOUNDS = {
    "hook_speed_mps": (0.5, 100.0),
    "gravity_mps2": (0.0, 100.0),
    "pull_mps2": (0.5, 1000.0),
    "drag_per_s": (0.0, 10.0),
    "hook_ahead_m": (0.0, 2.0),
    "friction": (0.0, 10.0),
    "wall_friction": (0.0, 10.0),
    "slack_m": (0.01, 100.0),
}
_STRONGEST = "hook_speed_mps", "gravity_mps2", "pull_mps2"
_IN_FLIGHT = ["hook_speed_mps", "gravity_mps2", "drag_per_s", "hook_ahead_m"]
_AT_SURFACES = ["friction", "wall_friction", "slack_m"]
_SCAN = 1, 0.1, 0.25, 0.5, 0.75, 1.5, 2, 3, 4, 6
_NOISE_M = 0.2
"""Misses beyond this count for less and less."""
_LEAST_SIZE = 0.5
"""The size that changes are measured against, for a constant that is smaller."""


def fit_hooks(runs: Sequence[Recording], arena: Arena, progress: Progress) -> Calibration:
    """Search from Contrast's constants. The arena gives the surfaces and the body's size.

    The constants of flight are fitted where nothing is touched, because engines differ most in their
    contacts, and that difference would leak into gravity. The others are then fitted on all the play.
    """
    windows = windows_of(runs)
    if windows is None:
        raise InputError(
            f"{runs[0].name}: no hook ever holds, or there are under two samples a second. "
            "Calibration needs some hooked play."
        )
    flights = windows_of(runs, clear_of=arena)
    # Without surfaces a wrong guess hits nothing either, so the error is smooth.
    open_air = replace(arena, triangles=np.eye(3) + 900_000, colours=np.zeros(3)) if flights else arena
    flights = flights or windows
    body = arena.physics.model_dump(include={"radius_m", "height_m", "eye_m"})
    with closing(make_engine("numba", arena)) as engine, closing(make_engine("numba", open_air)) as air:
        arena_error_m = _replay_error_m(runs, engine, arena.physics)
        names = {"pull": [*_IN_FLIGHT, "pull_mps2"], "reel": _IN_FLIGHT}
        fits = {}
        for done, model in enumerate(names):
            progress(done, 3)
            start = Physics.model_validate(body | {"hook_model": model})
            rough = _descend(flights, air, start, [name for name in names[model] if name in _STRONGEST], 0.05)
            fits[model] = _descend(flights, air, rough, names[model], 0.01)
        errors_m = {model: flights.error_m(air, physics) for model, physics in fits.items()}
        # A strong enough pull is a reel, so it is chosen only if it fits clearly better.
        model = "pull" if errors_m["pull"] < 0.8 * errors_m["reel"] else "reel"
        progress(2, 3)
        fitted = [name for name in names[model] if _matters(name, flights, air, fits[model])]
        rest = [name for name in names[model] + _AT_SURFACES if name not in fitted]
        best = _fit_rest(windows, engine, fits[model], rest)
        fitted += [name for name in rest if _matters(name, windows, engine, best)]
        found = {name: round(getattr(best, name), 3) for name in fitted}
        longest_m = _longest_shot_m(runs, best.eye_m)
        if longest_m > arena.physics.reach_m + 1:
            found["reach_m"] = min(longest_m, 10_000.0)
        physics = arena.physics.model_copy(update=found | {"hook_model": model})
        error_m = _replay_error_m(runs, engine, physics)
    progress(3, 3)
    return Calibration(physics, tuple(found), errors_m, error_m, arena_error_m)


def _fit_rest(windows: HookWindows, engine: Engine, physics: Physics, names: list[str]) -> Physics:
    """Fit constants that act at contacts. The error has many local minima, so each is scanned first."""
    for name in names:
        values = np.clip(np.multiply(getattr(physics, name), _SCAN), *_BOUNDS[name]).tolist()
        scan = [physics.model_copy(update={name: value}) for value in values]
        physics = min(scan, key=lambda each: windows.error_m(engine, each))
    return _descend(windows, engine, physics, names, 0.05)


def _descend(windows: HookWindows, engine: Engine, start: Physics, names: list[str], step: float) -> Physics:
    """Fit the named constants by robust least squares. `step` is the relative step of the derivatives."""

    def physics(values: np.ndarray) -> Physics:
        return start.model_copy(update=dict(zip(names, values.tolist(), strict=True)))

    def misses(values: np.ndarray) -> np.ndarray:
        return windows.misses(engine, physics(values)).ravel()

    def slopes(values: np.ndarray) -> np.ndarray:
        here = misses(values)
        moves = np.diag(step * np.maximum(values, _LEAST_SIZE))
        return np.column_stack([(misses(values + move) - here) / move.sum() for move in moves])

    low, high = np.array([_BOUNDS[name] for name in names]).T
    first = np.array([getattr(start, name) for name in names]).clip(low + 1e-4, high - 1e-4)
    options = {"loss": "soft_l1", "f_scale": _NOISE_M, "x_scale": first.clip(_LEAST_SIZE), "ftol": 1e-4}
    return physics(least_squares(misses, first, slopes, (low, high), max_nfev=30, **options).x)


def _matters(name: str, windows: HookWindows, engine: Engine, physics: Physics) -> bool:
    """Whether the recordings fit worse when a constant is a half larger, or a half smaller."""
    value = getattr(physics, name)
    error_m = windows.error_m(engine, physics)
    others = value / 2, value + max(value, _LEAST_SIZE) / 2
    worst_m = max(windows.error_m(engine, physics.model_copy(update={name: other})) for other in others)
    return worst_m > 1.02 * error_m + 1e-4


def _longest_shot_m(runs: Sequence[Recording], eye_m: float) -> float:
    """The longest shot in whole metres, from the eyes. A hook that left a hand may have flown less."""
    longest_m = 0.0
    for run in runs:
        hooked = run.need("hooked")
        rows, hands = np.nonzero(hooked[1:] & ~hooked[:-1])
        shots = run.need("anchor")[rows + 1, hands] - run.position[rows + 1] - (0, eye_m, 0)
        longest_m = max(longest_m, np.linalg.norm(shots, axis=1).max(initial=0))
    return float(np.ceil(longest_m))


def _replay_error_m(runs: Sequence[Recording], engine: Engine, physics: Physics) -> float:
    """The median error of whole replays."""
    errors_m = [hook_drift(run, engine, physics.constants()).error_m for run in runs]
    return float(np.median(np.concatenate(errors_m)))

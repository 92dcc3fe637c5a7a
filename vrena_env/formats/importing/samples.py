"""From a log's cells to a recording's channels, in our frame and units."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from vrena_env.arena.physics import Physics
from vrena_env.formats.importing.cells import Cells
from vrena_env.formats.importing.names import ANGLES, SIDES, listed
from vrena_env.formats.importing.options import SECONDS, ImportOptions
from vrena_env.recording.frames import Frame
from vrena_env.storage.errors import InputError

_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_LONGEST_LIKELY_STEP_S = 2.0
_CALENDAR_TIME_S = 1e8
_log = logging.getLogger("vrena")


def read_samples(cells: Cells, options: ImportOptions, body: Physics) -> dict[str, np.ndarray]:
    """Every channel but time, with a row for each of the table's, and NaN where a cell is blank."""
    frame = options.frame(str(cells.table.path))
    found = {
        "position": _points(cells, "position", frame, options),
        "velocity": _points(cells, "velocity", frame, options),
        "grounded": cells.switches("grounded") if "grounded" in cells else None,
        "head_position": _points(cells, "head_position", frame, options),
        "head_rotation": _rotations(cells, "head", frame, options),
        "hand_position": _both(cells, [_points(cells, f"{s}_hand_position", frame, options) for s in SIDES]),
        "hand_rotation": _both(cells, [_rotations(cells, f"{s}_hand", frame, options) for s in SIDES]),
    }
    channels = {name: values for name, values in found.items() if values is not None}
    if "position" in channels:
        rise_m = {"feet": body.height_m / 2, "eyes": -body.eye_m}.get(options.origin, 0.0)
        channels["position"] = channels["position"] + (0, rise_m, 0)
    elif "head_position" in channels:
        channels["position"] = channels["head_position"] - (0, body.eye_m, 0)
    else:
        raise InputError(
            f"{cells.table.path}: no columns hold a position. Name them with --column x=NAME "
            f"--column y=NAME --column z=NAME. The columns are: {listed(cells.table.names)}."
        )
    return channels | _hooks(cells, frame, options)


def read_time(cells: Cells, options: ImportOptions, tracks: list[np.ndarray]) -> np.ndarray:
    """Seconds. `tracks` holds the rows of each player."""
    path = cells.table.path
    if options.rate and "tick" in cells:
        return cells.numbers("tick") / options.rate
    if "time" not in cells:
        if not options.rate:
            mend = (
                "Give its ticks a second with --rate"
                if "tick" in cells
                else "Name one with --column time=NAME"
            )
            raise InputError(
                f"{path}: no column holds the time. {mend}. The columns are: {listed(cells.table.names)}."
            )
        time = np.empty(len(cells))
        for rows in tracks:
            time[rows] = np.arange(len(rows)) / options.rate
        return time
    if (time_of_day := cells.clock("time")) is not None:
        return time_of_day
    time, unit = cells.numbers("time"), options.time_unit or cells.unit("time")
    if unit not in SECONDS:
        unit, steps = "s", np.concatenate([np.diff(np.sort(time[rows])) for rows in tracks])
        if (steps > 0).any() and (step := np.median(steps[steps > 0])) > _LONGEST_LIKELY_STEP_S:
            raise InputError(
                f"{path}, column {cells.name('time')}: it goes up by {step:g} a sample, which may not be "
                "seconds. Give its unit with --time-unit s, ms, us or ns."
            )
    first = np.nanmin(time, initial=np.inf)
    return (time - (first if _CALENDAR_TIME_S < first * SECONDS[unit] < np.inf else 0)) * SECONDS[unit]


def _vectors(cells: Cells, name: str, axes: str = "xyz") -> np.ndarray | None:
    fields = [f"{name}_{axis}" for axis in axes]
    missing = [field for field in fields if field not in cells]
    if missing and missing != fields:
        present = next(field for field in fields if field in cells)
        problem = f"{cells.table.path}: {cells.name(present)!r} is {present}, but no column is {missing[0]}"
        if name == "position":
            raise InputError(f"{problem}. Name it with --column {missing[0]}=NAME.")
        _log.warning(f"{problem}, so it is left out. Name that with --column {missing[0]}=NAME.")
    return None if missing else np.column_stack([cells.numbers(field) for field in fields])


def _points(cells: Cells, name: str, frame: Frame, options: ImportOptions) -> np.ndarray | None:
    points = _vectors(cells, name)
    if points is None:
        return None
    unit_m = options.metres_per_unit or _METRES.get(cells.unit(f"{name}_x") or "", frame.unit_m)
    return replace(frame, unit_m=unit_m).points(points)


def _rotations(cells: Cells, part: str, frame: Frame, options: ImportOptions) -> np.ndarray | None:
    convert: Callable[[np.ndarray], Rotation]
    if f"{part}_rotation_w" in cells:
        values, convert, asks = _vectors(cells, f"{part}_rotation", "xyzw"), frame.from_quaternions, {}
        if values is not None:
            # Trackers write zeros when they lose a part.
            values[np.linalg.norm(values, axis=1) < 1e-6] = np.nan
    elif f"{part}_yaw" in cells:
        fields = [f"{part}_{angle}" for angle in ANGLES]
        angles = np.column_stack([cells.numbers(f) if f in cells else np.zeros(len(cells)) for f in fields])
        values, convert = _radians(cells, fields[0], angles, frame, options), frame.from_angles
        asks = {"--turns": options.turns}
    else:
        name = f"{part}_euler" if f"{part}_euler_x" in cells else f"{part}_rotation"
        values, convert, asks = _vectors(cells, name), frame.from_euler, {"--preset": None}
        if values is not None:
            values = _radians(cells, f"{name}_x", values, frame, options)
    if values is None:
        return None
    unsaid = [flag for flag, said in ({"--forward": options.forward} | asks).items() if not said]
    if unsaid and not options.preset:
        raise InputError(
            f"{cells.table.path}: the axes alone do not tell how the {part.replace('_', ' ')} turns. "
            f"Give {' and '.join(unsaid)}."
        )
    known, xyzw = np.isfinite(values).all(axis=1), np.full((len(values), 4), np.nan)
    if known.any():
        xyzw[known] = convert(values[known]).as_quat()
    return xyzw


def _radians(
    cells: Cells, field: str, angles: np.ndarray, frame: Frame, options: ImportOptions
) -> np.ndarray:
    degrees = frame.degrees
    if not options.angles and cells.unit(field) in ("degrees", "radians"):
        degrees = cells.unit(field) == "degrees"
    if degrees is None and 0 < np.nanmax(abs(angles), initial=0) <= 4 * np.pi:
        raise InputError(
            f"{cells.table.path}, column {cells.name(field)}: the angles could be degrees or radians. "
            "Say which with --angles."
        )
    return angles if degrees is False else np.radians(angles)


def _both(cells: Cells, hands: list[np.ndarray | None]) -> np.ndarray | None:
    tracked = [hand for hand in hands if hand is not None]
    if len(tracked) == 1:
        _log.warning(
            f"{cells.table.path}: only one hand has columns, so it is left out. A recording has both."
        )
    return np.stack(tracked, axis=1) if len(tracked) == 2 else None


def _hooks(cells: Cells, frame: Frame, options: ImportOptions) -> dict[str, np.ndarray]:
    """A log may have one hook. An anchor implies a hold, and a hold implies a button that is down."""
    sides: dict[str, list[np.ndarray | None]] = {
        name: [cells.switches(f"{side}_{name}") if f"{side}_{name}" in cells else None for side in SIDES]
        for name in ("button", "hooked")
    }
    sides["anchor"] = [_points(cells, f"{side}_anchor", frame, options) for side in SIDES]
    sides["aim"] = [_vectors(cells, f"{side}_aim") for side in SIDES]
    hooks = {}
    for name, pair in sides.items():
        if given := [side for side in pair if side is not None]:
            other = given[0] if name == "aim" else given[0] * 0
            hooks[name] = np.stack([other if side is None else side for side in pair], axis=1)
    if "aim" in hooks:
        length = np.linalg.norm(hooks["aim"], axis=2, keepdims=True)
        hooks["aim"] = frame.directions(hooks["aim"]) / np.where(length > 0, length, np.nan)
    if "anchor" in hooks:
        held = np.nan_to_num(hooks["anchor"]).any(axis=2) * hooks.get("button", 1.0)
        hooked = hooks.setdefault("hooked", held)[..., None]
        hooks["anchor"] = np.where(hooked == 0, 0.0, hooks["anchor"])
    if "hooked" in hooks:
        hooks.setdefault("button", hooks["hooked"])
    return hooks

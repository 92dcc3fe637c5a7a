"""From a log's cells to a recording's channels, in our frame and units."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from vrena_env.arena.physics import Physics
from vrena_env.formats.importing.cells import LogCells
from vrena_env.formats.importing.names import ANGLES, SIDES, NoPositionError, listed
from vrena_env.formats.importing.options import SECONDS, ImportOptions
from vrena_env.storage.errors import InputError

_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_LONGEST_LIKELY_STEP_S = 2.0
_CALENDAR_TIME_S = 1e8
_USUAL_REACH_M = 0.6
"""From the head to a hand."""
_LIKELY_REACH_M = 0.03, 3.0
_log = logging.getLogger("vrena")


class SampleReader:
    """Reads channels, with a row for each of the table's, and NaN where a cell is blank."""

    def __init__(self, cells: LogCells, options: ImportOptions) -> None:
        self._cells = cells
        self._options = options
        self._path = cells.table.path
        self._frame = options.frame(str(self._path))

    def channels(self, body: Physics) -> dict[str, np.ndarray]:
        """Every channel but the time. `body` gives the heights of the feet and the eyes."""
        found = {
            "position": self._points("position"),
            "velocity": self._points("velocity"),
            "grounded": self._switches("grounded"),
            "head_position": self._points("head_position"),
            "head_rotation": self._rotations("head"),
            "hand_position": self._both_hands(
                [self._points(f"{side}_hand_position") for side in SIDES], "position"
            ),
            "hand_rotation": self._both_hands(
                [self._rotations(f"{side}_hand") for side in SIDES], "rotation"
            ),
        }
        channels = {name: values for name, values in found.items() if values is not None}
        if "position" in channels:
            rise_m = {"feet": body.height_m / 2, "eyes": -body.eye_m}.get(self._options.origin, 0.0)
            channels["position"] = channels["position"] + (0, rise_m, 0)
        elif "head_position" in channels:
            channels["position"] = channels["head_position"] - (0, body.eye_m, 0)
        else:
            raise NoPositionError(self._path, self._cells.table.names)
        if "head_position" in channels and "hand_position" in channels:
            self._check_reach(channels["head_position"], channels["hand_position"])
        return channels | self._hooks()

    def time(self, tracks: list[np.ndarray]) -> np.ndarray:
        """Seconds. `tracks` holds the rows of each player."""
        cells = self._cells
        rate = self._options.rate
        if rate and "tick" in cells:
            return cells.numbers("tick") / rate
        if "time" in cells:
            if rate:
                _log.warning(f"{self._path}: {cells.name('time')!r} holds the time, so --rate is not used.")
            clock = cells.clock("time", self._options.time_format)
            return self._counted_time(tracks) if clock is None else clock
        if not rate:
            mend = "Name one with --column time=NAME, or give the rows a second with --rate"
            if "tick" in cells:
                mend = "Give its ticks a second with --rate"
            raise InputError(
                f"{self._path}: no column holds the time. {mend}. "
                f"The columns are: {listed(cells.table.names)}."
            )
        time = np.empty(len(cells))
        for rows in tracks:
            time[rows] = np.arange(len(rows)) / rate
        return time

    def _counted_time(self, tracks: list[np.ndarray]) -> np.ndarray:
        """Seconds from a column of numbers. Unix times count from the first."""
        time = self._cells.numbers("time")
        unit = self._options.time_unit or self._cells.unit("time")
        if unit not in SECONDS:
            unit = "s"
            steps = np.concatenate([np.diff(np.sort(time[rows])) for rows in tracks])
            step = np.median(steps[steps > 0]) if (steps > 0).any() else 0
            if step > _LONGEST_LIKELY_STEP_S:
                raise InputError(
                    f"{self._path}, column {self._cells.name('time')}: it goes up by {step:g} a sample, "
                    "which may not be seconds. Give its unit with --time-unit s, ms, us or ns."
                )
        first = np.nanmin(time, initial=np.inf)
        is_unix_time = _CALENDAR_TIME_S < first * SECONDS[unit] < np.inf
        return (time - first if is_unix_time else time) * SECONDS[unit]

    def _switches(self, field: str) -> np.ndarray | None:
        return self._cells.switches(field) if field in self._cells else None

    def _numbers_or_zeros(self, fields: list[str]) -> np.ndarray:
        cells = self._cells
        return np.column_stack(
            [cells.numbers(each) if each in cells else np.zeros(len(cells)) for each in fields]
        )

    def _present(self, name: str, axes: str = "xyz") -> list[str]:
        """Those of a vector's fields that have a column."""
        return [f"{name}_{axis}" for axis in axes if f"{name}_{axis}" in self._cells]

    def _vectors(self, name: str, axes: str = "xyz") -> np.ndarray | None:
        """A vector in the log's own frame, or None if an axis is missing. A position may lack its height."""
        fields = [f"{name}_{axis}" for axis in axes]
        present = self._present(name, axes)
        missing = [field for field in fields if field not in present]
        if not present:
            return None
        if missing == [f"position_{self._frame.up}"]:
            _log.warning(
                f"{self._path}: no column holds the height, so it is 0 throughout. "
                f"If one does, name it with --column {missing[0]}=NAME."
            )
        elif missing:
            problem = f"{self._cells.name(present[0])!r} is {present[0]}, but no column is {missing[-1]}"
            mend = f"Name it with --column {missing[-1]}=NAME"
            if name == "position":
                raise InputError(f"{self._path}: {problem}. {mend}.")
            _log.warning(f"{self._path}: {problem}, so the {name.replace('_', ' ')} is left out. {mend}.")
            return None
        return self._numbers_or_zeros(fields)

    def _points(self, name: str) -> np.ndarray | None:
        """A vector of lengths, in our frame and in metres."""
        points = self._vectors(name)
        return None if points is None else replace(self._frame, unit_m=self._unit_m(name)).points(points)

    def _unit_m(self, name: str) -> float:
        unit_in_name = self._cells.unit(self._present(name)[0]) or ""
        return self._options.metres_per_unit or _METRES.get(unit_in_name, self._frame.unit_m)

    def _check_reach(self, head: np.ndarray, hands: np.ndarray) -> None:
        """Warn if no arm is as long, or as short, as the distance from the head to the hands."""
        distances_m = np.linalg.norm(hands - head[:, None], axis=2)
        distances_m = distances_m[distances_m > 0]
        reach_m = np.median(distances_m) if len(distances_m) else _USUAL_REACH_M
        shortest_m, longest_m = _LIKELY_REACH_M
        if not shortest_m < reach_m < longest_m:
            unit_m = self._unit_m("head_position") * 10 ** np.round(np.log10(_USUAL_REACH_M / reach_m))
            _log.warning(
                f"{self._path}: the hands are {reach_m:.3g} m from the head. "
                f"Give --metres-per-unit {unit_m:g} if that is the log's unit, "
                "or check that all positions are in the world's frame."
            )

    def _rotations(self, part: str) -> np.ndarray | None:
        """Quaternions for the head or a hand, from a quaternion, named angles or Euler angles."""
        frame = self._frame
        euler = self._present(f"{part}_euler") or self._present(f"{part}_rotation")
        # One Euler angle alone is the yaw, if it is the one that the preset's engine turns about.
        is_lone_yaw = len(euler) == 1 and euler[0][-1] == frame.euler[0] and self._options.preset
        convert: Callable[[np.ndarray], Rotation]
        needed_flags = {"--forward": self._options.forward}
        if f"{part}_rotation_w" in self._cells:
            values = self._vectors(f"{part}_rotation", "xyzw")
            if values is None:
                return None
            values[np.linalg.norm(values, axis=1) < 1e-6] = np.nan  # Trackers write zeros for a lost part.
            convert = frame.from_quaternions
        elif f"{part}_yaw" in self._cells or is_lone_yaw:
            fields = [f"{part}_{angle}" for angle in ANGLES]
            if fields[0] not in self._cells:
                fields[0] = euler[0]
            values = self._radians(fields)
            convert = frame.from_angles
            needed_flags["--turns"] = self._options.turns
        elif len(euler) == 3:
            values = self._radians(euler)
            convert = frame.from_euler
            needed_flags["--preset"] = None
        elif euler:
            names = " and ".join(repr(self._cells.name(field)) for field in euler)
            raise InputError(
                f"{self._path}: with only {names}, it is unclear which angle is which. Say so with "
                f"--column {part}_yaw=NAME and --column {part}_pitch=NAME, or leave the angles out with "
                f"--column {part}_rotation=."
            )
        else:
            return None

        missing_flags = [flag for flag, value in needed_flags.items() if not value]
        if missing_flags and not self._options.preset:
            raise InputError(
                f"{self._path}: the axes alone do not tell how the {part.replace('_', ' ')} turns. "
                f"Give {' and '.join(missing_flags)}."
            )
        known = np.isfinite(values).all(axis=1)
        xyzw = np.full((len(values), 4), np.nan)
        if known.any():
            xyzw[known] = convert(values[known]).as_quat()
        return xyzw

    def _radians(self, fields: list[str]) -> np.ndarray:
        """Three angles in radians, of which only the first needs a column."""
        angles = self._numbers_or_zeros(fields)
        degrees = self._frame.degrees
        unit_in_name = self._cells.unit(fields[0])
        if not self._options.angles and unit_in_name in ("degrees", "radians"):
            degrees = unit_in_name == "degrees"
        if degrees is None and 0 < np.nanmax(abs(angles), initial=0) <= 4 * np.pi:
            raise InputError(
                f"{self._path}, column {self._cells.name(fields[0])}: "
                "the angles could be degrees or radians. Say which with --angles."
            )
        return angles if degrees is False else np.radians(angles)

    def _both_hands(self, hands: list[np.ndarray | None], kind: str) -> np.ndarray | None:
        """The hands' positions or rotations side by side, or None unless both have them."""
        tracked = [hand for hand in hands if hand is not None]
        if len(tracked) == 2:
            return np.stack(tracked, axis=1)
        if tracked:
            _log.warning(
                f"{self._path}: only one hand has a {kind}, so it is left out. A recording has both."
            )
            of_hands = [field for field in self._cells.used if "_hand_" in field]
            self._cells.used -= {field for field in of_hands if ("position" in field) == (kind == "position")}
        return None

    def _hooks(self) -> dict[str, np.ndarray]:
        """The hooks' channels. A log may have one hook. An anchor implies a hold, and a hold a button."""
        by_side = {
            "button": [self._switches(f"{side}_button") for side in SIDES],
            "hooked": [self._switches(f"{side}_hooked") for side in SIDES],
            "anchor": [self._points(f"{side}_anchor") for side in SIDES],
            "aim": [self._vectors(f"{side}_aim") for side in SIDES],
        }
        hooks = {}
        for name, pair in by_side.items():
            if given := [side for side in pair if side is not None]:
                unused_hook = given[0] if name == "aim" else given[0] * 0
                hooks[name] = np.stack([unused_hook if side is None else side for side in pair], axis=1)
        if "aim" in hooks:
            length = np.linalg.norm(hooks["aim"], axis=2, keepdims=True)
            hooks["aim"] = self._frame.directions(hooks["aim"]) / np.where(length > 0, length, np.nan)
        if "anchor" in hooks:
            held = np.nan_to_num(hooks["anchor"]).any(axis=2) * hooks.get("button", 1.0)
            hooks.setdefault("hooked", held)
            hooks["anchor"] = np.where(hooks["hooked"][..., None] == 0, 0.0, hooks["anchor"])
        if "hooked" in hooks:
            hooks.setdefault("button", hooks["hooked"])
        return hooks

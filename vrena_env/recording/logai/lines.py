"""The Log AI tool's lines and sections: as JSON, and as columns that are still in Unity's frame."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator
from scipy.spatial.transform import Rotation

from vrena_env.recording.frames import PRESETS
from vrena_env.storage.documents import Many, Schema
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike

UNITY = PRESETS["unity"]
Columns = dict[str, np.ndarray]
"""A row for each line, under the names of the final form. Rotations are Euler angles in degrees."""
Number = Annotated[float, Field(gt=-1e12, lt=1e12)]


class Lenient(Schema):
    """A schema that passes over the keys that a game has added, as Unity's own reader does."""

    model_config = ConfigDict(extra="ignore")


class Point(Lenient):
    """Unity's Vector3."""

    x: Number
    y: Number
    z: Number

    @property
    def xyz(self) -> tuple[float, float, float]:
        return self.x, self.y, self.z


class UnityRotation(Point):
    """Euler angles, or in the earlier forms a quaternion."""

    w: Number | None = None

    @model_validator(mode="after")
    def _is_a_rotation(self) -> Self:
        if self.w is not None and np.linalg.norm([*self.xyz, self.w]) < 1e-6:
            raise ValueError("the quaternion is all zeros. Mend or remove that line")
        return self


class Line(Lenient):
    """One sample of a log that has sections."""

    time: Number
    state: int = Field(ge=0, le=1)
    action: int = Field(ge=0, le=4)
    playerPosition: Point
    cameraPosition: Point | None = None
    cameraRotation: UnityRotation | None = None
    leftHandPosition: Point | None = None
    leftHandRotation: UnityRotation | None = None
    rightHandPosition: Point | None = None
    rightHandRotation: UnityRotation | None = None
    targetPoint: Point | None = None


class PrototypeLine(Lenient):
    """One sample of the prototype's flat log."""

    time: Number
    actionName: Literal["", "Press", "Release"]
    playerPosition: Point
    cameraRotation: UnityRotation
    lookAtPoint: Point


class Section(Lenient):
    """The lines from one landing to the next."""

    sector: Point = Point(x=0, y=0, z=0)
    successValue: Number = 0.0
    logLines: Many[Line] = Field(default_factory=list)


def to_columns(lines: Sequence[Line] | Sequence[PrototypeLine], path: PathLike) -> Columns:
    """A column for each field that the lines have. Quaternions become Euler angles."""
    if not lines:
        raise InputError(f"{path}: the log has no lines. Record it again.")
    columns = {}
    for name in type(lines[0]).model_fields:
        values = [getattr(line, name) for line in lines]
        absent = [value is None for value in values]
        if all(absent):
            continue
        if any(absent):
            raise InputError(
                f"{path}: the line at time {lines[absent.index(True)].time} has no {name}, "
                "and other lines do. Add it, or remove that line."
            )
        columns[name] = np.array([value.xyz for value in values] if isinstance(values[0], Point) else values)
        rows = [row for row, value in enumerate(values) if getattr(value, "w", None) is not None]
        if rows:
            xyzw = np.column_stack([columns[name][rows], [values[row].w for row in rows]])
            columns[name][rows] = unity_euler(UNITY.from_quaternions(xyzw))
    return columns


def to_json(columns: Columns) -> list[dict[str, Any]]:
    """The lines, with their keys in the tool's order."""
    listed = {name: columns[name].tolist() for name in Line.model_fields}
    return [
        {
            name: point(value) if isinstance(value, list) else value
            for name, value in zip(listed, row, strict=True)
        }
        for row in zip(*listed.values(), strict=True)
    ]


def point(xyz: Sequence[float] | np.ndarray) -> dict[str, float]:
    """A vector as Unity writes it."""
    return {axis: float(value) + 0.0 for axis, value in zip("xyz", xyz, strict=True)}  # −0 becomes 0


def unity_euler(rotation: Rotation) -> np.ndarray:
    """Euler angles as Unity gives them: degrees from 0 to 360, about X, Y and Z."""
    return np.degrees(UNITY.to_angles(rotation))[:, [1, 0, 2]].round(5) % 360

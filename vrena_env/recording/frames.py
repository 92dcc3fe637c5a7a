"""Other engines' axes, units and angles, and how they become ours."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from vrena_env.storage.errors import InputError


@dataclass(frozen=True)
class CoordinateFrame:
    """The conventions of another engine, with conversions to ours."""

    axes: str
    """Which of the source's axes are our X, Y and Z."""
    unit_m: float = 1.0
    forward: str = "-z"
    """The source's axis along which something looks when it is not turned."""
    signs: tuple[int, int, int] = (1, 1, 1)
    """1 where a positive yaw turns left, a positive pitch looks up, and a positive roll tilts left."""
    euler: str = "yxz"
    """Which of three Euler angles are the yaw, the pitch and the roll."""
    degrees: bool | None = None
    """None where the engine's logs come in both degrees and radians."""
    looks_down: bool = False
    """Blender's camera looks at the floor until a quaternion or Euler angles turn it."""

    @cached_property
    def matrix(self) -> np.ndarray:
        """Takes a direction from the source's axes to ours."""
        names = re.findall(r"[+-]?[xyz]", self.axes.lower())
        if sorted(name[-1] for name in names) != ["x", "y", "z"] or re.search(r"[^-+xyzXYZ, ]", self.axes):
            raise InputError(
                f"--axes {self.axes}: name the log's axes that are our X, Y (up) and Z, as in x,z,-y."
            )
        return np.array([_axis(name) for name in names])

    @property
    def up(self) -> str:
        """The source's vertical axis: x, y or z."""
        return "xyz"[abs(self.matrix[1]).argmax()]

    def directions(self, vectors: np.ndarray) -> np.ndarray:
        """The source's vectors along our axes, at their own length."""
        return vectors @ self.matrix.T

    def points(self, points: np.ndarray) -> np.ndarray:
        """The source's positions along our axes, in metres."""
        return self.directions(points) * self.unit_m

    def from_quaternions(self, xyzw: np.ndarray) -> Rotation:
        """Our rotations from the source's quaternions."""
        # A rotation's axis is a pseudovector, so a mirror also reverses it.
        axis = self.directions(xyzw[:, :3]) * round(np.linalg.det(self.matrix))
        unturned = Rotation.from_euler("YX", [self._heading, -np.pi / 2 * self.looks_down])
        return Rotation.from_quat(np.column_stack([axis, xyzw[:, 3]])) * unturned

    def from_angles(self, yaw_pitch_roll: np.ndarray) -> Rotation:
        """Our rotations from the source's yaw, pitch and roll, in radians."""
        return Rotation.from_euler("YXZ", yaw_pitch_roll * self.signs + (self._heading, 0, 0))

    def to_angles(self, rotation: Rotation) -> np.ndarray:
        """The inverse of `from_angles`. Looking straight up or down, the yaw takes all of the roll."""
        ahead = rotation.apply((0, 0, -1))
        right = rotation.apply((1, 0, 0))
        level = np.hypot(ahead[:, 0], ahead[:, 2])
        yaw = np.where(
            level > 1e-6, np.arctan2(-ahead[:, 0], -ahead[:, 2]), np.arctan2(-right[:, 2], right[:, 0])
        )
        yaw_pitch = np.column_stack([yaw, np.arctan2(ahead[:, 1], level)])
        roll = (Rotation.from_euler("YX", yaw_pitch).inv() * rotation).as_rotvec()[:, 2]
        return (np.column_stack([yaw_pitch, roll]) - (self._heading, 0, 0)) * self.signs

    def from_euler(self, xyz: np.ndarray) -> Rotation:
        """Our rotations from the source's Euler angles, in radians."""
        if self.looks_down:
            return self.from_quaternions(Rotation.from_euler("xyz", xyz).as_quat())
        return self.from_angles(xyz[:, ["xyz".index(axis) for axis in self.euler]])

    @property
    def _heading(self) -> float:
        """Our yaw of something that the source has not turned."""
        if not re.fullmatch(r"[+-]?[xyz]", self.forward) or self.directions(_axis(self.forward))[1]:
            raise InputError(f"--forward {self.forward}: name one of the log's level axes, as in x or -z.")
        x, _, z = self.directions(_axis(self.forward))
        return float(np.arctan2(-x, -z))


def _axis(name: str) -> np.ndarray:
    return np.eye(3)["xyz".index(name[-1])] * (-1 if name[0] == "-" else 1)


# Each agrees with its engine's glTF export, so that a game's logs and its exported level line up.
PRESETS = {
    "unity": CoordinateFrame("-x,y,z", forward="z", signs=(-1, -1, 1), degrees=True),
    "godot": CoordinateFrame("x,y,z"),
    "blender": CoordinateFrame("x,z,-y", forward="y", euler="zxy", looks_down=True),
    "unreal": CoordinateFrame("x,z,y", 0.01, forward="x", signs=(-1, 1, -1), euler="zyx", degrees=True),
    # Quake has no export. Its player is 56 units tall, and level editors take 32 units to the metre.
    "quake": CoordinateFrame("x,z,-y", 1 / 32, forward="x", signs=(1, -1, -1), degrees=True),
    "webxr": CoordinateFrame("x,y,z"),
    "openxr": CoordinateFrame("x,y,z"),
    "vrena": CoordinateFrame("x,y,z"),
}

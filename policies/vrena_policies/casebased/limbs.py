"""Head and hands: the case's own gestures, plus a correction that never jumps.

When the bot changes cases, the correction takes up the difference in pose and in speed, and then eases to
what the new case needs, as in David Bollo's "Inertialization: High-Performance Animation Transitions in
Gears of War".
"""

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import cast_rays
from vrena_env.sim.player import HEAD
from vrena_policies.directions import from_angles, unit, wrap

_EASE_TICKS = 45.0
_SWAY_KEPT = (
    0.996  # For each tick. The bot keeps its place in the room, and drifts only slowly to the case's.
)
_ARM_M = 0.45
_WALL_GAP_M = 0.02


def pose_of(rows: np.ndarray) -> np.ndarray:
    """For each part, its offset and then its three angles."""
    return np.concatenate([rows["offset"], rows["angles"]], axis=-1, dtype=np.float64)


def difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    gap = a - b
    gap[..., 3:] = wrap(gap[..., 3:])
    return gap


class Limbs:
    def __init__(self, arena: Arena, rows: np.ndarray, worlds: int) -> None:
        self._arena, self._rows = arena, rows
        self._fix, self._speed = np.zeros((2, worlds, 3, 6))
        self.sway = np.zeros((worlds, 3))
        self.pose, self._before = np.zeros((2, worlds, 3, 6))

    def switch(self, worlds: np.ndarray, rows: np.ndarray) -> None:
        """Carry on from the present pose and speed into other rows."""
        now, then = pose_of(self._rows[rows]), pose_of(self._rows[rows + 1])
        own_speed = difference(then, now)
        self._speed[worlds] = difference(self.pose[worlds], self._before[worlds]) - own_speed
        self._fix[worlds] = difference(self.pose[worlds], now - own_speed)
        self.sway[worlds] = self._fix[worlds, HEAD, :3]

    def move(self, rows: np.ndarray, turn: np.ndarray, due_ticks: np.ndarray) -> None:
        """Pose for one tick. Each part's yaw and pitch come to differ from the case's by `turn` when due."""
        own = pose_of(rows)
        goal = np.zeros_like(own)
        self.sway *= _SWAY_KEPT
        goal[..., :3], goal[..., 3:5] = self.sway[:, None], turn
        pointing = own[:, :HEAD, 3:5]
        goal[:, :HEAD, :3] += _ARM_M * (from_angles(pointing + turn[:, :HEAD]) - from_angles(pointing))
        ticks = np.minimum(due_ticks, _EASE_TICKS)[..., None] * np.ones(6)
        ticks[..., :3], ticks[..., 5] = np.maximum(ticks[..., :3], _EASE_TICKS / 2), _EASE_TICKS
        # One tick along the cubic that comes to rest at the goal in that many ticks.
        gap, speed, share = difference(goal, self._fix), self._speed, 1 / ticks
        self._fix += gap * share**2 * (3 - 2 * share) + speed * (1 - share) ** 2
        self._speed = 6 * gap * share**2 * (1 - share) + speed * (1 - share) * (1 - 3 * share)
        self._before, self.pose = self.pose, own + self._fix

    def offsets(self, position: np.ndarray) -> np.ndarray:
        """The pose's offsets, with any part that would be inside a wall held against it."""
        offset = self.pose[..., :3]
        reach = np.linalg.norm(offset, axis=-1)
        free, triangle = cast_rays(self._arena, position[:, None], offset, reach + _WALL_GAP_M)
        normal = self._arena.normals[triangle]
        depth = np.where(triangle >= 0, reach + _WALL_GAP_M - free, 0.0)
        return offset - normal * ((unit(offset) * normal).sum(axis=-1) * depth)[..., None]

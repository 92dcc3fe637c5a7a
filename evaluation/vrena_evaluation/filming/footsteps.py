"""Planning where and when a walker's feet are put down.

A foot stays exactly where it was put until the body has moved or turned too far from it. The whole path is
known, so each foot lands ahead of the body, on the way that the body really takes.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.engine.vectors import ZERO
from vrena_env.rendering.carriers import rides
from vrena_env.rendering.walker import Stride, floor_depths
from vrena_evaluation.filming.footing import DEEPEST_FOOTHOLD, samples

_MOST_TWIST_RAD = math.radians(55)
_LOOK_AHEAD_S = 0.3
_SHORTEST_STANCE_S = 0.03
_SHORTEST_SWING_S = 0.14
_LONGEST_SWING_S = 0.5
_BOTH_DOWN_S = 0.06  # At a walk, one foot lands this long before the other lifts.
_SECOND_FOOT_S = 0.12  # After a jump, a runner's second foot lands this long after the first.
_RING = np.array([(math.cos(angle), 0, math.sin(angle)) for angle in np.arange(8) * math.pi / 4])
_NEARBY = np.vstack([(0, 0, 0), 0.15 * _RING, 0.3 * _RING])
"""Where floor is looked for around a foot's place, in legs."""


class BodyPath(NamedTuple):
    """What footsteps are planned from. Arrays have a row for each sample."""

    homes: np.ndarray
    """(samples, 2, 3): where the left and the right foot would be if the walker stood there."""
    yaw: np.ndarray
    """Of the hips. It is unwrapped."""
    speed_mps: np.ndarray
    drive: np.ndarray
    """`Stride.drive`."""
    flying: np.ndarray


@dataclass
class Footstep:
    place: np.ndarray
    yaw: float
    on_floor: bool
    """Without floor in reach, as on a lift, the foot keeps its place but rises and falls with the body."""
    down: int
    """The sample at which the foot lands."""
    up: int
    """The sample at which it lifts."""


def plan_footsteps(arena: Arena, path: BodyPath) -> tuple[list[Footstep], list[Footstep]]:
    """The steps of the left and the right foot. Each list begins at sample 0, and ends beyond the last."""
    planner = _StepPlanner(arena, path)
    steps = [planner.put_down(0, 0)], [planner.put_down(1, 0)]
    while True:
        foot = min((0, 1), key=lambda foot: (steps[foot][-1].up, steps[foot][-1].down))
        last = steps[foot][-1]
        if last.up >= len(path.yaw):
            return steps
        other = steps[1 - foot][-1]
        if other.up < len(path.yaw) and not path.flying[other.up]:  # Only a jump lifts both feet at once.
            earliest = last.down + samples(_SHORTEST_STANCE_S)
            last.up = min(last.up, max(other.up - samples(_SHORTEST_SWING_S), earliest))
        down = planner.next_landing(last, other)
        last.up = max(min(last.up, down - samples(_SHORTEST_SWING_S)), last.down)
        steps[foot].append(planner.put_down(foot, down))


class _StepPlanner:
    def __init__(self, arena: Arena, path: BodyPath) -> None:
        self._arena = arena
        self._path = path
        self._stride = Stride(arena.physics)
        self._reach_m = self._stride.reach_m(path.speed_mps)
        self._end = len(path.yaw)
        self._grounded = np.flatnonzero(~path.flying)

    def next_landing(self, last: Footstep, other: Footstep) -> int:
        """When a foot lands again. Timing it by the other foot's lifting makes the two alternate."""
        speed_mps = float(self._path.speed_mps[last.up : last.up + samples(_LOOK_AHEAD_S)].mean())
        step_s = self._stride.step_s(speed_mps)
        stance_s = 1.8 * float(self._stride.reach_m(speed_mps)) / max(speed_mps, 1e-3)
        both_up_s = max(step_s - stance_s, -_BOTH_DOWN_S)
        swing_s = min(step_s + both_up_s, _LONGEST_SWING_S) if speed_mps > 0.3 else 2 * _SHORTEST_SWING_S
        wished = min(last.up + samples(swing_s), other.up + samples(both_up_s))
        after_own = last.down + samples(_SHORTEST_STANCE_S + _SHORTEST_SWING_S)
        after_other = other.down + samples(_SECOND_FOOT_S * float(self._stride.effort(speed_mps)))
        down = max(wished, after_own, after_other)
        later = self._grounded[np.searchsorted(self._grounded, down) :]
        return int(later[0]) if len(later) else max(down, self._end + samples(_SHORTEST_SWING_S))

    def put_down(self, foot: int, down: int) -> Footstep:
        """The step of a foot that lands at a sample, with the latest time at which it can lift."""
        path = self._path
        landing = self._under_hip(foot, min(down, self._end - 1), down)
        if down >= self._end or path.flying[down]:
            return landing

        # It lands where it will be under its hip, once the body has gone most of a reach further.
        ahead = slice(down, down + samples(_LOOK_AHEAD_S))
        too_far = np.append(self._strain(foot, landing, ahead) > 0.8, True)
        middle = down + max(int(too_far.argmax()) - 1, 0)
        step = self._under_hip(foot, middle, down)

        foothold = self._foothold_near(step.place)
        if foothold is not None:
            step.on_floor = True
            step.place[1] = foothold[1]
        step.up = self._lifting(foot, step, max(middle, down + samples(_SHORTEST_STANCE_S)))
        if foothold is not None:  # Only now, or a foot that stands aside at an edge would never come to rest.
            step.place = foothold
        return step

    def _under_hip(self, foot: int, sample: int, down: int) -> Footstep:
        place = self._path.homes[sample, foot].copy()
        return Footstep(place, self._path.yaw[sample], on_floor=False, down=down, up=down)

    def _foothold_near(self, place: np.ndarray) -> np.ndarray | None:
        """The nearest point of the floor that a foot reaches. A lift has none, because it will move."""
        centre = self._arena.standing_at(place)
        if any(rides(self._arena, lift, centre, ZERO) for lift in self._arena.lifts):
            return None
        leg_m = self._stride.leg_m
        nearby = place + leg_m * _NEARBY
        depths = floor_depths(self._arena, nearby)
        costs = leg_m * np.linalg.norm(_NEARBY, axis=1) + 0.6 * abs(depths)
        costs[depths > DEEPEST_FOOTHOLD * leg_m] = np.inf
        best = costs.argmin()
        return nearby[best] - (0, depths[best], 0) if np.isfinite(costs[best]) else None

    def _lifting(self, foot: int, step: Footstep, earliest: int) -> int:
        """The first sample at which the foot cannot stay."""
        window = samples(1.0)
        for start in range(earliest, self._end, window):
            strained = self._strain(foot, step, slice(start, start + window)) > 1
            if strained.any():
                return start + int(strained.argmax())
        return max(earliest, self._end)

    def _strain(self, foot: int, step: Footstep, rows: slice) -> np.ndarray:
        """How far the body has moved or turned from a step, at each sample. At 1 the foot has to lift."""
        path = self._path
        x, y, z = (path.homes[rows, foot] - step.place).T
        moved = np.hypot(x, z) / self._reach_m[rows]
        turned = abs(path.yaw[rows] - step.yaw) / _MOST_TWIST_RAD
        risen = step.on_floor * abs(y) / (1.1 * DEEPEST_FOOTHOLD * self._stride.leg_m)
        return np.where(path.flying[rows], np.inf, np.max([moved, turned, risen], axis=0))

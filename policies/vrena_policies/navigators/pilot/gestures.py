"""Moves a pilot's head and hands, with inertia, tremor, glances, and some sway about the play area."""

import numpy as np

from vrena_env.arena.physics import TICK_S
from vrena_env.locomotion.hooks.actions import body_action
from vrena_policies.navigators.directions import from_angles, rotation_of, to_angles, wrap

_SIDES = np.array([-1.0, 1.0])
_SHOULDER_OUT_M = 0.19
_SHOULDER_DOWN_M = 0.24
_ARM_M = 0.52
_RESTING_ARM_M = 0.32
_RESTING_HAND = np.array([[0.15, -0.55], [-0.15, -0.55]])  # Yaw from the torso's, and pitch.


class Spring:
    """A critically damped spring: values reach their goals without overshoot, in about `settle_s`."""

    def __init__(self, value: np.ndarray, settle_s: np.ndarray | float) -> None:
        self.value = value.copy()
        self._speed = np.zeros_like(value)
        self._rate = 6 / np.asarray(settle_s)
        self._decay = np.exp(-self._rate * TICK_S)

    def pull(self, gap: np.ndarray) -> np.ndarray:
        """Move for one tick toward a goal that is `gap` away."""
        push = (self._speed - self._rate * gap) * TICK_S
        self.value = self.value + gap + (push - gap) * self._decay
        self._speed = (self._speed - self._rate * push) * self._decay
        return self.value

    def follow(self, goal: np.ndarray) -> np.ndarray:
        return self.pull(goal - self.value)

    def turn(self, goal: np.ndarray) -> np.ndarray:
        """Like `follow`, for angles, which take the shorter way round."""
        return self.pull(wrap(goal - self.value))


class SmoothNoise:
    """Noise with a standard deviation near 1, which stays correlated for about `memory_s`."""

    def __init__(self, shape: tuple[int, ...], memory_s: float, rng: np.random.Generator) -> None:
        self._rough = rng.normal(size=shape)
        self._correlation = np.exp(-TICK_S / memory_s)
        self._smooth = Spring(self._rough, memory_s)

    def next(self, rng: np.random.Generator) -> np.ndarray:
        draws = rng.normal(size=self._rough.shape)
        self._rough = self._correlation * self._rough + np.sqrt(1 - self._correlation**2) * draws
        return self._smooth.follow(self._rough)


class Gestures:
    """The heads and hands of a batch of pilots."""

    def __init__(
        self, traits: np.ndarray, eye_m: float, direction: np.ndarray, rng: np.random.Generator
    ) -> None:
        worlds = len(traits)
        facing = to_angles(direction) * (1, 0) + rng.normal(0, (0.3, 0.05), (worlds, 2))
        self._traits = traits
        self._eye_m = eye_m - rng.uniform(0, 0.12, worlds)
        self._head = Spring(facing, 0.3 + traits["aiming_s"][:, None])
        self._torso = Spring(facing[:, 0], 1.2)
        self._hands = Spring(facing[:, None] * (1, 0) + _RESTING_HAND, traits["aiming_s"][:, None, None])
        self._arms = Spring(np.full((worlds, 2), _RESTING_ARM_M), 0.45)
        self._sway = SmoothNoise((worlds, 3), 2.5, rng)
        self._tremor = SmoothNoise((worlds, 3, 3), 0.35, rng)
        self._glance = np.zeros((worlds, 2))
        self._glance_s = np.zeros(worlds)
        self._hand_offset = np.zeros((worlds, 2, 3))

    def action(
        self,
        interest: np.ndarray,
        targets: np.ndarray,
        busy: np.ndarray,
        button: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Look toward `interest`, and point each busy hand at its target. Both are relative to the body."""
        traits = self._traits
        tremor = self._tremor.next(rng)
        head_offset = self._sway.next(rng) * traits["sway_m"][:, None] * (1, 0.15, 1)
        head_offset[:, 1] += self._eye_m
        aiming = (busy & ~button).any(axis=1)
        gaze = to_angles(interest - head_offset) * (1, 0.7) + self._glances(aiming, rng)
        head = self._head.turn(gaze)
        torso = self._torso.turn(head[:, 0])

        resting = _RESTING_HAND + torso[:, None, None] * (1, 0)
        wanted = np.where(busy[..., None], to_angles(targets - self._hand_offset), resting)
        pointing = self._hands.turn(wanted)
        pointing = pointing + tremor[:, :2, :2] * np.radians(traits["aim_error_deg"])[:, None, None]
        aim = from_angles(pointing)
        to_right = np.stack([np.cos(torso), 0 * torso, -np.sin(torso)], axis=-1)
        shoulders = head_offset[:, None] + to_right[:, None] * (_SIDES * _SHOULDER_OUT_M)[:, None]
        arms = self._arms.follow(np.where(busy, _ARM_M, _RESTING_ARM_M))
        self._hand_offset = shoulders - (0, _SHOULDER_DOWN_M, 0) + aim * arms[..., None]
        return body_action(
            aim,
            button,
            head_offset=head_offset,
            head_rotation=rotation_of(head + 0.02 * tremor[:, 2, :2], 0.03 * tremor[:, 2, 2]),
            hand_offset=self._hand_offset,
            hand_rotation=rotation_of(pointing, 0.08 * tremor[:, :2, 2] - 0.25 * _SIDES),
        )

    def _glances(self, aiming: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return how far each head is turned aside. A pilot who is aiming does not glance."""
        self._glance_s = np.where(aiming, 0, self._glance_s - TICK_S)
        starts = (self._glance_s < 0) & (rng.random(len(aiming)) < self._traits["glances_per_s"] * TICK_S)
        self._glance[starts] = rng.normal(0, (0.7, 0.2), (starts.sum(), 2))
        self._glance_s[starts] = rng.uniform(0.3, 0.8, starts.sum())
        return self._glance * (self._glance_s > 0)[:, None]

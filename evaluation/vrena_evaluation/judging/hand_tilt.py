"""Finding a constant rotation between the two sides' hands, as between a controller's grip and aim poses."""

import numpy as np
from scipy.spatial.transform import Rotation

from vrena_env.recording.recording import LEFT, Recording

LEAST_TILT_DEG = 15.0
_MOST_DISAGREEMENT = 0.3
"""How far each quartile's shift may lie from the mean shift, as a share of that, in a constant tilt."""
_QUARTILES = [0.25, 0.5, 0.75]
_MOST_ROWS = 200  # Of each recording.
_LEAST_ROWS = 50
_UP = np.array([0.0, 1.0, 0.0])
_AHEAD = np.array([0.0, 0.0, -1.0])
_AXES = "pitch", "roll", "yaw"  # A tilt in pitch also changes the other two, so it is looked for first.


class HandAngles:
    """A histogram of the pitch, the roll and the yaw of each hand on one side, in whole degrees.

    Each angle is that of a direction as the hand sees it: of the vertical for pitch and roll, and of the gaze
    for yaw. Turning the hand about its own axis then adds a constant to that angle, however the hand is held.
    """

    def __init__(self) -> None:
        self._counts = {axis: np.zeros((2, 360)) for axis in _AXES}

    def add(self, run: Recording) -> None:
        if run.hand_rotation is None:
            return
        rows = slice(None, None, len(run) // _MOST_ROWS + 1)
        for hand in range(2):
            to_hand = Rotation.from_quat(run.hand_rotation[rows, hand].astype(float)).inv()
            x, y, z = to_hand.apply(_UP).T
            self._count("pitch", hand, np.arctan2(-z, y))
            self._count("roll", hand, np.arctan2(x, y))
            if run.head_rotation is not None:
                gaze = Rotation.from_quat(run.head_rotation[rows].astype(float)).apply(_AHEAD)
                x, _, z = to_hand.apply(gaze).T
                self._count("yaw", hand, np.arctan2(x, -z))

    def quartiles_deg(self, axis: str) -> np.ndarray | None:
        """The quartiles of an angle for each hand, or None if too few rows have it."""
        if self._counts[axis].sum(axis=1).min() < _LEAST_ROWS:
            return None
        return np.array([_circular_quartiles_deg(counts) for counts in self._counts[axis]])

    def _count(self, axis: str, hand: int, angles: np.ndarray) -> None:
        degrees = np.degrees(angles).round().astype(int) % 360
        self._counts[axis][hand] += np.bincount(degrees, minlength=360)


def tilt_warning(reference: HandAngles, candidate: HandAngles) -> str | None:
    """A warning if both of the candidate's hands differ from the reference's by a constant angle."""
    for axis in _AXES:
        reference_deg = reference.quartiles_deg(axis)
        candidate_deg = candidate.quartiles_deg(axis)
        if reference_deg is None or candidate_deg is None:
            continue
        shifts_deg = (candidate_deg - reference_deg + 180) % 360 - 180
        if axis != "pitch":  # The left controller is the mirror image of the right one.
            shifts_deg[LEFT] *= -1
        tilt_deg = float(shifts_deg.mean())
        is_constant = abs(shifts_deg - tilt_deg).max() <= _MOST_DISAGREEMENT * abs(tilt_deg)
        if is_constant and abs(tilt_deg) >= LEAST_TILT_DEG:
            return _in_words(axis, round(tilt_deg))
    return None


def _circular_quartiles_deg(counts: np.ndarray) -> np.ndarray:
    """The quartiles of a histogram of angles, with the circle cut opposite their mean."""
    mean_deg = np.angle(counts @ np.exp(1j * np.radians(np.arange(360))), deg=True)
    degrees = round(mean_deg) + np.arange(-180, 180)
    return np.quantile(degrees, _QUARTILES, weights=counts[degrees % 360], method="inverted_cdf")


def _in_words(axis: str, tilt_deg: int) -> str:
    positive, negative, offset = {
        "pitch": ("upward", "downward", "{}"),
        "roll": ("inward around their length", "outward around their length", "0,0,{}"),
        "yaw": ("inward", "outward", "{},0,0"),
    }[axis]
    direction = positive if tilt_deg > 0 else negative
    return (
        f"The candidate's hands are turned a constant {abs(tilt_deg)}° {direction} "
        "against the reference's, which alone can give a high AUC. One side may hold a controller's grip "
        "pose in place of its aim pose. If so, import that side again: the reference with "
        f"`vrena import --hand-offset {offset.format(tilt_deg)}`, "
        f"or the candidate with `--hand-offset {offset.format(-tilt_deg)}`."
    )

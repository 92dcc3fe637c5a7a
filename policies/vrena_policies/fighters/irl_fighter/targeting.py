"""A Gaussian error of aim for each band of distance."""

from collections.abc import Sequence

import numpy as np

from vrena_env.storage.errors import InputError
from vrena_policies.fighters.encounters import Encounters
from vrena_policies.fighters.sights import degrees_to, frame, line_of_fire

BANDS_M = 8.0, 14.0
_LEAST_SHOTS = 10
_ELSEWHERE_DEG = 35.0  # A shot this far off was meant for something else.


def _shots(life: Encounters) -> tuple[np.ndarray, np.ndarray]:
    """The error and the band of each shot at an enemy."""
    shots = rows, _ = np.nonzero(life["shot"] & life.fighting[:, None])
    line = line_of_fire(life.muzzle_offset[shots], life.enemy_velocity[rows], life["weapon"][shots])
    return degrees_to(frame(line), life["aim"][shots]), np.digitize(life.distance_m[rows], BANDS_M)


def fit(lives: Sequence[Encounters]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each band, the mean and the deviation in degrees to the right and up, and the count of shots.

    A band with few shots takes the figures of all bands together.
    """
    errors_deg, bands = map(np.concatenate, zip(*map(_shots, lives), strict=True))
    meant = np.linalg.norm(errors_deg, axis=1) < _ELSEWHERE_DEG
    errors_deg, bands = errors_deg[meant], bands[meant]
    if len(bands) < _LEAST_SHOTS:
        raise InputError(
            f"Too little shooting: irl-fighter needs {_LEAST_SHOTS} shots at an enemy, and the recordings "
            f"have {len(bands)}. Record more matches."
        )
    counts = np.bincount(bands, minlength=len(BANDS_M) + 1)
    groups = [errors_deg[(bands == band) | (count < _LEAST_SHOTS)] for band, count in enumerate(counts)]
    return (
        np.array([each.mean(axis=0) for each in groups]),
        np.array([each.std(axis=0, ddof=1) for each in groups]),
        counts,
    )

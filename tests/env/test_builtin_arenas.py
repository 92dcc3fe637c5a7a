import numpy as np
import pytest

from vrena_env.arena.loading import load_arena
from vrena_env.engine.queries import clearance
from vrena_env.locomotion.hooks.navigation import free_space, goal_field, read_field

CONTRAST = load_arena("contrast")


def test_contrast_has_the_theses_sectors_and_zones():
    assert CONTRAST.sectors.count == 120 and len(CONTRAST.zones) == 10


@pytest.mark.parametrize("unit_m", [10, 7])
def test_sectors_have_the_original_tools_indices(unit_m):
    in_unity = np.random.default_rng(0).uniform((-5, -5, -10), (35, 15, 140), (200, 3))
    expected = np.ceil((in_unity - (-5, -5, -10)) / unit_m) - 1
    grid = CONTRAST.sectors.with_unit(unit_m)
    assert np.array_equal(grid.index(in_unity * (-1, 1, 1)), expected)
    assert np.array_equal(grid.index(grid.centre(expected)), expected)


def test_contrast_is_closed_and_its_zones_cover_it():
    space = free_space(CONTRAST)
    inside = space.points[np.isfinite(goal_field(CONTRAST).values[..., 0]).ravel()]
    in_zone = [
        ((inside > np.subtract(zone.low, 0.3)) & (inside < np.add(zone.high, 0.3))).all(axis=1)
        for zone in CONTRAST.zones
    ]
    assert np.any(in_zone, axis=0).all() and np.any(in_zone, axis=1).all()


def test_contrasts_cameras_and_corridors_are_in_the_open():
    cameras = np.array([zone.camera for zone in CONTRAST.zones])
    assert np.isfinite(read_field(goal_field(CONTRAST), cameras)[0]).all()
    assert (clearance(CONTRAST, cameras, 0.3)[0] == np.inf).all()

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from vrena_env.recording.sampling import between, every, held, nearest, rotations_between, step_s

TIME = np.array([1.0, 2.0, 2.0, 4.0])
VALUES = np.array([0.0, 10.0, 20.0, 40.0])
ASKED = np.array([0.0, 1.6, 2.0, 3.5, 9.0])


@pytest.mark.parametrize(
    ("read", "expected"),
    [(held, [0, 0, 20, 20, 40]), (nearest, [0, 10, 20, 40, 40]), (between, [0, 6, 20, 35, 40])],
)
def test_the_last_row_of_a_repeated_time_counts_and_the_ends_go_on(read, expected):
    assert read(TIME, VALUES, ASKED) == pytest.approx(expected)
    assert read(TIME, np.tile(VALUES[:, None, None], (2, 3)), ASKED[:, None]).shape == (5, 1, 2, 3)
    assert read(TIME[:1], VALUES[-1:], ASKED) == pytest.approx([40] * 5)


def test_rotations_take_the_shorter_arc():
    ends = Rotation.from_euler("y", [[170], [-170]], degrees=True).as_quat()
    middle = rotations_between(np.array([0.0, 1.0]), ends, np.array([0.5]))
    assert np.abs(middle[0]) == pytest.approx([0, 1, 0, 0])


def test_even_times_reach_an_end_that_rounding_would_lose():
    assert len(every(np.array([0.0, 0.58]), 0.02)) == 30


def test_events_and_pauses_do_not_change_the_usual_step():
    time = np.sort([*np.arange(50) * 0.1, *np.arange(40) * 0.1 + 0.01, 600])
    assert step_s(time) == pytest.approx(0.1, abs=0.011)

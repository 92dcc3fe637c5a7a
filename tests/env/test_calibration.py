import tomllib
from dataclasses import replace

import numpy as np
import pytest

from vrena_env.arena.loading import load_arena
from vrena_env.arena.physics import Physics
from vrena_env.recording.calibration.fitting import calibrate
from vrena_env.recording.loading import load_recordings
from vrena_env.recording.parquet import save_recording
from vrena_env.storage.errors import InputError
from vrena_policies.catalogue import load_policy
from vrena_policies.rollout import play

TRUTH = {"hook_speed_mps": 23, "pull_mps2": 48, "gravity_mps2": 7, "drag_per_s": 0.25, "friction": 0.45}


def test_the_real_logs_give_unitys_constants_from_contrasts(shared_data):
    arena = replace(load_arena("testmap"), physics=Physics())  # so that the answer is nowhere in the input
    found = calibrate(shared_data / "grapple-logs", arena)
    assert found.physics.hook_model == "reel"
    assert found.physics.hook_speed_mps == pytest.approx(20, rel=0.05)
    assert found.physics.gravity_mps2 == pytest.approx(9.81, rel=0.05)
    assert found.median_error_m < 1 < 10 < found.arena_error_m
    assert "pull_mps2" not in found.fitted
    assert found.physics.reach_m > 50


def test_other_constants_of_a_pulling_hook_are_recovered(vrena, tmp_path):
    other = replace(load_arena("contrast"), physics=Physics(**TRUTH))
    for number, run in enumerate(play(load_policy("pilot", other), [1, 2, 3, 4], time_limit_s=12)):
        save_recording(run, tmp_path / f"{number}.parquet")
    result = vrena("calibrate", tmp_path, "--out", tmp_path / "physics.toml", "--json").json
    assert result["physics"]["hook_model"] == "pull"
    assert {name: result["physics"][name] for name in TRUTH} == pytest.approx(TRUTH, rel=0.05)
    assert result["median_error_m"] < result["arena_error_m"] / 4
    assert tomllib.loads((tmp_path / "physics.toml").read_text()) == {"physics": result["physics"]}


def test_play_without_a_hook_is_refused(shared_data):
    run = load_recordings(shared_data / "grapple-logs")[0]
    with pytest.raises(InputError, match="no hook ever holds"):
        calibrate(replace(run, hooked=np.zeros_like(run.hooked)))

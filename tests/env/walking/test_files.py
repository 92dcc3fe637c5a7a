"""Version 2 of the arena file and of the recording, which brought walking."""

import numpy as np
import pandas as pd
import pytest

from vrena_env import InputError, export_gltf, load_arena, load_recording, replay
from vrena_env.arena.carriers import Lift, Pad, Teleporter
from vrena_env.arena.physics import Physics


@pytest.fixture
def tower(stored):
    return stored / "arena-v2" / "tower.toml"


def test_the_stored_arena_opens_whole(tower):
    arena = load_arena(tower)
    assert (arena.name, len(arena.triangles), arena.fingerprint) == ("The tower", 24, "0fa2a25157db77f6")
    assert arena.physics == Physics(travel="walk", preset="quake", run_speed_mps=8)
    assert (arena.physics.run_speed_mps, arena.physics.gravity_mps2) == (8, 25)
    gate = Teleporter(low=(-10, 0, -1), high=(-9.5, 2, 1), to=(7, 3.1, 4), velocity=(0, 0, -5))
    assert arena.teleporters == (gate,)
    assert arena.pads == (Pad(low=(0, 0, -5), high=(2, 0.2, -3), velocity=(4, 14, 0)),)
    assert arena.lifts == (Lift(low=(2, 0, 3), high=(4, 3, 5), speed_mps=3),)


def test_an_export_keeps_the_way_of_travel_and_the_carriers(tower, tmp_path):
    export_gltf(tower, tmp_path / "tower.glb")
    arena = load_arena(tower)
    again = load_arena(tmp_path / "tower.glb")
    for name in "fingerprint", "physics", "teleporters", "pads", "lifts":
        assert getattr(again, name) == getattr(arena, name)


def test_the_stored_recording_opens_whole_here_and_in_pandas(stored):
    run = load_recording(stored / "recording-v2.parquet")
    frame = pd.read_parquet(run.path)
    assert (run.info.source, run.info.arena, run.travel, len(run)) == ("synthetic", "atrium", "walk", 101)
    assert (run.info.outcome, run.info.notes["task"], run.fingerprint) == (
        "timeout",
        "goal",
        "f14d7c50f3a20520",
    )
    assert set(run.channels()) == {
        *("time", "position", "velocity", "grounded"),
        *("head_position", "head_rotation", "move", "jump"),
    }
    assert np.array_equal(frame[["move_right", "move_ahead"]], run.move)
    assert np.array_equal(frame["jump"], run.jump) and run.jump.any()
    assert run.path_m > 5 and replay(run.path).max_error_m < 1e-3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 2", "version = 3", "reads up to 2"),
        ('travel = "walk"', 'travel = "fly"', "travel"),
        ('travel = "walk"', "", 'Add travel = "walk"'),
        ('preset = "quake"', 'preset = "doom"', "direct or quake"),
        ('travel = "walk"\npreset = "quake"', "", "run_speed_mps has no effect"),
        ('travel = "walk"\npreset = "quake"\nrun_speed_mps = 8', "", "carry only walkers"),
        ("run_speed_mps = 8", "pull_mps2 = 8", "pull_mps2 has no effect"),
        ("run_speed_mps = 8", "gravity_mps2 = 0", "gravity_mps2 of at least"),
        ("run_speed_mps = 8", "slope_deg = 90", "slope_deg"),
        ("low = [2, 0, 3]", "low = [5, 0, 3]", "lift.*low is above high"),
        ("speed_mps = 3", "speed_mps = 0", "lift.*speed_mps"),
        (", velocity = [4, 14, 0]", "", "pad.*velocity"),
        ("[4, 14, 0]", "[4, nan, 0]", "pad.*velocity"),
        ("to = [7, 3.1, 4]", "to = [7, 3.1]", "teleporter.*to"),
    ],
)
def test_a_fault_in_an_arena_file_is_named(tower, tmp_path, old, new, message):
    (tmp_path / "bad.toml").write_text(tower.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"bad.toml.*{message}"):
        load_arena(tmp_path / "bad.toml")

"""Real levels, from their bare files to a video, with the commands that a user types."""

import av
import numpy as np
import pytest


@pytest.mark.parametrize(
    ("name", "problems"),
    [
        ("robotfps_map.glb", ["no_spawn", "no_flag"]),
        ("blenvy_Level1.glb", ["no_spawn", "no_flag"]),
        ("godot_navigation_level.obj", ["implausible_scale", "no_spawn", "no_flag"]),
    ],
)
def test_a_real_level_is_checked_planned_refined_and_filmed(vrena, shared_data, tmp_path, name, problems):
    arena, bot, video = tmp_path / "level.toml", tmp_path / "bot", tmp_path / "run.mp4"
    found = vrena("arena", "check", shared_data / "levels" / name, "--write-toml", arena, "--json").json
    assert [problem["kind"] for problem in found["problems"]] == problems
    assert vrena("arena", "check", arena, "--no-planner", "--json").json["problems"] == []

    def flags_reached(policy, out, runs=8):
        arguments = (
            "--arena",
            arena,
            "--episodes",
            runs,
            "--time-limit",
            20,
            "--out",
            tmp_path / out,
            "--json",
        )
        return vrena("record", policy, *arguments).json["reached_flag"]

    assert flags_reached("planner", "planned", runs=40) >= 30
    assert vrena("refine", tmp_path / "planned", "--out", bot, "--json").json["sections_kept"] > 0
    assert flags_reached(bot, "played") >= 2

    run = min((tmp_path / "played").iterdir(), key=lambda path: path.stat().st_size)
    options = "--size", "160x90", "--max-seconds", 2, "--out", video, "--json"
    frames = vrena("video", run, *options).json["frames"]
    with av.open(video) as container:
        pictures = np.array([frame.to_ndarray(format="gray") for frame in container.decode(video=0)])
    assert len(pictures) == frames
    assert np.median(pictures.std(axis=(1, 2))) > 10
    assert pictures.std(axis=0).max() > 10

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from vrena_env.recording.loading import load_recording, load_recordings
from vrena_env.recording.parquet import save_recording
from vrena_env.storage.errors import InputError


@pytest.fixture
def log(stored):
    return json.loads((stored / "logai-original.json").read_text())


def opened(tmp_path, document):
    (tmp_path / "log.json").write_text(json.dumps(document))
    return load_recording(tmp_path / "log.json")


def looks(rotation):
    return Rotation.from_quat(np.array(rotation)).apply((0, 0, -1))


@pytest.mark.parametrize("engine", ["numba", "pybullet"])
@pytest.mark.parametrize("name", ["15-19-26", "15-44-36"])
def test_the_real_logs_replay_within_a_metre(vrena, shared_data, name, engine):
    log = shared_data / "grapple-logs" / f"session_log_20-02-18-{name}.json"
    result = vrena("replay", log, "--arena", "testmap", "--engine", engine, "--json").json
    assert result["median_error_m"] <= 1.0
    assert result["path_m"] > 140


def test_the_prototype_has_one_hook_that_goes_where_the_camera_looks(shared_data):
    short, long = load_recordings(shared_data / "grapple-logs")
    assert (long.info.source, long.info.arena, long.hand_position) == ("human", "testmap", None)
    assert long.presses().sum(axis=0).tolist() == [0, 12]
    assert long.hooked[long.presses()].tolist() == [True] * 9 + [False] + [True] * 2
    hits = long.presses()[:, 1] & long.hooked[:, 1]
    rope = long.anchor[hits, 1] - long.head_position[hits]
    assert_allclose(looks(long.head_rotation[hits]), rope / np.linalg.norm(rope, axis=1)[:, None], atol=0.01)
    landed = short.position[np.flatnonzero(np.diff(short.grounded.astype(int)) > 0) + 1]
    assert_allclose(landed[:, 1], [20.9, 51.2], atol=0.1)  # on top of the first two boxes


def test_the_final_form_comes_into_our_frame(stored):
    run = load_recording(stored / "logai-original.json")
    assert (run.info.arena, run.info.device, len(run)) == ("contrast", "vr", 8)
    assert_allclose(run.position[0], (-12, 1, 3))
    assert_allclose(run.head_position[0], (-11.9, 1.7, 3), atol=1e-5)
    assert_allclose(run.hand_position[0], [(-11.75, 1.2, 3.3), (-12.25, 1.2, 3.3)], atol=1e-5)
    # Unity's pitch of 330° is 30° up, and its yaw of 90° looks along its +X, which is our −X.
    assert_allclose(looks(run.head_rotation[:2]), [(0, 0, 1), (-(0.75**0.5), 0.5, 0)], atol=1e-5)
    assert_allclose(looks(run.hand_rotation[0]), [(0, 0, 1), (-1, 0, 0)], atol=1e-5)
    assert_allclose(run.aim[0], [(0, 0, 1), (-1, 0, 0)], atol=1e-5)
    assert run.grounded.tolist() == [1, 1, 1, 0, 0, 0, 1, 1]


def test_a_hook_holds_across_sections_and_a_miss_does_not(stored):
    run = load_recording(stored / "logai-original.json")
    assert run.button.T.tolist() == [[0, 0, 0, 1, 0, 0, 0, 0], [0, 0, 1, 1, 1, 1, 1, 0]]
    assert run.hooked.T.tolist() == [[0] * 8, [0, 0, 1, 1, 1, 1, 1, 0]]
    assert run.anchor[6, 1].tolist() == [-14, 8, 15]


@pytest.mark.parametrize("targets", [True, False])
def test_the_form_in_between_has_a_quaternion_and_no_hands(tmp_path, log, targets):
    for section in log["logSections"]:
        del section["successValue"]
        kept = ["time", "state", "action", "playerPosition"] + ["targetPoint"] * targets
        turn = {"x": 0, "y": 0.5**0.5, "z": 0, "w": 0.5**0.5}
        section["logLines"] = [
            {name: line[name] for name in kept} | {"cameraRotation": turn} for line in section["logLines"]
        ]
    run = opened(tmp_path, log)
    assert_allclose(looks(run.head_rotation), [(-1, 0, 0)] * 8, atol=1e-5)
    assert run.hand_rotation is None
    assert run.presses().sum() == 2
    assert (run.anchor is not None) == targets


def test_a_log_of_another_scene_leaves_the_arena_to_the_user(tmp_path, log):
    assert opened(tmp_path, log | {"mapName": "Docks"}).info.arena is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"action": 7}, r"logSections\[1\].logLines\[2\].action"),
        ({"playerPosition": {"x": 1, "y": "high", "z": 2}}, r"logLines\[2\].playerPosition.y"),
        ({"time": float("nan")}, r"logLines\[2\].time"),
        ({"time": 3}, "row 3: time goes backwards"),
        ({"leftHandPosition": None}, "time 10.2 has no leftHandPosition"),
        ({"cameraRotation": dict.fromkeys("xyzw", 0)}, "quaternion is all zeros"),
    ],
)
def test_a_bad_line_is_named(tmp_path, log, change, message):
    log["logSections"][1]["logLines"][2] |= change
    with pytest.raises(InputError, match=f"log.json.*{message}"):
        opened(tmp_path, log)


@pytest.mark.parametrize(
    ("document", "message"),
    [({"logSections": []}, "no lines"), ({"table": []}, "lookup table"), ([1], "not a session log")],
)
def test_other_json_is_refused(tmp_path, document, message):
    with pytest.raises(InputError, match=message):
        opened(tmp_path, document)


def test_a_folders_other_files_are_passed_over(tmp_path, stored):
    shutil.copy(stored / "logai-original.json", tmp_path / "a.json")
    save_recording(load_recording(tmp_path / "a.json"), tmp_path / "b.parquet")
    pd.DataFrame({"policy": ["pilot"]}).to_parquet(tmp_path / "episodes.parquet")
    (tmp_path / "bot.json").write_text('{"version": 1, "kind": "lookup", "logs": []}')
    (tmp_path / "Table_Contrast_10_120000.json").write_text('{"mapName": "Contrast", "table": []}')
    (tmp_path / "settings.json").write_text("// not even JSON")
    assert [run.path.name for run in load_recordings(tmp_path)] == ["a.json", "b.parquet"]


@pytest.mark.parametrize("name", ["a.json", "b.parquet"])
def test_a_damaged_recording_in_a_folder_is_an_error(tmp_path, stored, name):
    shutil.copy(stored / "logai-original.json", tmp_path / "a.json")
    save_recording(load_recording(tmp_path / "a.json"), tmp_path / "b.parquet")
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:500])
    with pytest.raises(InputError, match=name):
        load_recordings(tmp_path)

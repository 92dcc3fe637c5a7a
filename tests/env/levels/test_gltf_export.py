import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from vrena_env.arena.loading import load_arena
from vrena_env.formats.gltf_export import export_gltf
from vrena_env.recording.parquet import save_recording
from vrena_env.recording.recording import Recording, RecordingInfo
from vrena_env.storage.errors import InputError

HERE, ROOT = Path(__file__).parent, Path(__file__).parents[3]
VALIDATE = """
const validator = require("gltf-validator"), fs = require("fs");
const validate = (file) => validator.validateBytes(new Uint8Array(fs.readFileSync(file)));
Promise.all(process.argv.slice(1).map(validate))
  .then((reports) => console.log(JSON.stringify(reports.map((report) => report.issues))));
"""


@pytest.fixture(scope="module")
def run(pilot_runs):
    return pilot_runs[0]


@pytest.fixture(scope="module")
def blender(unavailable):
    """Run one of the scripts in this folder, headless."""
    if not shutil.which("blender"):
        unavailable("Blender is not on PATH")

    def run_script(name, *arguments):
        flags = ["--background", "--factory-startup", "--python-exit-code", "1", "--python", HERE / name]
        # Debian's Blender takes the first Python on PATH for its own, which a virtual environment is not.
        program = Path(shutil.which("blender"))
        environment = os.environ | {"PATH": f"{program.parent}{os.pathsep}{os.defpath}"}
        done = subprocess.run(
            [program, *flags, "--", *arguments], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return run_script


def from_blender(points):
    return np.asarray(points)[..., [0, 2, 1]] * (1, 1, -1)


def test_a_walking_arenas_teleporters_pads_and_lifts_come_back(tmp_path):
    box = "low = [0, 0, 0]\nhigh = [1, 2, 1]\n"
    (tmp_path / "a.toml").write_text(
        'version = 2\n[physics]\ntravel = "walk"\n[[box]]\ncentre = [0, -1, 0]\nsize = [20, 2, 20]\n'
        f"[[teleporter]]\n{box}to = [5, 0, 5]\n[[pad]]\n{box}velocity = [0, 9, 0]\n[[lift]]\n{box}"
    )
    export_gltf(tmp_path / "a.toml", tmp_path / "b.glb")
    before = load_arena(tmp_path / "a.toml")
    after = load_arena(tmp_path / "b.glb")
    for name in "teleporters", "pads", "lifts":
        assert len(getattr(after, name)) == 1 and getattr(after, name) == getattr(before, name)


def assert_same_markers(found, expected):
    for kind in "spawns", "flags", "pickups", "zones":
        ours, theirs = (sorted(map(rounded, getattr(arena, kind))) for arena in (found, expected))
        assert ours == theirs


def rounded(marker):
    return [str(np.round(value, 3) + 0.0) if isinstance(value, tuple) else str(value) for _, value in marker]


@pytest.mark.parametrize(("name", "suffix"), [("contrast", ".glb"), ("testmap", ".gltf")])
def test_an_exported_arena_loads_as_the_same_arena(tmp_path, same_triangles, name, suffix):
    export_gltf(name, tmp_path / f"out{suffix}")
    arena, again = load_arena(name), load_arena(tmp_path / f"out{suffix}")
    assert same_triangles(again.triangles, arena.triangles)
    assert np.allclose(np.sort(again.colours, axis=0), np.sort(arena.colours, axis=0), atol=1e-4)
    assert (again.physics, again.sectors) == (arena.physics, arena.sectors)
    assert_same_markers(again, arena)


def test_every_kind_of_export_passes_the_khronos_validator(tmp_path, run, unavailable):
    if not shutil.which("node") or not (ROOT / "node_modules" / "gltf-validator").is_dir():
        unavailable("gltf-validator is not installed: run `npm ci`")
    contrast, info = load_arena("contrast"), RecordingInfo(source="policy", player='"Zoë" </script>')
    painted = replace(contrast, colours=np.random.default_rng(0).random(contrast.colours.shape))
    times = 1.7e9 + np.array([0, 0.1, 0.1, 0.3])
    bare = Recording(info, times, np.eye(4, 3), head_rotation=[(0, 0, 0, 2), (0, 0, 0, -1)] * 2)
    subjects = {"a.glb": "contrast", "b.gltf": "testmap", "c.glb": painted, "d.glb": run, "e.gltf": bare}
    subjects |= {"f.glb": bare[:1], "g.glb": replace(run, hand_position=None, head_rotation=None)}
    for name, subject in subjects.items():
        export_gltf(subject, tmp_path / name)
    command = ["node", "-e", VALIDATE, *(tmp_path / name for name in subjects)]
    reports = json.loads(subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout)
    assert [(report["numErrors"], report["numWarnings"]) for report in reports] == [(0, 0)] * 7, reports
    assert np.allclose(load_arena(tmp_path / "c.glb").colours, painted.colours, atol=1e-4)


def test_blender_plays_a_run_where_it_was_recorded_and_saves_the_arena_back(
    blender, tmp_path, run, same_triangles
):
    save_recording(run, tmp_path / "run.parquet")
    export_gltf(tmp_path / "run.parquet", tmp_path / "run.glb")
    blender("blender_open.py", tmp_path / "run.glb", tmp_path / "seen.json", tmp_path / "back.glb")
    seen, arena = json.loads((tmp_path / "seen.json").read_text()), load_arena("contrast")
    assert seen["source"] == "synthetic"
    assert same_triangles(from_blender(seen["triangles"]), arena.triangles)
    matrices = {name: np.array(frames) for name, frames in seen["matrices"].items()}
    places = {name: from_blender(frames[:, :3, 3]) for name, frames in matrices.items()}
    ahead = {name: from_blender(frames[:, :3, 1]) for name, frames in matrices.items()}  # Our −Z is its +Y.
    assert np.abs(places["body"] - run.position).max() < 0.002
    assert np.abs(places["head"] - run.head_position).max() < 0.002
    assert (
        np.abs(ahead["head"] - Rotation.from_quat(run.head_rotation.copy()).apply((0, 0, -1))).max() < 0.002
    )
    for hand, side in enumerate(["left", "right"]):
        held, rope = run.hooked[:, hand], f"{side}_rope"
        assert np.abs(places[f"{side}_hand"] - run.hand_position[:, hand]).max() < 0.002
        assert np.abs(places[rope] + ahead[rope] - run.anchor[:, hand])[held].max() < 0.02
        assert np.abs(ahead[rope][~held]).max() < 0.02

    back = load_arena(tmp_path / "back.glb")
    assert same_triangles(back.triangles, arena.triangles)
    assert (back.physics, back.sectors) == (arena.physics, arena.sectors)
    assert_same_markers(back, arena)


def test_a_level_built_in_blender_comes_in_and_is_played(blender, vrena, tmp_path, same_triangles):
    blender("blender_build.py", tmp_path)
    triangles = from_blender(json.loads((tmp_path / "solid.json").read_text()))
    for name in "level.glb", "level.gltf":
        arena = load_arena(tmp_path / name)
        assert same_triangles(arena.triangles, triangles)
        assert [rounded(each) for each in (*arena.spawns, *arena.flags, *arena.pickups, *arena.zones)] == [
            ["[ 0.  0. 15.]", "blue", "2.0"],
            ["[  2.   0. -15.]", "red"],
            ["[5. 0. 0.]", "railgun"],
            ["hall", "[-10.   0. -20.]", "[10.  8. 20.]", "[  8.   6. -10.]"],
        ]
        assert np.isclose(arena.colours, (1, 0.5, 0), atol=0.01).all(axis=1).sum() == 24
    as_obj = load_arena(tmp_path / "level.obj")
    assert np.allclose(np.sort(as_obj.colours, axis=0), np.sort(arena.colours, axis=0), atol=0.01)
    assert np.allclose(as_obj.bounds, arena.bounds)
    assert vrena("arena", "check", tmp_path / "level.glb", "--json").json["problems"] == []
    arguments = (
        "--arena",
        tmp_path / "level.glb",
        "--episodes",
        4,
        "--time-limit",
        20,
        "--out",
        tmp_path / "runs",
    )
    assert vrena("record", "planner", *arguments, "--json").json["reached_flag"] == 4


def test_an_earlier_file_is_kept_and_a_wrong_request_is_refused(tmp_path, run):
    (tmp_path / "out.glb").write_text("mine")
    for subject, name, arena, message in [
        ("contrast", "out.glb", None, "--force"),
        ("contrast", "out.fbx", None, ".glb or .gltf"),
        ("contrsat", "new.glb", None, "no such arena"),
        (run, "new.glb", "testmap", "played in contrast"),
    ]:
        with pytest.raises(InputError, match=message):
            export_gltf(subject, tmp_path / name, arena=arena)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    export_gltf("testmap", tmp_path / "out.glb", force=True)
    assert len(load_arena(tmp_path / "out.glb").triangles) == 48

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from vrena_env.formats.importing.importer import import_logs
from vrena_env.formats.importing.names import recognise
from vrena_env.recording.loading import load_recordings
from vrena_env.storage.errors import InputError

WALK = "time,x,y,z\n0.0,1.5,2.25,-3.125\n0.1,1.75,2.25,-3.0\n0.2,2.0,2.5,-2.875\n"
PLACES = [[1.5, 2.25, -3.125], [1.75, 2.25, -3.0], [2.0, 2.5, -2.875]]
HALF = 0.5**0.5


@pytest.fixture
def imported(tmp_path):
    def run(content, name="log.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return import_logs(tmp_path / name, **{"source": "human", "preset": "godot"} | options)

    return run


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def turned(rotation, axis=(0, 0, -1)):
    return Rotation.from_quat(np.array(rotation)).apply(axis)


def test_quakeworld_gives_people_and_bots_that_run_upright_at_quakes_speed(vrena, shared_data, tmp_path):
    logs = sorted((shared_data / "quakeworld").glob("*_mixed.csv.gz"))
    result = vrena(
        "import", *logs, "--preset", "quake", "--source-column", "label", "--out", tmp_path, "--json"
    )
    runs = load_recordings(tmp_path)
    assert result.json["recordings"] == len(runs)
    players = {(run.info.source, run.info.player) for run in runs}
    assert sorted(source for source, _ in players) == ["human"] * 2 + ["policy"] * 7
    assert sum(map(len, runs)) + sum(result.json["left_out"].values()) == 18_855 + 19_880
    steps = np.vstack([np.diff(run.position, axis=0) for run in runs])
    velocity = steps / np.concatenate([np.diff(run.time) for run in runs])[:, None]
    assert np.linalg.norm(steps, axis=1).max() < 3  # no respawn or teleport is left
    speed = np.linalg.norm(velocity, axis=1)
    assert 9 < np.median(speed) < 14  # running is 320 units a second, and hopping is faster
    assert abs(velocity[:, 1]).mean() < 0.5 * abs(velocity[:, [0, 2]]).mean(axis=0).min()
    looks = np.vstack([turned(run.head_rotation[1:]) for run in runs])
    assert (
        np.median((looks * velocity).sum(axis=1)[speed > 5] / speed[speed > 5]) > 0.4
    )  # a wrong yaw gives 0
    # Quake lets a player look 80° down, and only 70° up.
    assert_allclose(np.degrees(np.arcsin([looks[:, 1].min(), looks[:, 1].max()])), [-80, 70], atol=0.1)


def test_the_vr_sample_makes_its_scripted_moves_in_order(shared_data):
    (run,) = import_logs(shared_data / "vr-tracking", source="human", preset="openxr").recordings
    assert (len(run), run.hand_rotation.shape, run.button) == (7942, (7942, 2, 4), None)
    (right, up, back), looks = run.head_position.T, turned(run.head_rotation)
    crown = Rotation.from_quat(np.array(run.head_rotation)).as_euler("YXZ")[:, 2]
    moves = [
        back,
        -back,
        -right,
        right,
        -up,
        up,
        -looks[:, 1],
        looks[:, 1],
        -looks[:, 0],
        looks[:, 0],
        crown,
        -crown,
    ]
    assert (np.diff([move.argmax() for move in moves]) > 0).all()
    assert_allclose(run.hand_position[0, 0], (0.353173, -0.356713, -0.395136))


def test_a_log_without_hooks_says_what_a_command_misses(vrena, tmp_path):
    (tmp_path / "log.csv").write_text(WALK)
    assert (
        vrena(
            "import", tmp_path / "log.csv", "--preset", "godot", "--source", "bot", "--out", tmp_path / "o"
        ).code
        == 0
    )
    (saved,) = (tmp_path / "o").glob("imported-policy-*.parquet")
    assert "does not name its arena" in vrena("replay", saved).err
    assert "no hooked channel" in vrena("replay", saved, "--arena", "testmap").err
    assert "no hooked channel" in vrena("calibrate", saved, "--arena", "testmap").err


# The source's own forward, right and up, and its yaw and pitch for looking right and up.
ENGINES = {
    "unity": ((0, 0, 1), (1, 0, 0), (0, 1, 0), 90, -30, 1),
    "godot": ((0, 0, -1), (1, 0, 0), (0, 1, 0), -90, 30, 1),
    "blender": ((0, 1, 0), (1, 0, 0), (0, 0, 1), -90, 30, 1),
    "unreal": ((1, 0, 0), (0, 1, 0), (0, 0, 1), 90, 30, 0.01),
    "quake": ((1, 0, 0), (0, -1, 0), (0, 0, 1), -90, -30, 1 / 32),
}


@pytest.mark.parametrize("preset", ENGINES)
def test_a_player_moves_where_it_looks_in_every_engine(imported, preset):
    forward, right, up, yaw, pitch, metres = ENGINES[preset]
    rows = [(0, 0, 0, 0, 0, 0), (1, *forward, 0, 0), (2, *right, yaw, 0), (3, *up, 0, pitch)]
    (run,) = imported(table("t,x,y,z,yaw,pitch", rows), preset=preset).recordings
    (_, ahead, beside, above), looks = run.position / metres, turned(run.head_rotation)
    assert_allclose([above, beside], [(0, 1, 0), np.cross(ahead, above)], atol=1e-9)
    assert_allclose(looks[1:], [ahead, beside, ahead * 0.75**0.5 + above / 2], atol=1e-6)


@pytest.mark.parametrize(
    ("preset", "quaternion", "euler"),
    [
        ("unity", (0, HALF, 0, HALF), (0, 90, 0)),
        ("godot", (0, -HALF, 0, HALF), (0, -90, 0)),
        ("blender", (0.5, -0.5, -0.5, 0.5), (90, 0, -90)),
        ("unreal", (0, 0, HALF, HALF), (0, 0, 90)),
        ("quake", (0, 0, -HALF, HALF), (0, -90, 0)),
    ],
)
def test_each_engines_quaternion_and_euler_angles_for_a_right_turn(imported, preset, quaternion, euler):
    for header, turn in ("qx,qy,qz,qw", quaternion), ("rot_x,rot_y,rot_z", euler):
        rows = [(0, 0, 0, 0, *turn), (1, *ENGINES[preset][1], *turn)]
        (run,) = imported(table(f"t,x,y,z,{header}", rows), preset=preset).recordings
        assert_allclose(turned(run.head_rotation[0]), run.position[1] / ENGINES[preset][-1], atol=1e-6)
        assert_allclose(turned(run.head_rotation[0], (0, 1, 0)), (0, 1, 0), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("Time (ms)", "time"),
        ("timestampNs", "time"),
        ("transform.position.x", "position_x"),
        ("X_POS", "position_x"),
        ("Location Z [cm]", "position_z"),
        ("vy", "velocity_y"),
        ("HMD_rot_w", "head_rotation_w"),
        ("view_yaw_deg", "head_yaw"),
        ("controller_r_pos_x", "right_hand_position_x"),
        ("LeftTouchOrientationW", "left_hand_rotation_w"),
        ("anchor_x", "right_anchor_x"),
        ("is_on_floor", "grounded"),
        ("enemy_x", None),
        ("look_x", None),
        ("max", None),
        ("LeftIndexTrigger", None),
    ],
)
def test_common_names(name, field):
    assert (recognise(name) or [None])[0] == field


RECORDS = [
    {"Time": row / 10, "player": {"position": dict(zip("xyz", p, strict=True))}}
    for row, p in enumerate(PLACES)
]
JSON_LINES = "\n".join(map(json.dumps, RECORDS))


@pytest.mark.parametrize(
    "content",
    [
        WALK,
        gzip.compress(WALK.encode()),
        "\ufeff" + WALK.replace(",", ";").replace(".", ",").replace("\n", "\r\n").upper(),
        "Session 4\nExported 2024-01-05, by the game\n\n"
        + WALK.replace("z\n", "z\ns,m,m,m\n")
        + "End of log\n",
        WALK.replace(",", "\t").encode("utf-16"),
        WALK.replace("time", "time_ms")
        .replace("\n0.0", "\n0")
        .replace("\n0.1", "\n100")
        .replace("\n0.2", "\n200"),
        WALK.replace("\n0.", "\n2024-01-05T10:00:00."),
        WALK.replace("\n0.", "\n00:00:00."),
        WALK.replace("\n0.", "\n1700000000."),
        table("t,position", [(row / 10, f'"{tuple(place)}"') for row, place in enumerate(PLACES)]),
        JSON_LINES,
        gzip.compress(f"\ufeff# Session 4\n{JSON_LINES}\n\n".encode()),
        json.dumps(
            {"game": "x", "frames": [{"t": row / 10, "pos": p} for row, p in enumerate(PLACES)]}, indent=1
        ),
        pd.DataFrame({"t": [0, 0.1, 0.2], "pos": PLACES}).to_parquet(),
        pd.DataFrame(RECORDS).to_parquet(),
    ],
    ids=range(15),
)
def test_files_as_people_save_them_read_alike(imported, content):
    (run,) = imported(content).recordings
    assert_allclose(run.time, [0, 0.1, 0.2], atol=1e-6)
    assert run.position.tolist() == PLACES


def test_a_mapping_and_a_settings_file_name_the_rest(vrena, tmp_path):
    (tmp_path / "log.csv").write_text(WALK.replace("time,x,y,z", "Uhr,Ost,Nord,Höhe"))
    (tmp_path / "game.toml").write_text(
        'Axes = "x,z,-y"\nmetres_per_unit = 5\nSource = "Bot"\n[columns]\nx = "ost"\ny = "Nord"'
    )
    flags = ["--settings", tmp_path / "game.toml", "--column", "time=Uhr", "--column", "position_z=Höhe"]
    assert (
        vrena("import", tmp_path / "log.csv", *flags, "--metres-per-unit", 2, "--out", tmp_path / "out").code
        == 0
    )
    (run,) = load_recordings(tmp_path / "out")
    assert (run.info.source, run.position[0].tolist()) == ("policy", [3, -6.25, -4.5])


def test_players_gaps_deaths_respawns_and_a_new_clock_cut_the_log(imported):
    ann = [(0.0, 0, 0), (0.2, 2, 0), (0.1, 1, 0), (0.2, 2.1, 0)]  # one comes late, and one time repeats
    ann += [
        (5.0, 3, 0),
        (5.1, 4, 0),
        (5.2, 4, 1),
        (5.3, 4.5, 0),
        (5.4, 5, 0),
        (5.5, 6, 0),
    ]  # a gap and a death
    ann += [
        (5.6, 60, 0),
        (5.7, 61, 0),
        (5.75, "", 0),
        (0.0, 62, 0),
        (0.1, 63, 0),
    ]  # a respawn and a new match
    rows = [
        row
        for i, (t, x, dead) in enumerate(ann)
        for row in [("ann", t, x, 0, 0, dead), (7, i / 10, i * 6, 0, 0, 0)]
    ]
    result = imported(table("player,t,x,y,z,dead", rows))
    places = [run.position[:, 0].tolist() for run in result.recordings]
    assert places[:-1] == [[0, 1, 2.1], [3, 4], [4.5, 5, 6], [60, 61], [62, 63]]
    assert (result.recordings[-1].info.player, len(places[-1])) == ("7", 15)  # steady speed is no respawn
    assert result.left_out == {"repeat a time": 1, "are of a dead player": 1, "have no position": 1}


def test_a_log_sorted_newest_first_is_one_run(imported):
    (run,) = imported(table("t,x,y,z", [(t / 2, t, 0, 0) for t in range(9, -1, -1)])).recordings
    assert run.position[:, 0].tolist() == list(range(10))


def test_one_hook_ticks_and_feet_in_an_arena(imported):
    rows = [
        (0, 0, 1, -37, "False", "", "", ""),
        (5, 0, 1, -37, "True", 1, 40, -13),
        (10, 0, 3, -36, "True", 1, 40, -13),
    ]
    log = table("tick,x,y,z,button,anchor_x,anchor_y,anchor_z", rows)
    (run,) = imported(log, rate=50, arena="testmap", origin="feet", preset="unity").recordings
    assert (run.time.tolist(), run.grounded.tolist(), run.info.arena) == ([0, 0.1, 0.2], [1, 1, 0], "testmap")
    assert (run.hooked.T.tolist(), run.anchor[1, 1].tolist()) == ([[0, 0, 0], [0, 1, 1]], [-1, 40, -13])


def test_the_bodys_rotation_does_not_mix_with_the_heads(imported):
    rows = [(t, 0, 0, 0, 0, 0, 0, 1, 0, 90, 0) for t in (0, 1)]
    (run,) = imported(table("t,x,y,z,qx,qy,qz,qw,cam_rot_x,cam_rot_y,cam_rot_z", rows)).recordings
    assert_allclose(turned(run.head_rotation[0]), (-1, 0, 0), atol=1e-6)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (WALK, {"preset": None}, "Give --preset"),
        (WALK, {"preset": None, "axes": "x,y,z"}, "both --axes and --metres-per-unit"),
        (WALK, {"axes": "x,x,z"}, "--axes x,x,z"),
        (WALK, {"source": None}, "say who played"),
        (WALK, {"columns": {"time": "clock"}}, "no column is called 'clock'"),
        (WALK, {"columns": {"tme": "time"}}, "nearest are: time"),
        (WALK.replace("time", "frame"), {}, "with --rate"),
        (WALK.replace("z", "height"), {}, "no column is position_z"),
        (WALK.replace("1.75", "1.7.5"), {}, "line 3, column x: '1.7.5' is not a number"),
        (WALK.replace("1.75", "1,75"), {}, "line 3: there are 5 cells under 4 names"),
        (WALK.replace("1.75", "inf"), {}, "line 3, column x"),
        (WALK.partition("\n")[2], {}, "no header"),
        ("t,x,y,z\n0,0,0,0\n16,0,0,0\n33,0,0,0", {}, "--time-unit"),
        ("t;x;y;z\n0;980;0;0\n1;1,020;0;0", {}, "decimals or thousands"),
        ("t,x,y,z,yaw\n0,0,0,0,1.5\n1,0,0,0,3", {}, "degrees or radians"),
        (
            "t,x,y,z,yaw\n0,0,0,0,90\n1,0,0,0,3",
            {"preset": None, "axes": "x,y,z", "metres_per_unit": 1},
            "--forward and --turns",
        ),
        ("t,x,pos_x,y,z\n0,0,0,0,0", {}, "both 'x' and 'pos_x'"),
        ("t,x,y,z,who\n0,0,0,0,cat", {"source": None, "source_column": "who"}, "line 2, column who: 'cat'"),
        ("t,x,y,z,source\n0,0,0,0,synthetic", {}, "'synthetic' is not human"),
        ("t,x,y,z\n0,0,0,0", {}, "nothing to import"),
        (WALK + "time,z,y,x\n1,0,0,0", {}, "line 5: this header differs"),
        (
            table("t,id,x,y,z", [(n // 2, n % 2, n % 2 * 9, 0, 0) for n in range(8)]),
            {},
            "--column player=NAME",
        ),
        (JSON_LINES[:-9], {}, "line 3"),
        (b"PAR1 and no more", {}, "not a whole Parquet file"),
    ],
    ids=range(24),
)
def test_what_is_unclear_or_wrong_is_asked_about(imported, content, options, message):
    with pytest.raises(InputError, match=message):
        imported(content, **options)


def test_force_replaces_an_import_and_nothing_else(vrena, tmp_path):
    (tmp_path / "log.csv").write_text(WALK)
    command = "import", tmp_path / "log.csv", "--preset", "godot", "--source", "human", "--out"
    assert [vrena(*command, tmp_path / "out", *more).code for more in ([], [], ["--force"])] == [0, 2, 0]
    assert vrena(*command, tmp_path, "--force").code == 2
    assert (tmp_path / "log.csv").read_text() == WALK


def test_saved_recordings_are_counted_and_not_held(tmp_path):
    (tmp_path / "log.csv").write_text(WALK)
    made = import_logs(tmp_path / "log.csv", tmp_path / "out", preset="godot", source="bot")
    assert (made.recordings, made.sources, made.players, made.duration_s) == ([], {"policy": 1}, {"log"}, 0.2)


def test_a_match_imports_as_its_lives(stored):
    lives = load_recordings(stored / "match-v1.parquet")
    imported = import_logs(stored / "match-v1.parquet").recordings
    assert [run.fingerprint for run in imported] == [life.fingerprint for life in lives]


def test_both_spellings_of_an_accent_are_one_player(imported):
    rows = [(0, "Zo\u00eb", 0, 0, 0), (1, "Zoe\u0308", 0, 0, 0)]
    assert [len(run) for run in imported(table("t,player,x,y,z", rows)).recordings] == [2]

"""The kinds of log that experiment frameworks and game engines write."""

import gzip
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from vrena_env import (
    InputError,
    Recording,
    RecordingInfo,
    export_csv,
    export_logai,
    import_logs,
    load_recording,
    load_recordings,
)

UNITY = {"preset": "unity", "source": "human"}
WALK = "time,pos_x,pos_y,pos_z\n0,0,1,0\n0.1,0.1,1,0\n"
HANDS = "t,head_x,head_y,head_z," + ",".join(
    f"{side}_hand_{end}" for side in ("left", "right") for end in ("x", "y", "z", "qx", "qy", "qz", "qw")
)


@pytest.fixture
def imported(tmp_path):
    def run(text, **options):
        (tmp_path / "log.txt").write_text(text)
        return import_logs(tmp_path / "log.txt", **UNITY | options)

    return run


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def pack(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return path


def rows(header, row, count=3):
    """A table whose `row` has a place for its number."""
    return "\n".join([header, *(row.format(n=n) for n in range(count))])


def json_lines(records):
    return "\n".join(map(json.dumps, records))


def yaw_and_pitch(rotations):
    """In degrees, to the left and up."""
    return Rotation.from_quat(np.array(rotations)).as_euler("YXZ", degrees=True)[..., :2]


def players(result):
    return [run.info.player for run in result.recordings]


EXPERIMENT = {
    f"{person}/S001/{name}": text
    for person in ("p01", "p02")
    for name, text in {
        "trackers/body_T001.csv": WALK,
        "trackers/body_T002.csv": WALK,
        "trial_results.csv": "ppid,trial_num\np01,1\n",
        "info/log.csv": "timestamp,message\n0.5,began, at last\n",
        "info/details.csv": "age,hand\n",
        "info/settings.json": "{}",
    }.items()
}


@pytest.mark.parametrize("zipped", [False, True])
def test_an_experiments_folders_name_the_players_and_its_other_tables_are_passed_over(
    vrena, tmp_path, zipped
):
    logs = pack(tmp_path / "logs.zip", EXPERIMENT) if zipped else write(tmp_path / "logs", EXPERIMENT)
    result = vrena("import", logs, "--preset", "unity", "--source", "human", "--out", tmp_path / "out")
    assert [run.info.player for run in load_recordings(tmp_path / "out")] == ["p01", "p01", "p02", "p02"]
    assert "hold no position: 6 (details.csv, log.csv, trial_results.csv)" in result.out
    assert "not named as logs: 2 (settings.json)" in result.out


def test_a_folders_level_can_be_chosen_and_a_named_table_needs_a_position(tmp_path, caplog):
    write(tmp_path, EXPERIMENT)
    assert players(import_logs(tmp_path.glob("p01/*/trackers"), **UNITY)) == ["body_T001", "body_T002"]
    assert "--player-folder" in caplog.text
    assert set(players(import_logs(tmp_path.glob("*/*/trackers"), **UNITY))) == {"p01", "p02"}
    assert players(import_logs(tmp_path / "p01", player_folder=3, **UNITY)) == ["p01", "p01"]
    assert set(players(import_logs(tmp_path, player_folder=0, **UNITY))) == {"body_T001", "body_T002"}
    for logs in tmp_path / "p01/S001/trial_results.csv", tmp_path / "p01/S001/info":
        with pytest.raises(InputError, match="no columns hold a position"):
            import_logs(logs, **UNITY)


def test_files_that_are_named_after_people_stay_theirs(tmp_path):
    write(tmp_path, dict.fromkeys(["day1/p01.csv", "day1/p02.csv", "day2/p01.csv"], WALK))
    assert players(import_logs(tmp_path, **UNITY)) == ["p01", "p02", "p01"]


def test_several_trackers_of_one_trial_are_warned_of(tmp_path, caplog):
    write(tmp_path, {f"{who}/{part}_T001.csv": WALK for who in "ab" for part in ("head", "hand")})
    import_logs(tmp_path, **UNITY)
    assert "several series of logs" in caplog.text


def test_a_damaged_log_in_a_folder_is_not_passed_over(tmp_path):
    write(tmp_path, {"ann.csv": WALK, "bob.csv": WALK + "1,2,3,4,5\n"})
    with pytest.raises(InputError, match=r"bob\.csv, line 4"):
        import_logs(tmp_path, **UNITY)


def test_an_archive_holds_any_format_and_a_bad_one_is_refused(tmp_path, stored, refused):
    parquet = pd.DataFrame({"t": [0, 1], "pos": [[1, 2, 3]] * 2}).to_parquet()
    members = {"a.csv.gz": gzip.compress(WALK.encode()), "b.parquet": parquet, "__MACOSX/a.csv": b"\0"}
    assert players(import_logs(pack(tmp_path / "a.zip", members), **UNITY)) == ["a", "b"]
    with refused(r"a\.zip/run\.parquet: this is a Vrena recording"):
        import_logs(
            pack(tmp_path / "a.zip", {"run.parquet": (stored / "recording-v1.parquet").read_bytes()}), **UNITY
        )
    pack(tmp_path / "a.zip", {"a.csv": bytes(129 << 20)})
    with refused(r"a\.csv: unpacked, it is over the limit"):
        import_logs(tmp_path / "a.zip", **UNITY)
    (tmp_path / "a.zip").write_bytes(b"PK\x03\x04")
    with refused("not a whole ZIP"):
        import_logs(tmp_path / "a.zip", **UNITY)


@pytest.mark.parametrize(("preset", "header"), [("godot", "time(sec),x,z"), ("blender", "t,x,y")])
def test_a_track_without_heights_is_flat(imported, caplog, preset, header):
    (run,) = imported(rows(header, "{n},{n},{n}"), preset=preset).recordings
    assert abs(run.position).tolist() == [[0, 0, 0], [1, 0, 1], [2, 0, 2]]
    assert "no column holds the height" in caplog.text


@pytest.mark.parametrize(
    ("first", "second", "time_format"),
    [
        ("03/24/2021 12:59:59.900 PM", "03/24/2021 01:00:00.400 PM", None),
        ("3/4/2021 4:10:00 PM", "3/4/2021 4:10:00.5 PM", None),
        ("24.03.2021 23:59:59,750", "25.03.2021 00:00:00,250", None),
        ("4:10:00.25 PM", "4:10:00.75 PM", None),
        ("03/04/2021 23:59:59.75", "04/04/2021 00:00:00.25", "%d/%m/%Y %H:%M:%S.%f"),
        ("2021.03.24-16.10.00:100", "2021.03.24-16.10.00:600", "%Y.%m.%d-%H.%M.%S:%f"),
    ],
)
def test_local_dates_are_times(imported, first, second, time_format):
    (run,) = imported(f"time;x;y;z\n{first};0;0;0\n{second};1;0;0", time_format=time_format).recordings
    assert_allclose(run.time, [0, 0.5])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "t,x,y,z\n03/04/2021 23:59:59,0,0,0\n04/04/2021 00:00:00,0,0,0",
            {},
            "line 3.*day or the month.*--time-format",
        ),
        ("t,x,y,z\n03/24/2021 23:59:59,0,0,0\nlater,0,0,0", {}, "line 3.*'later' is not a time"),
        (WALK, {"time_format": "%Q"}, "--time-format %Q"),
        (rows("t,x,y,z,Rotation.X,Rotation.Y", "{n},0,0,0,200,5"), {}, "--column head_yaw=NAME"),
        (rows("t,x,y,z,rot_x", "{n},0,0,0,200"), {}, "--column head_yaw=NAME"),
        (rows("t,x,y", "{n},0,0"), {}, "--column position_z=NAME"),
        ('t,pos\n0,"(0, 0, 0)"\n1,"(0, 0)"', {}, r"line 3, column pos.x: '\(0, 0\)'"),
        ('{"t": [1, 2, 3, 4, 5], "where": [1, 2, 3, 4, 5]}', {}, "The columns are: t, where"),
        (WALK, {"columns": {"position": "place"}}, "no vector is called 'place'"),
        (WALK, {"hand_offset": -45}, "leave out --hand-offset"),
        (WALK, {"hand_offset": "1,2"}, "give a pitch"),
        (WALK, {"player": "ann", "player_folder": 1}, "not both"),
        (WALK, {"player_folder": 99}, "Lower --player-folder"),
    ],
    ids=range(13),
)
def test_what_could_mean_two_things_names_its_flag(imported, text, options, message):
    with pytest.raises(InputError, match=message):
        imported(text, **options)


def test_one_angle_about_the_vertical_is_the_yaw_and_two_can_be_named(imported):
    (run,) = imported(rows("t,x,y,z,RotationY", "{n},0,0,0,90")).recordings
    assert_allclose(yaw_and_pitch(run.head_rotation[0]), [90, 0], atol=1e-4)
    two = rows("t,x,y,z,Rotation.X,Rotation.Y", "{n},0,0,0,90,5")
    (run,) = imported(two, columns={"head_yaw": "Rotation.X", "head_pitch": "Rotation.Y"}).recordings
    assert_allclose(yaw_and_pitch(run.head_rotation[0]), [90, -5], atol=1e-4)
    assert imported(two, columns={"head_rotation": ""}).recordings[0].head_rotation is None


@pytest.mark.parametrize("rate", [None, 10])
def test_ticks_with_a_unit_of_time_are_a_time(imported, rate):
    (run,) = imported(rows("ticks_msec,x,y,z", "{n}00,0,0,0", 30), rate=rate).recordings
    assert run.duration_s == pytest.approx(2.9)


def test_hands_that_no_arm_could_reach_name_the_unit(imported, caplog):
    log = rows(HANDS, "{n},0,170,4,-25,120,30,0,0,0,1,25,120,30,0,0,0,1")
    imported(log, metres_per_unit=0.01)
    assert not caplog.text
    imported(log)
    assert "61.7 m from the head. Give --metres-per-unit 0.01 " in caplog.text


@pytest.mark.parametrize(("offset", "inwards"), [("-45", 0), ("10,-45,0", 10)])
def test_the_hand_offset_turns_a_grip_pose_to_its_aim(imported, offset, inwards):
    aims = [Rotation.from_euler("Y", yaw, degrees=True) for yaw in (70, -20)]
    turns = [Rotation.from_euler("YX", [yaw, -45], degrees=True) for yaw in (-inwards, inwards)]
    grips = [",".join(map(str, (aim * turn.inv()).as_quat())) for aim, turn in zip(aims, turns, strict=True)]
    log = rows(HANDS, f"{{n}},0,1.7,0,0,1.2,0,{grips[0]},0,1.2,0,{grips[1]}")
    (run,) = imported(log, preset="openxr", hand_offset=offset).recordings
    assert_allclose(yaw_and_pitch(run.hand_rotation[0]), [[70, 0], [-20, 0]], atol=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        rows("Time,Location,Rotation", "{n},X=100.0 Y=0.0 Z=90.0,P=10.0 Y=90.0 R=0.0"),
        rows("Time;Location;Rotation", "{n};(X=100.0,Y=0.0,Z=90.0);(Pitch=10.0,Yaw=90.0,Roll=0.0)"),
        rows("Time;Location;Rotation", "{n};(100,0, 0,0, 90,0);(0,0, 10,0, 90,0)"),
        rows("Time,Location,Rotation", "3/24/2021 4:10:0{n} PM,X=100 Y=0 Z=90,P=10 Y=90 R=0"),
        json_lines({"t": n, "pos": "Vector3(100, 0, 90)", "rotation": "(0.0, 10.0, 90.0)"} for n in range(3)),
        json_lines(
            {
                "time": n,
                "actorLocation": {"x": 100, "y": 0, "z": 90},
                "actorRotation": {"pitch": 0, "yaw": 0, "roll": 0},
                "controlRotation": {"pitch": 10, "yaw": 90, "roll": 0},
            }
            for n in range(3)
        ),
        rows("t,x,y,z,yaw,cam_rot_x,cam_rot_y,cam_rot_z", "{n},100,0,90,0,0,10,90"),
    ],
    ids=range(7),
)
def test_printed_vectors_are_read_and_the_view_wins_over_the_body(imported, text):
    (run,) = imported(text, preset="unreal").recordings
    assert_allclose(run.position, [[1, 0.9, 0]] * 3)
    assert_allclose(
        Rotation.from_quat(run.head_rotation[0].copy()).apply((0, 0, -1)), [0, 0.1736, 0.9848], atol=1e-4
    )


def test_a_whole_vector_can_be_named(imported):
    text = rows("t;Ort;Blick;Rotation", "{n};(1, 2, 3);(0, 0.5, 0);(0, 0, 0)")
    result = imported(
        text, preset="godot", angles="radians", columns={"position": "Ort", "head_rotation": "Blick"}
    )
    assert result.recordings[0].position[0].tolist() == [1, 2, 3]
    assert_allclose(yaw_and_pitch(result.recordings[0].head_rotation[0]), [np.degrees(0.5), 0], atol=1e-4)


STEPS = {
    f"step{n}": {"Observations": {"Players": [{"Position": [{"X": n, "Y": 0, "Z": 0}]}]}} for n in range(10)
}


@pytest.mark.parametrize(
    "text", [json.dumps(STEPS), json_lines({key: each} for key, each in STEPS.items())], ids=range(2)
)
def test_samples_under_numbered_keys(imported, text):
    (run,) = imported(text, preset="godot", rate=10).recordings
    assert (run.position[:, 0].tolist(), run.duration_s) == (list(range(10)), 0.9)


def test_every_column_is_either_used_or_listed_as_not_used(vrena, tmp_path):
    extras = {"frame": 1, "vel_x": 1, "left_hand_pos": [1, 2, 3], "fps": 60, "rays": [1] * 9}
    write(tmp_path, {"a.jsonl": json_lines({"t": n, "pos": [0, 0, 0]} | extras for n in range(2))})
    command = (
        "import",
        tmp_path / "a.jsonl",
        "--preset",
        "godot",
        "--source",
        "human",
        "--out",
        tmp_path / "out",
    )
    result = vrena(*command, "--json").json
    unused = ["frame", "vel_x", "left_hand_pos.x", "left_hand_pos.y", "left_hand_pos.z", "fps", "rays"]
    assert list(result["unused_columns"].values()) == [unused]
    assert [list(columns.values()) for columns in result["columns"].values()] == [
        ["t", "pos.x", "pos.y", "pos.z"]
    ]
    assert f"Columns not used: {', '.join(unused)}." in vrena(*command, "--force").out


def test_a_walkers_commands_come_back_from_our_csv_and_from_no_other(tmp_path, imported):
    channels = {"grounded": [1, 0], "move": [[0.5, 1], [0, -1]], "jump": [1, 0]}
    walker = Recording(RecordingInfo(source="policy", player="w"), [0, 0.02], np.ones((2, 3)), **channels)
    export_csv(walker, tmp_path / "w.csv")
    result = import_logs(tmp_path / "w.csv")
    assert {name: result.recordings[0].channels()[name].tolist() for name in channels} == channels
    assert list(result.unused_columns.values()) == [[]]
    assert imported(rows("t,x,y,z,jump", "{n},0,0,0,1")).recordings[0].jump is None

    (log,) = export_logai(walker, tmp_path / "w.json")
    assert list(load_recording(log).channels()) == ["time", "position", "grounded"]


@pytest.fixture
def low_room(tmp_path):
    """Its floor is at 0, and its ceiling just clears a walker of 1.8 m."""
    boxes = "".join(f"[[box]]\ncentre = [0, {y}, 0]\nsize = [40, 2, 40]\n" for y in (-1, 2.9))
    (tmp_path / "room.toml").write_text(f'version = 2\n[physics]\ntravel = "walk"\n{boxes}')
    return str(tmp_path / "room.toml")


@pytest.mark.parametrize("height_m", [0, 0.75, 0.9, 1.6])
def test_a_walker_is_set_on_the_floor_whatever_point_is_logged(imported, low_room, height_m):
    log = rows("t,x,y,z", f"{{n}},{{n}},{height_m},0", 9)
    (run,) = imported(log, arena=low_room).recordings
    assert_allclose(run.position[:, 1], 0.901, atol=0.002)
    assert run.grounded.all() and run.info.notes.get("raised_m", 0) == pytest.approx(
        0.901 - height_m, abs=0.002
    )
    (run,) = imported(log, arena=low_room, origin="centre").recordings
    assert_allclose(run.position[:, 1], height_m)


def test_a_walker_beside_the_level_is_warned_of(imported, low_room, caplog):
    imported(rows("t,x,y,z", "{n},{n},1,50"), arena=low_room)
    assert "only 0% of the rows are over a floor" in caplog.text

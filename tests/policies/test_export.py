import json
import logging
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from vrena_env.arena.loading import load_arena
from vrena_env.arena.sectors import SectorGrid
from vrena_env.formats.csv_export import export_csv
from vrena_env.formats.importing.importer import import_logs
from vrena_env.formats.logai_export import export_logai
from vrena_env.formats.minari_export import export_minari
from vrena_env.recording.loading import load_recording, load_recordings
from vrena_env.storage.errors import InputError
from vrena_policies import refine
from vrena_policies.catalogue import load_policy
from vrena_policies.loading import load_bot
from vrena_policies.navigators.lookup.logai import export_table
from vrena_policies.navigators.lookup.table import LookupTable
from vrena_policies.rollout import play

LINE_KEYS = ["time", "state", "action", "playerPosition", "cameraPosition", "cameraRotation"]
LINE_KEYS += ["leftHandPosition", "leftHandRotation", "rightHandPosition", "rightHandRotation", "targetPoint"]


@pytest.fixture(scope="module")
def runs():
    """Two by pilots, who pose their limbs, and one at random, which often works both hooks at once."""
    return [
        *play(load_policy("pilot"), [1, 2], time_limit_s=20),
        *play(load_policy("random"), [3], time_limit_s=3),
    ]


@pytest.fixture
def log(stored):
    return json.loads((stored / "logai-original.json").read_text())


def leaves(value, place=""):
    if isinstance(value, dict | list):
        inner = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, each in inner for k, v in leaves(each, f"{place}/{key}").items()}
    return {place: value}


def assert_same_arrays(got, wanted):
    assert got.keys() == wanted.keys()
    for name, values in wanted.items():
        sign = np.sign((got[name] * values).sum(axis=-1, keepdims=True)) if name.endswith("rotation") else 1
        assert_allclose(got[name] * sign, values * 1, atol=2e-5, err_msg=name)


def table_of(log, scene="Contrast"):
    """As the tool's refiner would file the stored log's sections, at a unit size of 10."""
    first, second = log["logSections"][1:]
    second = second | {"sector": {"x": 1.0, "y": 0.0, "z": 1.0}}
    return {
        "mapName": scene,
        "table": [{"key": first["sector"], "values": [first | {"successValue": 1.5}, second]}],
    }


def test_the_tools_log_comes_back_value_for_value(vrena, stored, tmp_path, log):
    assert vrena("import", stored / "logai-original.json", "--out", tmp_path / "runs").code == 0
    assert vrena("export", tmp_path / "runs", "--to", "logai", "--out", tmp_path / "logs").code == 0
    again = json.loads((tmp_path / "logs" / "session_log_16-03-18-12-33-09.json").read_text())
    assert leaves(again) == pytest.approx(leaves(log), abs=1e-4)


def test_our_runs_come_back_from_session_logs_with_their_source(runs, tmp_path):
    paths = export_logai(runs, tmp_path)
    for run, path in zip(runs, paths, strict=True):
        assert load_recording(path).info == run.info
        assert_same_arrays(load_recording(path).channels(), run.channels())
    assert json.loads(paths[2].read_text())["vrena"]["extra_lines"]


def test_the_tools_own_fields_hold_the_run(runs, tmp_path):
    (path,) = export_logai(runs[0], tmp_path / "log.json", interval_s=0.2)
    log = json.loads(path.read_text())
    del log["vrena"]
    path.write_text(json.dumps(log))
    bare, sections = load_recording(path), log["logSections"]
    assert (log["mapName"], list(sections[0]["logLines"][0])) == ("Contrast", LINE_KEYS)
    assert len(bare) < len(runs[0]) / 4
    assert bare.anchor[bare.presses()].tolist() == runs[0].anchor[runs[0].presses()].tolist()
    assert len(sections) == 1 + (np.diff(runs[0].grounded.astype(int)) > 0).sum()
    for section in sections:
        line = {
            name: np.array([*xyz.values()])
            for name, xyz in section["logLines"][0].items()
            if "Position" in name
        }
        sector = np.ceil((line["playerPosition"] - line["cameraPosition"] - (-5, -5, -10)) / 10) - 1
        assert [*section["sector"].values()] == sector.tolist()


def test_the_prototypes_logs_come_back_without_invented_hands(shared_data, tmp_path):
    real = load_recordings(shared_data / "grapple-logs")
    for run, path in zip(real, export_logai(real, tmp_path), strict=True):
        assert path.name == run.path.name
        assert_same_arrays(load_recording(path).channels(), run.channels())


def test_an_export_leaves_the_folders_other_logs_alone(runs, stored, tmp_path):
    shutil.copy(stored / "logai-original.json", tmp_path / "session_log_old.json")
    export_logai(stored / "logai-original.json", tmp_path)
    with pytest.raises(InputError, match="--force"):
        export_logai([runs[2], stored / "logai-original.json"], tmp_path)
    export_logai(stored / "logai-original.json", tmp_path, force=True)
    assert len(list(tmp_path.iterdir())) == 2


def test_the_tools_table_plays_and_comes_back_exactly(vrena, log, tmp_path):
    path = tmp_path / "Table_Contrast_10_120000.json"
    path.write_text(json.dumps(table_of(log)))
    assert vrena("record", path, "--episodes", 1, "--time-limit", 3, "--out", tmp_path / "runs").code == 0
    (run,) = load_recordings(tmp_path / "runs")
    assert (run.info.learned_from, run.presses().any()) == (("human",), True)
    load_bot(path).save(tmp_path / "bot")
    assert vrena("export", tmp_path / "bot", "--to", "logai", "--out", tmp_path / "again.json").code == 0
    assert json.loads((tmp_path / "again.json").read_text()) == table_of(log)


@pytest.mark.parametrize("source", ["contrast", "real"])
def test_our_tables_come_back(request, runs, tmp_path, source):
    if source == "real":
        bot = refine(request.getfixturevalue("shared_data") / "grapple-logs", arena="testmap")
    else:
        bot = refine(runs, unit_m=4)
    again = load_bot(export_table(bot, tmp_path))
    assert again.manifest == bot.manifest
    assert_same_arrays(again.arrays, bot.arrays)


@pytest.mark.parametrize(
    ("scene", "name"), [("Contrast", "renamed.json"), ("Docks", "Table_Docks_4_120000.json")]
)
def test_a_tables_grid_is_worked_out_from_its_sections(runs, tmp_path, caplog, scene, name):
    grid = SectorGrid(pivot=(-35, -5, -10), size=(40, 20, 150), unit_m=4)  # counted along our +X
    bot = refine(runs, arena=replace(load_arena("contrast"), sectors=grid))
    with caplog.at_level(logging.INFO, "vrena"):
        document = json.loads(export_table(bot, tmp_path, interval_s=0.2).read_text())
    assert "pivot to (-5, -5, -10) and the unit size to 4" in caplog.text
    (tmp_path / name).write_text(json.dumps({"mapName": scene, "table": document["table"]}))
    table = LookupTable.of(load_bot(tmp_path / name))
    heads = (table.lines.position + table.lines.offset[:, 2])[table.starts[:-1]]
    assert (table.grid.unit_m, table.grid.index(heads).tolist()) == (4, table.sector.tolist())


def test_a_table_that_cannot_be_placed_or_a_log_given_as_a_bot_is_refused(log, stored, tmp_path):
    (tmp_path / "docks.json").write_text(json.dumps(table_of(log, "Docks")))
    with pytest.raises(InputError, match="unit size is in its name"):
        load_bot(tmp_path / "docks.json")
    with pytest.raises(InputError, match="vrena refine"):
        load_bot(stored / "logai-original.json")


def test_a_csv_table_opens_in_pandas_and_imports_again(runs, stored, tmp_path):
    bare = replace(runs[2], velocity=None, info=runs[2].info.model_copy(update={"player": "=1+1"}))
    mixed = [runs[0], load_recording(stored / "logai-original.json"), bare]
    export_csv(mixed, tmp_path / "runs.csv")
    table = pd.read_csv(tmp_path / "runs.csv")
    assert table.groupby("recording").size().tolist() == [len(run) for run in mixed]
    assert table.player.iloc[-1] == "'=1+1"
    for again, run in zip(import_logs(tmp_path / "runs.csv").recordings, mixed, strict=True):
        assert (again.info.source, again.info.player, again.info.arena) == (
            run.info.source,
            run.info.player,
            "contrast",
        )
        assert_same_arrays(again.channels(), run.channels())


@pytest.mark.parametrize(
    ("name", "read", "version", "newer"),
    [
        (
            "logai-session-v1.json",
            lambda path: load_recording(path).info.source,
            '"version":1',
            '"version":2',
        ),
        (
            "logai-table-v1.json",
            lambda path: load_bot(path).manifest.learned_from[0],
            '"version":1',
            '"version":3',
        ),
        (
            "recordings-v1.csv",
            lambda path: import_logs(path).recordings[0].info.source,
            "contrast,1,",
            "contrast,2,",
        ),
    ],
)
def test_stored_exports_open_and_newer_ones_are_refused(stored, tmp_path, name, read, version, newer):
    assert read(stored / name) == "synthetic"
    (tmp_path / name).write_bytes((stored / name).read_bytes().replace(version.encode(), newer.encode()))
    with pytest.raises(InputError, match="Upgrade Vrena"):
        read(tmp_path / name)


@pytest.mark.parametrize(("number", "actions", "ticks"), [(0, "body", 1), (2, "aim", 5)])
def test_a_minari_episode_is_what_the_environment_gives(
    runs, tmp_path, monkeypatch, unavailable, number, actions, ticks
):
    try:
        import minari
    except ImportError:
        unavailable("the extra minari is not installed")
    export_minari(runs[number], tmp_path / "play-v0")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    dataset = minari.load_dataset("play-v0")
    episode, env = dataset[0], dataset.recover_environment()
    assert (env.spec.kwargs["actions"], env.spec.kwargs["ticks_per_step"]) == (actions, ticks)
    (about,) = dataset.storage.get_episode_metadata([0])
    assert about["source"] == runs[number].info.source
    first, _ = env.reset(seed=int(about["seed"]))
    observations, rewards, ended, _, _ = zip(*map(env.step, episode.actions), strict=True)
    assert_allclose(episode.observations, [first, *observations], atol=1e-3)
    assert_allclose(episode.rewards, rewards, atol=1e-3)
    assert episode.terminations.tolist() == list(ended)
    assert np.flatnonzero(episode.terminations | episode.truncations).tolist() == [len(episode) - 1]


def test_a_dataset_of_the_real_logs_aims_at_their_anchors(vrena, shared_data, tmp_path):
    minari = pytest.importorskip("minari")
    assert (
        vrena("export", shared_data / "grapple-logs", "--to", "minari", "--out", tmp_path / "real").code == 0
    )
    dataset, run = (
        minari.MinariDataset(tmp_path / "real" / "data"),
        load_recordings(shared_data / "grapple-logs")[0],
    )
    env = dataset.recover_environment()
    env.reset(options={"position": run.position[0]})
    assert dataset.total_episodes == 2
    gaps = [
        abs(env.step(action)[0] - seen)[:3].max()
        for action, seen in zip(dataset[0].actions, dataset[0].observations[1:], strict=True)
    ]
    assert np.median(gaps) * 50 < 1  # A position of 1 is 50 m from the middle.


def test_the_command_hands_arenas_and_runs_to_gltf_and_refuses_a_mismatch(vrena, stored, tmp_path):
    for subject in "testmap", stored / "logai-original.json":
        assert vrena(
            "export", subject, "--to", "gltf", "--out", tmp_path / "scene.glb", "--force", "--json"
        ).json
        assert (b'"animations"' in (tmp_path / "scene.glb").read_bytes()) == (subject != "testmap")
    assert (
        vrena("export", stored / "logai-table-v1.json", "--to", "onnx", "--out", tmp_path / "bot.onnx").code
        == 2
    )
    assert (
        "lookup table"
        in vrena("export", stored / "logai-table-v1.json", "--to", "csv", "--out", tmp_path / "a.csv").err
    )

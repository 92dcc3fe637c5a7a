import numpy as np
import pytest
from PIL import Image

from vrena_env.recording.parquet import save_recording
from vrena_evaluation import show
from vrena_evaluation.drawing import paths
from vrena_policies.training import train


def pixels_of(path, colour):
    return (np.abs(np.asarray(Image.open(path).convert("RGB"), int) - colour).max(axis=-1) < 6).sum()


def test_a_run_shows_its_sections_and_anchors(pilot_runs, tmp_path, vrena):
    run = max(pilot_runs, key=lambda each: np.diff(each.grounded).sum())
    save_recording(run, tmp_path / "run.parquet")
    shown = vrena("show", tmp_path / "run.parquet", "--out", tmp_path / "run.png", "--json").json
    assert shown["presses"] == run.presses().sum() and shown["sections"] > 2
    for colour in (230, 159, 0), (0, 158, 115), (214, 39, 24):
        assert pixels_of(tmp_path / "run.png", colour) > 100


def test_of_very_many_runs_all_are_counted_and_some_are_drawn(pilot_runs, tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "MOST_DRAWN", 10)
    counts = show(iter(pilot_runs), tmp_path / "runs.svg")
    assert (counts["recordings"], counts["drawn"]) == (30, 8)
    assert counts["presses"] == sum(run.presses().sum() for run in pilot_runs)
    assert "8 of the runs are drawn" in (tmp_path / "runs.svg").read_text()


def test_a_table_from_more_play_leaves_fewer_sectors_empty(pilot_runs, tmp_path, vrena):
    empty = []
    for count in 2, 30:
        train("lookup", pilot_runs[:count]).save(tmp_path / "bot", force=True)
        empty.append(
            vrena("show", tmp_path / "bot", "--out", tmp_path / f"{count}.svg", "--json").json[
                "sectors_empty"
            ]
        )
    assert empty[0] > empty[1] + 20 and "still needs play" in (tmp_path / "30.svg").read_text()


def test_a_walkers_table_is_drawn(stored, tmp_path):
    counts = show(stored / "bot-lookup-walker-v1", tmp_path / "table.svg")
    assert (counts["sections"], counts["sectors_covered"]) == (16, 16) and counts["sectors_empty"] > 0


@pytest.mark.parametrize(("out", "message"), [("map.txt", ".png"), ("taken.png", "--force")])
def test_a_bad_picture_name_is_refused(stored, tmp_path, vrena, out, message):
    (tmp_path / "taken.png").write_text("mine")
    result = vrena("show", stored / "recording-v1.parquet", "--out", tmp_path / out)
    assert result.code == 2 and message in result.err and (tmp_path / "taken.png").read_text() == "mine"

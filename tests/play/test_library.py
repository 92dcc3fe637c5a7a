"""Watching, coverage and refining."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from vrena_env.arena.loading import load_arena
from vrena_env.recording.parquet import save_recording
from vrena_env.recording.recording import Recording, RecordingInfo
from vrena_env.storage.errors import InputError
from vrena_play import PlayServer, PlaySettings
from vrena_play.avatars import MOST_TRACK_ROWS, track_json
from vrena_play.library.library import RunLibrary, Unavailable
from vrena_play.scenery import creases
from vrena_policies.catalogue import load_policy
from vrena_policies.loading import load_bot
from vrena_policies.navigators.lookup.table import LookupTable
from vrena_policies.rollout import play_batch


@pytest.fixture(scope="module")
def arena(room):
    return load_arena(room)


@pytest.fixture(scope="module")
def runs(arena):
    return play_batch(load_policy("pilot", arena), [1, 2, 3])


def test_coverage_follows_the_folder_and_refining_saves_that_bot(arena, runs, tmp_path):
    library = RunLibrary(arena, PlaySettings(tmp_path))
    empty = library.coverage()
    assert len(empty["sectors"]) == 8 and not any(count for *_, count in empty["sectors"])
    with pytest.raises(Unavailable, match="Play first"):
        library.refine()

    for number, run in enumerate(runs, 1):
        save_recording(run, tmp_path / f"{number}.parquet")
        assert library.refine()["runs"] == number
    bot = load_bot(tmp_path / "refined-bot")
    assert bot.manifest.trained_on == tuple(run.fingerprint for run in runs)
    covered = {tuple(index): count for *index, count in library.coverage()["sectors"] if count}
    assert covered == LookupTable.of(bot).counts()
    refined = library.listing()["policies"][-1]
    assert json.loads(library.policy_track(str(refined["id"]), 0))["name"] == refined["name"] == "refined-bot"


def test_damaged_files_and_other_arenas_are_left_out(arena, runs, tmp_path, caplog):
    save_recording(runs[0], tmp_path / "good.parquet")
    elsewhere = replace(
        runs[1], info=runs[1].info.model_copy(update={"arena": "contrast", "arena_fingerprint": None})
    )
    save_recording(elsewhere, tmp_path / "elsewhere.parquet")
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "good.parquet").read_bytes()[:500])
    library = RunLibrary(arena, PlaySettings(tmp_path))
    assert [run["id"] for run in library.listing()["runs"]] == [runs[0].fingerprint]
    assert library.coverage()["runs"] == 1 and "cut.parquet" in caplog.text


def test_a_log_without_hooks_can_be_watched_and_does_not_stop_refining(arena, runs, tmp_path):
    save_recording(runs[0], tmp_path / "run.parquet")
    save_recording(Recording(runs[1].info, runs[1].time, runs[1].position), tmp_path / "log.parquet")
    library = RunLibrary(arena, PlaySettings(tmp_path))
    assert (len(library.listing()["runs"]), library.refine()["runs"]) == (2, 1)


def test_a_policy_that_does_not_exist_is_found_at_the_start(arena, tmp_path):
    with pytest.raises(InputError, match="no policy 'nobody'"):
        PlayServer(PlaySettings(tmp_path, arena=arena, port=0, policies=["nobody"]))


def test_a_page_chooses_only_among_what_is_listed(serve, fetch, runs, tmp_path):
    save_recording(runs[0], tmp_path / "shown.parquet")
    save_recording(runs[1], tmp_path / "private.parquet")
    (tmp_path / "mine.py").write_text(
        "from vrena_policies.navigators.random_policy import RandomPolicy\n"
        "class Broken(RandomPolicy):\n"
        "    def act(self, observations, rng):\n"
        "        raise ValueError(__file__)\n"
    )
    policies = [f"{tmp_path}/mine.py:RandomPolicy", f"{tmp_path}/mine.py:Broken"]
    url = serve(watch=[tmp_path / "shown.parquet"], policies=policies).url

    listing = fetch(url, "api/library").body
    names = [policy["name"] for policy in json.loads(listing)["policies"]]
    assert names == ["mine.py:RandomPolicy", "mine.py:Broken", "pilot", "lookup", "random"]
    assert json.loads(fetch(url, "api/policies/0/run", "POST").body)["source"] == "policy"
    broken = fetch(url, "api/policies/1/run", "POST")
    assert broken.status == 500 and str(tmp_path).encode() not in broken.body + listing

    track = json.loads(fetch(url, f"api/runs/{runs[0].fingerprint}").body)
    assert np.allclose(np.array(track["rows"])[:, :3], runs[0].position, atol=1e-4)
    for name in runs[1].fingerprint, "private.parquet", "..%2Fprivate.parquet":
        assert fetch(url, f"api/runs/{name}").status in (404, 409)
    for name in "5", "-1", "9" * 5000, "random", "mine:RandomPolicy":
        assert fetch(url, f"api/policies/{name}/run", "POST").status == 409


def test_a_hanging_policy_holds_up_nothing_else(serve, fetch, until, tmp_path, monkeypatch):
    monkeypatch.setattr("vrena_play.library.routes.RUN_LIMIT_S", 600)
    hanging = tmp_path / "hanging"
    (tmp_path / "mine.py").write_text(
        "from vrena_policies.navigators.random_policy import RandomPolicy\n"
        "class Hanging(RandomPolicy):\n"
        "    def act(self, observations, rng):\n"
        f"        open({str(hanging)!r}, 'w').close()\n"
        "        sum(range(10**15))\n"
    )
    server = serve(policies=[f"{tmp_path}/mine.py:Hanging"], time_limit_s=1)
    with monkeypatch.context() as hurried:
        hurried.setattr("vrena_play.library.routes.RUN_LIMIT_S", 0.5)
        stopped = fetch(server.url, "api/policies/0/run", "POST")
    assert stopped.status == 409 and b"did not finish" in stopped.body

    hanging.unlink(missing_ok=True)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(fetch, server.url, "api/policies/0/run", "POST")
        until(hanging.exists)
        assert len(json.loads(fetch(server.url, "api/library").body)["policies"]) == 4
        assert not waiting.done()
        server.__exit__()
        assert waiting.result().status == 500


def test_a_long_log_of_positions_alone_is_thinned_and_faces_its_way(arena):
    time = 100 + np.arange(2 * MOST_TRACK_ROWS).repeat(2) / 64
    log = Recording(RecordingInfo(source="synthetic", player="log"), time, time[:, None] * (3, 0, 0))
    track = json.loads(track_json(log, arena))
    row = np.array(track["rows"][10])
    assert len(track["rows"]) == MOST_TRACK_ROWS and track["times"][0] == 0
    assert row[3:6].tolist() == [3, 0, 0]
    assert row[29:33] == pytest.approx([0, -(0.5**0.5), 0, 0.5**0.5], abs=1e-3)
    assert row[12] > 0 and row[14] < 0 < row[17]  # Both hands are ahead, each on its own side.


def test_a_boxs_edges_are_creases_and_its_diagonals_are_not(arena):
    longest = np.linalg.norm(np.roll(arena.triangles, -1, 1) - np.roll(arena.triangles, -2, 1), axis=2)
    assert (creases(arena) == (longest < longest.max(axis=1, keepdims=True))).all()

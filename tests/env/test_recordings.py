import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from gymnasium.vector import AutoresetMode

from vrena_env.games.flag_run.recorder import record
from vrena_env.locomotion.hooks.actions import aim_action, body_action
from vrena_env.recording.loading import iter_recordings, load_recording, load_recordings
from vrena_env.recording.parquet import save_recording
from vrena_env.recording.replay import replay
from vrena_env.storage.errors import InputError
from vrena_policies.navigators.directions import forward

ID = "Vrena/FlagRun-v0"


def play(env, steps, seed=0):
    env.reset(seed=seed)
    env.action_space.seed(seed)
    for _ in range(steps):
        env.step(env.action_space.sample())
    env.close()
    return env.recordings


def test_the_stored_file_of_version_1_opens_whole_here_and_in_pandas(stored):
    run, frame = (
        load_recording(stored / "recording-v1.parquet"),
        pd.read_parquet(stored / "recording-v1.parquet"),
    )
    assert (run.info.source, run.info.arena, run.info.outcome, len(run)) == (
        "synthetic",
        "contrast",
        "timeout",
        101,
    )
    assert run.fingerprint == "2b6e2b286cacc4a9"  # Bots and studies store it.
    assert frame.shape == (101, 45) and np.array_equal(frame["right_anchor_y"], run.anchor[:, 1, 1])
    assert run.path_m > 5 and replay(run.path).max_error_m < 1e-6


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("native", [True, False])
def test_a_batchs_recordings_hold_every_tick_and_no_reset(mode, native):
    how = (
        {"autoreset_mode": mode}
        if native
        else {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": mode}}
    )
    runs = play(record(gym.make_vec(ID, 3, time_limit_s=0.94, **how)), 25)
    assert sorted(run.info.outcome for run in runs) == ["stopped"] * 3 + ["timeout"] * 6
    assert [run.info.seed for run in runs[:4]] == [0, 1, 2, None]
    assert {len(run) for run in runs[:6]} == {48}
    assert all(replay(run).max_error_m == 0 for run in runs)


def test_a_wrapped_env_saves_its_runs_and_they_replay_exactly(tmp_path, engine):
    for _ in range(2):
        env = gym.wrappers.NormalizeObservation(gym.make(ID, engine=engine, actions="discrete"))
        play(record(env, tmp_path, player="mine"), 20)
    first, second = load_recordings(tmp_path)
    assert first.fingerprint == second.fingerprint and first.path_m > 3
    assert (first.info.player, first.info.engine, first.info.modelled) == ("mine", engine, ("head", "hands"))
    assert replay(first, engine=engine).max_error_m == 0


def test_replay_uses_the_commands_and_not_the_recorded_path(pilot_runs):
    run = pilot_runs[0]
    bent = replace(run, position=run.position + run.time[:, None] * (0, 1, 0))
    assert replay(bent).max_error_m == pytest.approx(run.duration_s)
    assert replay(replace(run, hooked=run.hooked & False)).max_error_m > 100


def test_the_body_model_turns_head_and_hands_to_the_aim():
    env = record(gym.make(ID, ticks_per_step=50))
    env.reset(seed=0)
    env.step(aim_action([(1, 0, 0), (1, 0, 0)], [False, False]))
    env.close()
    run = env.recordings[0]
    assert forward(run.hand_rotation[-1]) == pytest.approx(np.array([[1, 0, 0]] * 2), abs=0.01)
    assert forward(run.head_rotation[-1]) == pytest.approx([1, 0, 0], abs=0.02)
    left, right = run.hand_position[-1] - run.position[-1]
    assert left[2] < 0 < right[2] and min(left[0], right[0]) > 0.3


def test_commanded_poses_are_reached_and_a_firing_hand_points_along_its_aim():
    env = record(gym.make(ID, actions="body"))
    env.reset(seed=0)
    hands = {"hand_offset": [(-1, 0.2, 0), (1, 0.2, 0)], "hand_rotation": (0, 0, 0, 1)}
    env.step(body_action([(0, 1, 0)] * 2, [False, True], **hands))
    env.close()
    run = env.recordings[0]
    assert run.info.modelled == ("head",)
    assert run.hand_position[-1] - run.position[-1] == pytest.approx(np.array(hands["hand_offset"]), abs=1e-5)
    assert forward(run.hand_rotation[0, 1]) == pytest.approx([0, 1, 0], abs=1e-5)


def with_header(table, **changes):
    header = json.loads(table.schema.metadata[b"vrena"]) | changes
    return table.replace_schema_metadata({"vrena": json.dumps(header)})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda table: with_header(table, version=99), "format version is 99.*Upgrade"),
        (lambda table: with_header(table, source="alien"), "at source"),
        (lambda table: table.replace_schema_metadata(None), "vrena import"),
        (lambda table: table.drop_columns("position_y"), "position_y is missing"),
        (lambda table: table.set_column(0, "time", pa.array(["x"] * 101)), "column time"),
        (lambda table: table.set_column(0, "time", pa.array([0.0, 1.0] + [np.nan] * 99)), "row 3: time"),
        (
            lambda table: table.set_column(0, "time", pa.array(-np.arange(101.0))),
            "row 2: time goes backwards",
        ),
        (lambda table: table.slice(0, 0), "no rows"),
    ],
)
def test_a_bad_table_is_refused_by_name_and_place(stored, tmp_path, damage, message):
    pq.write_table(damage(pq.read_table(stored / "recording-v1.parquet")), tmp_path / "bad.parquet")
    with pytest.raises(InputError, match=f"bad.parquet.*{message}"):
        load_recording(tmp_path / "bad.parquet")


@pytest.mark.parametrize("kept", [0, 3, 5000])
def test_a_cut_off_file_is_refused(stored, tmp_path, vrena, kept):
    (tmp_path / "cut.parquet").write_bytes((stored / "recording-v1.parquet").read_bytes()[:kept])
    result = vrena("replay", tmp_path / "cut.parquet", "--json")
    assert (result.code, result.out) == (2, "") and "cut.parquet" in result.err


def test_replay_refuses_another_arena_and_says_what_is_missing(pilot_runs):
    with pytest.raises(InputError, match="played in contrast, not in testmap"):
        replay(pilot_runs[0], "testmap")
    with pytest.raises(InputError, match="no hooked channel"):
        replay(replace(pilot_runs[0], hooked=None))


def test_a_folder_is_read_a_file_at_a_time_without_its_drafts(stored, tmp_path):
    run = load_recording(stored / "recording-v1.parquet")
    run = replace(run, info=run.info.model_copy(update={"trained_on": ("a", "b")}))
    for name in "1.parquet", "2.parquet", ".vrena-draft-0/0.parquet":
        save_recording(run, tmp_path / name)
    (tmp_path / "3.parquet").write_text("damaged")
    runs = iter_recordings(tmp_path)
    first, second = next(runs), next(runs)
    assert first.path.name == "1.parquet" and first.info.trained_on is second.info.trained_on
    with pytest.raises(InputError, match=r"3\.parquet"):
        next(runs)


def test_the_recorder_refuses_a_match_and_info_that_it_cannot_store():
    with pytest.raises(InputError, match="not a FlagRun environment"):
        record(gym.make("Vrena/Deathmatch-v0"))
    with pytest.raises(InputError, match="at plaier: this key is unknown"):
        record(gym.make(ID), plaier="me")

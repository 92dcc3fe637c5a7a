import weakref
from dataclasses import replace

import numpy as np
import pytest

from vrena_env import load_recordings
from vrena_env.recording.parquet import save_recording
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_policies import training
from vrena_policies.catalogue import KINDS, kind_of, load_policy
from vrena_policies.loading import load_bot
from vrena_policies.navigators.imitation import bc_examples
from vrena_policies.rollout import play_batch
from vrena_policies.training import train

QUICK = {"bc": {"updates": 5}, "neuralgas": {"updates": 500}, "irl": {"stretches": 3}}
IMITATORS = pytest.mark.parametrize("kind", QUICK)
BASELINES = pytest.mark.parametrize("kind", [*QUICK, "planner", "ppo", "qlearning", "sarsa"])


def by(run, **info):
    return replace(run, info=run.info.model_copy(update=info))


def test_the_command_clones_one_player(vrena, pilot_runs, tmp_path):
    for number, run in enumerate(pilot_runs[:6]):
        save_recording(by(run, player="ada" if number < 4 else "bo"), tmp_path / "runs" / f"{number}.parquet")
    arguments = "train", "BC", tmp_path / "runs", "--set", "Updates = 5", "--out", tmp_path / "bot"
    result = vrena(*arguments, "--player", "ada", "--json").json
    assert (result["recordings"], result["learned_from"]) == (4, ["synthetic"])
    assert result["settings"]["updates"] == 5
    assert load_bot(tmp_path / "bot").manifest.trained_on == tuple(run.fingerprint for run in pilot_runs[:4])
    assert "--force" in vrena(*arguments).err
    assert "The players are: ada, bo" in vrena(*arguments, "--player", "cy", "--force").err


def test_the_help_lists_every_setting(vrena):
    text = vrena("train", "--help").out
    assert "Example:" in text
    for kind in KINDS:
        for name, field in kind_of(kind).Settings.model_fields.items():
            assert f"{name}={field.default}" in text


def test_a_default_of_none_can_be_typed_as_the_help_shows_it(vrena, stored, tmp_path):
    runs = stored / "recording-v1.parquet"
    made = vrena("train", "lookup", runs, "--set", "unit_m=None", "--out", tmp_path / "bot", "--json").json
    assert made["settings"]["sectors"]["unit_m"] == 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dqn"], "The kinds are"),
        (["bc"], "learns from recordings"),
        (["planner", "runs"], "does not learn from recordings"),
        (["sarsa", "--set", "speed=3"], "Its settings are: reward_progress, reward_time"),
        (["sarsa", "--set", "steps"], "NAME=VALUE"),
        (["sarsa", "--set", "steps=many"], "at steps"),
        (["sarsa", "--set", "unit_m=0.1"], "larger unit_m"),
        (["ppo", "--set", "worlds=65536", "--set", "rollout_steps=4096"], "Lower one of them"),
        (["sarsa", "--resume", "bot"], "cannot resume"),
        (["ppo", "--resume", "nowhere"], "is not a bot"),
    ],
)
def test_bad_requests_are_refused(vrena, tmp_path, arguments, message):
    result = vrena("train", *arguments, "--out", tmp_path / "bot")
    assert result.code == 2 and message in result.err
    assert not any(tmp_path.iterdir())


@IMITATORS
def test_too_little_play_and_other_arenas_are_refused(kind, pilot_runs):
    with pytest.raises(InputError, match="Too few recordings"):
        train(kind, [pilot_runs[0][:1], pilot_runs[1][:150]])
    with pytest.raises(InputError, match="played in contrast, not in testmap"):
        train(kind, pilot_runs, arena="testmap")
    elsewhere = [replace(by(run, arena=None), position=run.position + 900) for run in pilot_runs[:3]]
    with pytest.raises(InputError, match="far outside contrast"):
        train(kind, elsewhere, arena="contrast")


def test_a_log_of_positions_at_odd_times_serves_irl_and_no_other(pilot_runs):
    rows = np.sort(np.random.default_rng(0).integers(400, size=120))
    logs = [run[rows[rows < len(run)]] for run in pilot_runs[:4]]
    logs = [Recording(log.info, log.time + 77, log.position) for log in logs]
    assert train("irl", logs).manifest.summary["stretches"] >= 4
    for kind, channel in ("bc", "button"), ("neuralgas", "head rotation"):
        with pytest.raises(InputError, match=f"no {channel} channel"):
            train(kind, logs)


@IMITATORS
def test_the_seed_decides_the_bot(kind, pilot_runs):
    first, same, other = (train(kind, pilot_runs[:6], settings=QUICK[kind], seed=seed) for seed in (1, 1, 2))
    assert all(np.array_equal(values, same.arrays[name]) for name, values in first.arrays.items())
    assert not all(np.array_equal(values, other.arrays[name]) for name, values in first.arrays.items())


@BASELINES
def test_a_stored_bot_still_plays(kind, stored):
    runs = play_batch(load_policy(stored / f"bot-{kind}-v1"), [0, 1, 2], time_limit_s=8)
    assert np.mean([run.position[-1, 2] - run.position[0, 2] for run in runs]) > 15


@pytest.mark.parametrize("kind", ["lookup", "casebased", *QUICK])
def test_wild_numbers_in_a_recording_are_refused(kind, pilot_runs, refused):
    run = pilot_runs[0]
    rotation = run.head_rotation.copy()
    rotation[4] = 1e7
    with refused("row 5: head_rotation is far too large"):
        train(kind, [replace(run, head_rotation=rotation)])
    with refused("far outside contrast"):
        train(kind, [replace(run, position=100 * run.position)])


def test_a_log_in_nanoseconds_takes_no_great_memory(pilot_runs, refused):
    slow = replace(pilot_runs[0], time=1e9 * pilot_runs[0].time)
    with refused("right unit of time"):
        train("casebased", [slow])
    assert train("irl", [slow, *pilot_runs[1:3]], settings=QUICK["irl"]).manifest.summary["stretches"]


@pytest.mark.parametrize("kind", ["lookup", "casebased", *QUICK])
def test_training_lets_go_of_each_recording_that_it_has_read(kind, pilot_runs, monkeypatch):
    alive, counts = weakref.WeakSet(), []

    def read(run):
        alive.add(copy := replace(run))
        counts.append(len(alive))
        return [copy]

    monkeypatch.setattr(training, "iter_recordings", read)
    assert len(train(kind, pilot_runs[:8], settings=QUICK.get(kind)).manifest.trained_on) == 8
    assert max(counts) <= 4


def test_bc_thins_out_more_play_than_it_can_hold(pilot_runs, monkeypatch, caplog):
    every_fourth = train("bc", pilot_runs[:12:4], settings=QUICK["bc"])
    monkeypatch.setattr(bc_examples, "MOST_EXAMPLES", every_fourth.manifest.summary["examples"])
    thinned = train("bc", pilot_runs[:12], settings=QUICK["bc"])
    assert np.array_equal(thinned.arrays["actor_weights_0"], every_fourth.arrays["actor_weights_0"])
    assert "one recording in 4" in caplog.text


def test_runs_and_matches_do_not_mix(stored, pilot_runs):
    life = load_recordings(stored / "match-v1.parquet")[0]
    with pytest.raises(InputError, match="Give only runs, or only matches"):
        train("casebased", [by(pilot_runs[0], arena=None)[:20], life], arena=life.info.arena)

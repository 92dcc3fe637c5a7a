import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from vrena_env.errors import InputError
from vrena_env.recording.parquet import save_recording
from vrena_env.recording.recording import Recording
from vrena_policies.bot import Bot, load_bot
from vrena_policies.catalogue import KINDS, kind_of, load_policy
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


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dqn"], "The kinds are"),
        (["bc"], "learns from recordings"),
        (["planner", "runs"], "does not learn from recordings"),
        (["sarsa", "--set", "speed=3"], "Its settings are: steps"),
        (["sarsa", "--set", "steps"], "NAME=VALUE"),
        (["sarsa", "--set", "steps=many"], "at steps"),
        (["sarsa", "--set", "unit_m=0.1"], "larger unit_m"),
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


@BASELINES
def test_a_bot_with_a_cut_array_is_refused_or_plays(kind, stored):
    bot, refusals = load_bot(stored / f"bot-{kind}-v1"), 0
    for name in [name for name, values in bot.arrays.items() if values.ndim]:
        try:
            policy = load_policy(Bot(bot.manifest, {**bot.arrays, name: bot.arrays[name][:0]}))
        except InputError as error:
            assert "Make the bot again" in str(error)
            refusals += 1
        else:
            play_batch(policy, [0], time_limit_s=0.5)
    assert refusals


def test_a_newer_bot_is_refused(stored, tmp_path):
    manifest = shutil.copytree(stored / "bot-ppo-v1", tmp_path / "bot") / "bot.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 2}))
    with pytest.raises(InputError, match="Upgrade Vrena"):
        load_policy(tmp_path / "bot")

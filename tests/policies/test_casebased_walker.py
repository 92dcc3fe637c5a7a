"""`casebased` on foot, learned from synthetic walkers and from real people."""

from dataclasses import replace

import numpy as np
import pytest

from vrena_env import InputError, import_logs, load_arena, load_recordings
from vrena_env.locomotion.walking.walker import view_angles, view_rotation, wrapped
from vrena_env.recording.recording import Recording
from vrena_evaluation.judging.copies import find_copies
from vrena_evaluation.measuring.metrics import stuck_share
from vrena_policies import load_policy, train
from vrena_policies.rollout import episode_seeds, play_batch


def played(policy, task="roam", count=12, time_limit_s=12, arena="atrium"):
    seeds = episode_seeds(0, count, "tests")
    return play_batch(load_policy(policy, arena), seeds, task=task, time_limit_s=time_limit_s)


def level_speeds(runs):
    steps = [
        (run.position[10:] - run.position[:-10]) / (run.time[10:] - run.time[:-10])[:, None] for run in runs
    ]
    return np.linalg.norm(np.concatenate(steps)[:, ::2], axis=1)


@pytest.fixture(scope="module")
def logs():
    """Synthetic walkers, with only what a game's log has."""
    runs = played("pilot", count=16, time_limit_s=15)
    return [Recording(run.info, run.time, run.position, head_rotation=run.head_rotation) for run in runs]


@pytest.fixture(scope="module")
def bot(logs):
    return train("casebased", logs, arena="atrium", settings={"rounds": 5})


def test_it_roams_at_the_pace_of_its_recordings(bot, logs):
    runs = played(bot)
    assert np.median(level_speeds(runs)) == pytest.approx(np.median(level_speeds(logs)), rel=0.1)
    assert np.mean([stuck_share(run) for run in runs]) < 0.02


def test_it_reaches_drawn_goals_and_the_flag(bot):
    for task in "goal", "flag":
        assert sum(run.succeeded for run in played(bot, task, count=20, time_limit_s=60)) >= 18


def test_it_takes_on_the_gaze_of_whoever_it_learned_from(bot, logs):
    def looking_backward(run):
        yaw, pitch = view_angles(run.head_rotation)
        return replace(run, head_rotation=view_rotation(yaw + np.pi, pitch))

    def gaze(runs):
        yaw, _ = view_angles(np.concatenate([run.head_rotation for run in runs]))
        x, _, z = np.concatenate([run.velocity for run in runs]).T
        return np.median(np.abs(wrapped(yaw - np.arctan2(-x, -z))))

    odd = train("casebased", map(looking_backward, logs), arena="atrium", settings={"rounds": 0})
    usual_aside, odd_aside = gaze(played(bot)), gaze(played(odd))
    assert usual_aside < np.pi / 4 < 3 * np.pi / 4 < odd_aside


def test_a_seed_repeats_a_run(bot):
    first, second = (played(bot, count=2, time_limit_s=3) for _ in range(2))
    assert [run.fingerprint for run in first] == [run.fingerprint for run in second]


def test_a_log_of_standing_still_teaches_nothing(logs):
    still = replace(logs[0], position=np.broadcast_to(logs[0].position[0], logs[0].position.shape))
    with pytest.raises(InputError, match="nothing to learn"):
        train("casebased", [still], arena="atrium")


def test_it_takes_on_the_pace_of_real_people_by_practice_and_without_replaying_them(shared_data, tmp_path):
    level = shared_data / "walking" / "bravado.toml"
    log = shared_data / "walking" / "bravado_learn.csv.gz"
    import_logs(log, tmp_path / "people", preset="quake", source_column="label", arena=str(level))
    people = load_recordings(tmp_path / "people")
    arena = load_arena(level)

    raw, practised = (
        played(train("casebased", people, arena=arena, settings={"rounds": rounds}), arena=arena, count=20)
        for rounds in (0, 15)
    )

    def pace_error_mps(runs):
        return abs(level_speeds(runs).mean() - level_speeds(people).mean())

    assert pace_error_mps(practised) < min(pace_error_mps(raw), 1.0)
    assert find_copies(people, practised).share < 0.5

import numpy as np

from vrena_policies.catalogue import load_policy
from vrena_policies.navigators.directions import forward
from vrena_policies.navigators.lookup.sections import section_bounds
from vrena_policies.navigators.pilot.personalities import PERSONALITIES, population
from vrena_policies.rollout import play_batch


def of(runs, personality):
    return [run for run in runs if run.info.player.startswith(personality)]


def test_pilots_are_synthetic_and_reach_the_flag_in_several_jumps(pilot_runs):
    assert {(run.info.source, run.info.outcome) for run in pilot_runs} == {("synthetic", "flag")}
    assert 8 < np.median([run.duration_s for run in pilot_runs]) < 15
    assert np.median([len(section_bounds(run)) for run in pilot_runs]) >= 3


def test_they_use_all_three_corridors_of_both_bases(pilot_runs):
    for z in 35, 96:
        x = [run.position[np.argmax(run.position[:, 2] > z), 0] for run in pilot_runs]
        assert np.bincount(np.digitize(x, [-22, -8]), minlength=3).min() >= 4


def test_personalities_differ(pilot_runs):
    time_s = {name: np.mean([run.duration_s for run in of(pilot_runs, name)]) for name in PERSONALITIES}
    assert time_s["expert"] + 1 < min(time_s["careful"], time_s["novice"])


def test_they_react_late_aim_smoothly_miss_pause_glance_and_sway(pilot_runs):
    assert min(run.time[run.button.any(axis=1).argmax()] for run in pilot_runs) > 0.25
    pointing = [forward(run.hand_rotation) for run in pilot_runs]
    twitch = np.concatenate([np.linalg.norm(np.diff(each, 2, axis=0), axis=-1) for each in pointing])
    assert 0 < np.percentile(twitch, 95) < np.radians(2)
    assert (
        0.02
        < sum((run.presses() & ~run.hooked).sum() for run in pilot_runs)
        / sum(run.presses().sum() for run in pilot_runs)
        < 0.3
    )
    assert any((np.linalg.norm(run.velocity[150:], axis=1) < 0.1).sum() > 15 for run in pilot_runs)
    assert sum((forward(run.head_rotation)[100:-100, 2] < 0.6).any() for run in pilot_runs) > 5
    assert np.median([np.ptp((run.head_position - run.position)[:, 0]) for run in pilot_runs]) > 0.15


def test_cohorts_share_no_player_and_a_name_keeps_its_traits():
    (names, traits), (others, _) = population(list(PERSONALITIES), 0), population(list(PERSONALITIES), 1)
    assert not set(names) & set(others) and len(np.unique(traits)) == 24
    assert population(["novice"], 0)[1][0] == traits[names.index("novice-1")]


def test_they_climb_in_an_open_arena_with_the_other_hook_model():
    runs = play_batch(load_policy("pilot@personality=expert", "testmap"), range(6), time_limit_s=30)
    assert sum(run.info.outcome == "flag" for run in runs) >= 5

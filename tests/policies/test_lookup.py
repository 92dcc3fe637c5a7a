from dataclasses import replace

import numpy as np
import pytest

from vrena_env.arena.loading import load_arena
from vrena_env.recording.recording import Recording, RecordingInfo
from vrena_env.storage.errors import InputError
from vrena_evaluation.measuring.giveaways import giveaway_rates
from vrena_policies.catalogue import load_policy
from vrena_policies.loading import load_bot
from vrena_policies.navigators.directions import forward
from vrena_policies.navigators.lookup.navigator import Lookup
from vrena_policies.navigators.lookup.sections import section_bounds, success_value, worth_keeping
from vrena_policies.navigators.lookup.table import LookupTable
from vrena_policies.rollout import episode_seeds, play, play_batch
from vrena_policies.training import train

CONTRAST = load_arena("contrast")


def jump(start, metres):
    """One press, and a straight flight of one second."""
    position = np.add(start, [(0, 0, 0), (0, 0, metres / 2), (0, 0, metres)])
    held = [(0, 1), (0, 1), (0, 0)]
    info = RecordingInfo(source="synthetic", player="staged", arena="contrast")
    return Recording(
        info, [0, 0.5, 1], position, grounded=[1, 0, 0], button=held, hooked=held, anchor=np.ones((3, 2, 3))
    )


def test_a_section_begins_at_each_landing():
    run = Recording(
        RecordingInfo(source="synthetic", player="staged"),
        range(8),
        np.zeros((8, 3)),
        grounded=[1, 1, 0, 0, 1, 1, 0, 1],
    )
    assert section_bounds(run) == [(0, 4), (4, 7), (7, 8)]


def test_success_is_path_length_over_duration_times_presses():
    there_and_back = np.array([(0, 0, 0), (3, 4, 0), (0, 0, 0)])
    assert success_value(np.array([5, 6, 7]), there_and_back, presses=2) == 2.5
    assert success_value(np.array([5, 6, 7]), there_and_back, presses=0) == 0
    assert success_value(np.array([5]), there_and_back[:1], presses=1) == 0


def test_cleaning_drops_zeros_first_and_then_the_low_outliers():
    values = np.array([0.0] * 30 + [1.0, 40.0] + [20.0] * 20)
    assert values[worth_keeping(values)].tolist() == [40.0] + [20.0] * 20


@pytest.fixture(scope="module")
def staged():
    speeds = np.random.default_rng(0).permutation(np.arange(10, 21))
    return train("lookup", [*(jump((-12, 1, 5), speed) for speed in speeds), jump((-12, 1, 125), 15)])


def test_sections_are_filed_by_the_heads_sector_in_order_of_success(staged):
    table = LookupTable.of(staged)
    assert table.counts() == {(1, 0, 1): 11, (1, 0, 13): 1}
    assert table.success[:11].tolist() == list(range(10, 21))
    tall = train("lookup", [jump((-12, 4.5, 5), 10)], settings={"unit_m": 5})
    assert LookupTable.of(tall).counts() == {(3, 2, 2): 1}


@pytest.mark.parametrize(
    ("difficulty", "picks"), [("0..1", {0, 1}), ("7..10", {7, 8, 9, 10}), ((0, 10), set(range(11)))]
)
def test_the_difficulty_range_picks_by_rank(staged, difficulty, picks):
    bot, rng = Lookup(CONTRAST, staged, difficulty=difficulty), np.random.default_rng(0)
    assert {bot.choose(np.array([-12, 1.7, 5]), rng) for _ in range(300)} == picks


@pytest.mark.parametrize("difficulty", ["5..5.5", "-1..4", "3..11", "hard", "8..2", "nan..9"])
def test_a_bad_difficulty_is_refused(staged, difficulty):
    with pytest.raises(InputError, match="at least 1 wide"):
        Lookup(CONTRAST, staged, difficulty=difficulty)


def test_an_empty_sector_borrows_from_the_nearest_filled_one_however_far(staged):
    bot, rng = Lookup(CONTRAST, staged), np.random.default_rng(0)
    assert bot.choose(np.array([-30, 9, 70]), rng) == 11
    assert bot.choose(np.array([-30, 9, 60]), rng) < 11


def test_it_presses_on_time_at_the_recorded_anchor_from_another_place(pilot_runs):
    run = next(
        each
        for each in pilot_runs
        if each.info.player.startswith("careful") and each.hooked[each.presses()][0]
    )
    first = run[: section_bounds(run)[0][1]]
    rows, hands = np.nonzero(first.presses())
    policy = load_policy(train("lookup", [first]))
    agains = [
        each
        for each in play_batch(policy, range(12), time_limit_s=first.duration_s)
        if each.hooked[rows[0], hands[0]]
    ]
    assert all(np.array_equal(again.button[:-1], first.button[:-1]) for again in agains)
    exact = [each for each in agains if np.allclose(each.anchor[rows[0]], first.anchor[rows[0]], atol=1e-3)]
    assert max(np.linalg.norm(each.position[0] - first.position[0]) for each in exact) > 1
    assert forward(exact[0].head_rotation[15:-1]) == pytest.approx(
        forward(first.head_rotation[15:-1]), abs=1e-3
    )


def test_poses_are_interpolated_between_sparse_lines(pilot_runs):
    sparse = [
        run[np.flatnonzero((np.arange(len(run)) % 10 == 0) | run.presses().any(axis=1))]
        for run in pilot_runs[:5]
    ]
    (run,) = play_batch(load_policy(train("lookup", sparse)), [0], time_limit_s=5)
    steps_m = np.linalg.norm(np.diff(run.hand_position - run.position[:, None], axis=0), axis=-1)
    assert steps_m.max() < 0.15 and (steps_m > 1e-4).mean() > 0.8


def test_it_often_reaches_the_flag_and_keeps_the_published_giveaways(pilot_runs):
    runs = list(
        play(load_policy(train("lookup", pilot_runs)), episode_seeds(1, 20, "tests"), time_limit_s=30)
    )
    assert sum(run.info.outcome == "flag" for run in runs) >= 6
    assert (runs[0].info.source, runs[0].info.learned_from) == ("policy", ("synthetic",))
    ours, theirs = giveaway_rates(runs, arena=CONTRAST), giveaway_rates(pilot_runs, arena=CONTRAST)
    assert (
        ours["aim_snap_share"] > theirs["aim_snap_share"] + 0.3
        and ours["sways_per_min"] > theirs["sways_per_min"] + 1
    )


def test_it_runs_from_the_two_real_logs(shared_data, vrena, tmp_path):
    refined = vrena(
        "refine", shared_data / "grapple-logs", "--arena", "testmap", "--out", tmp_path / "bot", "--json"
    ).json
    assert 2 <= refined["sections_kept"] <= refined["sections_read"] and refined["learned_from"] == ["human"]
    runs = play_batch(load_policy(tmp_path / "bot", "testmap"), range(8), time_limit_s=15)
    assert np.median([run.position[:, 1].max() for run in runs]) > 45


def test_the_stored_bot_of_version_1_plays(stored):
    table = LookupTable.of(load_bot(stored / "bot-lookup-v1"))
    assert table.grid == CONTRAST.sectors and len(table.success) == 1
    assert play_batch(load_policy(stored / "bot-lookup-v1"), [0], time_limit_s=3)[0].presses().any()


def test_play_without_a_jump_or_from_another_arena_is_refused(staged):
    with pytest.raises(InputError, match="no recording has a jump"):
        train("lookup", [replace(jump((0, 0, 0), 9), button=np.zeros((3, 2)))])
    with pytest.raises(InputError, match="played in contrast, not in testmap"):
        train("lookup", [jump((0, 0, 0), 9)], arena="testmap")
    with pytest.raises(InputError, match="made for contrast"):
        load_policy(staged, "testmap")

"""The goals of `Vrena/Roam-v0`, under both ways of travel."""

import gymnasium as gym
import numpy as np
import pytest

from vrena_env import InputError, Senses, WalkerSenses, load_arena, record
from vrena_env.games.flag_run.goals import drawn_goals
from vrena_env.games.flag_run.observing import observe_states

ROAM = "Vrena/Roam-v0"


@pytest.fixture(params=["atrium", "foundry"])
def arena(request):
    return load_arena(request.param)


def positions(observations, arena):
    return (WalkerSenses if arena.physics.travel == "walk" else Senses).read(observations, arena).position


def idle(env):
    return np.zeros(env.action_space.shape, np.float32)


def test_goals_are_drawn_by_the_seed_from_all_over_the_arena_and_have_routes(arena):
    envs = gym.make_vec(ROAM, 12, arena=arena)
    observations, info = envs.reset(seed=0)
    goals = envs.batch.goals()
    assert len(np.unique(goals, axis=0)) > 6 and np.ptp(goals, axis=0)[::2].min() > 10
    assert np.linalg.norm(goals - positions(observations, arena), axis=1).min() > 3
    for start, goal, distance_m in zip(
        positions(observations, arena), goals, info["distance_m"], strict=True
    ):
        assert envs.batch.locomotion.distances_m(start[None], goal)[0] == pytest.approx(distance_m, abs=2)
    envs.reset()
    assert not np.array_equal(envs.batch.goals(), goals)
    envs.reset(seed=0)
    assert np.array_equal(envs.batch.goals(), goals)


def test_a_given_goal_keeps_the_seeds_spawn_and_lasts_for_one_run(arena):
    env = gym.make(ROAM, arena=arena)
    spawn = positions(env.reset(seed=4)[0], arena)
    (drawn,) = env.unwrapped.batch.goals()
    goal = drawn_goals(arena)[0] + (0.1, 0, 0)
    assert positions(env.reset(seed=4, options={"goal": goal})[0], arena) == pytest.approx(spawn)
    assert env.unwrapped.batch.goals()[0] == pytest.approx(goal)
    env.reset(seed=4)
    assert env.unwrapped.batch.goals()[0] == pytest.approx(drawn)


def test_a_run_ends_at_its_goal_which_its_recording_keeps(arena, engine):
    env = record(gym.make(ROAM, arena=arena, engine=engine))
    goal = drawn_goals(arena)[0]
    env.reset(seed=0, options={"goal": goal, "position": goal})
    _, _, terminated, _, info = env.step(idle(env))
    assert terminated and info["success"] and info["reward_flag"] == 10
    (run,) = env.recordings
    assert run.info.outcome == "goal" and run.info.notes["goal"] == pytest.approx(goal)


def test_a_roamer_who_arrives_is_rewarded_once_and_sees_another_goal(arena, engine):
    envs = gym.make_vec(ROAM, 2, arena=arena, engine=engine, task="roam")
    goal = drawn_goals(arena)[0]
    far_away = arena.standing_at(arena.spawns[0].position)
    envs.reset(seed=0, options={"goal": goal, "position": [goal, far_away]})
    observations, rewards, terminated, _, info = envs.step(idle(envs))
    assert not terminated.any() and info["reward_flag"].tolist() == [10, 0]
    assert rewards == pytest.approx([10, 0], abs=0.1)
    goals = envs.batch.goals()
    assert (goals == goal).all(axis=1).tolist() == [False, True]
    expected = observe_states(arena, envs.batch.player_states(), goals)[0]
    assert observations == pytest.approx(expected, abs=1e-3)
    assert envs.step(idle(envs))[1] == pytest.approx([0, 0], abs=0.1)


def test_more_given_goals_than_the_table_holds_leave_other_worlds_routes_alone(stage):
    arena = stage()
    envs = gym.make_vec(ROAM, 2, arena=arena)
    kept_m = envs.reset(seed=0)[1]["distance_m"][0]
    start = arena.standing_at((-11, 0.001, 0))
    for x in np.linspace(-5, 11, envs.batch.locomotion.goal_count + 10):
        options = {"goal": arena.standing_at((x, 0, 0)), "position": start, "reset_mask": [False, True]}
        assert envs.reset(options=options)[1]["distance_m"][1] == pytest.approx(x + 11, abs=0.6)
    assert envs.step(idle(envs))[4]["distance_m"][0] == pytest.approx(kept_m)


def test_a_bad_task_or_goal_is_named():
    with pytest.raises(InputError, match="flag, goal or roam"):
        gym.make(ROAM, task="wander")
    with pytest.raises(InputError, match="The goal must be three finite numbers"):
        gym.make(ROAM).reset(options={"goal": (1, np.nan, 0)})

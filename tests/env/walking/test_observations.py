"""What a walker observes, and how it is read back."""

import gymnasium as gym
import numpy as np
import pytest

from vrena_env import WALKER_OBSERVATION_SLICES, InputError, WalkerSenses, load_arena, walk_action
from vrena_env.games.flag_run.observing import observe_states
from vrena_env.locomotion.walking.observation import to_own_frame
from vrena_env.locomotion.walking.walker import JUMP, heading_of, wrapped, yaw_of

ROAM = "Vrena/Roam-v0"


def turned_to(yaws, arena, engine):
    """A batch of walkers who stand at the origin, and its observations."""
    envs = gym.make_vec("Vrena/FlagRun-v0", len(yaws), arena=arena, engine=engine)
    before = WalkerSenses.read(
        envs.reset(seed=0, options={"position": arena.standing_at((0, 0.001, 0))})[0], arena
    )
    return envs, envs.step(walk_action((0, 0), turn=np.subtract(yaws, before.yaw)))[0]


def test_the_named_slices_tile_the_observation():
    covered = np.concatenate([np.arange(99)[where] for where in WALKER_OBSERVATION_SLICES.values()])
    assert covered.tolist() == list(range(gym.make(ROAM).observation_space.shape[0]))


def test_the_velocity_and_the_goal_are_in_the_walkers_own_frame(stage, engine):
    arena = stage()
    yaws = np.radians([0, 90, 180, -35])
    envs, observations = turned_to(yaws, arena, engine)
    assert observations[:, WALKER_OBSERVATION_SLICES["heading"]] == pytest.approx(heading_of(yaws), abs=1e-5)

    # Facing −Z, the flag is 11 m to the left and 7 m ahead.
    right_and_ahead = np.array([(-11, 7), (7, 11), (11, -7), to_own_frame(np.array([-11, 0, -7]), yaws[3])])
    goal = observations[:, WALKER_OBSERVATION_SLICES["goal"]]
    bearing = goal[:, [0, 2]] / np.linalg.norm(goal[:, :3], axis=1, keepdims=True)
    assert bearing == pytest.approx(right_and_ahead / np.hypot(11, 7), abs=1e-4)
    assert ((goal[:, [4, 6]] * bearing).sum(axis=1) > 0.8).all()

    for _ in range(5):
        observations = envs.step([walk_action((0.6, 0.8))] * 4)[0]
    velocity = observations[:, WALKER_OBSERVATION_SLICES["velocity"]]
    assert velocity == pytest.approx(np.tile([0.6, 0, 0.8], (4, 1)), abs=1e-4)


def test_the_level_rays_go_clockwise_from_ahead_and_turn_with_the_walker(stage, engine, physics):
    arena = stage(((3, 0, -8), (4, 6, 8)))
    yaws = np.radians([-90, 0, 90, 180, -70, -110, 20])
    rays_m = WalkerSenses.read(turned_to(yaws, arena, engine)[1], arena).rays_m
    assert rays_m[:, :2] == pytest.approx(np.tile([physics.reach_m, physics.height_m / 2], (7, 1)), abs=0.01)
    toward_wall = heading_of(yaws[:, None] - np.arange(8) * np.pi / 4)[..., 0]
    level_m = rays_m[:, 2:10]
    assert level_m[toward_wall > 0.71] == pytest.approx(3 / toward_wall[toward_wall > 0.71], abs=0.01)
    assert level_m[toward_wall < -0.01] == pytest.approx(physics.reach_m)
    rising_m = rays_m[:4, 10:14]
    assert rising_m.argmin(axis=1).tolist() == [0, 1, 2, 3]
    assert rising_m.min(axis=1) == pytest.approx(3 * np.sqrt(2), abs=0.01)


def test_senses_read_back_the_state():
    envs = gym.make_vec(ROAM, 16, task="roam")
    envs.reset(seed=0)
    for actions in np.random.default_rng(0).uniform(-1, 1, (12, 16, 5)):
        actions[::2, JUMP] = -1
        observations, *_, info = envs.step(actions)
    senses = WalkerSenses.read(observations, envs.arena)
    walkers = envs.batch.player_states()
    for name in "position", "velocity", "pitch", "grounded", "jump_spent":
        assert getattr(senses, name) == pytest.approx(walkers[name], abs=1e-4)
    assert senses.grounded.any() and not senses.grounded.all()
    assert wrapped(senses.yaw - yaw_of(walkers["heading"])) == pytest.approx(0, abs=1e-5)
    assert senses.goal == pytest.approx(envs.batch.goals(), abs=1e-4)
    assert senses.distance_m == pytest.approx(info["distance_m"], abs=1e-4)
    assert WalkerSenses.read(observations[3], envs.arena).position == pytest.approx(senses.position[3])


def test_a_walkers_senses_are_refused_where_players_have_hooks():
    with pytest.raises(InputError, match="with Senses"):
        WalkerSenses.read(np.zeros(45), load_arena("contrast"))


@pytest.mark.parametrize("arena", ["atrium", "foundry"])
def test_observing_states_gives_the_batchs_observations(arena):
    envs = gym.make_vec(ROAM, 11, arena=arena, task="roam")
    envs.reset(seed=0)
    for actions in np.random.default_rng(0).uniform(-1, 1, (10, *envs.action_space.shape)):
        observations, *_, info = envs.step(actions)
    again, distances_m = observe_states(envs.arena, envs.batch.player_states(), envs.batch.goals())
    assert np.array_equal(again, observations) and np.array_equal(distances_m, info["distance_m"])

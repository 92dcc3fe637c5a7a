"""The task's rules, and its Gymnasium manners."""

import gc
import hashlib
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from vrena_env.arena.loading import load_arena
from vrena_env.locomotion.hooks.actions import DISCRETE_AIMS, aim_action
from vrena_env.locomotion.hooks.observation import OBSERVATION_SLICES, Senses
from vrena_env.storage.errors import InputError

ID = "Vrena/FlagRun-v0"
IDLE = aim_action(np.zeros((2, 3)), [False, False])
CONTRAST = load_arena("contrast")


def digest(env, seed):
    seen = [env.reset(seed=seed)[0]]
    seen += [env.step(action)[0] for action in np.random.default_rng(0).uniform(-1, 1, (60, 8))]
    return hashlib.sha256(np.array(seen).tobytes()).hexdigest()


def python(script):
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True, timeout=300
    )


@pytest.mark.parametrize("actions", ["aim", "discrete", "body"])
def test_gymnasiums_checker_has_no_complaint(engine, actions):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(ID, engine=engine, actions=actions).unwrapped)


def test_a_seed_gives_the_same_bytes_fresh_reused_and_in_another_process_and_nothing_is_printed(engine):
    used = gym.make(ID, engine=engine)
    other = digest(used, 1)
    expected = digest(gym.make(ID, engine=engine), 2**64 - 1)
    assert digest(used, 2**64 - 1) == expected != other
    child = python(
        f"import runpy, gymnasium as gym; digest = runpy.run_path({__file__!r})['digest'];"
        f"print(digest(gym.make({ID!r}, engine={engine!r}), 2**64 - 1))"
    )
    assert (child.stdout, child.stderr) == (expected + "\n", "")


@pytest.mark.parametrize("engine", ["pybullet"], indirect=True)
def test_pybullet_clients_are_neither_shared_nor_leaked(engine):
    from vrena_env.engine.bullet import import_pybullet

    def connected():
        gc.collect()
        return sum(import_pybullet().isConnected(client) for client in range(300))

    before, closed = connected(), gym.make(ID, engine=engine)
    closed.close()
    heir = gym.make(ID, engine=engine)
    closed.close()
    del closed
    for _ in range(200):
        gym.make(ID, engine=engine)
    assert connected() == before + 1
    assert heir.reset(seed=0)[0] in heir.observation_space


def same(ours, theirs):
    if isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(same(ours[key], theirs[key]) for key in theirs)
    if isinstance(theirs, tuple) or (theirs is not None and theirs.dtype == object):
        return all(same(a, b) for a, b in zip(ours, theirs, strict=True))
    return ours is None if theirs is None else ours.dtype == theirs.dtype and np.array_equal(ours, theirs)


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("actions", ["aim", "discrete"])
def test_the_batch_matches_sync_vector_env(mode, actions):
    setting = {"time_limit_s": 1.5, "actions": actions}
    native = gym.make_vec(ID, 6, autoreset_mode=mode, **setting)
    sync = gym.make_vec(ID, 6, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **setting)
    assert native.metadata["autoreset_mode"] == mode
    above_flag = {"position": CONTRAST.goal + np.array([0, 2.05, 0]), "velocity": (0, -9, 0), "unknown": 1}
    assert same(native.reset(seed=7), sync.reset(seed=7))
    half = np.arange(6) % 2 == 0
    assert same(*(envs.reset(options=above_flag | {"reset_mask": half}) for envs in (native, sync)))
    native.action_space.seed(0)
    endings = np.zeros(2)
    for _ in range(50):
        action = native.action_space.sample()
        result = native.step(action)
        assert same(result, sync.step(action))
        endings += result[2].sum(), result[3].sum()
        if mode is AutoresetMode.DISABLED and (over := result[2] | result[3]).any():
            assert same(*(envs.reset(options={"reset_mask": over}) for envs in (native, sync)))
    assert endings.all()


def test_a_worlds_run_does_not_depend_on_the_batch_or_its_threads():
    actions = np.random.default_rng(0).uniform(-1, 1, (20, 512, 8))
    batch, single = gym.make_vec(ID, 512), gym.make(ID)
    batch.reset(seed=0)
    single.reset(seed=511)
    for action in actions:
        assert np.array_equal(batch.step(action)[0][511], single.step(action[511])[0])


def test_forked_workers_run_after_a_threaded_batch_with_torch_loaded(unavailable):
    import importlib.util

    if not importlib.util.find_spec("stable_baselines3"):
        unavailable("the extra rl is not installed")
    script = f"""
import gymnasium as gym, vrena_env, multiprocessing
from stable_baselines3.common.vec_env import SubprocVecEnv
def batch():
    envs = gym.make_vec({ID!r}, 512); envs.reset(seed=0); envs.step(envs.action_space.sample())
batch()
child = multiprocessing.get_context("fork").Process(target=batch); child.start(); child.join()
forked = gym.make_vec({ID!r}, 2, vectorization_mode="async", vector_kwargs={{"context": "fork"}})
forked.reset(seed=0); actions = forked.action_space.sample()
sb3 = SubprocVecEnv([lambda: gym.make({ID!r})] * 2, start_method="fork"); sb3.reset()
print(child.exitcode, len(forked.step(actions)[0]), len(sb3.step(actions)[0]))
forked.close(); sb3.close()
"""
    assert python(script).stdout == "0 2 2\n"


def test_results_are_not_changed_by_later_calls():
    envs = gym.make_vec(ID, 3, time_limit_s=0.2)
    kept = [envs.reset(seed=0)[0], *(envs.step(envs.action_space.sample())[0] for _ in range(4))]
    assert not any(np.shares_memory(a, b) for i, a in enumerate(kept) for b in kept[:i])
    assert envs.reset()[1].keys() == envs.step(envs.action_space.sample())[4].keys()


def test_spawns_vary_and_stand_in_the_blue_base():
    senses = Senses.read(gym.make_vec(ID, 300).reset(seed=0)[0], CONTRAST)
    x, y, z = senses.position.T
    assert len(np.unique(x)) == 300 and np.ptp(x) > 18 and z.max() < 7
    assert senses.grounded.all() and y == pytest.approx(1, abs=1e-4)
    assert np.array_equal(senses.sector, CONTRAST.sectors.index(senses.position + np.array([0, 0.7, 0])))


def test_the_named_slices_tile_the_observation():
    covered = np.concatenate([np.arange(45)[where] for where in OBSERVATION_SLICES.values()])
    assert covered.tolist() == list(range(gym.make(ID).observation_space.shape[0]))


def test_the_reward_follows_the_path_and_not_the_straight_line():
    env = gym.make(ID)
    # Under the far ledge, the flag is straight ahead behind a wall, and the way on is back, aside or up.
    _, before = env.reset(seed=0, options={"position": (-15, -4, 76), "velocity": (0, 0, 10)})
    _, _, _, _, middle = env.step(IDLE)
    assert before["distance_m"] > np.linalg.norm(CONTRAST.goal - (-15, -4, 76)) + 3
    _, deep = env.reset(options={"position": (-15, -4, 79.4)})
    assert deep["distance_m"] > before["distance_m"] - 1.5
    env.reset(options={"position": (-15, -4, 76), "velocity": (0, 0, 10)})
    assert env.step(IDLE)[1] == pytest.approx(0.1 * (before["distance_m"] - middle["distance_m"]) - 0.01)


def test_the_flag_a_fall_and_the_time_limit_end_a_run(engine):
    def ending(arena, position, **setting):
        env = gym.make(ID, arena=arena, engine=engine, **setting)
        env.reset(seed=0, options={"position": position})
        while not any((result := env.step(IDLE))[2:4]):
            pass
        return round(result[1]), result[2], result[3], result[4]["success"]

    assert ending("contrast", CONTRAST.goal + np.array([0, 3, 0])) == (10, True, False, True)
    assert ending("testmap", (70, 0, 0)) == (-10, True, False, False)
    assert ending("contrast", (-15, 1, 5), time_limit_s=0.5) == (0, False, True, False)


def test_max_episode_steps_truncates_the_batch():
    envs = gym.make_vec(gym.make(ID, max_episode_steps=3).spec, 2)
    envs.reset(seed=0)
    assert [envs.step([IDLE] * 2)[3].all() for _ in range(3)] == [False, False, True]


def test_a_discrete_action_holds_its_hook_and_a_new_one_changes_hands():
    env = gym.make(ID, actions="discrete")
    env.reset(seed=0, options={"position": (-15, 1, 0)})
    ahead, up = 17, len(DISCRETE_AIMS) - 1
    first, held, changed, free = (
        Senses.read(env.step(action)[0], CONTRAST) for action in (ahead, ahead, up, 0)
    )
    assert first.hooked.tolist() == [False, True] and held.anchor == pytest.approx(first.anchor, abs=1e-3)
    assert changed.hooked.tolist() == [True, False] and not free.button.any()


@pytest.mark.parametrize(
    ("setting", "action", "message"),
    [
        ({"engine": "unity"}, IDLE, "numba or pybullet"),
        ({"arena": "moon"}, IDLE, "contrast"),
        ({"actions": "keys"}, IDLE, "aim, discrete or body"),
        ({"ticks_per_step": 0}, IDLE, "ticks_per_step"),
        ({}, [0] * 7, "shape"),
        ({}, [np.nan] * 8, "NaN"),
        ({"actions": "discrete"}, 99, "from 0 to 33"),
    ],
)
def test_bad_settings_and_actions_are_named(setting, action, message):
    with pytest.raises(InputError, match=message):
        env = gym.make(ID, disable_env_checker=True, **setting)
        env.reset(seed=0)
        env.step(action)

"""The kernels' shortcuts change no answer: lanes, grids, threads and the cache."""

import os
import subprocess
import sys
from dataclasses import replace

import gymnasium as gym
import numba
import numpy as np
import pytest
import trimesh

from vrena_env import Senses, load_arena, record, replay
from vrena_env.engine import fan
from vrena_env.engine.queries import cast_rays
from vrena_env.engine.threads import in_threads
from vrena_env.engine.tiles import tiles_of


def divided(rounds):
    """Contrast in smaller triangles, so that its cells are crowded."""
    contrast = load_arena("contrast")
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(contrast.triangles))
    for _ in range(rounds):
        mesh = mesh.subdivide()
    return replace(contrast, triangles=mesh.triangles, colours=np.full(3, 0.7))


def play(arena, worlds, steps=30, first=0):
    envs = gym.make_vec("Vrena/FlagRun-v0", worlds, arena=arena)
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, 300, 8))[:, first : first + worlds]
    envs.reset(seed=first)
    return np.array([envs.step(actions[step // 3])[0] for step in range(steps)])


def test_a_world_plays_alike_in_any_lane_and_thread():
    everyone = play("contrast", 300)
    assert np.array_equal(play("contrast", 11, first=285), everyone[:, 285:296])
    assert np.array_equal(play("contrast", 1, first=150), everyone[:, 150:151])


def test_a_player_alone_travels_exactly_as_in_a_lane():
    envs, rng = record(gym.make_vec("Vrena/FlagRun-v0", 8)), np.random.default_rng(0)
    envs.reset(seed=0)
    for actions in rng.uniform(-1, 1, (10, 8, 8)).repeat(4, axis=0):
        envs.step(actions)
    envs.close()
    assert [replay(run).max_error_m for run in envs.recordings] == [0] * 8


def test_finer_triangles_change_neither_contacts_nor_rays(monkeypatch):
    monkeypatch.setattr(fan, "_MOST_BLOCKS", 0)  # As in a level that is larger still.
    coarse, fine = (play(arena, 64, steps=20) for arena in (load_arena("contrast"), divided(3)))
    assert np.abs(coarse[-1, :, :3] - coarse[0, :, :3]).mean() > 0.02
    assert fine == pytest.approx(coarse, abs=1e-5)


def test_the_fan_sees_joined_halves_as_the_two_triangles():
    arena = load_arena("contrast")
    halved = tiles_of(arena.triangles).halved
    assert halved.sum() > 50 and (halved == 0).sum() > 50
    places = np.random.default_rng(0).uniform(arena.bounds[0] - 3, arena.bounds[1] + 3, (3000, 3))
    envs = gym.make_vec("Vrena/FlagRun-v0", len(places))
    seen = Senses.read(envs.reset(seed=0, options={"position": places})[0], arena).rays_m
    assert seen == pytest.approx(np.minimum(cast_rays(arena, places[:, None], fan.RAYS)[0], 28), abs=1e-5)


def test_threads_cover_everything_once_and_pass_on_an_error(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    visits = np.zeros(1000)

    def visit(fault, start, stop):
        visits[start:stop] += 1
        if fault and stop == len(visits):
            raise fault

    with pytest.raises(KeyError):
        in_threads(visit, len(visits), KeyError())
    in_threads(visit, len(visits), None)
    assert (visits == 2).all()


@pytest.mark.parametrize(("writable", "second_run"), [(True, ""), (False, "Set NUMBA_CACHE_DIR")])
def test_a_read_only_install_caches_in_the_users_folder_or_says_why_not(tmp_path, writable, second_run):
    (tmp_path / "vrena_sample.py").write_text(
        "from vrena_env.engine.compiled import kernel\n@kernel\ndef double(x): return 2 * x"
    )
    (tmp_path / "__pycache__").touch()  # A file in a folder's place stops root too.
    home = tmp_path / ("home" if writable else "__pycache__")
    variables = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    variables |= {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    script = "import logging, vrena_sample; logging.basicConfig(level='INFO'); print(vrena_sample.double(4))"
    first, second = (
        subprocess.run(
            [sys.executable, "-c", script], cwd=tmp_path, env=variables, capture_output=True, text=True
        )
        for _ in range(2)
    )
    assert first.stdout == second.stdout == "8\n" and "Compiling kernels" in first.stderr
    assert second_run in second.stderr and ("Compiling" in second.stderr) != writable


def test_actions_may_be_read_only_or_strided_and_stay_as_they_were():
    actions = np.random.default_rng(0).uniform(-2, 2, (20, 8)).astype(np.float32)
    given, seen = actions.copy(), []
    for form in given, np.broadcast_to(given, given.shape), np.asfortranarray(given):
        envs = gym.make_vec("Vrena/FlagRun-v0", 20)
        envs.reset(seed=0)
        seen.append(envs.step(form)[0])
    assert np.array_equal(given, actions) and (np.array(seen) == seen[0]).all()

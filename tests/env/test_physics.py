"""Staged scenes, held to formulas under both engines."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vrena_env.arena.arena import Arena, Flag, Spawn
from vrena_env.arena.arena_file import Box
from vrena_env.arena.loading import builtin_arenas, load_arena
from vrena_env.arena.physics import TICK_S, Physics
from vrena_env.arena.sectors import SectorGrid
from vrena_env.engine.fan import RAYS
from vrena_env.engine.queries import can_see, cast_rays, clearance, on_ground
from vrena_env.games.flag_run.recorder import record
from vrena_env.locomotion.hooks.actions import aim_action, body_action
from vrena_env.locomotion.hooks.navigation import goal_field, read_field
from vrena_env.locomotion.hooks.observation import Senses

IDLE = aim_action(np.zeros((2, 3)), [False, False])


def quad(*corners):
    return [corners[:3], (corners[0], *corners[2:])]


FLOOR = quad((-20, 0, -20), (-20, 0, 20), (20, 0, 20), (20, 0, -20))
WALL = quad((10, 0, -20), (10, 6, -20), (10, 6, 20), (10, 0, 20))
CEILING = quad((-20, 6, -20), (-20, 6, 20), (20, 6, 20), (20, 6, -20))


def stage(triangles, **physics):
    grid = SectorGrid(pivot=(-20, 0, -20), size=(40, 10, 40), unit_m=10)
    markers = (Spawn(position=(0, 0, 0)),), (Flag(position=(-18, 0, -18)),)
    return Arena("stage", triangles, 0.5, grid, Physics(**physics), *markers)


def run(arena, engine, position, velocity, ticks, action=IDLE):
    mode = "aim" if len(action) == 8 else "body"
    env = record(gym.make("Vrena/FlagRun-v0", arena=arena, engine=engine, ticks_per_step=ticks, actions=mode))
    env.reset(seed=0, options={"position": position, "velocity": velocity})
    env.step(action)
    env.close()
    return env.recordings[0]


def fire(direction):
    return aim_action([direction, direction], [False, True])


def test_free_fall_and_coasting_match_the_formulas(engine):
    flight = run(stage(FLOOR, drag_per_s=0, gravity_mps2=9.81), engine, (0, 30, 0), (30, 0, 0), 50)
    assert flight.velocity[-1] == pytest.approx([30, -9.81, 0], abs=1e-6)
    assert flight.position[-1] == pytest.approx([30, 30 - 9.81 * (1 + TICK_S) / 2, 0], abs=1e-6)
    dragged = run(stage(FLOOR, drag_per_s=0.5, gravity_mps2=0), engine, (0, 30, 0), (30, 0, 0), 50)
    assert dragged.velocity[-1, 0] == pytest.approx(30 * np.exp(-0.5), rel=0.005)


def test_friction_stops_a_slide_where_coulomb_says(engine):
    slide = run(stage(FLOOR, drag_per_s=0, friction=0.5, gravity_mps2=10), engine, (-5, 1, 3), (8, 0, 0), 100)
    assert slide.position[-1] == pytest.approx([-5 + 8**2 / (2 * 0.5 * 10), 1, 3], abs=0.1)
    assert slide.grounded[1:].all()


@pytest.mark.parametrize(("friction", "stays"), [(0.8, True), (0.1, False)])
def test_a_ramp_holds_a_body_only_with_enough_friction(engine, friction, stays):
    ramp = quad((-20, -6, -20), (-20, -6, 20), (20, 6, 20), (20, 6, -20))
    rest = run(
        stage(ramp + quad(*np.add(FLOOR[0] + FLOOR[1][2:], (0, -7, 0))), friction=friction),
        engine,
        (0, 1.03, 5),
        (0, 0, 0),
        100,
    )
    assert (np.linalg.norm(rest.position[-1] - rest.position[20]) < 0.01) == stays


def test_a_body_slides_along_a_wall_without_bouncing(engine):
    arena = stage(FLOOR + WALL, gravity_mps2=0, drag_per_s=0, wall_friction=0.25)
    glance = run(arena, engine, (8, 3, -10), (8, 0, 10), 40)
    assert glance.velocity[-1] == pytest.approx([0, 0, 10 - 0.25 * 8], abs=0.1)
    assert glance.position[-1, 0] == pytest.approx(9.5, abs=0.02)
    assert not glance.grounded.any()


def test_top_speed_never_crosses_a_wall_without_thickness(engine):
    arena, rng = stage(FLOOR + WALL + CEILING, gravity_mps2=0), np.random.default_rng(0)
    envs = gym.make_vec("Vrena/FlagRun-v0", 40, arena=arena, engine=engine)
    starts, headings = (
        rng.uniform((2, 2, -1), (9, 4, 1), (40, 3)),
        rng.uniform((1, -0.5, -0.3), (1, 0.5, 0.3), (40, 3)),
    )
    envs.reset(seed=0, options={"position": starts, "velocity": 100 * headings})
    envs.step([IDLE] * 40)
    x, y, _ = Senses.read(envs.step([IDLE] * 40)[0], arena).position.T
    assert 9.4 < x.max() < 9.6 and y.min() > 0.9 and y.max() < 5.1


def test_pull_accelerates_toward_the_anchor_up_to_the_top_speed(engine):
    arena = stage(FLOOR + WALL, gravity_mps2=0, drag_per_s=0, eye_m=0, pull_mps2=30, hook_speed_mps=12)
    pull = run(arena, engine, (-15, 3, 0), (0, 0, 0), 50, fire((1, 0, 0)))
    assert pull.anchor[0, 1] == pytest.approx([10, 3, 0], abs=1e-5)
    assert pull.velocity[:, 0] == pytest.approx(np.minimum(30 * pull.time, 12), abs=1e-6)


def test_reel_sets_the_velocity_and_stops_short_of_the_anchor(engine):
    arena = stage(FLOOR + WALL, hook_model="reel", gravity_mps2=0, drag_per_s=0, eye_m=0, hook_speed_mps=20)
    reel = run(arena, engine, (-15, 3, 0), (0, 0, 9), 75, fire((1, 0, 0)))
    assert reel.velocity[1] == pytest.approx([20, 0, 0], abs=1e-6)
    assert reel.position[-1] == pytest.approx([9.5, 3, 0], abs=0.03)


def test_two_hooks_pull_independently(engine):
    arena = stage(FLOOR + WALL, gravity_mps2=0, drag_per_s=0, eye_m=0)
    both = run(arena, engine, (0, 3, 0), (0, 0, 0), 1, aim_action([(1, 0, 1), (1, 0, -1)], [True, True]))
    assert both.anchor[0] == pytest.approx(np.array([[10, 3, 10], [10, 3, -10]]), abs=1e-4)
    assert both.velocity[1] == pytest.approx([30 * np.sqrt(2) * TICK_S, 0, 0], abs=1e-5)


def test_a_miss_does_not_pull_and_the_button_must_come_up_again():
    arena = stage(FLOOR + WALL, reach_m=8)
    env = gym.make("Vrena/FlagRun-v0", arena=arena)
    env.reset(seed=0, options={"position": (0, 1, 0)})
    steps = fire((1, 0, 0)), fire((0, -1, 0)), IDLE, fire((0, -1, 0))
    seen = [Senses.read(env.step(action)[0], arena) for action in steps]
    assert [(each.button[1], each.hooked[1]) for each in seen] == [(1, 0), (1, 0), (0, 0), (1, 1)]
    assert seen[1].position == pytest.approx([0, 1, 0], abs=1e-4)


@pytest.mark.parametrize(("reach_out", "anchor"), [(0.4, (10, 3.5, 0)), (2.0, (10, 3, 0))])
def test_a_hook_leaves_from_the_hand_unless_that_is_through_a_wall(engine, reach_out, anchor):
    hands = {"hand_offset": (reach_out, 0.5, 0), "hand_rotation": (0, 0, 0, 1)}
    shot = run(
        stage(FLOOR + WALL), engine, (9, 3, 0), (0, 0, 0), 1, body_action([(1, 0, 0)] * 2, [0, 1], **hands)
    )
    assert shot.anchor[0, 1] == pytest.approx(anchor, abs=1e-4)


def test_a_body_wedged_between_two_walls_stays_between_them():
    wedge = quad((0, 0, -3), (0, 6, -3), (15, 6, 0), (15, 0, 0)) + quad(
        (0, 0, 3), (0, 6, 3), (15, 6, 0), (15, 0, 0)
    )
    jam = run(
        stage(FLOOR + wedge, wall_friction=0), "numba", (0, 2, 0.3), (60, 0, 0), 100, fire((1, 0, -0.02))
    )
    x, _, z = jam.position.T
    assert x.max() > 12 and (np.abs(z) < (15 - x) / 5 - 0.45).all()


@pytest.mark.parametrize("engine", ["pybullet"], indirect=True)
@pytest.mark.parametrize("name", ["contrast", "testmap"])
def test_the_engines_agree_on_random_play(name, engine):
    arena, actions = load_arena(name), np.random.default_rng(1).uniform(-1, 1, (4, 24, 8))
    seen = []
    for each in "numba", engine:
        envs = gym.make_vec("Vrena/FlagRun-v0", 24, arena=arena, engine=each)
        steps = [envs.reset(seed=0)[0], *(envs.step(actions[step // 5])[0] for step in range(20))]
        seen.append(Senses.read(np.array(steps), arena))
    ours, bullets = seen
    assert np.median(np.abs(ours.rays_m[0] - bullets.rays_m[0]).max(axis=-1)) < 0.01
    errors = np.linalg.norm(ours.position - bullets.position, axis=-1)
    assert np.linalg.norm(ours.position[-1] - ours.position[0], axis=-1).mean() > 2
    assert np.median(errors[-1]) < 0.1 and np.percentile(errors, 90) < 0.3
    assert (ours.grounded == bullets.grounded).mean() > 0.93


@pytest.mark.parametrize("name", sorted(set(builtin_arenas()) - {"testmap", "atrium"}))
@given(seed=st.integers(0, 2**64 - 1), hold=st.integers(1, 12), blast_mps=st.floats(0, 100))
def test_no_actions_or_blasts_lead_out_of_a_closed_arena(name, seed, hold, blast_mps):
    arena, rng = load_arena(name), np.random.default_rng(seed)
    envs = record(gym.make_vec("Vrena/FlagRun-v0", 16, arena=arena, actions="body", ticks_per_step=25))
    envs.reset(seed=seed)
    for step in range(24):
        if step % hold == 0:
            actions = rng.uniform(-1, 1, envs.action_space.shape)
            envs.unwrapped.shove(rng.normal(0, blast_mps, (16, 3)))
        assert envs.step(actions)[0] in envs.observation_space
    envs.close()
    for path in (each.position for each in envs.recordings):
        assert clearance(arena, path, 0.49, half_axis_m=0.5)[0].min() == np.inf
        assert (path > arena.bounds[0]).all() and (path < arena.bounds[1]).all()
        assert np.isfinite(read_field(goal_field(arena), path)[0]).all()


@pytest.fixture(scope="module")
def clutter():
    rng = np.random.default_rng(0)
    return stage([*FLOOR, *(rng.uniform(-15, 15, (1500, 1, 3)) + rng.normal(0, 1, (1500, 3, 3)))])


def test_rays_find_what_testing_every_triangle_finds(clutter):
    rng = np.random.default_rng(1)
    origins, directions = rng.uniform(-18, 18, (60, 3)), rng.normal(size=(60, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    distances, triangles = cast_rays(clutter, origins, directions)
    a, b, c = clutter.triangles.transpose(1, 0, 2)
    for origin, direction, distance, triangle in zip(origins, directions, distances, triangles, strict=True):
        system = np.stack([b - a, c - a, np.broadcast_to(-direction, a.shape)], axis=-1)
        u, v, t = np.linalg.solve(system, (origin - a)[..., None])[..., 0].T
        t[(u < 0) | (v < 0) | (u + v > 1) | (t < 0)] = np.inf
        assert (distance, triangle) == (pytest.approx(t.min()), t.argmin() if t.min() < np.inf else -1)
    assert 10 < (triangles >= 0).sum() < 60


def test_the_fan_agrees_with_single_rays(clutter):
    places = np.random.default_rng(2).uniform(-30, 30, (500, 3))
    envs = gym.make_vec("Vrena/FlagRun-v0", 500, arena=clutter)
    fan = Senses.read(envs.reset(seed=0, options={"position": places})[0], clutter).rays_m
    assert fan == pytest.approx(np.minimum(cast_rays(clutter, places[:, None], RAYS)[0], 28), abs=1e-3)


def test_clearance_agrees_with_dense_sampling(clutter):
    import trimesh

    centres = np.random.default_rng(3).uniform(-15, 15, (12, 3))
    for centre, gap in zip(centres, clearance(clutter, centres, 10.0, half_axis_m=0.5)[0], strict=True):
        points = np.repeat(
            centre + np.linspace(-0.5, 0.5, 21)[:, None] * (0, 1, 0), len(clutter.triangles), axis=0
        )
        nearest = trimesh.triangles.closest_point(np.tile(clutter.triangles, (21, 1, 1)), points)
        assert max(gap, 0) == pytest.approx(np.linalg.norm(nearest - points, axis=1).min(), abs=0.03)


def test_sight_and_ground_queries():
    crate = [t for face in Box(centre=(0, 1, 0), size=(2, 2, 2)).polygons() for t in quad(*face)]
    arena = stage(FLOOR + crate)
    assert can_see(arena, (-5, 1, 0), [(5, 1, 0), (5, 9, 0), (-1, 1, 0)]).tolist() == [False, True, True]
    bodies = [(5, 1, 0), (5, 1.2, 0), (0, 3, 0), (1.5, 1, 0), (1.5, 1.5, 0)]
    assert on_ground(arena, bodies).tolist() == [True, False, True, True, False]

import warnings
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import maximum_filter, minimum_filter

import vrena_env  # noqa: F401 (registers the environment)
from vrena_env.arena.arena import Arena
from vrena_env.arena.arena_file import ArenaFile
from vrena_env.arena.combat import PISTOL, PLASMA, RAILGUN, ROCKET
from vrena_env.arena.loading import load_arena
from vrena_env.engine.queries import can_see, cast_rays
from vrena_env.rendering import renderer
from vrena_env.rendering.avatar import Avatar, Hand, middle_joint
from vrena_env.rendering.camera import Camera, chase_offsets
from vrena_env.rendering.fight import Fight, VisibleShot, render_fight
from vrena_env.rendering.props import UPRIGHT, Paint
from vrena_env.rendering.renderer import render

SIZE = 320, 180
CONTRAST = load_arena("contrast")
FRONT = Camera.facing((0, 2, -6), (0, 1.5, 0))


def arena_of(triangles, colours=(0.6, 0.6, 0.6)):
    return Arena("staged", triangles, colours, CONTRAST.sectors, CONTRAST.physics)


def boxes(*specs):
    return arena_of(*ArenaFile(box=[{"centre": centre, "size": size} for centre, size in specs]).surfaces())


FLOOR = boxes(((0, -0.5, 0), (30, 1, 30)))


def figure(x=0.0, y=1.0, anchor=None, **changes):
    hands = Hand((x - 0.4, y + 0.3, -0.3), UPRIGHT), Hand((x + 0.4, y + 0.3, -0.3), UPRIGHT, anchor)
    return Avatar(
        (x, y, 0.0), (0.0, 0.0, 0.0), (x, y + 0.7, 0.0), UPRIGHT, hands, (0.0, 0.0, -1.0), **changes
    )


def colour_at(picture, camera, point):
    lens = camera.lens(picture.shape[1], picture.shape[0])
    x, y, depth = np.array(lens.to_pixels) @ np.subtract(point, lens.eye)
    return picture[int(y / depth), int(x / depth)].astype(int)


def sights(camera, size):
    lens, (y, x) = camera.lens(*size), np.mgrid[: size[1], : size[0]] + 0.5
    return lens.corner + x[..., None] * lens.right + y[..., None] * lens.down


@pytest.mark.parametrize("seed", range(4))
def test_the_nearest_triangle_shows_as_rays_find_it(seed):
    """Triangles of all sizes cross each other and pass behind the camera, at a size that fills no block."""
    rng, size = np.random.default_rng(seed), (203, 117)
    triangles = rng.normal(size=(150, 1, 3)) * 5 + rng.normal(size=(150, 3, 3)) * rng.uniform(
        0.3, 3, (150, 1, 1)
    )
    primaries = rng.integers(3, size=150)
    arena, camera = (
        arena_of(triangles, np.eye(3)[primaries]),
        Camera.facing((0, 0, 0), rng.normal(size=3), 90),
    )
    hit = cast_rays(arena, camera.position, sights(camera, size))[1]
    inner = (hit >= 0) & (minimum_filter(hit, 3) == maximum_filter(hit, 3))
    assert inner.mean() > 0.2
    assert np.mean(render(arena, camera, size=size).argmax(axis=2)[inner] == primaries[hit[inner]]) > 0.995


def test_a_closed_room_has_no_cracks():
    room = boxes(((0, 0, 0), (2.3, 2.1, 2.7)))
    room = replace(room, colours=(1, 0, 0))
    for target in np.random.default_rng(0).normal(size=(12, 3)):
        picture = render(room, Camera.facing((0.1, 0.2, 0.3), target, 100), size=SIZE).astype(int)
        assert (picture[..., 0] > 2 * picture[..., 2]).all()


def test_of_two_surfaces_in_one_plane_the_same_one_always_shows():
    sheet = np.array([[[-50, 0, -50], [50, 0, -50], [0, 0, 50]]])
    arena = arena_of(np.vstack([sheet, sheet * 1.1]), [(1, 0, 0), (0, 1, 0)])
    for x in np.linspace(-3, 3, 5):
        assert (render(arena, Camera.facing((x, 7, 3), (0, 0, 0), 30), size=SIZE).argmax(axis=2) == 0).all()


def test_edges_are_smooth():
    def with_sheet(props):
        props.sheet(
            np.array([[[-20, -20, -1], [20, -20, -1], [20, 20.0, -1]]]) * (1, 0.3, 1), np.array([255, 0, 0])
        )

    camera = Camera.facing((0, 0, 5), (0, 0, 0))
    behind = boxes(((0, 0, 50), (1, 1, 1)))
    sky, picture = (render(behind, camera, size=SIZE, extras=extras)[..., 2] for extras in (None, with_sheet))
    assert ((picture > 0.15 * sky) & (picture < 0.85 * sky)).any(axis=0).mean() > 0.6


def test_the_number_of_threads_changes_nothing(monkeypatch):
    threaded = render(CONTRAST, Camera.facing((-15, 3, 0), (-10, 3, 30)), size=SIZE)

    def in_three(function, count, *arguments, least):
        for start, stop in (0, 5), (5, 6), (6, count):
            function(*arguments, start, stop)

    monkeypatch.setattr(renderer, "in_threads", in_three)
    assert (render(CONTRAST, Camera.facing((-15, 3, 0), (-10, 3, 30)), size=SIZE) == threaded).all()


def test_the_halves_are_blue_and_red_and_their_flags_show():
    for flag, inward, channel in (CONTRAST.flags[0], 1, 2), (CONTRAST.flags[1], -1, 0):
        camera = Camera.facing(np.add(flag.position, (0, 3, 8 * inward)), np.add(flag.position, (0, 2, 0)))
        picture = render(CONTRAST, camera, size=SIZE)
        means = picture.mean(axis=(0, 1))
        assert means[channel] > 1.3 * means[2 - channel]
        assert colour_at(picture, camera, np.add(flag.position, (0.7 * inward, 2.8, 0)))[channel] > 180
        assert (picture != render(CONTRAST, camera, size=SIZE, time_s=0.3)).any()


def test_the_sun_casts_shadows_and_a_wall_keeps_it_out():
    arena = boxes(((0, -0.5, 0), (30, 1, 30)), ((0, 3, 0), (20, 6, 0.05)))
    camera = Camera.facing((0, 14, 0.01), (0, 0, 0))
    picture = render(arena, camera, size=(400, 400))
    sunny, shaded = (
        np.mean([colour_at(picture, camera, (x, 0, z)) for x in range(-5, 5)]) for z in (-0.4, 0.4)
    )
    assert shaded < 0.7 * sunny


def test_tiles_show_motion_nearby_and_do_not_shimmer_far_away():
    plain = boxes(((0, -0.5, 0), (600, 1, 600)))
    before, after = (render(plain, Camera.facing((x, 2, 0), (x, 2, -9)), size=SIZE) for x in (0, 0.5))
    change = np.abs(before.astype(int) - after).max(axis=2)
    assert change[150:].max() > 25
    assert change[92:95].max() <= 8


def test_a_shadow_lies_under_the_player():
    empty, picture = render(FLOOR, FRONT, size=SIZE), render(FLOOR, FRONT, [figure(y=3.0)], SIZE)
    assert colour_at(picture, FRONT, (0, 0, 0)).sum() < 0.6 * colour_at(empty, FRONT, (0, 0, 0)).sum()
    assert (colour_at(picture, FRONT, (2, 0, 0)) == colour_at(empty, FRONT, (2, 0, 0))).all()


def test_several_players_wear_their_teams_colours_and_extras_are_drawn():
    def pickup(props):
        props.ball((0.0, 1.0, 0.0), 0.3, Paint(0, 255, 0, glow=1))

    picture = render(FLOOR, FRONT, [figure(-2.0), figure(2.0, team="red")], (640, 360), extras=pickup)
    blue, green, red = (colour_at(picture, FRONT, (x, y, -0.15)) for x, y in [(-2, 1.34), (0, 1), (2, 1.34)])
    assert blue[2] > 2 * blue[0] and red[0] > 2 * red[2] and green.tolist() == [0, 255, 0]


def test_hands_are_drawn_where_they_are_even_out_of_reach():
    far = Hand((1.5, 2.4, 0.0), UPRIGHT)
    avatar = figure()._replace(hands=(figure().hands[0], far))
    red, _, blue = colour_at(render(FLOOR, FRONT, [avatar], (1280, 720)), FRONT, (1.5, 2.35, -0.07))
    assert red > 180 and blue < 90


@pytest.mark.parametrize("distance_m", [6, 60])
def test_a_rope_is_unbroken_at_any_distance(distance_m):
    camera, anchor = (
        Camera.facing((0, 2, -distance_m), (0, 2, 0)),
        np.array([0.4, 0.4, 0]) * distance_m + (0, 2, 0),
    )
    picture = render(FLOOR, camera, [figure(anchor=tuple(anchor))], SIZE)
    for point in np.linspace((0.4, 1.335, -0.54), anchor, 30)[4:]:
        red, _, blue = colour_at(picture, camera, point)
        assert red > blue + 60


def changed_share(picture, empty):
    return (np.abs(picture.astype(int) - empty).max(axis=2) > 40).mean()


@pytest.mark.parametrize("fov_deg", [10, 60])
@pytest.mark.parametrize("miss_m", [0.0, 0.02, 0.1, 0.5])
@pytest.mark.parametrize("beyond", [1.0, 1.02, 5.0])
def test_a_rope_that_passes_the_camera_stays_a_thin_line(fov_deg, miss_m, beyond):
    camera = FRONT._replace(fov_deg=fov_deg)
    muzzle = np.array((0.4, 1.335, -0.54))
    anchor = muzzle + beyond * (np.add(camera.position, (miss_m, 0, 0.3 * (beyond == 1))) - muzzle)
    roped, plain = (render(FLOOR, camera, [figure(anchor=each)], SIZE) for each in (tuple(anchor), None))
    assert 0 < changed_share(roped, plain) < 0.04


@pytest.mark.parametrize("weapon", [PISTOL, RAILGUN, PLASMA, ROCKET])
@pytest.mark.parametrize("miss_m", [0.02, 0.1, 0.3])
def test_a_shot_that_passes_the_camera_does_not_hide_the_view(weapon, miss_m):
    camera = Camera.facing((0, 20, 0), (0, 20, -9))
    flight_s = 0.0 if weapon in (PISTOL, RAILGUN) else 1.0
    shot = VisibleShot(weapon, (miss_m, 20.0, -10.0), (miss_m, 20.0, 30.0), flight_s, 0.24 * flight_s)
    shown, empty = (
        render_fight(FLOOR, camera, Fight([], each, [], [], []), SIZE, 0) for each in ([shot], [])
    )
    assert 0 < changed_share(shown, empty) < 0.06


def test_a_blast_or_a_body_around_the_camera_does_not_hide_the_view():
    camera = Camera.facing((0, 20, 0), (0, 20, -9))
    blast = VisibleShot(ROCKET, (0.0, 20.0, -9.0), (0.0, 20.0, -0.7), 0.3, 0.301)
    passing = figure(y=19.4)._replace(head_position=(0.0, 20.1, -0.25))
    empty = render(FLOOR, camera, size=SIZE)
    assert (
        0 < changed_share(render_fight(FLOOR, camera, Fight([], [blast], [], [], []), SIZE, 0), empty) < 0.15
    )
    assert changed_share(render(FLOOR, camera, [passing], SIZE), empty) < 0.15


def test_a_wall_hides_the_player():
    arena = boxes(((0, 2, -3), (9, 9, 0.1)))
    assert (render(arena, FRONT, [figure()], SIZE) == render(arena, FRONT, size=SIZE)).all()


@given(st.tuples(*[st.floats(-0.28, 0.28)] * 3).filter(lambda tip: np.hypot(tip[0], tip[2]) > 0.01))
def test_an_elbow_keeps_both_bones_whole_and_bends_the_way_asked(tip):
    elbow = np.array(middle_joint((0.0, 0.0, 0.0), tip, 0.25, (0.0, -1.0, 0.0)))
    assert np.linalg.norm([elbow, elbow - tip], axis=1) == pytest.approx(0.25)
    assert elbow[1] < tip[1] / 2


def test_the_chase_camera_stays_in_the_room_with_its_back_to_a_wall():
    subjects = np.array([[-15, 1, -5.4], [-0.6, 1, -5.4], [-15, 7.8, 5], [-15, 1, 10]])
    offsets = chase_offsets(CONTRAST, subjects, np.tile((0.0, 0, 1), (4, 1)))
    assert can_see(CONTRAST, subjects, subjects + offsets, margin_m=-0.1).all()
    assert (np.linalg.norm(offsets, axis=1) > 2).all()
    assert offsets[3, 2] < -3


def test_the_environment_renders_without_changing_the_run():
    shown, plain = gym.make("Vrena/FlagRun-v0", render_mode="rgb_array"), gym.make("Vrena/FlagRun-v0")
    shown.reset(seed=1), plain.reset(seed=1)
    first, action = shown.render(), np.array([0.3, 0.5, 1, 1, -0.3, 0.5, 1, 1], np.float32)
    kept = first.copy()
    for _ in range(3):
        assert (shown.step(action)[0] == plain.step(action)[0]).all()
        picture = shown.render()
    assert picture.shape == (360, 640, 3) and picture.dtype == np.uint8
    assert (first == kept).all()
    ropes = [((each[..., 1] > 200) & (each[..., 2] < 110)).sum() for each in (first, picture)]
    assert ropes[0] < 10 and ropes[1] > 100


def test_each_world_of_a_batch_renders_as_a_single_one_does():
    batch = gym.make_vec("Vrena/FlagRun-v0", num_envs=2, render_mode="rgb_array")
    single = gym.make("Vrena/FlagRun-v0", render_mode="rgb_array")
    batch.reset(seed=[5, 6]), single.reset(seed=6)
    first, second = batch.render()
    assert (second == single.render()).all() and (first != second).any()


def test_gymnasiums_checker_accepts_the_pictures():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make("Vrena/FlagRun-v0", render_mode="rgb_array").unwrapped)

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import label

from vrena_env import load_match
from vrena_env.arena.arena import Arena
from vrena_env.arena.arena_file import ArenaFile
from vrena_env.arena.carriers import Lift, Teleporter
from vrena_env.arena.loading import load_arena
from vrena_env.arena.physics import Physics
from vrena_env.engine.queries import can_see, cast_rays
from vrena_env.recording.recording import Recording, RecordingInfo
from vrena_env.rendering.avatar import ANKLE_HEIGHT_M, LEG_M, as_seen_from, draw_avatar, figure_size
from vrena_env.rendering.camera import Camera, first_person_camera
from vrena_env.rendering.props import Props
from vrena_env.rendering.renderer import render
from vrena_env.rendering.walker import walker_at
from vrena_evaluation.filming.clip import CAMERAS, ClipSettings, Pane
from vrena_evaluation.filming.figures import animate, shows_ropes
from vrena_evaluation.filming.indoor_chase import cheapest_path
from vrena_evaluation.filming.video import film
from vrena_policies.navigators.directions import rotation_of

INFO = RecordingInfo(source="synthetic", player="staged")
SECTORS = load_arena("contrast").sectors
QUAKE = Physics(travel="walk", preset="quake")
DIRECT = Physics(travel="walk", preset="direct")
TIME = np.arange(201) / 50
FPS = 30


def level(*boxes, physics=QUAKE, **carriers):
    surfaces = ArenaFile(box=[{"centre": centre, "size": size} for centre, size in boxes]).surfaces()
    return Arena("staged", *surfaces, SECTORS, physics, **carriers)


GROUND = (0, -0.5, 0), (120, 1, 120)
FIELD = level(GROUND)


def walker(x=0.0, y=0.0, z=0.0, yaw=0.0, physics=QUAKE, time=TIME):
    """A recording of feet at these places. At a yaw of 0 it looks along −Z."""
    x, y, z, yaw, _ = np.broadcast_arrays(x, y, z, yaw, time)
    position = np.column_stack([x, y + physics.height_m / 2, z])
    return Recording(INFO, time, position, head_rotation=rotation_of(np.column_stack([yaw, 0 * yaw])))


def jump_height(seconds):
    seconds = np.clip(seconds, 0, 0.675)
    return 8.4375 * seconds - 12.5 * seconds**2


def jittered(run, seed=0):
    """As in a server's log, each row shows the state of a slightly earlier time, and some repeat."""
    late_s = np.random.default_rng(seed).uniform(0, 0.02, len(run))
    position = np.column_stack([np.interp(run.time - late_s, run.time, axis) for axis in run.position.T])
    return replace(run, position=position)


def drawn_legs(animation):
    """The soles and the hips that the renderer is given at each frame."""
    legs = [animation.avatar(frame).legs for frame in range(len(animation))]
    return np.array([[foot.sole for foot in each.feet] for each in legs]), np.array(
        [each.hips for each in legs]
    )


def spells(mask):
    return label(mask)[1]


MOVES = {
    "walk": {"z": -1.4 * TIME},
    "run": {"z": -10 * TIME},
    "strafe": {"x": 10 * TIME},
    "backpedal": {"z": 6 * TIME},
    "circle": {"x": 4 * np.cos(2 * TIME), "z": 4 * np.sin(2 * TIME), "yaw": np.pi / 2 - 2 * TIME},
    "dodge": {"x": 1.5 * np.sin(6 * TIME)},
    "start and stop": {"z": -5 * np.clip(TIME - 1, 0, 1.5)},
    "turn on the spot": {"yaw": 3 * TIME},
}


@pytest.mark.parametrize("physics", [QUAKE, DIRECT], ids=["quake", "direct"])
@pytest.mark.parametrize("move", MOVES)
def test_a_foot_on_the_floor_stays_where_it_is(move, physics):
    """Judged from what is drawn: a sole at the floor's height in two frames has not moved between them."""
    arena = replace(FIELD, physics=physics)
    soles, hips = drawn_legs(animate(jittered(walker(**MOVES[move], physics=physics)), arena, 100))
    down = soles[..., 1] < 1e-6
    stays_down = down[1:] & down[:-1]
    assert np.linalg.norm(np.diff(soles, axis=0), axis=-1)[stays_down].max() < 1e-6
    assert soles[..., 1].min() > -1e-6
    assert stays_down.any(axis=1).mean() > 0.2
    assert min(spells(down[:, 0]), spells(down[:, 1])) >= 3
    size = figure_size(physics)
    ankles = np.add(soles, (0, ANKLE_HEIGHT_M * size, 0))
    assert np.linalg.norm(hips[:, None] - ankles, axis=-1).max() < 1.08 * LEG_M * size


@pytest.mark.parametrize(("move", "least", "most"), [("walk", 1.7, 2.6), ("run", 3.8, 5), ("strafe", 3.8, 5)])
def test_the_feet_take_turns_at_a_persons_pace(move, least, most):
    planted = animate(walker(**MOVES[move]), FIELD, 100).gait.planted[100:] > 0.5
    _, feet = np.nonzero(planted[1:] & ~planted[:-1])
    assert (np.diff(feet) != 0).all()
    assert least < len(feet) / 3 < most
    assert (planted.any(axis=1).mean() > 0.97) == (move == "walk")


def test_a_walker_at_rest_stands_still_with_its_feet_under_it():
    animation = animate(walker(**MOVES["start and stop"]), FIELD, FPS)
    soles, _ = drawn_legs(animation)
    for rest in slice(0, 20), slice(100, None):
        assert np.ptp(soles[rest], axis=0).max() < 1e-9
        assert np.abs(soles[rest] - animation.position[rest, None])[..., ::2].max() < 0.35


def test_a_sudden_start_lifts_one_foot_before_the_other():
    planted = animate(walker(z=-10 * np.maximum(TIME - 1, 0)), FIELD, 100).gait.planted > 0.5
    left, right = planted.argmin(axis=0)
    assert abs(left - right) >= 10


def test_the_hips_turn_into_a_strafe_and_stay_ahead_in_a_backpedal():
    right, back = (animate(walker(**MOVES[move]), FIELD, FPS).avatar(60) for move in ("strafe", "backpedal"))
    assert right.legs.heading[0] > 0.7
    assert back.legs.heading[2] < -0.95
    assert right.head_rotation == back.head_rotation == pytest.approx((0, 0, 0, 1))


def test_a_jump_draws_the_legs_up_and_the_landing_bends_the_knees():
    gait = animate(jittered(walker(y=jump_height(TIME - 1))), FIELD, 100).gait
    flight = np.flatnonzero(gait.airborne)
    assert spells(gait.airborne > 0) == 1
    assert (flight[0], flight[-1]) == pytest.approx((101, 168), abs=6)
    assert not gait.planted[flight].any()
    assert (gait.soles[135, :, 1] > gait.position[135, 1] - QUAKE.height_m / 2 + 0.1).all()
    assert gait.crouch_m[170:190].max() > gait.crouch_m[-1] + 0.1


@pytest.mark.parametrize("every", [1, 2])
def test_each_hop_of_a_series_lands_on_the_other_foot(every):
    """A hop touches the floor for an instant, which the rows of a slower log miss."""
    run = walker(y=jump_height(TIME % 0.675), z=-12 * TIME)[::every]
    gait = animate(run, FIELD, 100).gait
    assert spells(gait.airborne > 0) == 6
    planted = gait.planted[20:] > 0.5
    _, feet = np.nonzero(planted[1:] & ~planted[:-1])
    assert len(feet) == 5 and (np.diff(feet) != 0).all()


@pytest.mark.parametrize("speed_mps", [0.0, 1.0, 10.0])
def test_a_walker_whose_centre_is_beyond_a_ledge_has_its_feet_on_it(speed_mps):
    ledge = level(((-5, -0.5, 0), (10, 1, 120)), ((0, -6, 0), (120, 1, 120)))
    animation = animate(jittered(walker(x=0.4, z=-speed_mps * TIME)), ledge, 100)
    down = animation.gait.soles[animation.gait.planted > 0.999]
    assert not animation.gait.airborne.any()
    assert len(down) > 50 and (down[:, 0] <= 0).all() and np.abs(down[:, 1]).max() < 1e-6


@pytest.mark.parametrize("speed_mps", [2.0, 6.0])
@pytest.mark.parametrize("upward", [True, False])
def test_stairs_are_walked_and_not_flown(speed_mps, upward):
    stairs = level(*[((0, 0.25 * stair - 0.5, -0.5 * stair - 0.25), (4, 1, 0.5)) for stair in range(-4, 60)])
    along_m = speed_mps * (TIME if upward else 4 - TIME)
    feet_y = 0.25 * np.floor((along_m + QUAKE.radius_m - 1e-6) / 0.5)
    for row in range(1, len(TIME)):  # A walker drops off each stair, and is not snapped down.
        feet_y[row] = max(feet_y[row], feet_y[row - 1] - 0.07)
    gait = animate(walker(y=feet_y, z=-along_m, yaw=0 if upward else np.pi), stairs, 100).gait
    assert not gait.airborne.any()
    down = gait.soles[gait.planted > 0.999]
    under_m, _ = cast_rays(stairs, np.add(down, (0, 0.01, 0)), (0, -1, 0))
    assert len(down) > 50 and np.mean(under_m < 0.011) > 0.9


def test_a_lift_or_a_floor_that_the_level_lacks_gives_footing():
    lift = Lift(low=(-2, 0, -2), high=(2, 4, 2), speed_mps=16)
    riding = animate(walker(y=np.clip(16 * (TIME - 1), 0, 4)), level(GROUND, lifts=(lift,)), FPS)
    on_a_door = animate(walker(y=3.0, z=-5 * TIME), FIELD, FPS)
    assert not riding.gait.airborne.any() and not on_a_door.gait.airborne.any()
    assert pytest.approx(np.tile(riding.position[:, 1] - 0.875, (2, 1))) == riding.gait.soles[..., 1].T


def test_a_real_players_jumps_are_found_and_its_feet_are_on_the_floor(shared_data):
    arena = load_arena(shared_data / "walking" / "bravado.toml")
    log = pd.read_csv(shared_data / "walking" / "bravado_learn.csv.gz", nrows=8000).query(
        "player == 'bravado_0'"
    )
    centres = log[["x", "z", "y"]].to_numpy() * (1, 1, -1) / 32 + (0, 0.125, 0)
    time = log["t"].to_numpy()
    gait = animate(Recording(INFO, time, centres), arena, 100).gait

    jumps = np.rint(100 * (time[log["jumped"] == 1] - time[0])).astype(int)
    assert len(jumps) > 20
    assert np.mean(gait.airborne[jumps[:-1] + 15] > 0) > 0.9
    assert np.bincount(label(gait.airborne > 0)[0])[1:-1].min() >= 20
    under_m, _ = cast_rays(arena, gait.soles[gait.planted > 0.999] + (0, 0.01, 0), (0, -1, 0))
    assert np.mean(under_m < 0.02) > 0.9


def test_the_gait_does_not_depend_on_the_frame_rate():
    slow, fast = (animate(walker(**MOVES["circle"]), FIELD, fps).gait for fps in (10, 60))
    assert slow.soles == pytest.approx(fast.soles[::6], abs=1e-4)


def test_jitter_does_not_show():
    position = animate(jittered(walker(z=-10 * TIME)), FIELD, FPS).position
    assert np.std(np.diff(position[:, 2]) * FPS) < 0.5


@pytest.mark.parametrize("camera", CAMERAS)
def test_channels_that_only_a_simulator_has_change_no_pixel(camera):
    log = walker(y=jump_height(TIME - 1), z=-4 * TIME)
    rng = np.random.default_rng(0)
    simulated = replace(
        log,
        info=RecordingInfo(source="policy", player="bot", physics=QUAKE),
        velocity=rng.normal(size=(201, 3)),
        grounded=rng.random(201) < 0.5,
        head_position=log.position + 0.3,
        hand_position=rng.normal(size=(201, 2, 3)),
        hand_rotation=rng.normal(size=(201, 2, 4)),
        aim=rng.normal(size=(201, 2, 3)),
        hooked=np.zeros((201, 2)),
        anchor=np.zeros((201, 2, 3)),
        move=rng.normal(size=(201, 2)),
        jump=rng.random(201) < 0.5,
    )
    panes = [Pane(each, FIELD, ClipSettings(camera)) for each in (log, simulated)]
    for frame in 0, 40, 100:
        assert (panes[0].picture(frame, (96, 64)) == panes[1].picture(frame, (96, 64))).all()


def test_a_recording_with_ropes_keeps_them_in_a_walking_arena():
    roped = replace(walker(), anchor=np.full((201, 2, 3), 9.0))
    assert shows_ropes(roped) and not shows_ropes(walker())
    assert animate(roped, FIELD, FPS).avatar(0).hands[0].anchor == (9, 9, 9)


@pytest.mark.parametrize(
    "physics", [QUAKE, DIRECT, Physics(travel="walk", radius_m=0.25, height_m=1.2, eye_m=0.45)]
)
def test_the_figure_fits_the_arenas_player(physics):
    avatar = animate(walker(physics=physics), replace(FIELD, physics=physics), FPS).avatar(10)
    lens = Camera.facing((0, 1, -20), (0, 1, 0)).lens(64, 64)
    props = Props(lens)
    draw_avatar(props, as_seen_from(lens.eye, avatar, physics), physics, 1.0)
    x, y, _ = props.mesh()[0].reshape(-1, 3).T
    assert (y.min(), y.max()) == pytest.approx((0, physics.height_m), abs=0.04)
    assert 0.7 * physics.radius_m < np.abs(x).max() < physics.radius_m
    assert avatar.head_position[1] == pytest.approx(physics.height_m / 2 + physics.eye_m)


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("rows", [1, 2, 3, 30])
def test_a_short_log_without_a_gaze_is_filmed(camera, rows):
    run = replace(walker(y=5 - 12.5 * TIME**2, x=3 * TIME)[:rows], head_rotation=None)
    assert Pane(run, FIELD, ClipSettings(camera)).picture(5, (64, 64)).std() > 5


def test_a_teleport_is_a_cut_for_the_legs_the_gaze_and_the_camera():
    """It is short, and the log is slow, so that only the teleporter tells it from a dash."""
    arena = level(GROUND, teleporters=(Teleporter(low=(-1, 0, -10.6), high=(1, 3, -10.4), to=(4, 0, -10)),))
    after = TIME > 1.95
    run = walker(x=after * (4 + 5 * (TIME - 2)), z=np.where(after, -10, -5 * TIME), yaw=after * -np.pi / 2)
    pane = Pane(run[::5], arena, ClipSettings("chase"))
    animation = pane.animation
    assert animation.cuts.tolist() == [60]
    assert not ((animation.position[:, 0] > 0.01) & (animation.position[:, 0] < 3.99)).any()
    assert np.linalg.norm(animation.gait.soles - animation.position[:, None], axis=-1).max() < 1.2
    assert animation.gait.gaze[[59, 60], 0] == pytest.approx((0, -np.pi / 2))
    before, behind = (np.subtract(pane.camera_at(at).position, animation.position[at]) for at in (59, 60))
    assert before[2] > 3 and behind[0] < -3


def whole_figure_shows(pane, frame):
    lens = pane.camera_at(frame).lens(160, 90)
    ends = pane.animation.position[frame] + np.outer([-0.49, 0.49], (0, pane.arena.physics.height_m, 0))
    x, y, depth = np.array(lens.to_pixels) @ (ends - lens.eye).T
    inside = (depth > 0) & (x / depth > 0) & (x / depth < 160) & (y / depth > 0) & (y / depth < 90)
    return inside.all() and can_see(pane.arena, lens.eye, pane.animation.head_position[frame])


@pytest.mark.parametrize("camera", ["chase", "monitor"])
def test_cameras_show_a_walker_that_backs_along_the_wall_of_a_low_corridor(camera):
    floor_and_roof = [((0, y, 0), (4, 1, 44)) for y in (-0.5, 2.7)]
    walls = [((x, 1, 0), (1, 4, 44)) for x in (-1.5, 1.5)] + [((0, 1, z), (4, 4, 1)) for z in (-20.5, 20.5)]
    run = walker(x=0.5, z=np.minimum(8 * TIME - 5, 19.5), yaw=np.pi / 2 * (TIME < 2))
    pane = Pane(run, level(*floor_and_roof, *walls), ClipSettings(camera))
    assert np.mean([whole_figure_shows(pane, frame) for frame in range(len(pane.animation))]) > 0.95


def test_the_cheapest_path_matches_a_search_of_all():
    rng = np.random.default_rng(0)
    costs = rng.random((6, 3))
    transitions = rng.random((3, 3))

    def total(path):
        return costs[range(6), path].sum() + transitions[path[1:], path[:-1]].sum()

    best = min(map(total, itertools.product(range(3), repeat=6)))
    assert total(cheapest_path(costs, transitions)) == pytest.approx(best)


def test_lone_pictures_stand_stride_without_sliding_and_jump():
    def soles(y, speed_mps, time_s):
        position = 0.0, y + 0.875, -speed_mps * time_s
        avatar = walker_at(FIELD, position, (0.0, 0.0, -speed_mps), (0.0, 0.0, -1.0), time_s)
        return [foot.sole for foot in avatar.legs.feet]

    assert np.abs(np.array([soles(0, 0, time_s) for time_s in (0, 0.1, 0.3)])[..., 1:]).max() < 1e-6
    running = np.array([soles(0, 6, time_s) for time_s in TIME[:50]])
    down = running[..., 1] < 1e-6
    assert 0.1 < down.mean() < 0.5
    assert np.abs(np.diff(running, axis=0))[down[1:] & down[:-1]].max() < 1e-6
    assert np.min(np.array(soles(1.2, 6, 0))[:, 1]) > 1.3


def test_a_walker_sees_nothing_of_itself_but_its_shadow():
    avatar = walker_at(FIELD, (0.0, 0.875, 0.0), (0.0, 0.0, -9.0), (0.0, -0.6, -0.8), 0.1)
    camera = first_person_camera(FIELD, avatar)
    assert camera.position == pytest.approx((0, 1.4375, 0))
    own = render(FIELD, camera, [avatar._replace(seen_from_inside=True)], (96, 64))
    assert (own <= render(FIELD, camera, size=(96, 64))).all()


def test_walkers_in_a_match_hold_weapons_along_their_gaze():
    match = load_match(Path(__file__).parents[1] / "stored" / "match-v1.parquet")
    match = replace(match, channels=dict(match.channels) | {"hooked": np.zeros_like(match["hooked"])})
    pane = Pane(match.follow(0), FIELD, ClipSettings("first-person"))
    avatar = pane.animation.avatar(0)
    assert avatar.legs and avatar.armed
    assert [hand.rotation for hand in avatar.hands] == [avatar.head_rotation] * 2
    red, _, blue = np.moveaxis(pane.picture(0, (160, 90)).astype(int), -1, 0)
    assert (red > blue + 100)[45:80].sum() > 20, "its gloves show"


def test_teleporters_show():
    arena = level(GROUND, teleporters=(Teleporter(low=(-1, 0, -1), high=(1, 3, 1), to=(9, 0, 0)),))
    red, green, _ = np.moveaxis(
        render(arena, Camera.facing((0, 2, 4), (0, 1, 0)), size=(160, 90)).astype(int), -1, 0
    )
    assert (red > green + 30).sum() > 50


def test_a_walker_is_filmed_to_a_file(tmp_path):
    out = tmp_path / "a.mp4"
    assert film(walker(z=-5 * TIME), out, arena=FIELD, size=(96, 64), fps=5) == {out: 21}

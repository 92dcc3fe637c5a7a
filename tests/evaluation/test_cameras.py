import itertools
from dataclasses import replace

import numpy as np
import pytest

from vrena_env.arena.loading import load_arena
from vrena_env.engine.queries import can_see, clearance
from vrena_env.recording.recording import Recording, RecordingInfo
from vrena_env.rendering.renderer import render
from vrena_env.storage.errors import InputError
from vrena_evaluation.filming.cameras import CHASE, active_zones, cheapest_shots
from vrena_evaluation.filming.clip import CAMERAS, ClipSettings, Pane
from vrena_evaluation.filming.figures import animate
from vrena_evaluation.filming.zones import place_zones
from vrena_policies.catalogue import load_policy
from vrena_policies.rollout import play_batch

CONTRAST = load_arena("contrast")
INFO = RecordingInfo(source="synthetic", player="staged")


@pytest.fixture(scope="module")
def runs():
    pilots = play_batch(load_policy("pilot", CONTRAST), range(12), time_limit_s=25)
    return pilots + play_batch(load_policy("random", CONTRAST), range(2), time_limit_s=10)


def walk(*points, seconds=4.0):
    time = np.linspace(0, seconds, int(seconds * 50) + 1)
    knots = np.linspace(0, seconds, len(points))
    return Recording(
        INFO, time, np.column_stack([np.interp(time, knots, axis) for axis in np.transpose(points)])
    )


def zones_in(recording, arena=CONTRAST):
    return active_zones(animate(recording, arena, 30), arena, arena.zones)


def in_picture(pane, frame):
    """Whether the head is inside the frame, with nothing before it."""
    lens, head = pane.camera_at(frame).lens(1280, 720), pane.animation.head_position[frame]
    x, y, depth = np.array(lens.to_pixels) @ (head - lens.eye)
    return depth > 0 and 0 < x / depth < 1280 and 0 < y / depth < 720 and can_see(pane.arena, lens.eye, head)


def figure_pixels(pane, frame, size=(160, 90)):
    """How many pixels the figure changes, without its ropes. Its shadow only darkens, and does not count."""
    avatar, camera = pane.animation.avatar(frame), pane.camera_at(frame)
    avatar = avatar._replace(hands=tuple(hand._replace(anchor=None) for hand in avatar.hands))
    present, absent = (render(pane.arena, camera, each, size).astype(int) for each in ([avatar], []))
    return ((present - absent).max(axis=2) > 20).sum()


def test_the_player_shows_in_98_percent_of_monitor_frames(runs):
    panes = [Pane(run, CONTRAST, ClipSettings()) for run in runs]
    pixels = [figure_pixels(pane, frame) for pane in panes for frame in range(0, len(pane.animation), 12)]
    assert np.mean(np.array(pixels) >= 15) >= 0.98


@pytest.mark.parametrize(
    "settings", [ClipSettings(zoom=False), ClipSettings("chase")], ids=["thesis", "chase"]
)
def test_other_cameras_keep_the_player_in_view(runs, settings):
    panes = [Pane(run, CONTRAST, settings) for run in runs]
    seen = [in_picture(pane, frame) for pane in panes for frame in range(0, len(pane.animation), 5)]
    assert np.mean(seen) >= 0.98


def test_the_monitor_uses_all_ten_zones_and_mostly_the_players_own(runs):
    own, used = [], set()
    for run in runs:
        active, heads = zones_in(run), animate(run, CONTRAST, 30).head_position
        used |= set(active.tolist())
        low, high = (
            np.array([getattr(zone, end) for zone in CONTRAST.zones])[active] for end in ("low", "high")
        )
        own += ((heads >= low) & (heads <= high)).all(axis=1).tolist()
        assert min(len(list(shot)) for _, shot in itertools.groupby(active)) >= 18
    assert used == set(range(10))
    assert np.mean(own) > 0.85


def test_a_monitor_camera_only_turns_and_zooms(runs):
    stands = {zone.camera for zone in CONTRAST.zones}
    for zoom in False, True:
        pane = Pane(runs[0], CONTRAST, ClipSettings(zoom=zoom))
        cameras = [pane.camera_at(frame) for frame in range(len(pane.animation))]
        assert {camera.position for camera in cameras} <= stands
        assert ({camera.fov_deg for camera in cameras} != {60}) == zoom


def test_the_zoom_keeps_a_distant_player_legible():
    far = walk((-2, 1, 18), (-2, 1, 17), seconds=1)
    wide, zoomed = (
        figure_pixels(Pane(far, CONTRAST, ClipSettings(zoom=zoom)), 15, (320, 180)) for zoom in (False, True)
    )
    assert zoomed > 6 * wide > 0


@pytest.mark.parametrize("border", [[(-15, 1, 19.5), (-15, 1.2, 20.4)], [(-15.6, -4, 66), (-14.7, -4, 66)]])
def test_swaying_across_a_border_does_not_flicker(border):
    assert len(set(zones_in(walk(*border * 10)))) == 1


def test_a_gap_between_zones_still_has_a_camera():
    assert set(zones_in(walk((-15, 1, 19.95), (-14, 1, 19.95)))) in ({0}, {2})


def test_where_no_zone_sees_the_player_the_monitor_chases():
    arena = replace(CONTRAST, zones=CONTRAST.zones[:1])
    hidden = walk((-2, -4, 60), (-2, -4, 70))
    assert set(zones_in(hidden, arena)) == {CHASE}
    assert in_picture(Pane(hidden, arena, ClipSettings()), 40)


def test_any_opposite_corners_make_a_zone(runs):
    swapped = [zone.model_copy(update={"low": zone.high, "high": zone.low}) for zone in CONTRAST.zones]
    assert (zones_in(runs[0], replace(CONTRAST, zones=tuple(swapped))) == zones_in(runs[0])).all()


def test_too_many_zones_for_the_monitor_are_refused(runs):
    with pytest.raises(InputError, match="10,000 camera zones"):
        Pane(runs[0], replace(CONTRAST, zones=CONTRAST.zones * 1000), ClipSettings())


def test_the_cheapest_shots_match_a_search_of_all():
    def total(costs, shots):
        lengths = [len(list(shot)) for _, shot in itertools.groupby(shots)]
        return costs[range(7), shots].sum() + 0.3 * len(lengths) if min(lengths) >= 2 else np.inf

    for costs in np.random.default_rng(0).random((5, 7, 3)):
        best = min(total(costs, shots) for shots in itertools.product(range(3), repeat=7))
        assert total(costs, cheapest_shots(costs, 0.3, 2)) == pytest.approx(best)


def test_placed_zones_film_contrast_as_well_as_its_own(runs):
    bare = replace(CONTRAST, zones=())
    zones = place_zones(bare)
    assert zones == place_zones(bare)
    assert np.isinf(clearance(bare, [zone.camera for zone in zones], 0.9)[0]).all()
    assert all(CHASE not in active_zones(animate(run, bare, 30), bare, zones) for run in runs)
    panes = [Pane(run, bare, ClipSettings()) for run in runs]
    assert (
        np.mean([in_picture(pane, at) for pane in panes for at in range(0, len(pane.animation), 10)]) >= 0.98
    )


def test_the_chase_camera_does_not_jump(runs):
    for run in runs:
        pane = Pane(run, CONTRAST, ClipSettings("chase"))
        eyes = np.array([pane.camera_at(frame).position for frame in range(len(pane.animation))])
        assert np.linalg.norm(np.diff(eyes - pane.animation.position, axis=0), axis=1).max() < 0.8


def test_first_person_is_the_head_unless_that_is_through_a_wall(runs):
    camera = Pane(runs[0], CONTRAST, ClipSettings("first-person", fps=50)).camera_at(40)
    assert camera.position == pytest.approx(runs[0].head_position[40], abs=1e-4)
    assert abs(np.dot(camera.rotation, runs[0].head_rotation[40])) == pytest.approx(1)
    at_the_wall = walk((-0.5, 1, 5), (-0.5, 1, 6))
    leaning = replace(at_the_wall, head_position=np.add(at_the_wall.position, (0.9, 0.7, 0)))
    assert Pane(leaning, CONTRAST, ClipSettings("first-person")).camera_at(10).position[0] < 0


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_respawn_is_a_cut_and_not_a_flight(camera):
    before, after = walk((-15, 1, 3), (-15, 1, 4), seconds=1), walk((-15, 1, 120), (-15, 1, 121), seconds=1)
    run = Recording(INFO, np.r_[before.time, after.time + 1.2], np.vstack([before.position, after.position]))
    pane = Pane(run, CONTRAST, ClipSettings(camera))
    for frame, position in enumerate(pane.animation.position):
        assert not 5 < position[2] < 119
        assert camera == "monitor" or np.linalg.norm(pane.camera_at(frame).position - position) < 6

from dataclasses import replace

import numpy as np
import pytest

from vrena_env.arena.loading import load_arena
from vrena_env.recording.recording import Recording, RecordingInfo
from vrena_evaluation.measuring.giveaways import DETECTORS, giveaway_rates
from vrena_policies.catalogue import load_policy
from vrena_policies.navigators.directions import rotation_of
from vrena_policies.rollout import episode_seeds, play_batch
from vrena_policies.training import train

TIME = np.arange(301) * 0.02
FIRED = (TIME >= 3) & (TIME < 4)


def wall(low_x, high_x, z):
    a, b, c, d = (low_x, 0, z), (high_x, 0, z), (high_x, 9, z), (low_x, 9, z)
    return [(a, b, c), (a, c, d)]


def room(*walls):
    """A far wall 20 m ahead of the player, and any others."""
    triangles = np.concatenate([wall(-30, 30, -20), *walls])
    return replace(load_arena("contrast"), triangles=triangles, colours=(0.5, 0.5, 0.5))


def scene(head_x=0.0, hand=(0.4, 1.5, -0.4), yaw=0.0, anchor=(0.4, 1.5, -20)):
    """A player who stands at the origin for 6 s, and holds the right hook from 3 s to 4 s."""
    rows, button = len(TIME), np.column_stack([TIME < 0, FIRED])
    pointing = rotation_of(np.column_stack([yaw + 0 * TIME, 0 * TIME]))
    return Recording(
        RecordingInfo(source="synthetic", player="actor"),
        TIME,
        position=np.tile((0.0, 1.0, 0.0), (rows, 1)),
        head_position=np.column_stack([head_x + 0 * TIME, 1.7 + 0 * TIME, 0 * TIME]),
        hand_position=np.tile([(-0.2, 1.2, 0), hand], (rows, 1, 1)),
        hand_rotation=np.stack([pointing, pointing], axis=1),
        button=button,
        hooked=button,
        anchor=button[..., None] * np.array(anchor),
    )


def ramp(start_s, seconds):
    return ((TIME - start_s) / seconds).clip(0, 1)


@pytest.mark.parametrize(
    ("recording", "arena", "shown"),
    [
        (scene(), room(), {}),
        (scene(head_x=0.4 * ramp(1, 0.2) - 0.4 * ramp(5, 0.2)), room(), {"sways_per_min": 20}),
        (scene(head_x=0.4 * ramp(1, 1.5)), room(), {}),
        (scene(head_x=0.4 * ramp(3.4, 0.2)), room(), {}),
        (scene(hand=(-2, 1.5, -1)), room(wall(-5, -0.5, -0.7)), {"inside_walls_share": 1}),
        (scene(anchor=(0.4, 1.5, -1.5)), room(wall(-5, 5, -1.5)), {"blind_shot_share": 1}),
        (scene(), room(wall(-5, 0.3, -5)), {"blind_shot_share": 1}),
        (scene(yaw=0.3 * (TIME < 3)), room(), {"aim_snap_share": 1}),
        (scene(yaw=0.3 * (TIME < 2.93)), room(), {"aim_snap_share": 1}),
        (scene(yaw=0.8 * (1 + np.cos(np.pi * ramp(2.7, 0.3)))), room(), {}),
    ],
    ids=[
        "clean",
        "two sways",
        "a slow lean",
        "a dodge on the rope",
        "a hand through a wall",
        "a shot into an obstacle",
        "a shot round a corner",
        "a snap",
        "an early snap",
        "a fast smooth aim",
    ],
)
def test_a_staged_scene_shows_its_giveaway_and_no_other(recording, arena, shown):
    assert giveaway_rates(recording, arena=arena) == pytest.approx(dict.fromkeys(DETECTORS, 0) | shown)


def test_what_a_recording_cannot_show_is_nan_and_not_zero():
    bare = Recording(scene().info, TIME, scene().position)
    assert np.isnan(list(giveaway_rates(bare, arena=room()).values())).all()
    assert np.isnan(list(giveaway_rates(scene()[:1], arena=room()).values())).all()
    assert np.isnan(giveaway_rates(scene(yaw=0.3 * (TIME < 3))[::10], arena=room())["aim_snap_share"])


def test_the_thesis_navigator_shows_more_than_the_play_that_it_learned_from(pilot_runs):
    arena = load_arena("contrast")
    runs = play_batch(load_policy(train("lookup", pilot_runs)), episode_seeds(0, 20, "test"), time_limit_s=20)
    bot, source = giveaway_rates(runs, arena=arena), giveaway_rates(pilot_runs, arena=arena)
    assert bot["inside_walls_share"] > 0
    for name in "sways_per_min", "blind_shot_share", "aim_snap_share":
        assert bot[name] > 2 * source[name], name

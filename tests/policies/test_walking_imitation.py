"""`lookup`, `bc`, `neuralgas` and `irl` on foot. Each is set beside itself with the learning taken out."""

from dataclasses import replace

import numpy as np
import pytest

from vrena_env.arena.loading import load_arena
from vrena_env.games.flag_run.observing import observe_states
from vrena_env.locomotion.choice import locomotion_of
from vrena_env.locomotion.walking.observation import WALKER_OBSERVATION_SLICES
from vrena_env.locomotion.walking.walker import view_rotation, yaw_of
from vrena_env.recording.recording import Recording, RecordingInfo
from vrena_policies import load_policy, train
from vrena_policies.navigators.directions import forward, length, unit
from vrena_policies.navigators.imitation.neuralgas import GAZE
from vrena_policies.navigators.lookup.coverage import playable_sectors
from vrena_policies.navigators.lookup.table import LookupTable, SectionIndex
from vrena_policies.navigators.walking.bc import mirrored
from vrena_policies.navigators.walking.places import PlaceGraph, is_walkable, path_to
from vrena_policies.rollout import play_batch

CENTRE = np.array([9, 0.88, -3])
RADIUS_M = 3.5
SPEED_MPS = 6.0
SMALL_GAS = {"nodes": 40, "updates": 2000}


@pytest.fixture(scope="module")
def atrium():
    return load_arena("atrium")


@pytest.fixture(scope="module")
def laps():
    """A log without keys, at 30 Hz, of a player who runs round a circle and looks at its centre."""
    time = np.arange(0, 30, 1 / 30)
    angle = time * SPEED_MPS / RADIUS_M
    outward = np.column_stack([np.cos(angle), 0 * angle, np.sin(angle)])
    info = RecordingInfo(source="synthetic", player="circler", arena="atrium")
    view = view_rotation(yaw_of(-outward[:, ::2]), 0 * angle)
    return [Recording(info, time, CENTRE + RADIUS_M * outward, head_rotation=view)]


@pytest.fixture(scope="module")
def walkers(atrium):
    return play_batch(load_policy("pilot", atrium), range(12), task="roam", time_limit_s=20)


def on_the_circle(bot):
    """Return a roaming bot's mean speed round the circle, distance from it, and sideways gaze."""
    is_placed = False

    def place(env, actions):
        nonlocal is_placed
        if not is_placed:
            env.batch.players["position"] = CENTRE + np.array([RADIUS_M, 0, 0])
        is_placed = True
        return actions

    runs = [
        run[150:]
        for run in play_batch(load_policy(bot), range(6), task="roam", time_limit_s=12, perturb=place)
    ]
    position, velocity, view = (
        np.vstack([run.need(name) for run in runs]) for name in ("position", "velocity", "head_rotation")
    )
    outward = unit(position - CENTRE)
    round_mps = np.cross(velocity, outward)[:, 1].mean()
    off_m = np.abs(length(position - CENTRE) - RADIUS_M).mean()
    return round_mps, off_m, np.cross(forward(view), unit(velocity))[:, 1].mean()


def with_arrays(bot, **changes):
    return replace(bot, arrays=bot.arrays | changes)


def goals_reached(bot):
    return sum(run.succeeded for run in play_batch(load_policy(bot), range(16), task="goal", time_limit_s=15))


def test_lookup_runs_and_looks_as_the_player_did_in_each_sector(laps):
    bot = train("lookup", laps)
    round_mps, off_m, sideways = on_the_circle(bot)
    assert round_mps > 0.8 * SPEED_MPS and off_m < 0.4 and sideways > 0.9
    misfiled = with_arrays(bot, sector=bot.arrays["sector"][::-1])
    assert on_the_circle(misfiled)[1] > 1.5 * off_m


def test_a_walkers_table_covers_playable_sectors_and_has_no_hooks(laps, atrium, refused):
    bot = train("lookup", laps, settings={"unit_m": 3})
    index = SectionIndex.of(bot)
    assert len(index.counts()) == bot.manifest.summary["sectors_covered"] > 4
    assert set(index.counts()) < set(map(tuple, playable_sectors(atrium, index.grid).tolist()))
    with refused("walks, so its table has no hooks"):
        LookupTable.of(bot)


def test_the_gas_keeps_to_the_players_path_and_strafes_as_they_did(laps):
    bot = train("neuralgas", laps, settings=SMALL_GAS)
    _, off_m, sideways = on_the_circle(bot)
    assert off_m < RADIUS_M / 2 and sideways > 0.6  # It cuts corners, since it looks ahead.
    nodes = bot.arrays["nodes"].copy()
    nodes[:, GAZE] = np.random.default_rng(0).permutation(nodes[:, GAZE])
    assert on_the_circle(with_arrays(bot, nodes=nodes))[2] < 0.3


def test_irl_goes_round_the_way_that_its_rewards_say(laps):
    bot = train("irl", laps, settings={"stretch_s": 1})  # Under half a lap, or the way back is shorter.
    assert on_the_circle(bot)[0] > 0.4 * SPEED_MPS
    unrewarded = with_arrays(bot, policies=np.zeros_like(bot.arrays["policies"]))
    assert abs(on_the_circle(unrewarded)[0]) < 0.2 * SPEED_MPS


def test_bc_learns_to_reach_goals_from_play_that_names_none(walkers):
    assert goals_reached(train("bc", walkers, settings={"updates": 600, "width": 48})) >= 10
    assert goals_reached(train("bc", walkers, settings={"updates": 1})) <= 4


@pytest.mark.parametrize(("kind", "settings"), [("neuralgas", {"nodes": 400, "updates": 8000}), ("irl", {})])
def test_a_learned_graph_leads_to_goals_on_every_floor(kind, settings, walkers):
    assert goals_reached(train(kind, walkers, settings=settings)) >= 12


def test_a_mirrored_observation_is_that_of_a_mirrored_walker(atrium):
    """Atrium's west end is the same on both sides of z = 0, within the reach of the rays that go across."""
    yaw = np.array([np.pi / 2, np.pi / 2])
    channels = {
        "position": np.array([[-22, 0.88, 9], [-22, 0.88, -9]]),
        "velocity": np.array([[-1.0, 0, 2], [-1, 0, -2]]),
        "head_rotation": view_rotation(yaw, 0 * yaw),
    }
    seen = observe_states(atrium, locomotion_of(atrium).states(channels))[0]
    rays = WALKER_OBSERVATION_SLICES["rays"].start
    compared = [0, 1, 2, rays + 4, rays + 8]
    assert not np.allclose(seen[0, compared], seen[1, compared], atol=0.01)
    assert np.allclose(mirrored(seen)[0, compared], seen[1, compared], atol=1e-4)
    assert np.array_equal(mirrored(mirrored(seen)), seen)


def test_floors_and_stairs_are_walkable_and_gaps_and_walls_are_not(atrium):
    starts = [(9, 0, -3), (-4, 0.5, -4.5), (-3, 4, 13.5), (13, 0, -1)]
    ends = [(9, 0, 1), (-4, 2.5, -8.5), (2, 4, 13.5), (16, 0, -1)]
    assert is_walkable(atrium, *map(atrium.standing_at, (starts, ends))).tolist() == [
        True,
        True,
        False,
        False,
    ]


def test_a_teleporter_joins_places_one_way(atrium):
    places = atrium.standing_at([(22, 0, 4.5), (-20, 4, -13.5)])
    graph = PlaceGraph(atrium, places, np.empty((0, 2), int))
    assert path_to(1, graph.paths_from(0, np.zeros(4))[1]) == [0, 2, 3, 1]
    assert np.isinf(graph.distances_to(0)[1])


@pytest.mark.parametrize("kind", ["lookup", "bc", "neuralgas", "irl"])
def test_a_seed_repeats_a_run_and_too_little_play_is_refused(kind, stored, laps, refused):
    policy = load_policy(stored / f"bot-{kind}-walker-v1")
    first, again = (play_batch(policy, [1, 2], time_limit_s=2)[0] for _ in range(2))
    assert first.fingerprint == again.fingerprint and first.path_m > 1
    with refused("at least 10 s of movement"):
        train(kind, [laps[0][:100]])

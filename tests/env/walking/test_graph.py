"""The directed graph of where a walker can go."""

import gymnasium as gym
import numpy as np
import pytest

from vrena_env import InputError, load_arena, walk_action
from vrena_env.arena.carriers import Lift, Pad, Teleporter
from vrena_env.locomotion.walking.graph import CARRY, DROP, JUMP, STEP, walk_graph
from vrena_env.locomotion.walking.manoeuvres import JUMP_COST_M

GROUND = (-6, 0, 0)
TOWER = (2, 0, -3), (10, 3, 3)
TOWER_TOP = (6, 3, 0)


def route(arena, start, goal):
    """The length of the route between two places for the feet, and its kinds of link besides steps."""
    graph = walk_graph(arena)
    lengths_m, onward = graph.paths_to(arena.standing_at(goal))
    node = first = graph.nearest(arena.standing_at(start))
    kinds = set()
    while onward[node] != node:
        (kind,) = graph.links.kind[(graph.links.start == node) & (graph.links.end == onward[node])]
        kinds.add(kind)
        node = onward[node]
    return lengths_m[first], kinds - {STEP}


def test_a_route_on_level_ground_is_straight_and_goes_round_a_wall(stage):
    assert route(stage(), GROUND, (6, 0, 0)) == (pytest.approx(12, abs=0.5), set())
    length_m, _ = route(stage(((0, 0, -8), (0.2, 4, 5))), GROUND, (6, 0, 0))
    assert 2 * np.hypot(6, 5) < length_m < 20


def test_a_drop_is_one_way(stage):
    arena = stage(TOWER)
    length_m, kinds = route(arena, TOWER_TOP, GROUND)
    assert length_m < 20 and kinds <= {DROP, JUMP} and kinds
    assert route(arena, GROUND, TOWER_TOP)[0] == np.inf
    graph = walk_graph(arena)
    on_top = graph.nodes[:, 1] > 3
    assert DROP in graph.links.kind[on_top[graph.links.start]]
    assert (
        not graph.reached_from(arena.standing_at(GROUND))[on_top].any() and not graph.main_area[on_top].any()
    )


@pytest.mark.parametrize(("above_step_m", "kinds"), [(-0.01, set()), (0.3, {JUMP})])
def test_a_stair_is_stepped_onto_and_a_crate_is_jumped_onto(stage, physics, above_step_m, kinds):
    height_m = physics.step_m + above_step_m
    length_m, found = route(stage(((2, 0, -3), (10, height_m, 3))), GROUND, (6, height_m, 0))
    flight_m = physics.run_speed_mps * 2 * physics.jump_speed_mps / physics.gravity_mps2
    assert found == kinds and length_m < 12.5 + len(kinds) * (flight_m + JUMP_COST_M)


@pytest.mark.parametrize(("gap_m", "kinds"), [(3, {JUMP}), (10, None)])
def test_a_gap_is_jumped_unless_it_is_too_wide(stage, gap_m, kinds):
    arena = stage(((12 + gap_m, -1, -3), (20 + gap_m, 0, 3)))
    length_m, found = route(arena, GROUND, (16 + gap_m, 0, 0))
    assert (found if length_m < np.inf else None) == kinds


@pytest.mark.parametrize(
    "carriers",
    [
        {"teleporters": (Teleporter(low=(-2, 0, 4), high=(-1, 2, 6), to=(6, 3.1, 0)),)},
        {"pads": (Pad(low=(0, 0, -1), high=(2, 0.2, 1), velocity=(1, 14, 0)),)},
        {"lifts": (Lift(low=(0, 0, -1), high=(2, 3, 1)),)},
    ],
    ids=lambda carriers: next(iter(carriers)),
)
def test_each_carrier_leads_up_a_tower(stage, carriers):
    arena = stage(((2, 0, -3), (20, 3, 3)), **carriers)  # It is long enough for a slow fall from the pad.
    assert route(arena, GROUND, TOWER_TOP)[0] < 40
    graph = walk_graph(arena)
    on_top = graph.nodes[:, 1] > 3
    assert CARRY in graph.links.kind[~on_top[graph.links.start] & on_top[graph.links.end]]


def test_every_marker_of_atrium_leads_to_every_other():
    atrium = load_arena("atrium")
    graph = walk_graph(atrium)
    markers = [each.position for each in (*atrium.spawns, *atrium.flags, *atrium.pickups)]
    assert graph.main_area[graph.nearest(atrium.standing_at(np.array(markers)))].all()


def test_the_reward_follows_the_route_and_not_the_straight_line(stage):
    arena = stage(((-8, 0, -8), (-7.8, 4, 5)))
    env = gym.make("Vrena/FlagRun-v0", arena=arena, rewards={"time": 0})
    _, before = env.reset(seed=0, options={"position": arena.standing_at((-6.5, 0.001, -6))})
    env.unwrapped.batch.players["heading"] = 0, 1  # Along the wall, away from the flag behind it.
    steps = [env.step(walk_action((0, 1))) for _ in range(8)]
    gained_m = before["distance_m"] - steps[-1][4]["distance_m"]
    assert before["distance_m"] > 22 and gained_m > 3
    assert sum(step[1] for step in steps) == pytest.approx(0.1 * gained_m)


def test_a_goal_in_the_air_is_refused():
    with pytest.raises(InputError, match=r"no one can stand near \(0.0, 11.0, 0.0\)"):
        gym.make("Vrena/Roam-v0").reset(seed=0, options={"goal": (0, 11, 0)})

import numpy as np
import pytest
import trimesh

from vrena_env.arena.arena import Arena, Flag, Spawn
from vrena_env.arena.loading import load_arena
from vrena_env.arena.physics import Physics
from vrena_env.arena.sectors import SectorGrid
from vrena_env.engine.queries import can_see
from vrena_env.locomotion.hooks.actions import aim_action
from vrena_env.locomotion.hooks.observation import Senses
from vrena_env.storage.errors import InputError
from vrena_policies.catalogue import load_policy
from vrena_policies.navigators.directions import unit
from vrena_policies.navigators.planner import smoothed
from vrena_policies.navigators.steering import Steering, evenly_spaced
from vrena_policies.policy import Policy
from vrena_policies.rollout import play_batch
from vrena_policies.training import train


def room(*walls):
    """40 m square and 6 m high. The way from spawn to flag runs along one side."""
    boxes = [((0, 3, 0), (40, 6, 40)), *walls]
    return Arena(
        "room",
        np.vstack([trimesh.creation.box(size).triangles + centre for centre, size in boxes]),
        np.full(3, 0.5),
        SectorGrid(pivot=(-20, 0, -20), size=(40, 6, 40), unit_m=4),
        Physics(),
        spawns=(Spawn(position=(12, 0, -17)),),
        flags=(Flag(position=(12, 0, 17)),),
    )


def test_stealth_takes_the_longer_way_behind_a_wall():
    arena = room(((15, 3, 0), (0.4, 6, 26)))
    bold, shy = (
        load_policy(train("planner", arena=arena, settings={"stealth": stealth}), arena) for stealth in (0, 5)
    )
    for planner, hides in (bold, False), (shy, True):
        (run,) = play_batch(planner, [0], time_limit_s=20)
        assert run.info.outcome == "flag"
        assert (run.position[np.abs(run.position[:, 2]).argmin(), 0] > 15) == hides


def test_a_walled_off_flag_is_refused():
    with pytest.raises(InputError, match="no route"):
        train("planner", arena=room(((0, 3, 0), (40, 6, 0.4))))


def test_curves_round_a_corner_but_never_cut_a_wall():
    corners = np.array([[(-10, 3, -0.4), (0.4, 3, -0.4), (0.4, 3, 10)]], float)

    def sharpest_turn(route):
        legs = unit(np.diff(route[0], axis=0))
        return np.degrees(np.arccos((legs[1:] * legs[:-1]).sum(axis=1).min()))

    assert sharpest_turn(smoothed(room(), corners)) < 30
    arena = room(((-4, 3, 4), (8, 6, 8)))
    (route,) = smoothed(arena, corners)
    assert can_see(arena, route[:-1], route[1:], margin_m=0).all()


def test_the_planner_recovers_from_shoves():
    rng = np.random.default_rng(0)

    def shove(env, actions):
        env.shove(rng.normal(0, 12, (env.num_envs, 3)) * (rng.random((env.num_envs, 1)) < 0.05))
        return actions

    assert {run.info.outcome for run in play_batch(load_policy("planner"), range(10), perturb=shove)} == {
        "flag"
    }


@pytest.mark.parametrize(("arena", "place"), [("contrast", (-25, 5, 15)), ("testmap", (15, 15, -1))])
def test_steering_goes_where_it_is_told_with_either_hook_model(arena, place):
    class GoTo(Policy):
        def reset(self, worlds, rng):
            self.steering = Steering(self.arena, worlds)

        def act(self, observations, rng):
            senses = Senses.read(observations, self.arena)
            routes = np.stack(np.broadcast_arrays(senses.position, place), axis=1)
            return aim_action(*self.steering.follow(senses, evenly_spaced(routes, 8, 20), rng))

    for run in play_batch(GoTo(load_arena(arena)), range(4), time_limit_s=8):
        assert np.linalg.norm(run.position - place, axis=1).min() < 2.5


def test_routes_are_spaced_evenly_up_to_a_length():
    route = np.array([[(0, 0, 0), (0, 0, 0), (3, 0, 0), (3, 9, 0)]], float)
    assert np.allclose(evenly_spaced(route, 4, 6)[0], [(0, 0, 0), (2, 0, 0), (3, 1, 0), (3, 3, 0)])

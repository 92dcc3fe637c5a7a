import numpy as np
import pytest

from vrena_env.arena.combat import CARRIED, DROPPED, HOME, PISTOL, RAILGUN
from vrena_env.games.match.state import RUNNING, SCORE_LIMIT, TIME_LIMIT
from vrena_env.storage.errors import InputError


def skip(scene, seconds):
    """Move the clock on, without the ticks between."""
    scene.world["ticks"] += round(seconds / 0.02)


def take_flag(scene, slot):
    x, _, z = scene.bases[1 - slot % 2]
    scene.put(slot, x, z)
    scene.run()


def test_a_kill_scores_and_the_victim_is_back_at_its_base_after_five_seconds(scene):
    scene.arm(scene.foe, "rocket")
    scene.kill(scene.me, scene.foe)
    assert scene.status[["score", "kills", "deaths"]][[scene.me, scene.foe]].tolist() == [
        (1, 1, 0),
        (0, 0, 1),
    ]
    assert not scene.flags["team_score"].any()
    skip(scene, 4.96)
    scene.run()
    assert not scene.status["alive"][scene.foe]
    scene.run()
    assert scene.status["health"][scene.foe] == 100 and (scene.status["weapon"][scene.foe] == PISTOL).all()
    assert np.linalg.norm(scene.players["position"][scene.foe] - (-26, 1, 12 - 24 * scene.team)) <= 1.01


def test_the_dead_do_not_move_shoot_or_stop_shots(scene):
    scene.kill(scene.me, scene.foe)
    scene.put(scene.other_foe, 15)
    scene.aim[scene.me], scene.trigger[[scene.me, scene.foe], 1], scene.button[scene.foe] = (
        (1, 0, 0),
        True,
        True,
    )
    scene.run(0.3)
    assert {shot["player"] for shot in scene.told("shot")} == {scene.me}
    assert scene.status["health"][scene.other_foe] == 92
    assert scene.players["position"][scene.foe, 0] == pytest.approx(10, abs=0.01)


def test_two_players_can_kill_each_other(scene):
    both = [scene.me, scene.foe]
    scene.status["health"][both], scene.aim[scene.foe], scene.trigger[both, 1] = 5, (-1, 0, 0), True
    scene.run()
    assert scene.status[["score", "alive"]][both].tolist() == [(1, False), (1, False)]


def test_ones_own_splash_costs_a_point(scene):
    scene.arm(scene.me, "rocket")
    scene.status["health"][scene.me], scene.aim[scene.me] = 30, (0, -1, 0)
    scene.fire(scene.me)
    scene.run(0.1)
    assert scene.status[["score", "kills", "deaths"]][scene.me].tolist() == (-1, 0, 1)


def test_a_hard_landing_is_harmless_and_a_fall_out_of_the_arena_costs_a_point(scene):
    scene.put(scene.me, 0, y=5)
    scene.put(scene.foe, 40, y=-5)
    scene.players["velocity"][[scene.me, scene.foe], 1] = -40
    scene.run(0.2)
    assert scene.status[["health", "score"]][[scene.me, scene.foe]].tolist() == [(100, 0), (0, -1)]


@pytest.mark.parametrize(("before", "after"), [(30, 80), (80, 100), (100, 100)])
def test_health_is_picked_up_by_touch_up_to_a_hundred(scene, before, after):
    scene.status["health"][scene.me] = before
    scene.put(scene.me, 2, 12)
    scene.run()
    assert scene.status["health"][scene.me] == before
    scene.put(scene.me, 1.5, 12)
    scene.run()
    assert scene.status["health"][scene.me] == after and scene.batch.stocked()[0, 0] == (before == 100)


@pytest.mark.parametrize("hand", [0, 1])
def test_a_weapon_goes_to_the_hand_in_its_spot_and_is_back_after_a_while(scene, hand):
    scene.put(scene.me, 8, 12)
    scene.run()
    assert (scene.status["weapon"][scene.me] == PISTOL).all()
    scene.poses = {"hand_offset": np.eye(2)[hand][:, None] * (1, 0, 0), "hand_rotation": (0, 0, 0, 1)}
    scene.run()
    assert scene.status["weapon"][scene.me, [hand, 1 - hand]].tolist() == [RAILGUN, PISTOL]
    scene.put(scene.me, 9.5, 12)
    skip(scene, 14.96)
    scene.run()
    assert scene.status["weapon"][scene.me, 1 - hand] == PISTOL
    scene.run()
    assert (scene.status["weapon"][scene.me] == RAILGUN).all()


def test_a_hand_without_a_pose_reaches_along_its_aim_but_not_through_a_wall(scene):
    scene.put(scene.me, 8.6, 12)
    scene.put(scene.foe, 19.4, -3)
    scene.aim[scene.me, 1] = -1, 0, 0
    scene.run()
    assert scene.status["weapon"][[scene.me, scene.foe]].tolist() == [[RAILGUN, PISTOL], [PISTOL, PISTOL]]


def test_the_enemys_flag_is_taken_carried_and_captured(scene):
    flag = scene.flags[1 - scene.team]
    take_flag(scene, scene.me)
    scene.put(scene.me, 0, 3)
    scene.run()
    assert flag["state"] == CARRIED and flag["position"] == pytest.approx((0, 1, 3), abs=0.01)
    scene.put(scene.me, *scene.bases[scene.team, ::2])
    scene.rewards[:] = 0
    scene.run()
    assert flag["state"] == HOME and (flag["position"] == scene.bases[1 - scene.team]).all()
    assert scene.batch.side_scores()[0, [scene.team, 1 - scene.team]].tolist() == [1, 0]
    assert scene.status[["score", "carrying"]][scene.me].tolist() == (1, False)
    assert scene.rewards[[scene.me, scene.mate, scene.foe]] == pytest.approx([6, 5, -5], abs=0.01)


def test_ones_own_flag_stays_at_home(scene):
    scene.put(scene.me, *scene.bases[scene.team, ::2])
    scene.run()
    assert (scene.flags["state"] == HOME).all() and not scene.events


@pytest.mark.parametrize("finder", ["mate", "other_foe", None])
def test_a_dead_carriers_flag_drops_and_is_taken_again_or_returned(scene, finder):
    flag = scene.flags[1 - scene.team]
    take_flag(scene, scene.me)
    scene.put(scene.me, 5, 5, y=8)
    scene.kill(scene.foe, scene.me)
    assert flag["state"] == DROPPED and flag["position"] == pytest.approx((5, 1, 5), abs=0.05)
    scene.put(scene.foe, 0)
    skip(scene, 29.96)
    scene.run()
    assert flag["state"] == DROPPED and not scene.status["carrying"].any()
    if finder:
        flag["return_tick"] += 10
        scene.put(getattr(scene, finder), 5, 6)
    scene.run()
    assert (flag["state"], flag["carrier"]) == ((CARRIED, scene.mate) if finder == "mate" else (HOME, -1))


def test_a_flag_that_falls_out_of_the_arena_goes_home(scene):
    take_flag(scene, scene.me)
    scene.put(scene.me, 40, y=-11)
    scene.run()
    assert (scene.flags["state"] == HOME).all() and len(scene.told("return")) == 1


def test_captures_end_the_match_and_kills_do_not(stage):
    scene = stage(score_limit=1)
    scene.kill(scene.foe, scene.mate)
    take_flag(scene, scene.me)
    assert scene.world["outcome"] == RUNNING
    scene.put(scene.me, *scene.bases[scene.team, ::2])
    scene.run(0.1)
    assert (scene.world["outcome"], scene.world["winner"], scene.world["ticks"]) == (
        SCORE_LIMIT,
        scene.team,
        3,
    )


def test_the_first_to_the_score_limit_wins_a_deathmatch(stage):
    scene = stage("deathmatch", score_limit=2)
    scene.put(scene.foe, 0)
    scene.put(scene.other_foe, 0, 5)
    scene.kill(scene.me, scene.foe)
    assert scene.world["outcome"] == RUNNING
    scene.kill(scene.me, scene.other_foe)
    assert (scene.world["outcome"], scene.world["winner"]) == (SCORE_LIMIT, scene.me)
    assert scene.rewards.tolist() == [2 * (slot == scene.me) for slot in range(4)]


@pytest.mark.parametrize("mode", ["ctf", "deathmatch"])
@pytest.mark.parametrize("lead", [0, 1])
def test_when_time_runs_out_the_leader_wins_or_it_is_a_draw(stage, mode, lead):
    scene = stage(mode, time_limit_s=0.14, ticks_per_step=5)
    scene.flags["team_score"][scene.team] = scene.status["score"][scene.me] = lead
    scene.run(0.3)
    assert (scene.world["outcome"], scene.world["ticks"]) == (TIME_LIMIT, 7)
    assert scene.world["winner"] == (scene.me if lead else -1)


def test_a_leaver_drops_the_flag_and_a_newcomer_joins_the_smaller_team(scene):
    take_flag(scene, scene.me)
    scene.put(scene.me, 0)
    for slot in scene.me, scene.foe, scene.other_foe:
        scene.batch.leave(slot)
    scene.run()
    assert scene.flags["state"][1 - scene.team] == DROPPED and scene.status["alive"].sum() == 1
    assert scene.batch.join() == scene.foe
    scene.run()
    assert np.flatnonzero(scene.status["alive"]).tolist() == [scene.foe, scene.mate]
    with pytest.raises(InputError, match="no empty slot"):
        scene.batch.join(scene.mate)


def test_the_way_to_the_flag_and_back_is_rewarded_once(scene):
    scene.run()
    start_m = scene.senses(scene.me).run.distance_m
    scene.rewards[:] = 0
    take_flag(scene, scene.me)
    assert scene.rewards[scene.me] == pytest.approx(0.02 * start_m, abs=0.05)
    assert scene.senses(scene.me).run.distance_m == pytest.approx(24, abs=2)

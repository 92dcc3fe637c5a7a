import numpy as np
import pytest

from vrena_env.arena.combat import CARRIED, ROCKET
from vrena_env.games.match.pickups import PICKUP_KINDS


def row_of(scene, other):
    return (other - scene.me - 1) % 4


def test_an_enemy_in_sight_is_observed(scene):
    scene.arm(scene.foe, "rocket")
    scene.put(scene.foe, 10, 2, y=5)
    scene.run()
    senses, row = scene.senses(scene.me), row_of(scene, scene.foe)
    assert np.flatnonzero(senses.other_seen).tolist() == [row]
    assert senses.other_enemy.tolist() == [True, False, True] + [False] * 4
    assert senses.other_offset[row] == pytest.approx((10, 4, 2), abs=0.02)
    assert senses.other_velocity[row] == pytest.approx((0, -0.24, 0), abs=0.01)
    assert senses.other_weapon[row].tolist() == [0, ROCKET]
    assert (senses.slot, senses.team, senses.health) == (scene.me, scene.team, 100)
    assert senses.run.position == pytest.approx((0, 1, 0), abs=0.01)


@pytest.mark.parametrize(("degrees", "seen"), [(50, True), (60, False), (180, False)])
def test_the_view_is_a_cone_around_the_gaze_or_the_commanded_head(scene, degrees, seen):
    angle = np.radians(degrees)
    scene.gaze[scene.me] = np.cos(angle), 0, np.sin(angle)
    scene.run()
    assert scene.senses(scene.me).other_seen[row_of(scene, scene.foe)] == seen
    scene.poses = {"head_offset": (0, 0.7, 0), "head_rotation": (0, -(0.5**0.5), 0, 0.5**0.5)}
    scene.run()
    assert scene.senses(scene.me).other_seen[row_of(scene, scene.foe)]


def test_what_is_hidden_and_silent_leaves_no_trace_in_the_observation(stage):
    observations = []
    for x, z, weapon, health in (22, 0, "pistol", 100), (26, 3, "railgun", 5), (-5, 1, "rocket", 50):
        scene = stage()
        scene.put(scene.me, 10)
        scene.put(scene.foe, *scene.bases[scene.team, ::2])
        scene.run()
        scene.put(scene.foe, x, z)
        scene.arm(scene.foe, weapon)
        scene.status["health"][scene.foe], scene.batch.pickup_ticks[0, 2] = health, health - 5
        scene.run()
        observations.append(scene.batch.observations[0, scene.me])
    senses = scene.senses(scene.me)
    assert senses.flag_state[0] == CARRIED and senses.flag_known.tolist() == [False, True]
    assert (observations[0] == observations[1]).all() and (observations[0] == observations[2]).all()


def test_a_head_stuck_through_a_wall_sees_nothing_behind_it(scene):
    scene.put(scene.me, 19.4)
    scene.put(scene.foe, 25)
    scene.poses = {"head_offset": (1.5, 0.7, 0), "head_rotation": (0, -(0.5**0.5), 0, 0.5**0.5)}
    scene.run()
    assert not scene.senses(scene.me).other_seen.any()


@pytest.mark.parametrize(
    ("noise", "x", "heard"),
    [("trigger", 12, True), ("trigger", -20, False), ("button", 12, True), ("button", 5, False)],
)
def test_noise_within_earshot_gives_a_rough_direction_for_half_a_second(scene, noise, x, heard):
    scene.put(scene.me, x)
    scene.put(scene.foe, 24, 1)
    getattr(scene, noise)[scene.foe, 0] = True
    scene.run()
    scene.trigger[:] = False
    senses, row = scene.senses(scene.me), row_of(scene, scene.foe)
    assert senses.other_sound[row].tolist() == [heard, 0, 0] and not senses.other_offset.any()
    scene.run(0.5)
    assert not scene.senses(scene.me).other_heard.any()


def test_a_wound_tells_its_rough_direction_and_the_shooter_knows_of_the_hit(scene):
    scene.fire(scene.me)
    victim, shooter = scene.senses(scene.foe), scene.senses(scene.me)
    assert victim.hurt_from.tolist() == [-1, 0, 0] and not victim.other_seen.any()
    assert victim.since_hurt_s == shooter.since_hit_s == pytest.approx(0.02)
    assert shooter.ready_in_s == pytest.approx((0, 0.28))


def test_projectiles_and_pickups_are_observed_while_in_sight(scene):
    scene.arm(scene.foe, "rocket")
    scene.aim[scene.foe], scene.gaze[scene.me] = (-1, 0, 0), (1, 0, 0.5)
    scene.fire(scene.foe)
    senses = scene.senses(scene.me)
    assert senses.projectile_weapon.tolist() == [ROCKET, 0]
    assert senses.projectile_offset[0] == pytest.approx((9.5, 0.7, 0), abs=0.02)
    assert [PICKUP_KINDS[kind] for kind in np.flatnonzero(senses.pickup_seen)] == ["railgun"]
    scene.gaze[scene.me] = -1, 0, 0
    scene.run()
    senses = scene.senses(scene.me)
    assert not senses.projectile_offset.any() and not senses.pickup_offset.any()


def test_the_dead_perceive_nothing(scene):
    scene.gaze[scene.foe] = -1, 0, 0
    scene.kill(scene.me, scene.foe)
    senses = scene.senses(scene.foe)
    assert not (senses.alive or senses.other_seen.any() or senses.other_heard.any())
    assert senses.life_s == pytest.approx(-5)

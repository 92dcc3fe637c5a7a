"""Staged scenes for a walker, held to formulas under both presets and both engines."""

import numpy as np
import pytest

from vrena_env import walk_action
from vrena_env.arena.carriers import Lift, Pad, Teleporter
from vrena_env.arena.physics import PRESETS, TICK_S
from vrena_env.locomotion.walking.walker import view_angles

STAND = walk_action((0, 0))
RUN = walk_action((0, 1))
JUMP = walk_action((0, 0), jump=True)
DIAGONAL = walk_action((1, 1))
only_quake = pytest.mark.parametrize("physics", ["quake"], indirect=True)
only_direct = pytest.mark.parametrize("physics", ["direct"], indirect=True)


def feet_of(run):
    return run.position - (0, run.info.physics.height_m / 2, 0)


def level_speeds_mps(run):
    return np.linalg.norm(run.velocity[:, ::2], axis=1)


def take_offs(run):
    return int((run.grounded[:-1] & ~run.grounded[1:]).sum())


def hill(stage, slope_deg):
    """A slope from x = 0 up to a plateau that is 3 m high."""
    top_x = 3 / np.tan(np.radians(slope_deg))
    slope = [(0, 0, -3), (0, 0, 3), (top_x, 3, 3), (top_x, 3, -3)]
    return stage(((top_x, 0, -3), (30, 3, 3)), panels=[slope])


@pytest.mark.parametrize(
    ("move", "share"),
    [((0, 1), (1, 0)), ((0, -0.5), (-0.5, 0)), ((0.6, 0), (0, 0.6)), ((-1, 1), (0.5**0.5, -(0.5**0.5)))],
)
def test_a_move_gives_its_share_of_the_running_speed_and_a_diagonal_is_no_faster(
    stage, walk, physics, move, share
):
    run = walk(stage(), [np.array([*move, -1, 0, 0], np.float32)] * 7)
    assert run.velocity[-1, ::2] == pytest.approx(np.multiply(share, physics.run_speed_mps), abs=1e-4)
    assert (run.position[-1] - run.position[-2]) / TICK_S == pytest.approx(run.velocity[-1], abs=1e-3)
    assert run.grounded.all() and feet_of(run)[:, 1] == pytest.approx(0, abs=0.002)


@only_direct
def test_direct_keys_start_and_stop_a_walker_within_a_tick(stage, walk):
    assert level_speeds_mps(walk(stage(), [RUN, STAND])) == pytest.approx([0] + [5] * 5 + [0] * 5)


@only_quake
def test_quakes_walker_gathers_speed_and_coasts_to_a_stop(stage, walk):
    assert level_speeds_mps(walk(stage(), [RUN]))[:3] == pytest.approx([0, 2, 2 - 0.25 + 2])
    coasting = level_speeds_mps(walk(stage(), [STAND] * 6, velocity=(10, 0, 0)))
    assert coasting[:10] == pytest.approx(10 * 0.92 ** np.arange(10)) and coasting[-1] == 0


def test_the_view_turns_evenly_through_a_step_and_the_move_follows_it(stage, walk, physics):
    run = walk(stage(), [walk_action((0, 0), turn=np.pi / 2, pitch=0.5), *[RUN] * 4])
    yaw, pitch = view_angles(run.head_rotation[:6])
    assert yaw == pytest.approx(np.linspace(-np.pi / 2, 0, 6), abs=1e-5)
    assert pitch == pytest.approx(np.linspace(0, 0.5, 6), abs=1e-5)
    assert run.velocity[-1] == pytest.approx([0, 0, -physics.run_speed_mps], abs=1e-4)


def test_a_jump_is_as_high_and_as_long_as_the_formulas_say(stage, walk, physics):
    run = walk(stage(), [JUMP] + [STAND] * 10)
    speed_mps = physics.jump_speed_mps
    height_m = speed_mps**2 / (2 * physics.gravity_mps2) - speed_mps * TICK_S / 2
    assert feet_of(run)[:, 1].max() == pytest.approx(height_m, abs=0.005)
    assert (~run.grounded).sum() * TICK_S == pytest.approx(2 * speed_mps / physics.gravity_mps2, abs=0.05)
    assert run.grounded[-1] and not run.velocity[-1].any()


def test_the_button_has_to_come_up_between_two_jumps_and_does_nothing_in_the_air(stage, walk):
    arena = stage()
    held = walk(arena, [JUMP] * 12)
    pressed_again = walk(arena, [JUMP, STAND] + [JUMP] * 10)
    assert (take_offs(held), take_offs(pressed_again)) == (1, 2)
    assert pressed_again.position[:, 1].max() == pytest.approx(held.position[:, 1].max(), abs=0.002)


def test_a_ceiling_ends_a_jump(stage, walk, physics):
    run = walk(stage(((-2, physics.height_m + 0.3, -2), (2, 3, 2))), [JUMP] * 6)
    assert feet_of(run)[:, 1].max() == pytest.approx(0.3, abs=0.003) and run.grounded[-1]


def test_stairs_as_high_as_step_m_are_climbed_at_full_speed(stage, walk, physics):
    stairs = [((number, 0, -3), (12, number * physics.step_m, 3)) for number in (1, 2, 3)]
    run = walk(stage(*stairs), [RUN] * 8, velocity=(physics.run_speed_mps, 0, 0))
    assert feet_of(run)[-1] == pytest.approx([0.8 * physics.run_speed_mps, 3 * physics.step_m, 0], abs=0.01)
    assert run.grounded.all()


def test_a_higher_stair_needs_a_jump(stage, walk, physics):
    height_m = physics.step_m + 0.01
    run = walk(stage(((1, 0, -3), (12, height_m, 3))), [RUN] * 4 + [walk_action((0, 1), jump=True)] * 10)
    assert feet_of(run)[20] == pytest.approx([1 - physics.radius_m, 0, 0], abs=0.003)
    assert feet_of(run)[-1, 1] == pytest.approx(height_m, abs=0.003)


def test_a_stair_without_headroom_is_a_wall(stage, walk, physics):
    lintel = (1, physics.height_m + 0.1, -3), (3, 4, 3)
    run = walk(stage(((1, 0, -3), (3, 0.2, 3)), lintel), [RUN] * 5)
    assert feet_of(run)[-1] == pytest.approx([1 - physics.radius_m, 0, 0], abs=0.003)


@pytest.mark.parametrize("slope_deg", [20, 43])
def test_a_slope_is_climbed_and_holds_a_walker_who_stands(stage, walk, slope_deg):
    arena = hill(stage, slope_deg)
    climb = walk(arena, [RUN] * 22, feet=(-1, 0, 0))
    assert feet_of(climb)[-1, 1] == pytest.approx(3, abs=0.003)
    assert climb.grounded[feet_of(climb)[:, 1] < 2.9].all()
    rest = walk(arena, [STAND] * 8, feet=(1, 1.5, 0))
    assert rest.grounded[30:].all() and feet_of(rest)[-1, 1] > 0.4
    assert rest.position[-1] == pytest.approx(rest.position[30], abs=1e-4)


@only_direct
@pytest.mark.parametrize("slope_deg", [48, 60, 75])
def test_a_direct_walker_cannot_run_up_a_slope_that_is_too_steep(stage, walk, slope_deg):
    run = walk(hill(stage, slope_deg), [RUN] * 15, feet=(-1, 0, 0))
    assert feet_of(run)[:, 1].max() < 0.01


@only_quake
@pytest.mark.parametrize("slope_deg", [48, 60, 75])
def test_quakes_walker_has_only_its_air_control_on_a_slope_that_is_too_steep(stage, walk, physics, slope_deg):
    run = walk(hill(stage, slope_deg), [RUN] * 20, feet=(-1, 0, 0))
    assert not run.grounded[feet_of(run)[:, 1] > 0.05].any()
    assert run.velocity[50:, 0].max() < physics.air_speed_mps


def test_a_slope_that_is_too_steep_gives_no_footing(stage, walk):
    run = walk(hill(stage, 60), [JUMP] * 40, feet=(0.5, 2, 0))
    on_the_slope = feet_of(run)[: run.grounded.argmax(), 1]
    assert (np.diff(on_the_slope) < 0).all() and on_the_slope[-1] < 0.2


@only_direct
def test_snapping_keeps_a_walker_on_the_ground_downhill(stage, walk):
    run = walk(hill(stage, 40), [walk_action((0, -1))] * 12, feet=(4.5, 3, 0))
    assert run.grounded.all() and feet_of(run)[-1, 1] == pytest.approx(0, abs=0.003)


@pytest.mark.parametrize(("overlap_m", "height_m"), [(0.02, 1), (-0.02, 0)])
def test_a_walker_stands_on_an_edge_while_any_corner_of_it_does(stage, walk, physics, overlap_m, height_m):
    beyond_m = physics.radius_m - overlap_m
    run = walk(stage(((-3, 0, -3), (0, 1, 0))), [STAND] * 6, feet=(beyond_m, 1, beyond_m))
    assert feet_of(run)[-1] == pytest.approx([beyond_m, height_m, beyond_m], abs=0.003)


@pytest.mark.parametrize(
    ("physics", "gained_mps", "kept_mps"),
    [("direct", 5, 0), ("quake", PRESETS["quake"]["air_speed_mps"], 4)],
    indirect=["physics"],
)
def test_air_control_is_whole_when_direct_and_slight_in_quake(stage, walk, gained_mps, kept_mps):
    arena = stage()
    assert walk(arena, [RUN] * 3, feet=(0, 20, 0)).velocity[-1, 0] == pytest.approx(gained_mps)
    coasting = walk(arena, [STAND] * 3, feet=(0, 20, 0), velocity=(4, 0, 0))
    assert coasting.velocity[-1, 0] == pytest.approx(kept_mps)


@pytest.mark.parametrize(
    ("physics", "least", "most"), [("direct", 0.999, 1.001), ("quake", 1.1, 1.3)], indirect=["physics"]
)
def test_strafing_into_a_turn_gains_speed_only_in_quakes_air(stage, walk, physics, least, most):
    strafe = walk_action((-1, 0), turn=0.3)
    run = walk(stage(), [strafe] * 10, feet=(0, 20, 0), velocity=(physics.run_speed_mps, 0, 0))
    assert not run.grounded.any()
    assert least < level_speeds_mps(run)[-1] / physics.run_speed_mps < most


def test_a_wall_takes_only_the_velocity_that_points_into_it(stage, walk, physics):
    walls = ((1, 0, -8), (2, 4, 0)), ((1, 0, 0), (2, 4, 8))  # Their seam must not catch the walker.
    run = walk(stage(*walls), [DIAGONAL] * 10, feet=(0, 0, -2.5))
    assert run.position[-1, 0] == pytest.approx(1 - physics.radius_m, abs=0.003) and run.position[-1, 2] > 1
    assert run.velocity[20:, 0] == pytest.approx(0, abs=1e-3)
    assert run.velocity[20:, 2].min() > 0.99 * physics.run_speed_mps / np.sqrt(2)


def test_a_corner_stops_a_walker_who_can_still_jump_there(stage, walk, physics):
    walls = ((1, 0, -3), (2, 4, 3)), ((-3, 0, 2), (2, 4, 3))
    run = walk(stage(*walls), [DIAGONAL] * 8 + [walk_action((1, 1), jump=True)] * 3)
    corner = [1 - physics.radius_m, 2 - physics.radius_m]
    assert run.position[35:, ::2] == pytest.approx(np.tile(corner, (21, 1)), abs=0.003)
    assert level_speeds_mps(run)[35:].max() < 1e-3 and feet_of(run)[-1, 1] > 0.8


def test_a_walker_comes_to_rest_in_a_narrowing_gap_and_can_back_out(stage, walk, physics):
    sides = [[(0, 0, z), (0, 4, z), (4, 4, 0), (4, 0, 0)] for z in (-2, 2)]
    run = walk(stage(panels=sides), [RUN] * 10 + [walk_action((0, -1))] * 4, feet=(0, 0, 0.5))
    wedged = [4 - 3 * physics.radius_m, 0]
    assert run.position[45:51, ::2] == pytest.approx(np.tile(wedged, (6, 1)), abs=0.01)
    assert run.position[-1, 0] < wedged[0] - 1.5


@only_quake  # Direct keys would replace the pad's level velocity.
def test_top_speed_never_crosses_a_wall_without_thickness(stage, walk, physics):
    wall = [(3, 0, -8), (3, 6, -8), (3, 6, 8), (3, 0, 8)]
    arena = stage(panels=[wall], pads=(Pad(low=(-1, 0, -1), high=(2.9, 1, 1), velocity=(100, 1, 0)),))
    assert walk(arena, [RUN] * 2).position[:, 0].max() == pytest.approx(3 - physics.radius_m, abs=0.003)


def test_a_teleporter_sets_the_place_the_velocity_and_the_facing(stage, walk, physics):
    gate = Teleporter(low=(2, 0, -1), high=(2.1, 2, 1), to=(-5, 1, -2), velocity=(0, 0, 6))
    run = walk(stage(teleporters=(gate,)), [RUN] * 5)
    arrival = (run.position[:, 0] < -1).argmax()
    assert 0 < 2 - physics.radius_m - run.position[arrival - 1, 0] <= physics.run_speed_mps * TICK_S + 1e-6
    assert feet_of(run)[arrival] == pytest.approx(gate.to)
    assert run.velocity[arrival] == pytest.approx(gate.velocity)
    assert abs(view_angles(run.head_rotation[arrival])[0]) == pytest.approx(np.pi)


def test_a_pad_sets_the_velocity_while_it_is_touched(stage, walk, physics):
    pad = Pad(low=(-1, 0, -1), high=(1, 0.5, 1), velocity=(0, 10, 0))
    run = walk(stage(pads=(pad,)), [STAND] * 12)
    assert run.velocity[1:4, 1] == pytest.approx(10) and run.velocity[4, 1] < 10
    last_touch_m, clear_m = feet_of(run)[3:5, 1]
    assert last_touch_m < 0.5 < clear_m
    rise_m = 10**2 / (2 * physics.gravity_mps2) - 10 * TICK_S / 2
    assert feet_of(run)[:, 1].max() == pytest.approx(last_touch_m + rise_m, abs=0.005)


def test_a_lift_carries_a_walker_to_its_top_and_gives_footing_there(stage, walk):
    lift = Lift(low=(-1, 0, -1), high=(1, 3, 1), speed_mps=5)
    arena = stage(((1, 0, -3), (12, 3, 3)), lifts=(lift,))
    run = walk(arena, [STAND] * 10 + [RUN] * 5)
    assert feet_of(run)[:51, 1] == pytest.approx(np.minimum(5 * run.time[:51], 3), abs=0.15)
    assert feet_of(run)[40:, 1] == pytest.approx(3, abs=0.02)
    assert run.grounded.all() and run.position[-1, 0] > 2
    assert feet_of(walk(arena, [JUMP] * 3, feet=(0, 3, 0)))[-1, 1] > 0.8 + 3 - 0.1


def test_a_lift_does_not_push_a_walker_through_a_ceiling(stage, walk, physics):
    arena = stage(((-3, 3, -3), (3, 3.2, 3)), lifts=(Lift(low=(-1, 0, -1), high=(1, 5, 1)),))
    assert feet_of(walk(arena, [STAND] * 8))[:, 1].max() == pytest.approx(3 - physics.height_m, abs=0.003)

"""Recovery: given play from known values, each of the fighters' learners finds them again."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from vrena_env.arena.combat import PISTOL, ROCKET
from vrena_env.arena.loading import load_arena
from vrena_env.recording.match import MATCH_CHANNELS, MatchInfo, MatchRecording
from vrena_env.recording.recording import RecordingInfo
from vrena_policies.catalogue import kind_of, load_fighter
from vrena_policies.fighters import iohmm, irl_attack
from vrena_policies.fighters.aim_network import AimModel, aim_examples, aim_inputs
from vrena_policies.fighters.encounters import encounters
from vrena_policies.fighters.falcon import STATES, ModeLearner, weapon_reward
from vrena_policies.fighters.falcon_network import FalconNetwork
from vrena_policies.fighters.irl_fighter import fit_aim_errors
from vrena_policies.fighters.matches import play_matches
from vrena_policies.training import train

ARENA = load_arena("foundry")


def staged(distance_m, error_deg, trigger, velocity=0, health=100, weapon=PISTOL, enemy_mps=0):
    """The life of a player who circles the hall, and has an enemy due north of its eyes at each tick."""
    ticks = len(distance_m)
    rows = {name: np.zeros((ticks, 2, *shape), dtype) for name, (shape, dtype) in MATCH_CHANNELS.items()}
    rows["time"][:] = 0.02 * np.arange(ticks)[:, None]
    rows["position"][:] = np.stack(
        [15 * np.cos(rows["time"] / 3), 1 + 0 * rows["time"], 15 * np.sin(rows["time"] / 3)], axis=-1
    )
    rows["position"][:, 1] += np.outer(distance_m, (0, 0, -1)) + np.array([0, 0.7, 0])
    rows["head_rotation"][..., 3] = rows["hand_rotation"][..., 3] = 1
    rows["alive"][:], rows["seat"][:, 1], rows["sees"][:, 0, 1] = True, 1, True
    right, up = np.radians(error_deg).T
    rows["aim"][:] = np.column_stack([np.sin(right) * np.cos(up), np.sin(up), -np.cos(right) * np.cos(up)])[
        :, None, None
    ]
    rows["trigger"][:, 0, 1], rows["weapon"][:, 0, 1], rows["health"][:, 0] = trigger, weapon, health
    rows["shot"][::12, 0, 1] = rows["trigger"][::12, 0, 1]
    rows["velocity"][:, 0], rows["velocity"][:, 1, 0] = velocity, enemy_mps
    seats = [
        RecordingInfo(source="synthetic", player=name, arena="foundry", modelled=("hands",)) for name in "ab"
    ]
    info = MatchInfo(
        mode="deathmatch",
        slots=2,
        seats=seats,
        arena="foundry",
        score_limit=1,
        time_limit_s=1,
        outcome="time",
    )
    return MatchRecording(info, rows).lives()[0]


def wavering(ticks, rng, keep=0.93):
    error = rng.standard_normal((ticks, 2))
    for tick in range(1, ticks):
        error[tick] = keep * error[tick - 1] + np.sqrt(1 - keep**2) * error[tick]
    return (error - error.mean(axis=0)) / error.std(axis=0)


def test_irl_fighter_recovers_an_attack_table_and_the_papers_aim_errors():
    rng = np.random.default_rng(0)
    table, means, spreads = rng.permutation(12) % 4, np.array([-0.4, 0.5, 0.1]), np.array([9.4, 5.4, 3.8])
    health, distance_m = (rng.choice(values, 800).repeat(60) for values in ([20, 45, 75, 100], [5, 12, 25]))
    state = 3 * np.searchsorted([30, 60, 90], health) + np.searchsorted([10, 20], distance_m)
    action = np.where(rng.random(4000) < 0.3, rng.integers(4, size=4000), table[state[::12]]).repeat(12)
    error_deg = rng.normal(means[state % 3], spreads[state % 3], (2, len(state))).T
    life = staged(distance_m, error_deg, action < 2, np.outer(action % 2 == 0, (5, 0, 0)), health)
    found = train("irl-fighter", [life], settings={"stretches": 1}).arrays
    assert found["attack_policy"].tolist() == table.tolist()
    assert found["aim_spread_deg"] == pytest.approx(np.column_stack([spreads] * 2), rel=0.1)
    assert found["aim_mean_deg"].mean(axis=1) == pytest.approx(means, abs=0.5)


def test_inverse_rl_needs_no_habit_for_a_policy_that_a_reward_of_states_explains():
    rng = np.random.default_rng(1)
    chances, rewards = rng.dirichlet(np.full(12, 0.2), (12, 4)), rng.uniform(-1, 1, (12, 1))
    shown = irl_attack.best_actions(chances, rewards, 0.9)
    found, habits = irl_attack.infer_rewards(chances, shown, 0.9, 0.05)
    assert (irl_attack.best_actions(chances, found[:, None], 0.9) == shown).all() and len(set(shown)) == 4
    assert habits.max() < 1e-6 and np.corrcoef(found, rewards[:, 0])[0, 1] > 0.7


def test_the_aim_error_that_irl_fighter_plays_with_is_found_in_its_matches():
    bot, spreads = load_fighter("irl-fighter", ARENA).bot, np.array([[8.0, 8], [6, 6], [4, 4]])
    known = {"aim_spread_deg": spreads, "aim_mean_deg": np.tile([3.0, -2], (3, 1))}
    fighter = kind_of("irl-fighter")(ARENA, replace(bot, arrays=bot.arrays | known))
    results = play_matches([fighter] * 2, range(24), mode="deathmatch", time_limit_s=20, recorded=24)
    lives = [life for result in results for life in result.recording.lives()]
    mean_deg, spread_deg, _ = fit_aim_errors(encounters("irl-fighter", ARENA, lives))
    assert spread_deg == pytest.approx(spreads, rel=0.25)
    assert mean_deg.mean(axis=0) == pytest.approx([3, -2], abs=1)


def test_orion_recovers_a_hidden_markov_model():
    rng = np.random.default_rng(0)
    near, far = [[0.9, 0.1], [0.3, 0.7]], [[0.6, 0.4], [0.1, 0.9]]
    strafes, charges = [0.1, 0.7, 0, 0, 0.2, 0, 0], [0, 0, 0.2, 0.7, 0, 0, 0.1]
    flees = [0, 0, 0.2, 0.1, 0, 0, 0.7]
    transitions, emissions = np.array([near, far]), np.array([[strafes, flees], [strafes, charges]])
    inputs, moves, state = rng.integers(2, size=4000), [], 0
    for given in inputs:
        state = rng.choice(2, p=transitions[given, state])
        moves.append(rng.choice(7, p=emissions[given, state]))
    velocity = (
        5 * np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, -1), (-1, 0, 0), (0, -1, 0), (0, 0, 1)])[moves]
    )
    life = staged(
        np.where(inputs, 12, 5).repeat(12), np.zeros((48_000, 2)), True, velocity.repeat(12, axis=0)
    )
    found = train("orion", [life], settings={"states": 2, "width": 1, "rounds": 30}).arrays
    gaps = [
        max(
            abs(found["transitions"][::2, order][..., order] - transitions).max(),
            abs(found["emissions"][::2, order] - emissions).max(),
        )
        for order in map(list, permutations(range(2)))
    ]
    assert min(gaps) < 0.05


def test_expectation_maximisation_sees_through_states_whose_outputs_overlap():
    rng = np.random.default_rng(0)
    moves = np.array([[[0.95, 0.05], [0.1, 0.9]], [[0.7, 0.3], [0.05, 0.95]]])
    true = iohmm.IOHMM(np.full((2, 2), 0.5), moves, np.array([[[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]] * 2))
    steps, states = np.zeros((600, 40, 2), int), np.full(600, -1)
    for step in range(40):
        steps[:, step, 0] = rng.integers(2, size=600)
        states, steps[:, step, 1] = true.step(states, steps[:, step, 0], rng)
    ragged = [each[: rng.integers(10, 41)] for each in steps]
    found, _ = iohmm.fit(iohmm.IOHMM.random(2, 2, 3, rng), ragged, 100)
    order = np.argsort(-found.emissions[0, :, 0])
    assert found.emissions[:, order] == pytest.approx(true.emissions, abs=0.05)
    assert found.transitions[:, order][..., order] == pytest.approx(moves, abs=0.05)


@pytest.mark.parametrize(("weapon", "spread_deg", "lead_deg"), [(PISTOL, 1.5, 0), (ROCKET, 4.0, 9)])
def test_orions_aim_recovers_each_weapons_error_and_lead(weapon, spread_deg, lead_deg):
    rng, ticks = np.random.default_rng(0), 6000
    enemy_mps = rng.choice([-4, 4], 12).repeat(500)
    error_deg = spread_deg * wavering(ticks, rng) + np.outer(enemy_mps / 4, (lead_deg, 0))
    # Both move alike, so that the enemy stays in one place in the player's view.
    life = staged(np.full(ticks, 12), error_deg, True, np.outer(enemy_mps, (1, 0, 0)), 100, weapon, enemy_mps)
    weapons, inputs, outputs = aim_examples(encounters("orion", ARENA, [life]))
    model = AimModel.fit(inputs, outputs, 8, 100, rng)
    hand, offset, velocity = (np.tile(each, (1500, 1)) for each in ([0, 0, -1.0], [0, 0, -12.0], [4.0, 0, 0]))
    for _ in range(100):
        hand, chance = model.respond(
            hand, aim_inputs(hand, offset, velocity, velocity), rng.standard_normal((1500, 2))
        )
    played_deg = np.degrees(np.arcsin(hand[:, :2]))
    assert set(weapons) == {weapon} and chance.mean() > 0.9
    assert played_deg.std(axis=0) == pytest.approx([spread_deg] * 2, rel=0.1)
    assert played_deg.mean(axis=0) == pytest.approx([lead_deg, 0], abs=0.35 * spread_deg)


def test_falcon_recovers_which_weapon_suits_which_distance():
    rng, network = np.random.default_rng(0), FalconNetwork.empty(2)
    assert network.predict(np.zeros(2), np.arange(2)).tolist() == [1, 1]
    for state, weapon in zip(rng.random((4000, 2)), rng.integers(2, size=4000), strict=True):
        hits = rng.random() < (state[0] if weapon else 1 - state[0])
        network.learn(state, weapon, weapon_reward(state[0], hits, 1, 1), 0.75)
    states = rng.random((200, 1, 2))
    distance = states[..., 0]
    true = (1 + distance) / 2 * np.hstack([1 - distance, distance])
    found = network.predict(states, np.tile([0, 1], (200, 1)))
    clear = abs(distance[:, 0] - 0.5) > 0.15
    assert (found.argmax(axis=1) == true.argmax(axis=1))[clear].all()
    assert abs(found - true).mean() < 0.08 and len(network.actions) < 80


def test_sarsa_recovers_the_values_of_a_known_chain():
    """From state 0, mode 2 pays nothing and leads to state 1. All else pays its number and ends the life."""
    rng, rows = np.random.default_rng(0), np.arange(50)
    sarsa = ModeLearner(np.zeros((STATES, 3)), np.zeros((STATES, 3)), len(rows), 0.9)
    for _ in range(400):
        onward = (sarsa.state == 0) & (sarsa.mode == 2)
        sarsa.reward = np.where(onward, 0, (1 + sarsa.state) * sarsa.mode).astype(float)
        sarsa.choose(rows, np.where(sarsa.state < 0, 0, np.where(onward, 1, -1)), 0.3, True, rng)
    # It is on-policy, so the worth of state 1 counts the slips of exploration: Q-learning would find 3.6.
    assert sarsa.values[:2] == pytest.approx(np.array([[0, 1, 0.9 * 3.4], [0, 2, 4]]), abs=0.15)

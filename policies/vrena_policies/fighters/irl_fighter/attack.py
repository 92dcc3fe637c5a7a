"""The attack policy: 12 states of health and distance, 4 actions, and a reward that explains the choices."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linprog

from vrena_env.arena.combat import WEAPONS
from vrena_env.arena.physics import TICK_S
from vrena_policies.fighters.encounters import Encounters, spells
from vrena_policies.navigators.imitation.ng_russell import TOLERANCE

HEALTHS, DISTANCES_M = (30, 60, 90), (10.0, 20.0)
STATES = (len(HEALTHS) + 1) * (len(DISTANCES_M) + 1)
ACTIONS = "shoot and move", "shoot", "move", "stand"
SHOOTS, MOVES = np.array([True, True, False, False]), np.array([True, False, True, False])
WINDOW_TICKS = 12
_MOVING_MPS = 1.5
_RELOAD_TICKS = np.array([round(weapon.interval_s / TICK_S) for weapon in WEAPONS])
_LEAST_MARGIN, _HABIT_COST = 0.01, 1000.0


def state_of(health: np.ndarray, distance_m: np.ndarray) -> np.ndarray:
    """The paper's number for the state, less one."""
    return (len(DISTANCES_M) + 1) * np.digitize(health, HEALTHS) + np.digitize(distance_m, DISTANCES_M)


def count(lives: Sequence[Encounters]) -> tuple[np.ndarray, np.ndarray]:
    """How often each action was taken in each state, (12, 4), and each state followed, (12, 4, 12)."""
    choices, outcomes = np.zeros((STATES, len(ACTIONS)), int), np.zeros((STATES, len(ACTIONS), STATES), int)
    for life in lives:
        states, rows = state_of(life["health"], life.distance_m), np.arange(len(life.run))[:, None]
        # A player who clicks for each shot is still shooting while the weapon reloads.
        ready = np.maximum.accumulate(life["shot"] * (rows + _RELOAD_TICKS[life["weapon"]]))
        shooting = (life["trigger"] | (rows < ready)).any(axis=1)
        moving = np.linalg.norm(life["velocity"], axis=1) > _MOVING_MPS
        for spell in spells(life.fighting):
            windows = spell[: len(spell) - len(spell) % WINDOW_TICKS].reshape(-1, WINDOW_TICKS)
            state = states[windows[:, 0]]
            action = 2 * (shooting[windows].mean(axis=1) < 0.5) + (moving[windows].mean(axis=1) < 0.5)
            np.add.at(choices, (state, action), 1)
            np.add.at(outcomes, (state[:-1], action[:-1], state[1:]), 1)
    return choices, outcomes


def commonest(choices: np.ndarray) -> np.ndarray:
    """The action that each state saw most. Ties and unseen states go by the commonest action of all."""
    return (choices + choices.sum(axis=0) / (choices.sum() + 1)).argmax(axis=1)


def transitions(outcomes: np.ndarray) -> np.ndarray:
    """Chances from counts. An action that no one tried in a state leads where the others did."""
    pooled = outcomes.sum(axis=1) + np.eye(STATES)
    smoothed = outcomes + (pooled / pooled.sum(axis=1, keepdims=True))[:, None]
    return smoothed / smoothed.sum(axis=2, keepdims=True)


def explain(
    chances: np.ndarray, shown: np.ndarray, discount: float, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Ng and Russell's linear program: a reward within ±1 for each state, under which `shown` is optimal.

    Often no reward of states alone can do that. So each state also has a habit, a cost on the other actions,
    which is zero wherever it can be.
    """
    states, one = np.arange(len(shown)), np.eye(len(shown))
    state, rival = np.nonzero(np.arange(chances.shape[1]) != shown[:, None])
    worth = np.linalg.inv(one - discount * chances[states, shown])
    leads, none = discount * (chances[state, shown[state]] - chances[state, rival]) @ worth, 0 * one
    # The variables are the rewards, the habits, the margins, and the rewards' sizes.
    constraints = np.block(
        [[-leads, -one[state], one[state], none[state]], [one, none, none, -one], [-one, none, none, -one]]
    )
    limits = (-1, 1), (0, None), (_LEAST_MARGIN, None), (0, 1)
    solution = linprog(
        np.repeat([0, _HABIT_COST, -1, penalty], len(states)),
        A_ub=constraints,
        b_ub=np.zeros(len(constraints)),
        bounds=[limit for limit in limits for _ in states],
    )
    rewards, habits, *_ = np.split(solution.x, 4)
    return rewards, habits


def best_actions(chances: np.ndarray, rewards: np.ndarray, discount: float) -> np.ndarray:
    """Value iteration, with a reward for each state and action."""
    values, change = np.zeros(len(rewards)), np.inf
    while change > TOLERANCE * (1 - discount):
        improved = (rewards + discount * chances @ values).max(axis=1)
        values, change = improved, abs(improved - values).max()
    return (rewards + discount * chances @ values).argmax(axis=1)

"""Ng and Russell, "Algorithms for Inverse Reinforcement Learning", for small deterministic worlds.

A world is a table `moves` of shape (states, actions): the state to which each action leads.
"""

import numpy as np
from scipy.optimize import linprog

TOLERANCE = 1e-4


def infer_reward(
    moves: np.ndarray, policy: np.ndarray, discount: float, penalty: float, least_margin: float = 0.0
) -> np.ndarray:
    """Find a reward within ±1 for each state, under which `policy` is optimal by the widest margins.

    It maximises the sum over states of the lead of the chosen action on the next best, less `penalty`
    times the sum of the rewards' sizes. Without a `least_margin`, the two may tie in some states.
    """
    states = len(moves)
    identity = np.eye(states)
    chosen = moves[np.arange(states), policy]
    reward_to_value = np.linalg.inv(identity - discount * identity[chosen])
    # An action that leads where the chosen one does is no rival, and would pin the margin to zero.
    pairs = np.argwhere(moves != chosen[:, None])
    state, rival = np.unique(np.column_stack([pairs[:, 0], moves[tuple(pairs.T)]]), axis=0).T
    leads = reward_to_value[chosen[state]] - reward_to_value[rival]
    zeros = np.zeros((states, states))
    # The variables are the rewards, the margins, and the rewards' sizes.
    constraints = np.block(
        [[-leads, identity[state], zeros[state]], [identity, zeros, -identity], [-identity, zeros, -identity]]
    )
    margins = [
        (least_margin, None) if contested else (0, 0) for contested in np.isin(np.arange(states), state)
    ]
    solution = linprog(
        np.repeat([0, -1, penalty], states),
        A_ub=constraints,
        b_ub=np.zeros(len(constraints)),
        bounds=[(-1, 1)] * states + margins + [(0, 1)] * states,
        method="highs",
    )
    if not solution.success:
        raise ArithmeticError(f"The linear program failed: {solution.message}")
    return solution.x[:states]


def value_iteration(moves: np.ndarray, rewards: np.ndarray, discount: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the optimal values and actions. `rewards` is (states,), or (states, tasks) for many at once."""
    values = rewards
    change = np.inf
    while change > TOLERANCE * max(1, float(np.abs(values).max())):
        improved = rewards + discount * values[moves].max(axis=1)
        change = np.abs(improved - values).max()
        values = improved
    return values, values[moves].argmax(axis=1)

"""A behaviour tree for a batch. A node runs for some rows, and says for which of them it succeeded."""

from collections.abc import Callable

import numpy as np

from vrena_policies.fighters.combatant import View

Node = Callable[[View, np.ndarray], np.ndarray]


def sequence(*children: Node) -> Node:
    """Runs its children in turn until one fails."""

    def run(view: View, rows: np.ndarray) -> np.ndarray:
        for child in children:
            if rows.any():
                rows = child(view, rows)
        return rows

    return run


def selector(*children: Node) -> Node:
    """Tries its children in turn until one succeeds."""

    def run(view: View, rows: np.ndarray) -> np.ndarray:
        left = rows
        for child in children:
            if left.any():
                left = left & ~child(view, left)
        return rows & ~left

    return run


def condition(test: Callable[[View], np.ndarray | bool]) -> Node:
    return lambda view, rows: rows & test(view)


def action(do: Callable[[View, np.ndarray], None]) -> Node:
    def run(view: View, rows: np.ndarray) -> np.ndarray:
        do(view, rows)
        return rows

    return run


def every(ticks: int, child: Node) -> Node:
    """Runs its child now and then, and always succeeds."""

    def run(view: View, rows: np.ndarray) -> np.ndarray:
        if view.tick % ticks == 0:
            child(view, rows)
        return rows

    return run

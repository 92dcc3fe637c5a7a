"""Cases: the decision points of remembered play, in a spatial index."""

import numpy as np
from scipy.spatial import KDTree

from vrena_env.arena.physics import TICK_S
from vrena_policies.navigators.lookup.difficulty import HARDEST

CASE_TICKS = 10
"""Where nothing else happens, a new case begins every 0.2 s."""
_PACE_TICKS = 200
_RANK_NEIGHBOURS = 32
_RANKED_AT_ONCE = 20_000
_READY_TICKS = 15, 50  # A case is ready to fire when its next press is this far ahead.
_NO_PRESS = 1 << 30


def situation(
    position: np.ndarray,
    velocity: np.ndarray,
    distance_m: np.ndarray,
    hooked: np.ndarray,
    anchor: np.ndarray,
    idle_ticks: np.ndarray,
) -> np.ndarray:
    """Build the key that cases are retrieved by, scaled so that a difference of 1 matters like a metre.

    The distance to the goal keeps apart places that are close, but on two sides of a wall.
    """
    ropes = ((anchor - position[:, None]) * hooked[..., None]).reshape(-1, 6)
    idle_s = np.minimum(idle_ticks * TICK_S, 1.0)
    return np.column_stack(
        [0.7 * position, 0.45 * velocity, 0.5 * distance_m, 30.0 * hooked, 0.3 * ropes, 4 * np.sqrt(idle_s)]
    )


def decision_points(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return whether to reconsider at each row, and the first row of each case.

    A case begins where a button or the footing changes, so play without landings yields cases too.
    """
    state = np.column_stack([rows["button"], rows["grounded"]])
    number = np.arange(len(rows))
    changed = _starts_recording(rows) | (state != np.roll(state, 1, axis=0)).any(axis=1)
    ticks_since_change = number - np.maximum.accumulate(number * changed)
    begins = ticks_since_change % CASE_TICKS == 0
    return begins | (rows["rows_left"] == 0), np.flatnonzero(begins & (rows["rows_left"] >= CASE_TICKS))


def can_fire(rows: np.ndarray) -> bool:
    """Whether any case leads to a shot. Improvising needs one."""
    first = _starts_recording(rows)
    has_cases = (rows["rows_left"][first] >= CASE_TICKS)[first.cumsum() - 1]
    return bool((rows["button"].any(axis=1) & (rows["rows_left"] > 0) & has_cases).any())


class Cases:
    """Indexes the cases in recorded rows, by situation and by readiness to fire, and ranks them."""

    def __init__(self, rows: np.ndarray) -> None:
        number = np.arange(len(rows))
        first = _starts_recording(rows)
        self.begins, self.row = decision_points(rows)

        # A case starts from the buttons of the row before, since its own are what it does.
        held = np.roll(rows["button"], 1, axis=0) * ~first[:, None]
        idle_ticks = number - np.maximum.accumulate(number * (first | held.any(axis=1)))
        at = rows[self.row]
        hooked = held[self.row] * rows["hooked"][self.row - 1]
        anchor = rows["target"][self.row - 1]
        keys = situation(
            at["position"], at["velocity"], at["distance_m"], hooked, anchor, idle_ticks[self.row]
        )
        self._index = KDTree(keys)

        pressed = (rows["button"] > held).any(axis=1)
        next_press = np.minimum.accumulate(np.where(pressed, number, _NO_PRESS)[::-1])[::-1]
        to_press = next_press - number
        self.ticks_to_press = np.where(to_press < rows["rows_left"], to_press, _NO_PRESS)
        wait = self.ticks_to_press[self.row]
        free = ~held[self.row].any(axis=1) & (wait < _NO_PRESS)
        ready = free & (wait >= _READY_TICKS[0]) & (wait <= _READY_TICKS[1])
        self._ready = self.row[ready if ready.any() else free]
        self._ready_index = KDTree(_motion(rows["velocity"][self._ready], rows["grounded"][self._ready]))
        self.rank = np.zeros(len(rows), np.float32)
        """From 0 to 10: how a case's pace toward the goal compares with that of the cases around it."""
        self.rank[self.row] = _ranks(rows, self.row)

    def __len__(self) -> int:
        return len(self.row)

    def nearest(self, keys: np.ndarray, count: int) -> np.ndarray:
        """Return the first rows of the `count` cases that are most like each situation."""
        return self.row[_query(self._index, keys, count)]

    def ready_to_fire(self, velocity: np.ndarray, grounded: np.ndarray, count: int) -> np.ndarray:
        """Return cases from anywhere in the arena that move like each player, and fire soon."""
        return self._ready[_query(self._ready_index, _motion(velocity, grounded), count)]


def _starts_recording(rows: np.ndarray) -> np.ndarray:
    """Whether each row is the first of its recording."""
    return np.append(True, rows["rows_left"][:-1] == 0)


def _query(index: KDTree, keys: np.ndarray, count: int) -> np.ndarray:
    """Return about the `count` nearest points to each key, with repeats if the index has fewer."""
    return index.query(keys, np.arange(count) % index.n + 1, eps=0.3)[1]


def _motion(velocity: np.ndarray, grounded: np.ndarray) -> np.ndarray:
    return np.column_stack([velocity, 5.0 * grounded])


def _ranks(rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Rank each case from 0 to 10 by its pace toward the goal, among the cases around it."""
    ticks = np.minimum(rows["rows_left"][starts], _PACE_TICKS)
    pace = (rows["distance_m"][starts] - rows["distance_m"][starts + ticks]) / ticks
    places = np.column_stack([rows["position"][starts], 0.45 * rows["velocity"][starts]])
    index = KDTree(places)
    ranks = np.empty(len(starts))
    for start in range(0, len(starts), _RANKED_AT_ONCE):
        some = slice(start, start + _RANKED_AT_ONCE)
        others = pace[_query(index, places[some], _RANK_NEIGHBOURS)]
        own = pace[some, None]
        ranks[some] = HARDEST * ((others < own).mean(axis=1) + (others == own).mean(axis=1) / 2)
    return ranks

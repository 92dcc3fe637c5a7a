"""The cases of a walking `casebased` bot: people's calm play, tick by tick, in their own frame.

In the player's own frame a case is not tied to the place where it was played, and it can be mirrored. A few
minutes of log so hold a fitting case for almost any situation.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import label, maximum_filter1d, minimum_filter1d, uniform_filter1d

from vrena_env.arena.physics import TICK_S, Physics
from vrena_env.locomotion.walking.observation import to_own_frame
from vrena_env.locomotion.walking.recovery import RecoveredWalk
from vrena_env.locomotion.walking.walker import heading_of, wrapped

ROW = np.dtype(
    [
        ("position", "f4", 3),
        ("velocity", "f4", 3),
        ("yaw", "f4"),
        ("pitch", "f4"),
        ("grounded", "?"),
        ("jump", "?"),
        ("rows_left", "i4"),
    ]
)
"""One tick of play, as a bot stores it."""
MOVE = np.dtype(
    [
        ("velocity", "f4", 2),  # To the right and ahead, before the tick.
        ("wanted", "f4", 2),  # And after it, in the same frame.
        ("turn", "f4", 2),  # The cosine and the sine.
        ("position", "f4", 3),  # Before the tick, as are the next two.
        ("heading", "f4", 2),
        ("pitch", "f4"),
        ("nod", "f4"),
        ("rows_left", "i4"),
        ("grounded", "?"),
        ("jump", "?"),
    ],
    align=True,
)
"""One tick of play, as a bot repeats it."""
SHORTEST_TICKS = 30
"""A case is the start of at least this much play."""
MOST_CASES = 40_000
CUES = 7
_LEAST_STRIDE = 3
_TREND_TICKS = 4
_CAMPING_TICKS = 150
_CAMPING_M = 2.0
_NOWHERE_M = 1e7


class WalkCases(NamedTuple):
    moves: np.ndarray
    """A `MOVE` for each row, and then for each row's mirror image."""
    starts: np.ndarray
    """Each case's first move."""
    cues: np.ndarray
    """(CUES, cases): the state of the body and the view that each case starts from, from `cue_scales`."""
    places: np.ndarray
    """(5, cases): the position and the heading that it starts from. A mirrored case has no place."""
    idleness: np.ndarray
    """1 for a case that stays where it is, down to 0 for one that leaves within a second."""
    handicaps: np.ndarray
    """What each case costs before anything else is counted."""


def calm_stretches(walk: RecoveredWalk) -> Iterator[np.ndarray]:
    """The rows of each stretch of a walk in which nothing shoves the player, and the player does not camp."""
    spread_m = maximum_filter1d(walk.position, _CAMPING_TICKS, 0) - minimum_filter1d(
        walk.position, _CAMPING_TICKS, 0
    )
    camps = maximum_filter1d(np.linalg.norm(spread_m, axis=1) < _CAMPING_M, _CAMPING_TICKS // 2)
    stretches, count = label(walk.calm & ~camps)
    for number in range(1, count + 1):
        ticks = np.flatnonzero(stretches == number)
        if len(ticks) > SHORTEST_TICKS:
            rows = np.zeros(len(ticks), ROW)
            for name in "position", "velocity", "pitch", "grounded", "jump":
                rows[name] = getattr(walk, name)[ticks]
            rows["yaw"] = wrapped(walk.yaw[ticks])
            rows["rows_left"] = np.arange(len(ticks))[::-1]
            yield rows


def cue_scales(physics: Physics) -> np.ndarray:
    """The difference in each cue that costs 1: velocity right, ahead and up; footing; turn; pitch; nod."""
    speed = 0.2 * physics.run_speed_mps
    climb = 0.4 * max(physics.jump_speed_mps, 1.0)
    return np.array(
        [speed, speed, climb, 0.6, np.radians(90) * TICK_S, np.radians(7), np.radians(40) * TICK_S]
    )


def cases_of(rows: np.ndarray, physics: Physics) -> WalkCases:
    following = np.arange(len(rows)) + (rows["rows_left"] > 0)
    turn = wrapped(rows["yaw"][following] - rows["yaw"])
    moves = np.zeros(len(rows), MOVE)
    for name in "position", "pitch", "rows_left", "grounded", "jump":
        moves[name] = rows[name]
    moves["velocity"] = to_own_frame(rows["velocity"], rows["yaw"])
    moves["wanted"] = to_own_frame(rows["velocity"][following], rows["yaw"])
    moves["turn"] = np.column_stack([np.cos(turn), np.sin(turn)])
    moves["nod"] = rows["pitch"][following] - rows["pitch"]
    moves["heading"] = heading_of(rows["yaw"])
    mirrored = moves.copy()
    mirrored["position"] = _NOWHERE_M
    mirrored["velocity"][:, 0] *= -1
    mirrored["wanted"][:, 0] *= -1
    mirrored["turn"][:, 1] *= -1

    usable = np.flatnonzero(rows["rows_left"] >= SHORTEST_TICKS)
    starts = usable[:: max(_LEAST_STRIDE, -(-2 * len(usable) // MOST_CASES))]
    turning, nodding = uniform_filter1d([turn, moves["nod"]], _TREND_TICKS)
    state = (
        moves["velocity"],
        rows["velocity"][:, 1],
        rows["grounded"],
        turning,
        rows["pitch"],
        nodding,
    )
    cues = np.column_stack(state)[starts] / cue_scales(physics)
    later = starts + np.minimum(rows["rows_left"][starts], round(1 / TICK_S))
    moved_m = np.linalg.norm(rows["position"][later] - rows["position"][starts], axis=1)
    idleness = (1 - moved_m / (0.4 * physics.run_speed_mps)).clip(0)
    moves = np.concatenate([moves, mirrored])
    starts = np.concatenate([starts, starts + len(rows)])
    return WalkCases(
        moves=moves,
        starts=starts,
        cues=np.vstack([cues, cues * (-1, 1, 1, 1, -1, 1, 1)]).T.astype(np.float32, order="C"),
        places=np.vstack([moves["position"][starts].T, moves["heading"][starts].T]).copy(),
        idleness=np.tile(idleness, 2).astype(np.float32),
        handicaps=np.zeros(len(starts), np.float32),
    )

"""The four patterns by which the thesis's respondents spotted its bots (Altundaş 2018, section 8.2).

Each detector needs only a recording and its arena, so it treats people and bots alike. People show these
patterns too, so a bot's rate means something only beside the rate of the play that it should resemble.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.queries import can_see
from vrena_env.recording.loading import RecordingsLike, arena_of, iter_recordings
from vrena_env.recording.recording import Recording
from vrena_env.recording.sampling import between, held, step_s
from vrena_env.storage.errors import InputError
from vrena_policies.navigators.directions import angle_deg, forward, length, unit

LONGEST_S = 86_400.0
SWAY_M = 0.2
SWAY_S = 0.2
OBSTACLE_M = 3.0
SNAP_DEG = 5.0
SNAP_BEFORE_S = 0.1
_COARSEST_FOR_SNAPS_S = 0.05
_ON_SURFACE_M = 0.25  # A head that sees a surface this near to an anchor sees the anchor.


class Occurrences(NamedTuple):
    """How often a pattern showed, out of how many shots, seconds or minutes."""

    seen: float = 0.0
    out_of: float = 0.0

    @property
    def rate(self) -> float:
        """The rate, or NaN if the recording could not have shown the pattern."""
        return self.seen / self.out_of if self.out_of else float("nan")


def sways(recording: Recording, arena: Arena) -> Occurrences:
    """How often in a minute the head slides to a new place over the body, while no hook is held."""
    if recording.head_position is None or recording.duration_s < SWAY_S:
        return Occurrences()
    time = recording.time
    lag = round(SWAY_S / TICK_S)
    times = np.arange(time[0], time[-1] + TICK_S / 2, TICK_S)
    offset = between(time, (recording.head_position - recording.position)[:, [0, 2]], times)
    sliding = length(offset[lag:] - offset[:-lag]) > SWAY_M
    if recording.hooked is not None:
        free = held(time, recording.hooked, times).sum(axis=1) == 0
        sliding &= free[lag:] | free[:-lag]
    starts = np.diff(np.flatnonzero(sliding), prepend=-np.inf) > lag
    return Occurrences(float(starts.sum()), recording.duration_s / 60)


def inside_walls(recording: Recording, arena: Arena) -> Occurrences:
    """The share of the time for which a surface lies between the body's centre and its head or a hand."""
    parts = [each for each in (recording.head_position, recording.hand_position) if each is not None]
    if not parts:
        return Occurrences()
    places = np.hstack([part.reshape(len(recording), -1, 3) for part in parts])
    inside = (~can_see(arena, recording.position[:, None], places, margin_m=0.02)).max(axis=1)
    return Occurrences(float(np.diff(recording.time) @ inside[:-1]), recording.duration_s)


def blind_shots(recording: Recording, arena: Arena) -> Occurrences:
    """The share of caught shots that were aimed at a point out of sight.

    A hook holds the first surface on its way. So such a shot either catches the obstacle in front of the
    player, or gets past it from the hand to an anchor that the head cannot see.
    """
    if recording.button is None or recording.hooked is None or recording.anchor is None:
        return Occurrences()
    caught = recording.presses() & recording.hooked
    caught[0] = False  # A hook that is held on the first row was fired earlier.
    rows, hands = np.nonzero(caught)
    eyes = recording.head_position
    if eyes is None:
        eyes = recording.position + np.array([0, arena.physics.eye_m, 0])
    eyes = eyes[rows]
    anchors = recording.anchor[rows, hands]
    blind = (length(anchors - eyes) < OBSTACLE_M) | ~can_see(arena, eyes, anchors, _ON_SURFACE_M)
    return Occurrences(float(blind.sum()), len(rows))


def aim_snaps(recording: Recording, arena: Arena) -> Occurrences:
    """The share of shots for which the hand jumps, as it fires or just before.

    A hand that aims slows down as it nears its target. One that snaps turns much further in one tick than
    in the tick before. A log with fewer than 20 rows a second cannot show that.
    """
    time = recording.time
    if recording.button is None or recording.hand_rotation is None or step_s(time) > _COARSEST_FOR_SNAPS_S:
        return Occurrences()
    rows, hands = np.nonzero(recording.presses() & (time > time[0])[:, None])
    ticks_before = np.arange(round(SNAP_BEFORE_S / TICK_S) + 1, -1, -1)
    times = time[rows, None] - TICK_S * ticks_before
    both_hands = between(time, forward(unit(recording.hand_rotation)), times)
    pointing = both_hands[np.arange(len(rows)), :, hands]
    turns_deg = angle_deg(pointing[:, 1:], pointing[:, :-1])
    snapped = (np.diff(turns_deg, axis=1) > SNAP_DEG).any(axis=1)
    return Occurrences(float(snapped.sum()), len(rows))


DETECTORS: dict[str, Callable[[Recording, Arena], Occurrences]] = {
    "sways_per_min": sways,
    "inside_walls_share": inside_walls,
    "blind_shot_share": blind_shots,
    "aim_snap_share": aim_snaps,
}


def count_giveaways(recording: Recording, arena: Arena) -> dict[str, Occurrences]:
    """Run every detector on one recording."""
    if recording.duration_s > LONGEST_S:
        raise InputError(
            f"{recording.name} lasts {recording.duration_s:.3g} s, which is over a day. "
            "Check that its time is in seconds, or split it at its pauses."
        )
    return {name: detect(recording, arena) for name, detect in DETECTORS.items()}


def giveaway_rates(recordings: RecordingsLike, *, arena: ArenaLike | None = None) -> dict[str, float]:
    """Measure each giveaway's rate over all of the play. It is NaN if the recordings lack its channels.

    Args:
        recordings: The play to measure, as files, folders or recordings.
        arena: The arena that it was played in. By default it is the one that the recordings name.
    """
    totals = np.zeros((len(DETECTORS), 2))
    for run in iter_recordings(recordings):
        arena = arena_of([run], arena)
        totals += np.array(list(count_giveaways(run, arena).values()))
    return {name: Occurrences(*total).rate for name, total in zip(DETECTORS, totals.tolist(), strict=True)}

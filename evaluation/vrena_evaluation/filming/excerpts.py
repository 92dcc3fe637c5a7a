"""Which part of a recording to film."""

from collections.abc import Sequence

from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError

_LEAD_IN_S = 1.5


def following(recordings: Sequence[Recording], slot: int) -> list[Recording]:
    """The same recordings, with the lives of each match replaced by one slot's whole match."""
    followed = []
    matches = set()
    for recording in recordings:
        if not recording.match_mode:
            followed.append(recording)
        elif (match := recording.need_match().match) not in matches:
            matches.add(match)
            followed.append(match.follow(slot))
    return followed


def excerpt(recording: Recording, start_s: float = 0.0, duration_s: float | None = None) -> Recording:
    """The rows from `start_s` after the first one, for `duration_s` or to the end."""
    elapsed = recording.time - recording.time[0]
    end_s = float("inf") if duration_s is None else start_s + duration_s
    kept = (elapsed >= start_s - 1e-9) & (elapsed <= end_s + 1e-9)
    if not kept.any():
        raise InputError(
            f"{recording.name} lasts {recording.duration_s:.1f} s, and has nothing at {start_s:g} s. "
            "Give an earlier --start, or more --max-seconds."
        )
    return recording[kept]


def highlight(recording: Recording, duration_s: float) -> Recording:
    """The part to show, where a clip is too short for all of it."""
    return excerpt(recording, highlight_start_s(recording, duration_s), duration_s)


def highlight_start_s(recording: Recording, duration_s: float) -> float:
    """A run is shown from its start. A life may be long and quiet, so it is shown from its first fight."""
    if not recording.match_mode:
        return 0.0
    life = recording.need_match()
    match = life.match
    is_enemy = match.sides != match.sides[life.slot]
    sees_enemy = (match["sees"][life.ticks, life.slot, : match.info.slots] & is_enemy).any(axis=1)
    first_s = float(life.time[sees_enemy.argmax()] - life.time[0])
    return max(min(first_s - _LEAD_IN_S, life.duration_s - duration_s), 0.0)

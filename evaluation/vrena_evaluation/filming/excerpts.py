"""Which part of a recording to film."""

from collections.abc import Sequence

from vrena_env.recording.match import MatchRun
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError

_LEAD_IN_S = 1.5


def following(recordings: Sequence[Recording], slot: int) -> list[Recording]:
    """The same recordings, with the lives of each match replaced by one slot's whole match."""
    wholes = dict.fromkeys(each.match if isinstance(each, MatchRun) else each for each in recordings)
    return [each if isinstance(each, Recording) else each.follow(slot) for each in wholes]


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
    if not isinstance(recording, MatchRun):
        return 0.0
    match, slot = recording.match, recording.slot
    enemies = match["sees"][recording.ticks, slot, : match.info.slots] & (match.sides != match.sides[slot])
    first_s = float(recording.time[enemies.any(axis=1).argmax()] - recording.time[0])
    return max(min(first_s - _LEAD_IN_S, recording.duration_s - duration_s), 0.0)

"""Which part of a recording to show, where a clip is too short for all of it."""

from vrena_env.match.recording import MatchRun
from vrena_env.recording.recording import Recording

_LEAD_IN_S = 1.5


def highlight_start_s(recording: Recording, duration_s: float) -> float:
    """A run is shown from its start. A life may be long and quiet, so it is shown from its first fight."""
    if not isinstance(recording, MatchRun):
        return 0.0
    match, slot = recording.match, recording.slot
    enemies = match["sees"][recording.ticks, slot, : match.info.slots] & (match.sides != match.sides[slot])
    first_s = float(recording.time[enemies.any(axis=1).argmax()] - recording.time[0])
    return max(min(first_s - _LEAD_IN_S, recording.duration_s - duration_s), 0.0)

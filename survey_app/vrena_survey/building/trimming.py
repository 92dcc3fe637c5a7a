"""Which part of each recording a study shows, so that the way it begins and ends gives nothing away.

A game's log is cut at every teleport, and its pieces begin in mid-run. A bot begins at rest on a spawn, and
its recording goes on through teleporters. So each walker is shown in the middle of an unbroken stretch.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.recording.recording import Recording
from vrena_evaluation.filming.animation import without_repeats
from vrena_evaluation.filming.gait import teleport_rows
from vrena_survey.building.candidates import Footage
from vrena_survey.building.selection import ClipSelection
from vrena_survey.building.settings import LEAST_SECONDS, StudySettings


def trim_clips(
    selection: ClipSelection, settings: StudySettings, arena: Arena | None
) -> tuple[ClipSelection, float]:
    """The selection with each lone run cut to the part to show, and the length of the longest clip."""
    rated = [each.footage for each in selection.rated]
    examples = selection.examples
    roaming = False
    if arena and arena.physics.travel == "walk" and any(map(_roams, rated)):
        roaming = True
        rated = [_longest_stretch(each, arena) for each in rated]
        examples = [_longest_stretch(each, arena) for each in examples]

    longest_s = settings.max_seconds
    if settings.match_lengths:
        longest_s = min(longest_s, *(each.duration_s for each in rated))
    rated = [_cut(each, longest_s, from_middle=roaming) for each in rated]
    examples = [_cut(each, longest_s, from_middle=roaming) for each in examples]

    pairs = zip(selection.rated, rated, strict=True)
    clips = [each._replace(footage=footage) for each, footage in pairs]
    return selection._replace(rated=clips, examples=examples), longest_s


def _roams(footage: Footage) -> bool:
    """Whether it is a roam or a piece of a log. A run to a flag or a goal has a start that matters."""
    if not isinstance(footage, Recording) or footage.match_mode:
        return False
    return footage.info.outcome is None or footage.info.notes.get("task") == "roam"


def _longest_stretch(footage: Footage, arena: Arena) -> Footage:
    """The longest part of a lone run that has no teleport, unless that is too short for a clip."""
    if not isinstance(footage, Recording) or footage.match_mode:
        return footage
    run = without_repeats(footage)
    stretches = [run[start:stop] for start, stop in pairwise([0, *teleport_rows(run, arena), len(run)])]
    longest = max(stretches, key=lambda each: each.duration_s)
    return longest if longest.duration_s >= LEAST_SECONDS else footage


def _cut(footage: Footage, duration_s: float, from_middle: bool) -> Footage:
    """A lone run, cut to exactly this length. Ending on a row would cost an irregular log its last frame."""
    if not isinstance(footage, Recording) or footage.match_mode or footage.duration_s <= duration_s:
        return footage
    skipped_s = (footage.duration_s - duration_s) / 2 if from_middle else 0.0
    start_s = footage.time[footage.time <= footage.time[0] + skipped_s][-1]
    end_s = start_s + duration_s
    first, last = np.searchsorted(footage.time, [start_s, end_s])
    part = footage[first : last + 1]
    time = np.minimum(part.time, end_s)
    end_position = [np.interp(end_s, part.time, axis) for axis in part.position.T]
    return replace(part, time=time, position=np.vstack([part.position[:-1], end_position]))

"""Differences between conditions that are not play, and that respondents could learn all the same."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from statistics import median

import numpy as np

from vrena_env.recording.match import MatchRun
from vrena_env.recording.recording import Recording
from vrena_survey.building.casting import Role
from vrena_survey.building.pools import Footage, is_stopped
from vrena_survey.study import reference_truth

_TELLING_AUC = 0.75
_NOTICEABLE_RATIO = 1.15


def leaks(roles: Sequence[Role], longest_s: float) -> list[str]:
    """Hold each policy against the reference. `longest_s` is where the clips are cut."""
    truth = reference_truth([role.clip.truth for role in roles])
    groups: dict[str, list[Footage]] = {}
    for role in roles:
        groups.setdefault(role.clip.policy, []).append(role.footage)
    references = {role.clip.policy for role in roles if role.clip.truth == truth}
    differences = [
        f"{what} could tell {first!r} from {second!r}: {detail}."
        for first, second in combinations(groups, 2)
        if not references or (first in references) != (second in references)
        for what, detail in _differences(groups[first], groups[second], longest_s)
    ]
    return differences + list(
        _copying(groups, {role.clip.fingerprint for role in roles if role.clip.truth == truth})
    )


def _copying(groups: dict[str, list[Footage]], shown: set[str | None]) -> Iterator[str]:
    for name, footage in groups.items():
        recordings = [each for each in footage if isinstance(each, Recording)]
        if seen := shown & {fingerprint for each in recordings for fingerprint in each.info.trained_on}:
            yield (
                f"{name!r} was trained on {len(seen)} of the clips that it is held against, so it can pass "
                "by copying them. Show other recordings."
            )


def _differences(first: list[Footage], second: list[Footage], longest_s: float) -> Iterator[tuple[str, str]]:
    def measured(measure: Callable[[Footage], float]) -> tuple[float, float] | None:
        """The medians, if they differ noticeably and the measure alone sorts most clips rightly."""
        ours, theirs = ([measure(each) for each in side] for side in (first, second))
        auc = (np.sign(np.subtract.outer(ours, theirs)).mean() + 1) / 2
        medians = median(ours), median(theirs)
        telling = max(auc, 1 - auc) >= _TELLING_AUC and max(medians) > _NOTICEABLE_RATIO * min(medians)
        return medians if telling else None

    if lengths := measured(lambda each: min(each.duration_s, longest_s)):
        yield "Length", "{:.1f} s against {:.1f} s. Set match_lengths to cut them alike".format(*lengths)
    if rates := measured(_rate_hz):
        yield "Sampling rate", "{:.0f} Hz against {:.0f} Hz. Record both at one rate".format(*rates)
    stopped = sum(map(is_stopped, first)), sum(map(is_stopped, second))
    if any(stopped) and not all(stopped):
        yield "Giving up", "{} stopped runs against {}. Build without --keep-stopped".format(*stopped)
    for what, trait in _TRAITS:
        ours, theirs = ({value for each in side if (value := trait(each))} for side in (first, second))
        if ours and theirs and not ours & theirs:
            yield what, f"{' or '.join(sorted(ours))} against {' or '.join(sorted(theirs))}"


def _rate_hz(footage: Footage) -> float:
    if not isinstance(footage, Recording):
        return footage.fps
    steps = np.diff(footage.time)
    return float(1 / np.median(steps[steps > 0]))


def _device(footage: Footage) -> str | None:
    return footage.info.device if isinstance(footage, Recording) else None


def _tracking(footage: Footage) -> str | None:
    """A policy has no device, but shows like one: its head and hands are its own, or the body model's."""
    if not isinstance(footage, Recording):
        return None
    channels = {"head": footage.head_rotation, "hands": footage.hand_position}
    own = [
        part for part, poses in channels.items() if poses is not None and part not in footage.info.modelled
    ]
    return f"own {' and '.join(own)}" if own else "a modelled body"


def _game(footage: Footage) -> str | None:
    if isinstance(footage, MatchRun):
        return footage.match.info.mode
    return "a run to the flag" if isinstance(footage, Recording) else None


def _picture(footage: Footage) -> str:
    return "filmed here" if isinstance(footage, Recording) else "{}x{} video".format(*footage.size)


_TRAITS: list[tuple[str, Callable[[Footage], str | None]]] = [
    ("The input device", _device),
    ("What the input device tracks", _tracking),
    ("The game", _game),
    ("The picture", _picture),
]

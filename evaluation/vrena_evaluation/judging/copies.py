"""How much of one side's play repeats the other's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from vrena_env.recording.recording import Recording
from vrena_env.recording.sampling import between
from vrena_policies.directions import forward, length, unit

SPAN_S = 1.5
_KEYS_S = np.linspace(0, SPAN_S, 6)
_ORIGINALS_EVERY_S, _SUSPECTS_EVERY_S = 0.02, 0.25
_TREE_ROWS = 200_000


class _Trace(NamedTuple):
    channel: str
    within: float
    """The root-mean-square distance at which two spans are the same."""
    least_change: float
    """Spans that change less match by chance."""


_PATH = _Trace("position", within=0.2, least_change=3.0)
_GAZE = _Trace("head_rotation", within=np.radians(0.75), least_change=np.radians(15))


class Copies(NamedTuple):
    share: float
    """Of the time in which the candidate moves or looks around."""
    twins: dict[int, int]
    """For each of its recordings that is mostly a copy of one in the reference, that one's number."""


def find_copies(reference: Sequence[Recording], candidate: Sequence[Recording]) -> Copies:
    """A span of 1.5 s is a copy if its path, or its gaze, is that of some span of the reference."""
    counts = [len(_starts(run, _SUSPECTS_EVERY_S)) for run in candidate]
    source, telling = np.full(sum(counts), -1), np.zeros(sum(counts), bool)
    for trace in _PATH, _GAZE:
        if not sum(counts) or any(getattr(run, trace.channel) is None for run in (*reference, *candidate)):
            continue
        suspects = np.vstack([_spans(run, trace, _SUSPECTS_EVERY_S) for run in candidate])
        changes = _changes(suspects, trace)
        telling |= changes
        for tree, owners in _trees(reference, trace):
            asked = np.flatnonzero(changes & (source < 0))
            gaps, nearest = tree.query(
                suspects[asked], distance_upper_bound=trace.within * len(_KEYS_S) ** 0.5
            )
            source[asked[np.isfinite(gaps)]] = owners[nearest[np.isfinite(gaps)]]
    twins = {}
    for number, spans in enumerate(np.split(np.arange(len(source)), np.cumsum(counts)[:-1])):
        votes = np.bincount(source[spans] + 1, minlength=2)[1:]
        if votes.max() > telling[spans].sum() / 2:
            twins[number] = int(votes.argmax())
    return Copies(float((source >= 0).sum() / max(telling.sum(), 1)), twins)


def _trees(runs: Sequence[Recording], trace: _Trace) -> Iterator[tuple[KDTree, np.ndarray]]:
    """The reference a part at a time, so that any amount of it fits in memory."""
    spans, owners = [], []
    for number, run in enumerate(runs):
        spans.append(_spans(run, trace, _ORIGINALS_EVERY_S))
        owners += [number] * len(spans[-1])
        if owners and (len(owners) > _TREE_ROWS or number == len(runs) - 1):
            yield KDTree(np.vstack(spans), leafsize=32, balanced_tree=False), np.array(owners)
            spans, owners = [], []


def _starts(run: Recording, every_s: float) -> np.ndarray:
    """Times at which a span can begin. Those in a long pause of the log are left out."""
    seconds = np.unique(np.floor(run.time - run.time[0]))
    starts = run.time[0] + (seconds[:, None] + np.arange(0, 1 - 1e-9, every_s)).ravel()
    return starts[starts + SPAN_S <= run.time[-1]]


def _spans(run: Recording, trace: _Trace, every_s: float) -> np.ndarray:
    values = run.position if trace is _PATH else forward(unit(run.need(trace.channel)))
    return between(run.time, values, _starts(run, every_s)[:, None] + _KEYS_S).reshape(-1, 3 * len(_KEYS_S))


def _changes(spans: np.ndarray, trace: _Trace) -> np.ndarray:
    keys = spans.reshape(len(spans), -1, 3)
    changes = length(keys - keys[:, :1]).max(axis=1) > trace.least_change
    # A gaze that only turns from side to side has too little shape not to match by chance.
    return changes & (np.ptp(keys[..., 1], axis=1) > 3 * trace.within) if trace is _GAZE else changes

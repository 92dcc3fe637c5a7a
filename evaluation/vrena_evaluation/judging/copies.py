"""How much of one side's play repeats the other's."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from vrena_env.recording.loading import RecordingsLike
from vrena_env.recording.recording import Recording
from vrena_env.recording.sampling import between
from vrena_evaluation.judging.corpus import Corpus
from vrena_policies.navigators.directions import forward, length, unit

SPAN_S = 1.5
_KEYS_S = np.linspace(0, SPAN_S, 6)
_ORIGINALS_EVERY_S, _SUSPECTS_EVERY_S = 0.02, 0.25
_MOST_SUSPECTS = 50_000
"""With more play than that they lie further apart, until they no longer overlap."""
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


class CopyFinder:
    """A span of 1.5 s is a copy if its path, or its gaze, is that of some span of the reference.

    It takes all of the candidate's recordings in turn, and then the reference's.
    """

    def __init__(self, reference: Corpus, candidate: Corpus) -> None:
        outlines = [*reference.outlines, *candidate.outlines]
        self._searches = [
            _Search(trace)
            for trace in (_PATH, _GAZE)
            if all(trace.channel in each.channels for each in outlines)
        ]
        wanted = math.ceil(candidate.duration_s / _SUSPECTS_EVERY_S / _MOST_SUSPECTS)
        self._stride = min(max(wanted, 1), round(SPAN_S / _SUSPECTS_EVERY_S))
        self._counts: list[int] = []

    def add_candidate(self, number: int, run: Recording) -> None:
        starts = _starts(run, _SUSPECTS_EVERY_S)[number % self._stride :: self._stride]
        self._counts.append(len(starts))
        for search in self._searches:
            search.add_suspects(_spans(run, search.trace, starts))

    def add_reference(self, number: int, run: Recording) -> None:
        starts = _starts(run, _ORIGINALS_EVERY_S)
        for search in self._searches:
            search.add_originals(number, _spans(run, search.trace, starts))

    def copies(self) -> Copies:
        source, telling = np.full(sum(self._counts), -1), np.zeros(sum(self._counts), bool)
        for search in self._searches:
            search.match()
            source, telling = np.where(source < 0, search.source, source), telling | search.telling
        twins = {}
        for number, spans in enumerate(np.split(np.arange(len(source)), np.cumsum(self._counts)[:-1])):
            originals, votes = np.unique(source[spans][source[spans] >= 0], return_counts=True)
            if votes.max(initial=0) > telling[spans].sum() / 2:
                twins[number] = int(originals[votes.argmax()])
        return Copies(float((source >= 0).sum() / max(telling.sum(), 1)), twins)


def find_copies(reference: RecordingsLike, candidate: RecordingsLike) -> Copies:
    """What a `CopyFinder` finds, without the rest of the judge."""
    originals, suspects = Corpus(reference), Corpus(candidate)
    finder = CopyFinder(originals, suspects)
    for number, run in enumerate(suspects):
        finder.add_candidate(number, run)
    for number, run in enumerate(originals):
        finder.add_reference(number, run)
    return finder.copies()


class _Search:
    """One trace's suspects, sought in a part of the reference at a time, so that any amount of it fits."""

    def __init__(self, trace: _Trace) -> None:
        self.trace = trace
        self._suspects: list[np.ndarray] = []
        self._originals: list[np.ndarray] = []
        self._owners: list[int] = []

    @cached_property
    def suspects(self) -> np.ndarray:
        return np.vstack(self._suspects)

    @cached_property
    def telling(self) -> np.ndarray:
        return _changes(self.suspects, self.trace)

    @cached_property
    def source(self) -> np.ndarray:
        """For each suspect, the number of the recording that it repeats, or −1."""
        return np.full(len(self.suspects), -1)

    def add_suspects(self, spans: np.ndarray) -> None:
        self._suspects.append(spans)

    def add_originals(self, number: int, spans: np.ndarray) -> None:
        self._originals.append(spans)
        self._owners += [number] * len(spans)
        if len(self._owners) > _TREE_ROWS:
            self.match()

    def match(self) -> None:
        asked = np.flatnonzero(self.telling & (self.source < 0))
        if self._owners and len(asked):
            tree = KDTree(np.vstack(self._originals), leafsize=32, balanced_tree=False)
            within = self.trace.within * len(_KEYS_S) ** 0.5
            gaps, nearest = tree.query(self.suspects[asked], distance_upper_bound=within)
            self.source[asked[np.isfinite(gaps)]] = np.array(self._owners)[nearest[np.isfinite(gaps)]]
        self._originals, self._owners = [], []


def _starts(run: Recording, every_s: float) -> np.ndarray:
    """Times at which a span can begin. Those in a long pause of the log are left out."""
    seconds = np.unique(np.floor(run.time - run.time[0]))
    starts = run.time[0] + (seconds[:, None] + np.arange(0, 1 - 1e-9, every_s)).ravel()
    return starts[starts + SPAN_S <= run.time[-1]]


def _spans(run: Recording, trace: _Trace, starts: np.ndarray) -> np.ndarray:
    values = run.position if trace is _PATH else forward(unit(run.need(trace.channel)))
    return between(run.time, values, starts[:, None] + _KEYS_S).reshape(-1, 3 * len(_KEYS_S))


def _changes(spans: np.ndarray, trace: _Trace) -> np.ndarray:
    keys = spans.reshape(-1, len(_KEYS_S), 3)
    changes = length(keys - keys[:, :1]).max(axis=1) > trace.least_change
    # A gaze that only turns from side to side has too little shape not to match by chance.
    return changes & (np.ptp(keys[..., 1], axis=1) > 3 * trace.within) if trace is _GAZE else changes

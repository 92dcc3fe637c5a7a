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
_SAMPLE_TIMES_S = np.linspace(0, SPAN_S, 6)
_REFERENCE_EVERY_S = 0.02
_CANDIDATE_EVERY_S = 0.25
_MOST_CANDIDATE_SPANS = 50_000
"""With more play than that, the candidate's spans lie further apart, until they no longer overlap."""
_TREE_ROWS = 200_000
_NO_SOURCE = -1


class _Criterion(NamedTuple):
    """When two spans of one channel count as the same."""

    channel: str
    tolerance: float
    """The largest root-mean-square distance between them."""
    least_change: float
    """Spans that change less than this are left out, since they would match by chance."""


_PATH = _Criterion("position", tolerance=0.2, least_change=3.0)
_GAZE = _Criterion("head_rotation", tolerance=np.radians(0.75), least_change=np.radians(15))


class Copies(NamedTuple):
    """How much of the candidate's play is copied, and from where."""

    share: float
    """The copied share of the time in which the candidate moves or looks around."""
    originals: dict[int, int]
    """For each candidate recording that is mostly a copy of one in the reference, the number of that one."""


class CopyFinder:
    """Finds the candidate's spans of 1.5 s whose path, or whose gaze, is that of a span of the reference.

    Add all of the candidate's recordings first, then the reference's, and then call `copies`.
    """

    def __init__(self, reference: Corpus, candidate: Corpus) -> None:
        outlines = [*reference.outlines, *candidate.outlines]
        self._searches = [
            _SpanSearch(criterion)
            for criterion in (_PATH, _GAZE)
            if all(criterion.channel in each.channels for each in outlines)
        ]
        stride = math.ceil(candidate.duration_s / _CANDIDATE_EVERY_S / _MOST_CANDIDATE_SPANS)
        self._stride = min(max(stride, 1), round(SPAN_S / _CANDIDATE_EVERY_S))
        self._span_counts: list[int] = []

    def add_candidate(self, number: int, run: Recording) -> None:
        starts = _starts(run, _CANDIDATE_EVERY_S)[number % self._stride :: self._stride]
        self._span_counts.append(len(starts))
        for search in self._searches:
            search.add_candidate(_spans(run, search.criterion, starts))

    def add_reference(self, number: int, run: Recording) -> None:
        starts = _starts(run, _REFERENCE_EVERY_S)
        for search in self._searches:
            search.add_reference(number, _spans(run, search.criterion, starts))

    def copies(self) -> Copies:
        span_count = sum(self._span_counts)
        source = np.full(span_count, _NO_SOURCE)
        changing = np.zeros(span_count, bool)
        for search in self._searches:
            search.match()
            source = np.where(source == _NO_SOURCE, search.source, source)
            changing |= search.changing
        copied = source != _NO_SOURCE

        originals = {}
        spans_by_recording = np.split(np.arange(span_count), np.cumsum(self._span_counts)[:-1])
        for number, spans in enumerate(spans_by_recording):
            sources, votes = np.unique(source[spans][copied[spans]], return_counts=True)
            if votes.max(initial=0) > changing[spans].sum() / 2:
                originals[number] = int(sources[votes.argmax()])
        return Copies(float(copied.sum() / max(changing.sum(), 1)), originals)


def find_copies(reference: RecordingsLike, candidate: RecordingsLike) -> Copies:
    """Measure how much of the candidate's play repeats the reference's, without the rest of the judge."""
    reference_corpus = Corpus(reference)
    candidate_corpus = Corpus(candidate)
    finder = CopyFinder(reference_corpus, candidate_corpus)
    for number, run in enumerate(candidate_corpus):
        finder.add_candidate(number, run)
    for number, run in enumerate(reference_corpus):
        finder.add_reference(number, run)
    return finder.copies()


class _SpanSearch:
    """Looks up the candidate's spans in one part of the reference at a time, so that any reference fits."""

    def __init__(self, criterion: _Criterion) -> None:
        self.criterion = criterion
        self._candidate_parts: list[np.ndarray] = []
        self._reference_parts: list[np.ndarray] = []
        self._reference_numbers: list[int] = []

    @cached_property
    def spans(self) -> np.ndarray:
        """All of the candidate's spans."""
        return np.vstack(self._candidate_parts)

    @cached_property
    def changing(self) -> np.ndarray:
        """Whether each span changes enough for a match to mean something."""
        samples = self.spans.reshape(-1, len(_SAMPLE_TIMES_S), 3)
        changing = length(samples - samples[:, :1]).max(axis=1) > self.criterion.least_change
        if self.criterion is _GAZE:
            # A gaze that only turns from side to side has so little shape that it would match by chance.
            changing &= np.ptp(samples[..., 1], axis=1) > 3 * self.criterion.tolerance
        return changing

    @cached_property
    def source(self) -> np.ndarray:
        """For each span, the number of the reference recording that it repeats, as far as is known."""
        return np.full(len(self.spans), _NO_SOURCE)

    def add_candidate(self, spans: np.ndarray) -> None:
        self._candidate_parts.append(spans)

    def add_reference(self, number: int, spans: np.ndarray) -> None:
        self._reference_parts.append(spans)
        self._reference_numbers += [number] * len(spans)
        if len(self._reference_numbers) > _TREE_ROWS:
            self.match()

    def match(self) -> None:
        """Search the reference's spans that were added since the last call, and then forget them."""
        unmatched = np.flatnonzero(self.changing & (self.source == _NO_SOURCE))
        if self._reference_numbers and len(unmatched):
            tree = KDTree(np.vstack(self._reference_parts), leafsize=32, balanced_tree=False)
            radius = self.criterion.tolerance * len(_SAMPLE_TIMES_S) ** 0.5
            distances, nearest = tree.query(self.spans[unmatched], distance_upper_bound=radius)
            found = np.isfinite(distances)
            self.source[unmatched[found]] = np.array(self._reference_numbers)[nearest[found]]
        self._reference_parts = []
        self._reference_numbers = []


def _starts(run: Recording, every_s: float) -> np.ndarray:
    """The times at which a span can begin. Those in a long pause of the log are left out."""
    seconds = np.unique(np.floor(run.time - run.time[0]))
    starts = run.time[0] + (seconds[:, None] + np.arange(0, 1 - 1e-9, every_s)).ravel()
    return starts[starts + SPAN_S <= run.time[-1]]


def _spans(run: Recording, criterion: _Criterion, starts: np.ndarray) -> np.ndarray:
    """A row for each start, with the position or the gaze at each of the span's sample times."""
    values = run.position if criterion is _PATH else forward(unit(run.need(criterion.channel)))
    samples = between(run.time, values, starts[:, None] + _SAMPLE_TIMES_S)
    return samples.reshape(-1, 3 * len(_SAMPLE_TIMES_S))

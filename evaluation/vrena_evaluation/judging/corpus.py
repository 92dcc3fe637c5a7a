"""One side's recordings, of which there may be more than fit in memory."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vrena_env.recording.loading import RecordingsLike, find_recordings, iter_recordings, load_recordings
from vrena_env.recording.match import MatchRun
from vrena_env.recording.recording import Recording, RecordingInfo
from vrena_env.storage.errors import InputError

_MOST_HELD_ROWS = 200_000


class Outline(NamedTuple):
    """What the judge must know of every recording before it looks closely at any."""

    first_row: Recording
    """With the recording's info and name."""
    fingerprint: str
    time: np.ndarray
    channels: tuple[str, ...]
    mode: str | None
    """That of its match, if it is a life in one."""

    @property
    def info(self) -> RecordingInfo:
        return self.first_row.info

    @property
    def name(self) -> str:
        return self.first_row.name

    @property
    def duration_s(self) -> float:
        return float(self.time[-1] - self.time[0])


class Corpus:
    """It holds an outline of each recording. Past the first few, files are read again when they are needed.

    A run that is given twice counts once, since it could be both taught and tested.
    """

    def __init__(self, recordings: RecordingsLike) -> None:
        self._sources: list[Path | Recording] = []
        self._lessons: dict[tuple[str, ...], tuple[str, ...]] = {}
        self.outlines: list[Outline] = []
        room = _MOST_HELD_ROWS
        for source in find_recordings(recordings):
            runs = list(iter_recordings(source))
            self.outlines += map(self._outline, runs)
            room -= sum(map(len, runs))
            self._sources += runs if room >= 0 else [source]
        self._numbers = list(range(len(self.outlines)))
        firsts: dict[object, Outline] = {}
        self._keep(
            [firsts.setdefault((each.fingerprint, each.info.seed), each) is each for each in self.outlines]
        )

    def __iter__(self) -> Iterator[Recording]:
        expected = dict(zip(self._numbers, self.outlines, strict=True))
        for number, run in enumerate(iter_recordings(self._sources)):
            if number in expected:
                if run.fingerprint != expected[number].fingerprint:
                    raise InputError(f"{run.name} changed while it was being judged. Run the judge again.")
                yield run

    @property
    def duration_s(self) -> float:
        return sum(each.duration_s for each in self.outlines)

    @property
    def trained_on(self) -> set[str]:
        """The fingerprints of the recordings that any of its players learned from."""
        return set().union(
            *{id(each.info.trained_on): each.info.trained_on for each in self.outlines}.values()
        )

    @classmethod
    def of_reference(cls, recordings: RecordingsLike) -> "Corpus":
        """If people play in any of its matches, it is without the lives of the bots in them."""
        corpus = cls(recordings)
        if any(each.mode and each.info.source == "human" for each in corpus.outlines):
            corpus._keep([not each.mode or each.info.source == "human" for each in corpus.outlines])
        return corpus

    @classmethod
    def of_candidate(cls, recordings: RecordingsLike, player: str | None) -> "Corpus":
        corpus = cls(recordings)
        players = sorted({each.info.player for each in corpus.outlines})
        if player is not None and player not in players:
            raise InputError(
                f"No candidate recording is by {player!r}. The players are: {', '.join(players[:20])}."
            )
        corpus._keep([player in (None, each.info.player) for each in corpus.outlines])
        return corpus

    def _keep(self, kept: Sequence[bool]) -> None:
        self.outlines = list(itertools.compress(self.outlines, kept))
        self._numbers = list(itertools.compress(self._numbers, kept))

    def _outline(self, run: Recording) -> Outline:
        # All runs of a bot list the same recordings that it learned from, so they share one list.
        trained_on = self._lessons.setdefault(run.info.trained_on, run.info.trained_on)
        info = run.info.model_copy(update={"trained_on": trained_on})
        first_row = Recording(info, run.time[:1], run.position[:1], path=run.path)
        mode = run.match.info.mode if isinstance(run, MatchRun) else None
        return Outline(first_row, run.fingerprint, run.time, tuple(run.channels()), mode)


def load_reference(recordings: RecordingsLike) -> list[Recording]:
    """All that the judge would use of a reference, in memory, for jobs to carry."""
    return list(Corpus.of_reference(load_recordings(recordings)))

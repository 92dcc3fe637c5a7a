"""The answers to one question as arrays, and the estimates that any part of them gives."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.stats import binomtest, fisher_exact

from vrena_survey.questions import Question
from vrena_survey.tally import intervals
from vrena_survey.tally.intervals import Estimate
from vrena_survey.tally.ratings import Ratings, sides

_NONE = -1


@dataclass(frozen=True)
class Choices:
    """A row for each choice about a clip, so two for a pair. Clips and people are places in `Ratings`."""

    levels: int
    level: np.ndarray
    respondent: np.ndarray
    clip: np.ndarray
    player: np.ndarray
    other_clip: np.ndarray
    other_player: np.ndarray
    is_reference: np.ndarray

    @classmethod
    def of(cls, ratings: Ratings, question: Question) -> Self:
        places = {name: place for place, name in enumerate(ratings.clips)} | {"": _NONE}
        rows = [
            (side.choice, respondent, places[side.clip], places[side.other_clip])
            for respondent, answers in enumerate(ratings.answers.values())
            for answer in answers
            if answer.question == question.id
            for side in sides(answer)
        ]
        level, respondent, clip, other_clip = np.array(rows, dtype=int).reshape(-1, 4).T
        clips = ratings.clips.values()
        is_reference = np.array([each.truth == ratings.reference for each in clips])
        # A policy is the very thing that is judged, but people are a sample of people.
        names = [each.player if each.truth == ratings.reference else None for each in clips]
        first_clips: dict[str, int] = {}
        player = np.array(
            [first_clips.setdefault(name, at) if name else _NONE for at, name in enumerate(names)]
        )
        players = player[clip], other_clip, player[other_clip]
        return cls(len(question.options), level, respondent, clip, *players, is_reference[clip])

    def __len__(self) -> int:
        return len(self.level)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.levels, *(getattr(self, column.name)[rows] for column in fields(self)[1:]))

    @property
    def paired(self) -> bool:
        return bool((self.other_clip != _NONE).any())

    @property
    def lean(self) -> np.ndarray:
        """1 for "human", -1 for "bot" and 0 for the middle of the scale."""
        return np.sign(2 * self.level - (self.levels - 1))

    @property
    def rightness(self) -> np.ndarray:
        """1 for a right guess, -1 for a wrong one and 0 for none."""
        return np.where(self.is_reference, self.lean, -self.lean)

    def guesses(self) -> Self:
        """A row for each time that someone chose."""
        return self[~self.is_reference] if self.paired else self

    def counts(self) -> list[int]:
        return [int(count) for count in np.bincount(self.level, minlength=self.levels)]

    def counts_by_clip(self, clips: int) -> list[list[int]]:
        counts = np.bincount(self.clip * self.levels + self.level, minlength=clips * self.levels)
        return counts.reshape(clips, self.levels).tolist()

    def share(self, hits: np.ndarray) -> Estimate | None:
        if not len(self):
            return None
        groupings = intervals.split(self._units(), self.is_reference)
        if self.paired:
            groupings.append(_units(self.other_clip, self.other_player))
        return intervals.share(hits, self.respondent, groupings)

    def auc(self) -> Estimate | None:
        """Of pairs, the share in which the reference was picked: the same thing, measured directly."""
        if self.paired:
            guesses = self.guesses()
            return guesses.share(guesses.rightness > 0)
        if self.is_reference.all() or not self.is_reference.any():
            return None
        return intervals.auc(self.level, self.is_reference, self.respondent, self._units())

    def fisher_p(self, other: Self) -> float | None:
        """Two-sided, on the calls of "human" and "bot". It takes every answer to be independent."""
        table = [[int((side.lean == lean).sum()) for lean in (1, -1)] for side in (self, other)]
        return float(fisher_exact(table).pvalue) if all(map(sum, table)) else None

    def binomial_p(self) -> float | None:
        """What takes the place of Fisher's test for pairs."""
        return float(binomtest(int(self.level.sum()), len(self)).pvalue) if len(self) else None

    def _units(self) -> np.ndarray:
        units, ours = self.clip.copy(), self.is_reference
        units[ours] = _units(self.clip[ours], self.player[ours])
        return units


def _units(clips: np.ndarray, players: np.ndarray) -> np.ndarray:
    """What varies independently: players if there are several, or else clips.

    A player's number is that of their first clip, so it cannot collide with a clip whose player is unknown.
    """
    units = np.where(players == _NONE, clips, players)
    return units if len(np.unique(units)) > 1 else clips

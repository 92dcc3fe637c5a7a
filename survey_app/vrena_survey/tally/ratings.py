"""What a tally is made from, wherever the answers were given."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from vrena_survey.questions import ATTENTION, Answer, Question
from vrena_survey.store import Respondent
from vrena_survey.study import DEFAULT_MARGIN, Clip, Study, Truth, reference_truth

PAIR_OPTIONS = ("Passed over", "Picked")
"""What became of each clip of a pair."""


@dataclass(frozen=True)
class Unplaced:
    """An answer in a user's file that is not on the scale."""

    place: str
    clip: str
    answer: str


@dataclass(frozen=True)
class Ratings:
    title: str
    questions: Sequence[Question]
    clips: dict[str, Clip]
    """By id. A clip is anything that was rated, and needs no video."""
    answers: dict[str, list[Answer]]
    """By respondent."""
    margin: float = DEFAULT_MARGIN
    notes: Sequence[str] = ()
    """What a reader of the results must know, such as who was left out."""
    unplaced: Sequence[Unplaced] = ()

    @cached_property
    def reference(self) -> Truth:
        return reference_truth([clip.truth for clip in self.clips.values()])


def sides(answer: Answer) -> Iterator[Answer]:
    """An answer for each clip on the page. Of a pair, the one that was picked gets 1 and the other 0."""
    if not answer.other_clip:
        yield answer
        return
    yield answer._replace(choice=None if answer.choice is None else 1 - answer.choice)
    yield answer._replace(clip=answer.other_clip, other_clip=answer.clip)


def missed_checks(respondent: Respondent) -> int:
    return sum(answer.question == ATTENTION and not answer.choice for answer in respondent.answers)


@dataclass
class Screen:
    """Decides who counts, and keeps the numbers for the notes."""

    keep_unfinished: bool
    keep_inattentive: bool
    unfinished: int = 0
    inattentive: int = 0

    def admits(self, *, finished: bool, attentive: bool) -> bool:
        self.unfinished += not finished
        self.inattentive += not attentive
        return (finished or self.keep_unfinished) and (attentive or self.keep_inattentive)

    def notes(self) -> list[str]:
        return [
            f"Respondents who {what}: {count}. {'Their answers count' if kept else 'They are left out'}."
            for what, count, kept in [
                ("missed an attention check", self.inattentive, self.keep_inattentive),
                ("did not finish", self.unfinished, self.keep_unfinished),
            ]
            if count
        ]


def ratings_of_study(
    study: Study,
    respondents: Iterable[Respondent],
    *,
    keep_unfinished: bool = True,
    keep_inattentive: bool = False,
) -> Ratings:
    """Unfinished respondents count by default: the order is random, so stopping early favours no clip."""
    screen, mixed = Screen(keep_unfinished, keep_inattentive), study.key.mixed
    answers = {
        each.id: [answer for answer in each.answers if answer.clip not in mixed]
        for each in respondents
        if screen.admits(finished=each.finished, attentive=not missed_checks(each))
    }
    notes = [*study.key.warnings, *screen.notes()]
    if mixed:
        notes.append(f"Players for whom a bot stood in: {len(mixed)}. Their ratings are left out.")
    return Ratings(study.form.title, study.form.questions, study.key.clips, answers, study.key.margin, notes)

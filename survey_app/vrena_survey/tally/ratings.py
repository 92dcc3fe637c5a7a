"""What a tally is made from, wherever the answers were given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from vrena_survey.hosting.store import Respondent
from vrena_survey.questions import ATTENTION, Answer, Question
from vrena_survey.study import DEFAULT_MARGIN, Clip, Study, Truth, reference_truth

PAIR_OPTIONS = ("Passed over", "Picked")
"""What became of each clip of a pair."""


class Unplaced(NamedTuple):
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
    answers = (answer for step in respondent.steps.values() for answer in step.answers)
    return sum(answer.question == ATTENTION and not answer.choice for answer in answers)


def ratings_of_study(
    study: Study,
    respondents: Sequence[Respondent],
    *,
    keep_unfinished: bool = True,
    keep_inattentive: bool = False,
) -> Ratings:
    """Unfinished respondents count by default: the order is random, so stopping early favours no clip."""
    notes = list(study.key.warnings)
    for keep, group, what in [
        (
            keep_inattentive,
            [each for each in respondents if missed_checks(each)],
            "missed an attention check",
        ),
        (keep_unfinished, [each for each in respondents if not each.finished], "did not finish"),
    ]:
        if group:
            fate = "Their answers count" if keep else "They are left out"
            notes.append(f"Respondents who {what}: {len(group)}. {fate}.")
    if mixed := study.key.mixed:
        notes.append(f"Players for whom a bot stood in: {len(mixed)}. Their ratings are left out.")
    answers = {
        each.id: [
            answer for step in each.steps.values() for answer in step.answers if answer.clip not in mixed
        ]
        for each in respondents
        if (keep_unfinished or each.finished) and (keep_inattentive or not missed_checks(each))
    }
    return Ratings(study.form.title, study.form.questions, study.key.clips, answers, study.key.margin, notes)

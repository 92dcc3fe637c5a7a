"""The tally: every figure that the terminal, the report and the JSON show."""

import re
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations, islice
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from vrena_survey.questions import HUMANNESS, REASON, Question
from vrena_survey.study import Truth
from vrena_survey.tally.choices import Choices
from vrena_survey.tally.figures import (
    BackgroundResult,
    ClipResult,
    ConditionResult,
    Contrast,
    Figure,
    FreeTextAnswer,
    FreeTextResult,
    QuestionResult,
    Reason,
    RespondentGroup,
    Standing,
)
from vrena_survey.tally.intervals import EQUIVALENCE_LEVEL, verdict, within_margin
from vrena_survey.tally.ratings import (
    PAIR_OPTIONS,
    SIDES,
    Participation,
    Ratings,
    Unplaced,
    answers_by_clip,
    question_kind,
)
from vrena_survey.tally.standings import rank_policies, summarise

_MOST_CONTRASTS = 45
_FEW_CLIPS = 5
_LIKE_A_LABEL = re.compile(r"(human|synthetic|bot)[\W_]*\d+(\.\w+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Tally:
    """Every figure of a study. `right`, `wrong` and `undecided` are shares of the `answers`."""

    title: str
    rehearsal: bool
    paired: bool
    margin: float
    respondents: int | None
    """How many people's guesses count. None if a file does not say who answered."""
    answers: int
    right: float | None
    wrong: float | None
    undecided: float | None
    right_by_confidence: list[float]
    """From the end of the scale inward."""
    wrong_by_confidence: list[float]
    accuracy: Figure | None
    """Right guesses, with the undecided counted as half, so that guessing gives 0.5."""
    auc: Figure | None
    questions: dict[str, QuestionResult]
    clips: dict[str, ClipResult]
    background: dict[str, BackgroundResult]
    comments: list[str]
    """Reasons that are about no clip in particular."""
    notes: list[str]
    unplaced: list[Unplaced]
    summary: list[str] = field(default_factory=list)
    """Sentences that say which policies passed for human, and how they rank."""
    standings: list[Standing] = field(default_factory=list)
    participation: Participation | None = None
    """None for a file from another survey tool."""
    free_text: dict[str, FreeTextResult] = field(default_factory=dict)

    @property
    def policies(self) -> dict[str, ConditionResult]:
        """Each condition on the question that the verdict rests on."""
        return self.questions[HUMANNESS].policies

    def as_json(self) -> dict[str, Any]:
        """The tally as plain data, as `vrena survey tally --json` prints it."""
        everything = asdict(self)
        opening = {
            "summary": everything["summary"],
            "standings": everything["standings"],
            "policies": everything["questions"][HUMANNESS]["policies"],
        }
        return opening | everything


def tally(ratings: Ratings) -> Tally:
    """Work out every figure from the answers."""
    questions = {}
    choices = {}
    for question in ratings.questions:
        if question.about == "clip" and question.options:
            questions[question.id], choices[question.id] = _question(ratings, question)
    main = choices[HUMANNESS]
    conditions = questions[HUMANNESS].policies
    standings = rank_policies(conditions)

    guesses = main.once_per_answer()
    right = guesses.correctness > 0
    wrong = guesses.correctness < 0
    return Tally(
        title=ratings.title,
        rehearsal=ratings.reference != "human",
        paired=ratings.paired,
        margin=ratings.margin,
        respondents=len(np.unique(main.respondent)) if ratings.respondents_known else None,
        answers=len(guesses),
        right=_fraction(right),
        wrong=_fraction(wrong),
        undecided=_fraction(guesses.correctness == 0),
        right_by_confidence=_by_confidence(guesses, right),
        wrong_by_confidence=_by_confidence(guesses, wrong),
        accuracy=Figure.of(guesses.share((guesses.correctness + 1) / 2)),
        auc=Figure.of(main.auc()),
        questions=questions,
        clips=_clips(ratings, main, questions[HUMANNESS].options),
        background={
            question.id: _background(ratings, question, guesses)
            for question in ratings.questions
            if question.about == "respondent" and question.options
        },
        comments=[answer.text for answer in _free_text(ratings, REASON).answers if not answer.clips],
        notes=[*ratings.notes, *_cautions(ratings)],
        unplaced=list(ratings.unplaced),
        summary=summarise(conditions, standings, ratings.margin),
        standings=standings,
        participation=ratings.participation,
        free_text={
            question.id: _free_text(ratings, question)
            for question in ratings.questions
            if not question.options and question.id != REASON.id
        },
    )


def _fraction(rows: np.ndarray) -> float | None:
    return float(rows.mean()) if len(rows) else None


def _by_confidence(guesses: Choices, rows: np.ndarray) -> list[float]:
    """The share of all guesses that are among `rows`, at each distance from the end of the scale."""
    from_end = np.minimum(guesses.level, guesses.levels - 1 - guesses.level)
    return [_fraction(rows & (from_end == distance)) or 0.0 for distance in range(guesses.levels // 2)]


def _mean_rating(counts: list[int]) -> float | None:
    """The mean, from 0 for the most bot-like option to 1 for the most human."""
    if not any(counts):
        return None
    total = sum(level * count for level, count in enumerate(counts))
    return total / (sum(counts) * (len(counts) - 1))


def _question(ratings: Ratings, question: Question) -> tuple[QuestionResult, Choices]:
    """Tally one question about clips for each condition, the reference first."""
    kind = question_kind(question, ratings.questions, paired=ratings.paired)
    choices = Choices.of(ratings, question, is_pick=kind == "pick")
    options = PAIR_OPTIONS if kind == "pick" else question.options
    result = QuestionResult(question.text, options, policies={}, contrasts=[], kind=kind)

    clips = ratings.clips.values()
    reference_first = sorted(clips, key=lambda clip: clip.truth != ratings.reference)
    truths = {clip.policy: clip.truth for clip in reference_first}
    compared: dict[str, Choices] = {}
    for name, truth in truths.items():
        in_condition = np.array([clip.policy == name for clip in clips])
        rows = in_condition[choices.clip]
        own = choices[rows]
        condition = ConditionResult(truth, truth == ratings.reference, int(in_condition.sum()), own.counts())
        if result.has_verdicts:
            humanness = Figure.of(own.share(own.guess > 0))
            condition = replace(condition, humanness=humanness, mean_rating=_mean_rating(condition.counts))
        if result.has_verdicts and not condition.is_reference:
            condition = _with_verdict(condition, choices[rows | choices.is_reference], ratings.margin)
            compared[name] = own
        result.policies[name] = condition

    for first, second in islice(combinations(compared, 2), _MOST_CONTRASTS):
        result.contrasts.append(Contrast((first, second), compared[first].fisher_p(compared[second])))
    return result, choices


def _with_verdict(condition: ConditionResult, choices: Choices, margin: float) -> ConditionResult:
    """Compare a policy with the reference. `choices` holds the answers about both."""
    auc = choices.auc()
    if auc is None:
        return replace(condition, verdict="not enough data")
    policy = choices[~choices.is_reference]
    return replace(
        condition,
        auc=Figure.of(auc),
        equivalence_interval=auc.interval(EQUIVALENCE_LEVEL),
        within_margin=within_margin(auc, margin),
        verdict=verdict(auc, margin),
        fisher_p=None if choices.paired else policy.fisher_p(choices[choices.is_reference]),
        binomial_p=policy.binomial_p() if choices.paired else None,
    )


def _clips(ratings: Ratings, choices: Choices, options: tuple[str, ...]) -> dict[str, ClipResult]:
    labels = _labels(ratings)
    reasons = _reasons(ratings, options)
    counts_by_clip = choices.counts_by_clip(len(ratings.clips))
    return {
        clip_id: ClipResult(
            label=labels[clip_id],
            truth=clip.truth,
            policy=clip.policy,
            player=clip.player,
            origin=clip.origin,
            fingerprint=clip.fingerprint,
            counts=counts,
            mean_rating=_mean_rating(counts),
            reasons=reasons[clip_id],
            name=clip_id if ratings.ids_are_names else labels[clip_id],
        )
        for (clip_id, clip), counts in zip(ratings.clips.items(), counts_by_clip, strict=True)
    }


def _labels(ratings: Ratings) -> dict[str, str]:
    """Number the clips of each truth, unless the numbers could be mistaken for the key's own names."""
    if ratings.ids_are_names and any(map(_LIKE_A_LABEL.fullmatch, ratings.clips)):
        return {clip_id: clip_id for clip_id in ratings.clips}
    labels = {}
    numbers: Counter[Truth] = Counter()
    for clip_id, clip in ratings.clips.items():
        numbers[clip.truth] += 1
        labels[clip_id] = f"{clip.truth.capitalize()} {numbers[clip.truth]}"
    return labels


def _reasons(ratings: Ratings, options: tuple[str, ...]) -> dict[str, list[Reason]]:
    """Each clip's reasons, with the ratings that they explain. A pair's reason goes to both of its clips."""
    reasons: dict[str, list[Reason]] = {clip_id: [] for clip_id in ratings.clips}
    for answers in ratings.answers.values():
        explanations = [each for each in answers if each.question == REASON.id and each.clip and each.text]
        if not explanations:
            continue
        given = {
            (each.clip, each.other_clip): options[each.choice]
            for answer in answers
            if answer.question == HUMANNESS
            for each in answers_by_clip(answer, is_pick=True)
            if each.choice is not None
        }
        for explanation in explanations:
            for side, each in zip(SIDES, answers_by_clip(explanation, is_pick=False), strict=False):
                reason = Reason(given.get((each.clip, each.other_clip), ""), each.text)
                if each.other_clip:
                    reason = replace(reason, side=side, other_clip=each.other_clip)
                reasons[each.clip].append(reason)
    return reasons


def _free_text(ratings: Ratings, question: Question) -> FreeTextResult:
    answers = [
        FreeTextAnswer(answer.text, [clip for clip in (answer.clip, answer.other_clip) if clip])
        for given in ratings.answers.values()
        for answer in given
        if answer.question == question.id and answer.text
    ]
    return FreeTextResult(question.text, answers)


def _background(ratings: Ratings, question: Question, guesses: Choices) -> BackgroundResult:
    """How well each group of respondents guessed, and whether that rises with the options."""
    no_answer = -1
    option_of = np.array(
        [
            next((answer.choice for answer in answers if answer.question == question.id), no_answer)
            for answers in ratings.answers.values()
        ],
        dtype=int,
    )
    groups = []
    for level, option in enumerate(question.options):
        theirs = guesses[option_of[guesses.respondent] == level]
        right = Figure.of(theirs.share(theirs.correctness > 0))
        groups.append(RespondentGroup(option, len(np.unique(theirs.respondent)), right))

    guess_counts = np.bincount(guesses.respondent, minlength=len(option_of))
    right_counts = np.bincount(guesses.respondent, guesses.correctness > 0, minlength=len(option_of))
    known = (option_of != no_answer) & (guess_counts > 0)
    scores = right_counts[known] / guess_counts[known]
    if not question.ordered or known.sum() < 3 or np.ptp(scores) == 0 or np.ptp(option_of[known]) == 0:
        return BackgroundResult(question.text, groups, None, None)
    test = spearmanr(option_of[known], scores)
    return BackgroundResult(question.text, groups, float(test.statistic), float(test.pvalue))


def _cautions(ratings: Ratings) -> list[str]:
    """Notes on what the study's clips cannot show."""
    clips = ratings.clips.values()
    players = {clip.player for clip in clips if clip.truth == "human"}
    cautions = []
    if len(players) == 1 and None not in players:
        cautions.append(
            "One person plays in all the human clips, so the results compare with that person alone."
        )
    if not any(clip.truth == ratings.reference for clip in clips):
        cautions.append("There are only bots' clips, so there is nothing to tell them apart from.")
    elif min(Counter(clip.policy for clip in clips).values()) < _FEW_CLIPS:
        cautions.append(
            f"A condition has fewer than {_FEW_CLIPS} clips. Clips differ, so its intervals stay wide "
            "however many people answer."
        )
    return cautions

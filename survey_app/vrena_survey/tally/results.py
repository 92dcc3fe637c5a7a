"""The tally: every figure that the terminal, the report and the JSON show."""

from collections import Counter
from dataclasses import asdict, dataclass
from itertools import combinations, islice
from typing import Any, Self

import numpy as np
from scipy.stats import spearmanr

from vrena_survey.questions import HUMANNESS, Question
from vrena_survey.study import Truth
from vrena_survey.tally.choices import Choices
from vrena_survey.tally.intervals import ERROR_RATE, Estimate, Verdict, verdict, within
from vrena_survey.tally.ratings import PAIR_OPTIONS, Ratings, Unplaced, sides

_MOST_CONTRASTS = 45
_LABELS: dict[Truth, str] = {"human": "Human", "synthetic": "Synthetic", "bot": "Bot"}


@dataclass(frozen=True)
class Figure:
    value: float
    interval: tuple[float, float]

    @classmethod
    def of(cls, estimate: Estimate | None, level: float = 1 - ERROR_RATE) -> Self | None:
        return None if estimate is None else cls(estimate.value, estimate.interval(level))


@dataclass(frozen=True)
class ConditionResult:
    """One condition on one question. The reference is not compared with itself."""

    truth: Truth
    is_reference: bool
    clips: int
    counts: list[int]
    humanness: Figure | None
    """The share of answers above the middle of the scale."""
    mean_rating: float | None
    auc: Figure | None = None
    equivalence_interval: tuple[float, float] | None = None
    within_margin: bool | None = None
    verdict: Verdict | None = None
    fisher_p: float | None = None
    binomial_p: float | None = None


@dataclass(frozen=True)
class Contrast:
    policies: tuple[str, str]
    fisher_p: float | None


@dataclass(frozen=True)
class QuestionResult:
    text: str
    options: tuple[str, ...]
    policies: dict[str, ConditionResult]
    contrasts: list[Contrast]


@dataclass(frozen=True)
class Reason:
    rating: str
    text: str


@dataclass(frozen=True)
class ClipResult:
    label: str
    truth: Truth
    policy: str
    player: str | None
    origin: str | None
    fingerprint: str | None
    counts: list[int]
    mean_rating: float | None
    reasons: list[Reason]


@dataclass(frozen=True)
class Group:
    """The respondents who gave one answer about themselves."""

    option: str
    respondents: int
    right: Figure | None


@dataclass(frozen=True)
class Background:
    text: str
    groups: list[Group]
    correlation: float | None
    """Spearman's, between a respondent's option and their share of right guesses."""
    correlation_p: float | None


@dataclass(frozen=True)
class Tally:
    """Every figure of a study. `right`, `wrong` and `undecided` are shares of the `answers`."""

    title: str
    rehearsal: bool
    paired: bool
    margin: float
    respondents: int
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
    background: dict[str, Background]
    comments: list[str]
    notes: list[str]
    unplaced: list[Unplaced]

    @property
    def policies(self) -> dict[str, ConditionResult]:
        """Each condition on the question that the verdict rests on."""
        return self.questions[HUMANNESS].policies

    def as_json(self) -> dict[str, Any]:
        """What `vrena survey tally --json` prints."""
        everything = asdict(self)
        return {"policies": everything["questions"][HUMANNESS]["policies"], **everything}


def tally(ratings: Ratings) -> Tally:
    rated = {q.id: q for q in ratings.questions if q.about == "clip" and q.options}
    choices = {name: Choices.of(ratings, question) for name, question in rated.items()}
    main = choices[HUMANNESS]
    guesses = main.guesses()
    from_end = np.minimum(guesses.level, main.levels - 1 - guesses.level)

    def fraction(rows: np.ndarray) -> float | None:
        return float(rows.mean()) if len(rows) else None

    def by_confidence(rows: np.ndarray) -> list[float]:
        return [fraction(rows & (from_end == place)) or 0.0 for place in range(main.levels // 2)]

    questions = {name: _question(ratings, rated[name], choices[name]) for name in rated}
    return Tally(
        title=ratings.title,
        rehearsal=ratings.reference != "human",
        paired=main.paired,
        margin=ratings.margin,
        respondents=len(np.unique(main.respondent)),
        answers=len(guesses),
        right=fraction(guesses.rightness > 0),
        wrong=fraction(guesses.rightness < 0),
        undecided=fraction(guesses.rightness == 0),
        right_by_confidence=by_confidence(guesses.rightness > 0),
        wrong_by_confidence=by_confidence(guesses.rightness < 0),
        accuracy=Figure.of(guesses.share((guesses.rightness + 1) / 2)),
        auc=Figure.of(main.auc()),
        questions=questions,
        clips=_clips(ratings, main, questions[HUMANNESS].options),
        background={
            question.id: _background(ratings, question, guesses)
            for question in ratings.questions
            if question.about == "respondent" and question.options
        },
        comments=[a.text for answers in ratings.answers.values() for a in answers if a.text and not a.clip],
        notes=[*ratings.notes, *_cautions(ratings)],
        unplaced=list(ratings.unplaced),
    )


def _question(ratings: Ratings, question: Question, choices: Choices) -> QuestionResult:
    clips = list(ratings.clips.values())
    truths = {clip.policy: clip.truth for clip in sorted(clips, key=lambda c: c.truth != ratings.reference)}
    places, sizes = {name: place for place, name in enumerate(truths)}, Counter(c.policy for c in clips)
    policy_of_row = np.array([places[clip.policy] for clip in clips])[choices.clip]
    reference = choices[choices.is_reference]
    results, rivals = {}, {}
    for name, truth in truths.items():
        is_own = policy_of_row == places[name]
        own = choices[is_own]
        compared: dict[str, Any] = {}
        if truth != ratings.reference:
            rivals[name] = own
            auc = choices[is_own | choices.is_reference].auc()
            compared = {
                "auc": Figure.of(auc),
                "equivalence_interval": auc.interval(1 - 2 * ERROR_RATE) if auc else None,
                "within_margin": within(auc, ratings.margin) if auc else None,
                "verdict": verdict(auc, ratings.margin) if auc else "not enough data",
                "fisher_p": None if choices.paired else own.fisher_p(reference),
                "binomial_p": own.binomial_p() if choices.paired else None,
            }
        results[name] = ConditionResult(
            truth=truth,
            is_reference=truth == ratings.reference,
            clips=sizes[name],
            counts=own.counts(),
            humanness=Figure.of(own.share(own.lean > 0)),
            mean_rating=_mean_rating(own.counts()),
            **compared,
        )
    contrasts = [
        Contrast((first, second), rivals[first].fisher_p(rivals[second]))
        for first, second in islice(combinations(rivals, 2), _MOST_CONTRASTS)
    ]
    options = PAIR_OPTIONS if choices.paired else question.options
    return QuestionResult(question.text, options, results, contrasts)


def _clips(ratings: Ratings, choices: Choices, options: tuple[str, ...]) -> dict[str, ClipResult]:
    reasons: dict[str, list[Reason]] = {name: [] for name in ratings.clips}
    for answers in ratings.answers.values():
        about_clips = [side for answer in answers if answer.clip for side in sides(answer)]
        rating = {
            a.clip: options[a.choice] for a in about_clips if a.question == HUMANNESS and a.choice is not None
        }
        for answer in about_clips:
            if answer.text:
                reasons[answer.clip].append(Reason(rating.get(answer.clip, ""), answer.text))
    results = {}
    numbers: Counter[Truth] = Counter()
    for (name, clip), counts in zip(ratings.clips.items(), choices.counts_by_clip(len(reasons)), strict=True):
        numbers[clip.truth] += 1
        label = f"{_LABELS[clip.truth]} {numbers[clip.truth]}"
        results[name] = ClipResult(
            label,
            clip.truth,
            clip.policy,
            clip.player,
            clip.origin,
            clip.fingerprint,
            counts,
            _mean_rating(counts),
            reasons[name],
        )
    return results


def _mean_rating(counts: list[int]) -> float | None:
    """From 0 for the most bot-like option to 1 for the most human."""
    levels = sum(level * count for level, count in enumerate(counts))
    return levels / (sum(counts) * (len(counts) - 1)) if any(counts) else None


def _background(ratings: Ratings, question: Question, guesses: Choices) -> Background:
    option_of = np.array(
        [
            next((answer.choice for answer in answers if answer.question == question.id), -1)
            for answers in ratings.answers.values()
        ],
        dtype=int,
    )
    groups = []
    for place, option in enumerate(question.options):
        theirs = guesses[option_of[guesses.respondent] == place]
        right = Figure.of(theirs.share(theirs.rightness > 0))
        groups.append(Group(option, len(np.unique(theirs.respondent)), right))
    given = np.bincount(guesses.respondent, minlength=len(option_of))
    known = (option_of >= 0) & (given > 0)
    scores = np.bincount(guesses.respondent, guesses.rightness > 0, len(option_of))[known] / given[known]
    if not question.ordered or known.sum() < 3 or np.ptp(scores) == 0 or np.ptp(option_of[known]) == 0:
        return Background(question.text, groups, None, None)
    test = spearmanr(option_of[known], scores)
    return Background(question.text, groups, float(test.statistic), float(test.pvalue))


def _cautions(ratings: Ratings) -> list[str]:
    clips = ratings.clips.values()
    players = {clip.player for clip in clips if clip.truth == "human"}
    cautions = []
    if len(players) == 1 and None not in players:
        cautions.append(
            "One person plays in all the human clips, so the results compare with that person alone."
        )
    if not any(clip.truth == ratings.reference for clip in clips):
        cautions.append("There are only bots' clips, so there is nothing to tell them apart from.")
    elif min(Counter(clip.policy for clip in clips).values()) < 5:
        cautions.append(
            "A condition has fewer than 5 clips. Clips differ, so its intervals stay wide however many "
            "people answer."
        )
    return cautions

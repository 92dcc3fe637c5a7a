"""A tally's tables as text, which the terminal and the report both show."""

from collections.abc import Sequence
from typing import NamedTuple

from vrena_survey.questions import HUMANNESS
from vrena_survey.tally.intervals import CHANCE
from vrena_survey.tally.results import Background, ConditionResult, Figure, QuestionResult, Tally

NOTHING = "–"


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    caption: str = ""


def percent(share: float | None, decimals: int = 1) -> str:
    return NOTHING if share is None else f"{share:.{decimals}%}"


def with_interval(figure: Figure | None, form: str = ".2f") -> str:
    if figure is None:
        return NOTHING
    return f"{figure.value:{form}} ({figure.interval[0]:{form}}–{figure.interval[1]:{form}})".replace(
        "%–", "–"
    )


def shares(counts: Sequence[int]) -> list[float | None]:
    return [count / sum(counts) if sum(counts) else None for count in counts]


def verdict_text(result: ConditionResult) -> str:
    if result.is_reference:
        return "reference" if result.truth == "human" else "synthetic stand-in"
    if result.verdict == "told apart" and result.within_margin:
        return "told apart (within the margin)"
    if result.verdict == "told apart" and result.auc and result.auc.value < CHANCE:
        return "told apart (rated higher)"
    return str(result.verdict)


def headline(tally: Tally) -> str:
    if not tally.answers:
        return "No clip has been rated yet."
    return (
        f"{tally.respondents} respondents made {tally.answers} guesses: {percent(tally.right, 2)} right, "
        f"{percent(tally.wrong, 2)} wrong and {percent(tally.undecided, 2)} undecided. "
        f"Accuracy {with_interval(tally.accuracy)}, AUC {with_interval(tally.auc)}; guessing gives 0.50."
    )


def verdicts(tally: Tally, question: str = HUMANNESS) -> Table:
    result = tally.questions[question]
    main = question == HUMANNESS
    rows = [
        [
            name,
            with_interval(policy.humanness, ".0%"),
            with_interval(policy.auc),
            _p(policy.binomial_p if tally.paired else policy.fisher_p),
            verdict_text(policy),
        ]
        for name, policy in result.policies.items()
    ]
    test = "Binomial p" if tally.paired else "Fisher's p"
    header = ["Condition", "Humanness" if main else "Upper half", "AUC", test, "Verdict"]
    caption = (
        "Humanness is the share of answers on the human side. AUC is the chance that a reference clip is "
        "rated above the policy's. Brackets hold 95% intervals that allow for respondents, clips and "
        "players. A policy is told apart if that interval of its AUC leaves out 0.50. If not, it is "
        f"equivalent if the 90% interval lies within 0.50 ± {tally.margin:g}. The p-value takes all answers "
        "to be independent, which they are not, so the verdict does not use it."
    )
    return Table("Verdicts", header, rows, caption) if main else Table(result.text, header, rows)


def contrasts(question: QuestionResult) -> Table:
    rows = [[" against ".join(each.policies), _p(each.fisher_p)] for each in question.contrasts]
    return Table("Policy against policy", ["Policies", "Fisher's p"], rows)


def confidence(tally: Tally) -> Table:
    """The thesis's table 4."""
    count = len(tally.right_by_confidence)
    names = {1: [], 3: ["Certain", "Most likely", "Likely"]}.get(
        count, ["Certain", *(f"{place} from the end" for place in range(1, count))]
    )
    rows = [
        [label, *(percent(part, 2) for part in parts[: len(names)]), percent(total, 2)]
        for label, parts, total in [
            ("Right", tally.right_by_confidence, tally.right),
            ("Wrong", tally.wrong_by_confidence, tally.wrong),
        ]
    ]
    rows.append(["Undecided", *[""] * len(names), percent(tally.undecided, 2)])
    caption = (
        "In a rehearsal, a guess is right if it takes the stand-in for a person." if tally.rehearsal else ""
    )
    return Table("Right and wrong guesses", ["Guess", *names, "Total"], rows, caption)


def guesses(tally: Tally) -> Table:
    """The thesis's table 3."""
    rows = [
        [clip.label, *map(percent, shares(clip.counts)), str(sum(clip.counts))]
        for clip in tally.clips.values()
    ]
    return Table("Guesses for each clip", ["Clip", *tally.questions[HUMANNESS].options, "n"], rows)


def background(result: Background) -> Table:
    """The thesis's tables 1 and 2, with how well each group guessed."""
    sizes = shares([group.respondents for group in result.groups])
    rows = [
        [group.option, str(group.respondents), percent(size), with_interval(group.right, ".0%")]
        for group, size in zip(result.groups, sizes, strict=True)
    ]
    caption = ""
    if result.correlation is not None:
        caption = (
            f"Rank correlation with right guesses: {result.correlation:+.2f} (p: {_p(result.correlation_p)})."
        )
    return Table(result.text, ["Answer", "n", "Share", "Right guesses"], rows[::-1], caption)


def _p(value: float | None) -> str:
    if value is None:
        return NOTHING
    return "<0.001" if value < 0.001 else f"{value:.3f}"

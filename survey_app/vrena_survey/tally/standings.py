"""The ranking of the policies, and the sentences that say which of them passed for human."""

from collections.abc import Sequence

from vrena_survey.tally.figures import ConditionResult, Figure, Standing
from vrena_survey.tally.intervals import CHANCE

_MOST_NAMED = 10
_PASSED = {"equivalent": True, "told apart": False}


def rank_policies(conditions: dict[str, ConditionResult]) -> list[Standing]:
    """Rank the policies from the most human-like: by AUC, or by humanness if no reference was rated."""
    policies = {name: result for name, result in conditions.items() if not result.is_reference}
    figures = {name: result.auc for name, result in policies.items() if result.auc}
    if not figures:
        figures = {name: _mirrored(result.humanness) for name, result in policies.items() if result.humanness}
    # Rounding keeps the order of a sum's terms from breaking a tie.
    values = {name: round(figure.value, 9) for name, figure in figures.items()}
    order = sorted(values, key=lambda name: (values[name], name))
    return [
        Standing(
            policy=name,
            rank=1 + sum(value < values[name] for value in values.values()),
            passed=_PASSED.get(policies[name].verdict or ""),
            ahead_of=[other for other in order if figures[name].interval[1] < figures[other].interval[0]],
        )
        for name in order
    ]


def summarise(conditions: dict[str, ConditionResult], standings: list[Standing], margin: float) -> list[str]:
    """Say which policies passed, which did not, and how far the intervals support their ranking."""
    if not any(any(result.counts) for result in conditions.values()):
        return ["No clip has been rated yet."]
    return [*_verdict_sentences(conditions, margin), *_ranking_sentences(standings)]


def listed(names: Sequence[str]) -> str:
    """The names as in a sentence: "a, b and c"."""
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"]
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _mirrored(figure: Figure) -> Figure:
    low, high = figure.interval
    return Figure(1 - figure.value, (1 - high, 1 - low))


def _verdict_sentences(conditions: dict[str, ConditionResult], margin: float) -> list[str]:
    truths = {result.truth for result in conditions.values() if result.is_reference}
    policies = {name: result for name, result in sorted(conditions.items()) if not result.is_reference}
    if not policies:
        return ["No clip shows a bot, so there is no verdict."]
    if not truths:
        return ["No clip shows a person, so the study cannot say whether a bot passes for human."]
    target = "human" if "human" in truths else "the synthetic stand-in"
    reference = "the people" if "human" in truths else "the stand-in"

    wording = {
        "passed": f"Passed for {target}, with an AUC within {margin:g} of chance",
        "lower": f"Told apart from {reference}, and so did not pass",
        "slightly lower": f"Told apart from {reference}, though by less than the margin",
        "higher": f"Told apart by being rated more human than {reference}",
        "open": "Not enough data to say either way",
    }
    outcomes = {name: _outcome(result) for name, result in policies.items()}
    sentences = [] if "passed" in outcomes.values() else [f"No bot was shown to pass for {target}."]
    for outcome, words in wording.items():
        if names := [name for name in outcomes if outcomes[name] == outcome]:
            sentences.append(f"{words}: {listed(names)}.")
    return sentences


def _outcome(result: ConditionResult) -> str:
    if result.verdict == "equivalent":
        return "passed"
    if result.verdict != "told apart" or result.auc is None:
        return "open"
    if result.auc.value < CHANCE:
        return "higher"
    return "slightly lower" if result.within_margin else "lower"


def _ranking_sentences(standings: list[Standing]) -> list[str]:
    if len(standings) < 2:
        return []
    places = listed([f"({each.rank}) {each.policy}" for each in standings])
    leads = [each for each in standings if each.ahead_of]
    if all(len(each.ahead_of) == below for below, each in enumerate(reversed(standings))):
        support = "No two of their intervals overlap, so the data support this order."
    elif leads:
        shown = "; ".join(f"{each.policy} ahead of {listed(each.ahead_of)}" for each in leads[:_MOST_NAMED])
        more = ", and so on" if len(leads) > _MOST_NAMED else ""
        support = f"The intervals put {shown}{more}. Where they overlap, the order could be chance."
    else:
        support = "Their intervals all overlap, so this order could be chance."
    return [f"From the most human-like to the least: {places}. {support}"]

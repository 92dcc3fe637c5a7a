"""How many respondents a study needs, found by running simulated studies through the real verdict."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from vrena_env.storage.errors import InputError
from vrena_survey.questions import DESIGNS, Design
from vrena_survey.study import DEFAULT_MARGIN
from vrena_survey.tally.intervals import CHANCE, Verdict, verdict
from vrena_survey.tally.simulation import StudyModel

MOST_RESPONDENTS = 512
MOST_CLIPS = 200
_STUDIES = 400


@dataclass(frozen=True)
class SampleSize:
    """How many respondents it takes to reach one verdict."""

    true_auc: float
    respondents: int | None
    """None if even `MOST_RESPONDENTS` fall short, since the clips or the players are too few."""
    power: float
    """The chance of the verdict with that many respondents, or with the most."""


@dataclass(frozen=True)
class StudyPlan:
    """The respondents that a study needs for each of its two verdicts."""

    told_apart: SampleSize
    """For a policy of the given AUC."""
    equivalent: SampleSize
    """For a perfect policy."""


def plan_study(
    *,
    clips: int = 20,
    clips_per_respondent: int | None = None,
    human_players: int | None = None,
    design: Design = "thesis",
    margin: float = DEFAULT_MARGIN,
    auc: float = 0.7,
    power: float = 0.8,
    clip_spread: float = StudyModel.clip_spread,
    seed: int = 0,
) -> StudyPlan:
    """Find the respondents needed to tell a policy apart, and to show that a perfect one is equivalent.

    Args:
        clips: How many clips each condition has.
        clips_per_respondent: How many clips of each condition one respondent sees. By default, all.
        human_players: How many people play in the human clips. By default, one for each clip.
        design: The study's design: "thesis", "paired" or "aspects".
        margin: An AUC within this of 0.5 counts as equivalent.
        auc: The true AUC of the policy that should be told apart.
        power: The chance with which each verdict should be reached.
        clip_spread: The share of a rating's variance that is due to its clip.
        seed: The same seed gives the same plan.
    """
    for name, value, low, high in [
        ("clips", clips, 2, MOST_CLIPS),
        ("clips-per-respondent", clips_per_respondent, 1, MOST_CLIPS),
        ("human-players", human_players, 1, MOST_CLIPS),
        ("margin", margin, 0.01, 0.49),
        ("auc", auc, 0.51, 0.99),
        ("power", power, 0.5, 0.9),
        ("clip-spread", clip_spread, 0, 0.8),
        ("seed", seed, 0, 2**64),
    ]:
        if value is not None and not low <= value <= high:
            raise InputError(f"--{name} is {value}. Give a number from {low} to {high}.")
    if design not in DESIGNS:
        raise InputError(f"There is no design {design!r}. The designs are: {', '.join(DESIGNS)}.")
    # With one player, the tally falls back on their clips.
    players = None if human_players == 1 else human_players
    model = StudyModel(
        auc=CHANCE,
        clips=clips,
        seen=clips_per_respondent,
        players=players,
        paired=design == "paired",
        clip_spread=clip_spread,
    )
    return StudyPlan(
        _sample_size(replace(model, auc=auc), "told apart", margin, power, seed),
        _sample_size(model, "equivalent", margin, power, seed),
    )


def _sample_size(model: StudyModel, wanted: Verdict, margin: float, power: float, seed: int) -> SampleSize:
    """Double the respondents until the verdict is likely enough, and then bisect."""

    @cache
    def chance(respondents: int) -> float:
        rng = np.random.default_rng(seed)
        hits = sum(verdict(model.estimate(respondents, rng), margin) == wanted for _ in range(_STUDIES))
        return hits / _STUDIES

    too_few = 1
    enough = 2
    while chance(enough) < power:
        if enough >= MOST_RESPONDENTS:
            return SampleSize(model.auc, None, chance(enough))
        too_few = enough
        enough *= 2
    while enough - too_few > max(1, enough // 20):  # closer than that, the simulation's own noise decides
        middle = (too_few + enough) // 2
        if chance(middle) < power:
            too_few = middle
        else:
            enough = middle
    return SampleSize(model.auc, enough, chance(enough))

"""How many respondents a study needs, found by running made-up studies through the real verdict."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from vrena_env.storage.errors import InputError
from vrena_survey.questions import DESIGNS, Design
from vrena_survey.study import DEFAULT_MARGIN
from vrena_survey.tally.intervals import CHANCE, Verdict, verdict
from vrena_survey.tally.simulation import Model

MOST_RESPONDENTS = 512
MOST_CLIPS = 200
_STUDIES = 400


@dataclass(frozen=True)
class Need:
    true_auc: float
    respondents: int | None
    """None if even `MOST_RESPONDENTS` fall short, since the clips or the players are too few."""
    power: float
    """The chance of the verdict with that many respondents, or with the most."""


@dataclass(frozen=True)
class StudyPlan:
    told_apart: Need
    """For a policy of the given AUC."""
    equivalent: Need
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
    clip_spread: float = Model.clip_spread,
    seed: int = 0,
) -> StudyPlan:
    """The respondents needed to tell apart a policy whose true AUC is `auc`, and to pass a perfect one."""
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
    model = Model(CHANCE, clips, clips_per_respondent, players, design == "paired", clip_spread)
    return StudyPlan(
        _need(replace(model, auc=auc), "told apart", margin, power, seed),
        _need(model, "equivalent", margin, power, seed),
    )


def _need(model: Model, wanted: Verdict, margin: float, power: float, seed: int) -> Need:
    @cache
    def chance(respondents: int) -> float:
        rng = np.random.default_rng(seed)
        hits = sum(verdict(model.estimate(respondents, rng), margin) == wanted for _ in range(_STUDIES))
        return hits / _STUDIES

    too_few, enough = 1, 2
    while chance(enough) < power:
        if enough >= MOST_RESPONDENTS:
            return Need(model.auc, None, chance(enough))
        too_few, enough = enough, enough * 2
    while enough - too_few > max(1, enough // 20):  # closer than that, the simulation's own noise decides
        middle = (too_few + enough) // 2
        too_few, enough = (middle, enough) if chance(middle) < power else (too_few, middle)
    return Need(model.auc, enough, chance(enough))

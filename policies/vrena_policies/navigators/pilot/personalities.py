"""The pilots' traits. They are made up to be plausible, and are fitted to no one's play."""

import zlib
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields

import numpy as np

PLAYERS_PER_PERSONALITY = 6
# How far a player's traits lie from the personality's, as a standard deviation of logs.
_INDIVIDUALITY = 0.15


@dataclass(frozen=True)
class Personality:
    reaction_s: float
    aiming_s: float
    """How long a hand takes to settle on a target."""
    aim_error_deg: float
    timing_error_s: float
    choice_noise_s: float
    """The noise in judging a shot's worth. With more of it, worse shots get chosen."""
    caution: float
    """The seconds that it would pay to avoid a jolt of 1 m/s."""
    overreach: float
    """The chance of misjudging the hook's reach, and so perhaps of missing."""
    chaining: float
    """The chance of wanting another hook before landing."""
    two_handed: float
    left_handed: float
    """The chance of leading with the left hand, when both are free."""
    pausing: float
    """The chance of stopping to think after a landing."""
    glances_per_s: float
    sway_m: float
    """How far it strays from the middle of its play area."""


PERSONALITIES = {
    "expert": Personality(0.16, 0.22, 0.8, 0.02, 0.03, 0.02, 0.04, 0.45, 0.25, 0.45, 0.02, 0.15, 0.10),
    "daring": Personality(0.20, 0.26, 2.2, 0.05, 0.10, 0.00, 0.22, 0.55, 0.35, 0.40, 0.05, 0.20, 0.22),
    "careful": Personality(0.26, 0.42, 1.0, 0.03, 0.08, 0.08, 0.03, 0.08, 0.05, 0.15, 0.22, 0.35, 0.12),
    "novice": Personality(0.32, 0.50, 3.2, 0.08, 0.25, 0.03, 0.25, 0.12, 0.10, 0.10, 0.35, 0.45, 0.20),
}


@dataclass(frozen=True)
class WalkerPersonality:
    reaction_s: float
    """How long it takes to set off for a new goal, and to begin to turn its view."""
    turning_s: float
    """How long the view takes to settle on a target."""
    tremor_deg: float
    """The unsteadiness of its hand on the mouse."""
    key_s: float
    """How long it usually keeps to one combination of keys."""
    glances_per_s: float
    hops_per_s: float
    """On open, level ground."""
    pauses_per_s: float


WALKER_PERSONALITIES = {
    "expert": WalkerPersonality(0.16, 0.16, 0.6, 0.10, 0.45, 0.9, 0.02),
    "daring": WalkerPersonality(0.20, 0.22, 1.4, 0.12, 0.25, 1.5, 0.03),
    "careful": WalkerPersonality(0.26, 0.32, 0.8, 0.14, 0.55, 0.05, 0.16),
    "novice": WalkerPersonality(0.32, 0.42, 2.2, 0.18, 0.20, 0.15, 0.22),
}


def population(
    personalities: list[str],
    cohort: int,
    known: Mapping[str, Personality | WalkerPersonality] = PERSONALITIES,
) -> tuple[list[str], np.ndarray]:
    """Return the names and traits of a cohort's players. A name always has the same traits."""
    record = np.dtype([(field.name, "f8") for field in fields(known[personalities[0]])])
    first = cohort * PLAYERS_PER_PERSONALITY + 1
    names = []
    traits = []
    for personality in personalities:
        usual = astuple(known[personality])
        for number in range(first, first + PLAYERS_PER_PERSONALITY):
            names.append(f"{personality}-{number}")
            rng = np.random.default_rng(zlib.crc32(names[-1].encode()))
            factors = np.exp(rng.normal(0, _INDIVIDUALITY, len(usual)))
            traits.append(tuple(factors * usual))
    return names, np.array(traits, record)

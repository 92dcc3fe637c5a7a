"""A duellist's skill, and the state that it keeps between decisions."""

import math
from typing import NamedTuple

import numpy as np

from vrena_env.engine.compiled import inline
from vrena_env.engine.vectors import Vec, along, dot, sub, unit
from vrena_env.games.match.state import Record
from vrena_env.locomotion.spawning import draw


class Skill(NamedTuple):
    """How well a duellist plays. The levels are made up to be plausible, and are fitted to no one's play."""

    reaction_s: float
    """The median time from first sight of an enemy until the hands start toward it."""
    aim_error_deg: float
    """The standard deviation, on each of two axes, of a settled aim."""
    aiming_s: float
    """How long a hand takes to come within a twentieth of its way to a target."""
    lead: float
    """How far it aims ahead of a moving enemy, as a share of what the projectile needs."""
    trials: int
    """How many hooks it simulates before it fires one."""


SKILLS = {
    "novice": Skill(0.45, 5.0, 0.60, 0.3, 5),
    "casual": Skill(0.34, 3.2, 0.45, 0.6, 8),
    "skilled": Skill(0.26, 2.0, 0.35, 0.8, 12),
    "expert": Skill(0.19, 1.2, 0.25, 1.0, 16),
}
NEVER = 1e9

MIND = np.dtype(
    [
        ("generator", "i8", 2),
        ("awake", "?"),  # False until the first step of each life.
        ("retired", "?"),  # Its match is over.
        ("gaze", "f8", 3),
        # The enemy
        ("enemy", "i8"),  # Its row among the others.
        ("reacts_in_s", "f8"),
        ("unseen_s", "f8"),
        ("enemy_at", "f8", 3),
        ("enemy_velocity", "f8", 3),
        ("sight_line", "f8", (2, 3)),  # Where each hand meant to point on the last step.
        ("hand", "f8", (2, 3)),  # Where it points, before the error.
        ("error", "f8", (2, 3)),
        ("alarm", "f8", 3),  # The direction of a sound or a hit.
        ("alarm_age_s", "f8"),
        # The objective
        ("goal", "f8", 3),
        ("landmark", "i8"),
        ("objective", "i8"),
        ("patience_s", "f8"),
        # The hooks
        ("thinks_in_s", "f8"),
        ("target", "f8", (2, 3)),
        ("press_in_s", "f8", 2),
        ("release_in_s", "f8", 2),
        ("mark", "f8", 3),  # Where it was when it last made headway.
        ("still_s", "f8"),  # How long ago that was.
    ],
    align=True,
)


@inline
def chance(mind: Record) -> float:
    """A uniform draw from 0 to 1."""
    return draw(mind["generator"])


@inline
def normal(mind: Record) -> float:
    """A standard normal draw, by the Box-Muller transform."""
    radius = math.sqrt(-2 * math.log(1 - chance(mind)))
    return radius * math.cos(2 * math.pi * chance(mind))


@inline
def normals(mind: Record) -> Vec:
    return normal(mind), normal(mind), normal(mind)


@inline
def turned(direction: Vec, goal: Vec, settle_s: float, step_s: float) -> Vec:
    """A unit direction after one step of easing toward another. A turn right round goes by the side."""
    if dot(direction, goal) < -0.5:
        side = math.copysign(1.0, direction[2] * goal[0] - direction[0] * goal[2])
        goal = unit((side * direction[2], 0.0, -side * direction[0]), (1.0, 0.0, 0.0))
    share = 1 - math.exp(-3 * step_s / settle_s)
    return unit(along(direction, sub(goal, direction), share), goal)

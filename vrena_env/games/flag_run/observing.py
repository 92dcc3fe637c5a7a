"""The observations of any states, such as recorded ones, without a running batch."""

import numpy as np
from numpy.typing import ArrayLike

from vrena_env.arena.arena import Arena
from vrena_env.engine.native import NumbaEngine
from vrena_env.games.flag_run import rules
from vrena_env.games.flag_run.goals import RouteTable
from vrena_env.locomotion.choice import locomotion_of
from vrena_env.locomotion.rules import COURSE
from vrena_env.locomotion.scales import scales_of


def observe_states(
    arena: Arena, states: np.ndarray, goals: ArrayLike | None = None, *, in_sequence: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """What players would observe, and the length of each one's route.

    Args:
        arena: Where they are.
        states: Their records, as `Locomotion.states` makes them from a recording's channels.
        goals: One centre for all, or one for each. By default it is the arena's flag.
        in_sequence: Whether they are the steps of one run. A state from which no route is known then keeps
            the distance of the one before, as in the simulator. Otherwise it gets the straight distance.
    """
    locomotion = locomotion_of(arena)
    goals = np.broadcast_to(arena.goal if goals is None else goals, (len(states), 3))
    courses = np.zeros(len(states), COURSE)
    table = RouteTable(locomotion)
    table.assign(courses, np.arange(len(states)), goals)
    observations = np.empty((len(states), *locomotion.observation_space().shape), np.float32)
    arguments = locomotion.constants(), scales_of(arena), table.routes, states, courses, observations

    courses["distance_m"] = np.nan
    NumbaEngine(arena).run(rules.observe, len(states), *arguments)
    unknown = np.isnan(courses["distance_m"])
    if unknown.any():
        distance_m = np.where(
            unknown, np.linalg.norm(goals - states["position"], axis=1), courses["distance_m"]
        )
        latest_known = np.maximum.accumulate(np.arange(len(states)) * ~unknown)
        courses["distance_m"] = distance_m[latest_known] if in_sequence else distance_m
        NumbaEngine(arena).run(rules.observe, len(states), *arguments)
    return observations, courses["distance_m"].copy()

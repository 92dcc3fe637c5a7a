"""How a duellist travels: it simulates a few hooks, and fires the one that brings it nearest to its goal."""

import math

from vrena_env.arena.physics import TICK_S, Constants
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.interface import Scene, cast_ray
from vrena_env.engine.vectors import DOWN, Vec, add, along, length, load, store, sub, unit
from vrena_env.games.match.atlas import Atlas, way_to
from vrena_env.games.match.duellist.mind import NEVER, Skill, chance, normals
from vrena_env.games.match.state import Record
from vrena_env.locomotion.hooks.motion import travel
from vrena_env.locomotion.hooks.player import Player

RAISE_S = 0.2
"""From choosing a hook until it is fired."""
_HORIZON_TICKS = 60
_JUDGED_EVERY_TICKS = 20
_HOLDS_S = 0.2, 0.4, 0.7, 1.0, 1.0
_KEEP_PLAN = -2
_LET_GO = -1
"""The two trials that come before those of new hooks."""
_TOUCH_M = 1.0
_NEW_HOOK_COST_M = 0.4
_ABYSS_COST_M = 50.0
_STUCK_S = 2.0
_STUCK_M = 2.0


@subroutine
def plan_hook(
    scene: Scene,
    physics: Constants,
    atlas: Atlas,
    skill: Skill,
    mind: Record,
    body: Player,
    trial_body: Player,
    hand: int,
) -> None:
    """Choose the best of keeping to the plan, letting go, and firing a new hook with `hand`.

    `trial_body` is a spare body for the simulations.
    """
    position = load(body["position"])
    goal = load(mind["goal"])
    held_s = max(mind["release_in_s"][0], 0.0), max(mind["release_in_s"][1], 0.0)
    stuck = mind["still_s"] > _STUCK_S
    best_m = NEVER
    best_hold_s = NEVER
    best_target = position
    _, waypoint = way_to(scene, atlas, position, goal, mind["landmark"])
    way = unit(sub(waypoint, position))
    other_s = min(held_s[1 - hand], RAISE_S)
    for trial in range(_KEEP_PLAN, skill.trials):
        target = position
        hold_s = 0.0
        releases_s = held_s if trial == _KEEP_PLAN else (0.0, 0.0)
        if trial > _LET_GO:
            spread = 3.0 if stuck else 0.12 + 0.9 * trial / skill.trials
            aim = unit(along(way, add(normals(mind), (0.0, 0.6, 0.0)), spread))
            eyes = along(add(position, (0.0, physics.eye_m, 0.0)), load(body["velocity"]), RAISE_S / 2)
            distance = cast_ray(scene, eyes, aim, 0.92 * physics.reach_m)
            if distance == math.inf:
                continue
            target = along(eyes, aim, distance)
            hold_s = _HOLDS_S[int(chance(mind) * len(_HOLDS_S))]
            releases_s = (0.0, other_s) if hand == 0 else (other_s, 0.0)
        cost_m = _simulate(scene, physics, atlas, mind, body, trial_body, releases_s, hand, target, hold_s)
        if stuck:  # Greedy choices can keep a player in a corner for good. Any long move gets it out.
            moved_m = length(sub(load(trial_body["position"]), position))
            cost_m = _abyss_cost_m(scene, trial_body) - chance(mind) * moved_m
        cost_m += _NEW_HOOK_COST_M * (trial > _LET_GO)
        if cost_m < best_m:
            best_m = cost_m
            best_hold_s = NEVER if trial == _KEEP_PLAN else hold_s
            best_target = target
    mind["thinks_in_s"] = 0.9 if stuck else 0.1 + skill.reaction_s * chance(mind)
    if stuck:
        mind["still_s"] = 0.0
    if best_hold_s == 0:
        mind["release_in_s"][0] = mind["release_in_s"][1] = 0.0
    elif best_hold_s < NEVER:
        store(mind["target"][hand], best_target)
        mind["press_in_s"][hand] = RAISE_S
        mind["release_in_s"][hand] = RAISE_S + best_hold_s
        mind["release_in_s"][1 - hand] = other_s
        mind["thinks_in_s"] += RAISE_S + 0.1


@inline
def keep_time(step_s: float, mind: Record, position: Vec) -> None:
    """Count the timers down, and count how long the player has stayed in one place."""
    mind["thinks_in_s"] -= step_s
    for hand in range(2):
        mind["press_in_s"][hand] -= step_s
        mind["release_in_s"][hand] -= step_s
    mind["still_s"] += step_s
    if length(sub(position, load(mind["mark"]))) > _STUCK_M:
        store(mind["mark"], position)
        mind["still_s"] = 0.0


@subroutine
def _simulate(
    scene: Scene,
    physics: Constants,
    atlas: Atlas,
    mind: Record,
    body: Player,
    trial_body: Player,
    releases_s: tuple[float, float],
    new_hand: int,
    target: Vec,
    hold_s: float,
) -> float:
    """Simulate a plan, and return its cost: the mean distance to go, or less if it touches the goal."""
    store(trial_body["position"], load(body["position"]))
    store(trial_body["velocity"], load(body["velocity"]))
    goal = load(mind["goal"])
    total_m = 0.0
    for tick in range(_HORIZON_TICKS):
        for hand in range(2):
            new = hand == new_hand and RAISE_S <= tick * TICK_S < RAISE_S + hold_s
            still_held = body["hooked"][hand] != 0 and tick * TICK_S < releases_s[hand]
            trial_body["hooked"][hand] = new or still_held
            store(trial_body["anchor"][hand], target if new else load(body["anchor"][hand]))
        travel(scene, physics, trial_body)
        position = load(trial_body["position"])
        if length(sub(position, goal)) < _TOUCH_M:
            return total_m * _JUDGED_EVERY_TICKS / _HORIZON_TICKS + tick * TICK_S - 3
        if (tick + 1) % _JUDGED_EVERY_TICKS == 0:
            total_m += way_to(scene, atlas, position, goal, mind["landmark"])[0]
    return total_m * _JUDGED_EVERY_TICKS / _HORIZON_TICKS + _abyss_cost_m(scene, trial_body)


@inline
def _abyss_cost_m(scene: Scene, trial_body: Player) -> float:
    """The cost of ending with no ground below."""
    return _ABYSS_COST_M if cast_ray(scene, load(trial_body["position"]), DOWN, 1e3) == math.inf else 0.0

"""How a duellist travels: it pictures a few hooks, and fires the one that brings it nearest its goal."""

import math

from vrena_env.arena.physics import TICK_S, Constants
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.interface import Scene, cast_ray
from vrena_env.engine.vectors import DOWN, Vec, add, along, length, load, store, sub, unit
from vrena_env.games.match.atlas import Atlas, way_to
from vrena_env.games.match.duellist.mind import NEVER, Skill, chance, normals
from vrena_env.games.match.state import Record
from vrena_env.locomotion.hooks.motion import travel
from vrena_env.locomotion.player import Player

RAISE_S = 0.2
"""From choosing a hook until it is fired."""
_HORIZON_TICKS, _JUDGED_EVERY_TICKS = 60, 20
_HOLDS_S = 0.2, 0.4, 0.7, 1.0, 1.0
_TOUCH_M = 1.0
_NEW_HOOK_M, _OVER_NOTHING_M = 0.4, 50.0
_STUCK_S, _STUCK_M = 2.0, 2.0


@subroutine
def plan_hook(
    scene: Scene,
    physics: Constants,
    atlas: Atlas,
    skill: Skill,
    mind: Record,
    body: Player,
    ghost: Player,
    hand: int,
) -> None:
    """Keep to the plan, let go, or have `hand` fire anew. `ghost` is a body to picture things with."""
    position, goal = load(body["position"]), load(mind["goal"])
    held = max(mind["release_in_s"][0], 0.0), max(mind["release_in_s"][1], 0.0)
    stuck = mind["still_s"] > _STUCK_S
    best_m, best_hold_s, best_target = NEVER, NEVER, position
    way = unit(sub(way_to(scene, atlas, position, goal, mind["landmark"])[1], position))
    other_s = min(held[1 - hand], RAISE_S)
    for trial in range(-2, skill.trials):
        target, hold_s, releases_s = position, 0.0, held if trial == -2 else (0.0, 0.0)
        if trial >= 0:
            spread = 3.0 if stuck else 0.12 + 0.9 * trial / skill.trials
            aim = unit(along(way, add(normals(mind), (0.0, 0.6, 0.0)), spread))
            eyes = along(add(position, (0.0, physics.eye_m, 0.0)), load(body["velocity"]), RAISE_S / 2)
            distance = cast_ray(scene, eyes, aim, 0.92 * physics.reach_m)
            if distance == math.inf:
                continue
            target, hold_s = along(eyes, aim, distance), _HOLDS_S[int(chance(mind) * len(_HOLDS_S))]
            releases_s = (0.0, other_s) if hand == 0 else (other_s, 0.0)
        cost_m = _picture(scene, physics, atlas, mind, body, ghost, releases_s, hand, target, hold_s)
        if stuck:  # Greed can leave a player in a corner for good. Any long move gets it out.
            cost_m = _over_nothing_m(scene, ghost) - chance(mind) * length(
                sub(load(ghost["position"]), position)
            )
        cost_m += _NEW_HOOK_M * (trial >= 0)
        if cost_m < best_m:
            best_m, best_hold_s, best_target = cost_m, (NEVER if trial == -2 else hold_s), target
    mind["thinks_in_s"] = 0.9 if stuck else 0.1 + skill.reaction_s * chance(mind)
    if stuck:
        mind["still_s"] = 0.0
    if best_hold_s == 0:
        mind["release_in_s"][0] = mind["release_in_s"][1] = 0.0
    elif best_hold_s < NEVER:
        store(mind["target"][hand], best_target)
        mind["press_in_s"][hand], mind["release_in_s"][hand] = RAISE_S, RAISE_S + best_hold_s
        mind["release_in_s"][1 - hand] = other_s
        mind["thinks_in_s"] += RAISE_S + 0.1


@inline
def keep_time(step_s: float, mind: Record, position: Vec) -> None:
    mind["thinks_in_s"] -= step_s
    for hand in range(2):
        mind["press_in_s"][hand] -= step_s
        mind["release_in_s"][hand] -= step_s
    mind["still_s"] += step_s
    if length(sub(position, load(mind["mark"]))) > _STUCK_M:
        store(mind["mark"], position)
        mind["still_s"] = 0.0


@subroutine
def _picture(
    scene: Scene,
    physics: Constants,
    atlas: Atlas,
    mind: Record,
    body: Player,
    ghost: Player,
    releases_s: tuple[float, float],
    new_hand: int,
    target: Vec,
    hold_s: float,
) -> float:
    """The mean way to go over the next second or so, which is nothing once the goal is touched."""
    store(ghost["position"], load(body["position"]))
    store(ghost["velocity"], load(body["velocity"]))
    goal, total_m = load(mind["goal"]), 0.0
    for tick in range(_HORIZON_TICKS):
        for hand in range(2):
            new = hand == new_hand and RAISE_S <= tick * TICK_S < RAISE_S + hold_s
            ghost["hooked"][hand] = new or (body["hooked"][hand] != 0 and tick * TICK_S < releases_s[hand])
            store(ghost["anchor"][hand], target if new else load(body["anchor"][hand]))
        travel(scene, physics, ghost)
        position = load(ghost["position"])
        if length(sub(position, goal)) < _TOUCH_M:
            return total_m * _JUDGED_EVERY_TICKS / _HORIZON_TICKS + tick * TICK_S - 3
        if (tick + 1) % _JUDGED_EVERY_TICKS == 0:
            total_m += way_to(scene, atlas, position, goal, mind["landmark"])[0]
    return total_m * _JUDGED_EVERY_TICKS / _HORIZON_TICKS + _over_nothing_m(scene, ghost)


@inline
def _over_nothing_m(scene: Scene, ghost: Player) -> float:
    return _OVER_NOTHING_M if cast_ray(scene, load(ghost["position"]), DOWN, 1e3) == math.inf else 0.0

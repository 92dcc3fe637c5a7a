"""The kernels of `Combatant`: the duellist's perception, objectives and swinging, without its shooting."""

import numpy as np

from vrena_env.arena.combat import NOBODY
from vrena_env.arena.physics import TICK_S, Constants
from vrena_env.engine.compiled import inline
from vrena_env.engine.interface import Scene
from vrena_env.engine.vectors import ZERO, Vec, add, along, load, store, sub, unit
from vrena_env.games.match.actions import GAZE, TRIGGERS
from vrena_env.games.match.atlas import Atlas, landmark_for, way_to
from vrena_env.games.match.duellist.aiming import is_fighting, watch
from vrena_env.games.match.duellist.duellist import hooking_hand, read_body_state, turn_gaze, use_hand, wake
from vrena_env.games.match.duellist.mind import Skill
from vrena_env.games.match.duellist.objectives import choose_objective
from vrena_env.games.match.duellist.swinging import keep_time, plan_hook
from vrena_env.games.match.state import Record
from vrena_env.locomotion.hooks.observation import OBSERVATION_SLICES
from vrena_env.locomotion.hooks.player import AIM_COMMAND_SIZE, HOOK_SIZE
from vrena_env.locomotion.scales import Scales

ORDERS = np.dtype(
    [
        ("reaction_s", "f8"),
        ("goal", "f8", 3),
        ("still", "?"),  # It lets go of both hooks.
        ("gun", "i8"),  # The hand that fights. The other one hooks.
        ("aim", "f8", 3),
        ("fire", "?"),
    ],
    align=True,
)
"""What a fighter has decided to do on this tick."""
_GOAL = OBSERVATION_SLICES["goal"].start


@inline
def _skill(orders: Record) -> Skill:
    """Return a duellist's skill with the ordered reaction time."""
    return Skill(orders["reaction_s"], 1.5, 0.35, 1.0, 12)


def perceive(
    scene: Scene,
    physics: Constants,
    scales: Scales,
    atlas: Atlas,
    minds: np.ndarray,
    bodies: np.ndarray,
    observations: np.ndarray,
    orders: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """React to enemies and sounds, and choose an objective."""
    for row in range(start, stop):
        mind = minds[row]
        sensed = observations[row]
        body = bodies[row, 0]
        if mind["retired"] or not sensed["alive"]:
            mind["awake"] = False
            mind["enemy"] = NOBODY
            continue
        read_body_state(physics, scales, sensed["run"], body)
        position = load(body["position"])
        if not mind["awake"]:
            wake(_skill(orders[row]), mind, sensed)
        watch(_skill(orders[row]), TICK_S, mind, sensed, position)
        base = along(position, load(sensed["run"], _GOAL), scales.diagonal_m)
        choose_objective(atlas, TICK_S, mind, sensed, position, base)


def carry_out_orders(
    scene: Scene,
    physics: Constants,
    atlas: Atlas,
    minds: np.ndarray,
    bodies: np.ndarray,
    observations: np.ndarray,
    orders: np.ndarray,
    actions: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Swing toward the ordered goal, look about, and hold the gun as ordered."""
    for row in range(start, stop):
        mind = minds[row]
        sensed = observations[row]
        body = bodies[row, 0]
        order = orders[row]
        if not mind["awake"]:
            continue
        skill = _skill(order)
        position = load(body["position"])
        goal = load(order["goal"])
        # The duellist's steering heads for the mind's goal, so the objective is set aside for this tick.
        objective = load(mind["goal"]), mind["landmark"]
        _head_for(mind, goal, landmark_for(atlas, goal))
        keep_time(TICK_S, mind, position)
        gun = order["gun"] if is_fighting(mind) else NOBODY
        if order["still"]:
            mind["release_in_s"][0] = mind["release_in_s"][1] = mind["still_s"] = 0.0
        elif mind["thinks_in_s"] <= 0:
            hook = hooking_hand(mind, sensed, body) if gun == NOBODY else 1 - gun
            plan_hook(scene, physics, atlas, skill, mind, body, bodies[row, 1], hook)
        eyes = add(position, (0.0, physics.eye_m, 0.0))
        way = unit(sub(way_to(scene, atlas, position, goal, mind["landmark"])[1], position))
        store(actions[row], turn_gaze(skill, TICK_S, mind, eyes, way), AIM_COMMAND_SIZE + GAZE)
        for hand in range(2):
            if hand == gun:
                _hold_gun(mind, order, hand, actions[row])
            else:
                use_hand(skill, TICK_S, mind, sensed, eyes, hand, actions[row])
            actions[row, AIM_COMMAND_SIZE + TRIGGERS + hand] = 1.0 if hand == gun and order["fire"] else -1.0
        _head_for(mind, objective[0], objective[1])


@inline
def _head_for(mind: Record, goal: Vec, landmark: int) -> None:
    store(mind["goal"], goal)
    mind["landmark"] = landmark


@inline
def _hold_gun(mind: Record, order: Record, hand: int, action: np.ndarray) -> None:
    """Point the gun hand as ordered, with its hook released."""
    aim = unit(load(order["aim"]), load(mind["hand"][hand]))
    store(mind["hand"][hand], aim)
    store(mind["sight_line"][hand], ZERO)
    store(action, aim, hand * HOOK_SIZE)
    mind["release_in_s"][hand] = 0.0
    action[hand * HOOK_SIZE + 3] = -1.0

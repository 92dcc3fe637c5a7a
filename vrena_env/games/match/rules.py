"""The course of a match, for a batch of worlds under either engine."""

import numpy as np

from vrena_env.arena.combat import NOBODY
from vrena_env.engine.compiled import inline, subroutine
from vrena_env.engine.interface import Scene
from vrena_env.engine.vectors import (
    FORWARD,
    add,
    blend_quat,
    load,
    load_quat,
    looking_along,
    pointed_along,
    rotate,
    store,
    store_quat,
    unit,
    unit_quat,
)
from vrena_env.games.flag_run.observation import observe_rays
from vrena_env.games.match.actions import COMBAT_SIZE, TRIGGERS
from vrena_env.games.match.flags import send_home, tend_flag
from vrena_env.games.match.lives import die, spawn
from vrena_env.games.match.observing import look_around, side_score
from vrena_env.games.match.perception import HOOK, clear_of_walls, make_noise, perceive
from vrena_env.games.match.pickups import pick_up
from vrena_env.games.match.state import (
    LONG_AGO,
    RUNNING,
    SCORE_LIMIT,
    TIME_LIMIT,
    Match,
    Setting,
    Trace,
    in_turn,
)
from vrena_env.games.match.weapons import fly, shoot
from vrena_env.locomotion.body import is_commanded, place_of, pose
from vrena_env.locomotion.hooks.firing import use_hook
from vrena_env.locomotion.hooks.motion import travel
from vrena_env.locomotion.player import AIM_COMMAND_SIZE, HEAD, POSE_SIZE
from vrena_env.locomotion.spawning import draw

REWARD_POINT, REWARD_CAPTURE, REWARD_PER_M = 1.0, 5.0, 0.02


def advance(
    scene: Scene,
    setting: Setting,
    batch: Match,
    trace: Trace,
    fresh: np.ndarray,
    commands: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Begin a match in each `fresh` world; or, given commands, play one step in all. Then observe.

    A world whose match is over stands still. It is one rule for both, so that it is compiled once.
    """
    for index in range(start, stop):
        match = Match(
            batch.world[index],
            batch.players[index],
            batch.status[index],
            batch.projectiles[index],
            batch.flags[index],
            batch.pickup_ticks[index],
            batch.events[index],
        )
        if fresh[index]:
            _begin(scene, setting, match)
        elif not len(commands):
            continue
        else:
            _play(scene, setting, match, commands[index], trace, index)
        perceive(scene, setting.physics, match)
        for slot in range(len(match.status)):
            status, before_m = match.status[slot], match.status[slot]["to_go_m"]
            look_around(scene, setting, match, slot, values[index, slot], out[index, slot])
            if before_m:  # It is zero at the start and after a capture, when the way begins anew.
                status["reward"] += REWARD_PER_M * (before_m - status["to_go_m"])
        observe_rays(scene, setting.physics, match.players["position"], values[index])


@subroutine
def _begin(scene: Scene, setting: Setting, match: Match) -> None:
    """The batch has cleared all but the world's own record."""
    world = match.world
    world["ticks"] = world["ticks_played"] = world["projectiles"] = world["events"] = 0
    world["outcome"], world["winner"] = RUNNING, NOBODY
    world["first"] = int(draw(world["generator"]) * len(match.status))
    for team in range(2):
        send_home(setting, match, team)
    for turn in range(len(match.status)):
        if match.status[in_turn(match, turn)]["present"]:
            spawn(scene, setting, match, in_turn(match, turn))


@inline
def _play(
    scene: Scene, setting: Setting, match: Match, commands: np.ndarray, trace: Trace, index: int
) -> None:
    world, watched = match.world, trace.players.shape[1] > 0
    world["ticks_played"] = world["events"] = 0
    if world["outcome"] == RUNNING:
        world["first"] = int(draw(world["generator"]) * len(match.status))
    for slot in range(len(match.status)):
        match.status[slot]["reward"] = -_merit(setting, match, slot)
        if match.status[slot]["alive"] and world["outcome"] == RUNNING:
            _obey(scene, setting, match, slot, commands[slot])
    while world["ticks_played"] < setting.ticks_per_step and world["outcome"] == RUNNING:
        if watched:  # Poses change no outcome, so they are worked out only for those who watch.
            _show(scene, setting, match, commands, trace, index)
        _tick(scene, setting, match, commands)
    for slot in range(len(match.status)):
        match.status[slot]["reward"] += _merit(setting, match, slot)


@inline
def _obey(scene: Scene, setting: Setting, match: Match, slot: int, command: np.ndarray) -> None:
    player, status = match.players[slot], match.status[slot]
    movement, combat = command[:-COMBAT_SIZE], command[-COMBAT_SIZE:]
    for hand in range(2):
        status["trigger"][hand] = combat[TRIGGERS + hand] > 0
        if use_hook(scene, setting.physics, player, movement, hand):
            status["hook_tick"][hand] = match.world["ticks"]
            make_noise(match, slot, HOOK)
    gaze = unit(load(combat), unit(add(load(player["aim"][0]), load(player["aim"][1])), load(status["gaze"])))
    if is_commanded(movement, HEAD):
        gaze = rotate(unit_quat(load_quat(movement, AIM_COMMAND_SIZE + HEAD * POSE_SIZE + 3)), FORWARD)
    store(status["gaze"], gaze)
    store(status["eyes"], place_of(setting.physics, movement, HEAD))


@inline
def _tick(scene: Scene, setting: Setting, match: Match, commands: np.ndarray) -> None:
    """Everyone shoots before anyone moves, and everyone moves before anyone dies."""
    world, physics, slots = match.world, setting.physics, len(match.status)
    for turn in range(slots):
        slot = in_turn(match, turn)
        for hand in range(2):
            if _shoots(match, slot, hand):
                offset = place_of(physics, commands[slot, :-COMBAT_SIZE], hand)
                muzzle = clear_of_walls(scene, physics, load(match.players[slot]["position"]), offset)
                shoot(scene, physics, match, slot, hand, muzzle)
    for slot in range(slots):
        if match.status[slot]["alive"]:
            travel(scene, physics, match.players[slot])
    world["ticks"] += 1
    world["ticks_played"] += 1
    if world["projectiles"]:
        fly(scene, physics, match)
    for turn in range(slots):
        slot = in_turn(match, turn)
        status = match.status[slot]
        if status["alive"] and (
            status["health"] <= 0 or match.players[slot]["position"][1] < setting.lowest_m
        ):
            die(match, slot)
        elif status["alive"]:
            pick_up(scene, physics, setting.pickups, match, slot, commands[slot, :-COMBAT_SIZE])
    for team in range(2 * setting.ctf):
        tend_flag(scene, setting, match, team)
    for turn in range(slots):
        status = match.status[in_turn(match, turn)]
        if not status["alive"] and status["present"] and world["ticks"] >= status["spawn_tick"]:
            spawn(scene, setting, match, in_turn(match, turn))
    _judge(setting, match)


@inline
def _shoots(match: Match, slot: int, hand: int) -> bool:
    status = match.status[slot]
    return status["trigger"][hand] != 0 and status["ready_tick"][hand] <= match.world["ticks"]


@inline
def _judge(setting: Setting, match: Match) -> None:
    """The highest score wins, when it reaches the limit or time runs out. A shared one is a draw."""
    leader, best = NOBODY, LONG_AGO
    for slot in range(len(match.status)):
        side, score = match.status[slot]["side"], side_score(setting, match, slot)
        if (setting.ctf or match.status[slot]["present"]) and score >= best:
            leader, best = (side if score > best or side == leader else NOBODY), score
    if best >= setting.score_limit or match.world["ticks"] >= setting.most_ticks:
        match.world["outcome"] = SCORE_LIMIT if best >= setting.score_limit else TIME_LIMIT
        match.world["winner"] = leader


@inline
def _merit(setting: Setting, match: Match, slot: int) -> float:
    """What the reward is the change in, besides the way to go."""
    status = match.status[slot]
    merit = REWARD_POINT * status["score"]
    if setting.ctf:
        own, enemy = match.flags[status["side"]], match.flags[1 - status["side"]]
        merit += REWARD_CAPTURE * (own["team_score"] - enemy["team_score"])
    return merit


@subroutine
def _show(
    scene: Scene, setting: Setting, match: Match, commands: np.ndarray, trace: Trace, index: int
) -> None:
    """Pose everyone for this tick, and keep it in the trace."""
    tick = match.world["ticks_played"]
    if tick:
        perceive(scene, setting.physics, match)
    for slot in range(len(match.status)):
        if match.status[slot]["alive"]:
            _pose(setting, match, slot, commands[slot, :-COMBAT_SIZE], setting.ticks_per_step - tick)
        trace.players[index, tick, slot] = match.players[slot]
        trace.status[index, tick, slot] = match.status[slot]
    for team in range(2):
        trace.flags[index, tick, team] = match.flags[team]


@inline
def _pose(setting: Setting, match: Match, slot: int, movement: np.ndarray, ticks_left: int) -> None:
    """As in FlagRun, but a modelled head follows the gaze, and a hand that fires points along its aim."""
    player, status = match.players[slot], match.status[slot]
    head = load_quat(player["rotation"][HEAD])
    pose(setting.physics, player, movement, ticks_left)
    if not is_commanded(movement, HEAD):
        store_quat(
            player["rotation"][HEAD], blend_quat(head, looking_along(load(status["gaze"])), 1 / ticks_left)
        )
    for hand in range(2):
        rotation = player["rotation"][hand]
        aiming = status["trigger"][hand] != 0 and not is_commanded(movement, hand)
        if aiming or _shoots(match, slot, hand) or status["hook_tick"][hand] == match.world["ticks"]:
            store_quat(rotation, pointed_along(load_quat(rotation), load(player["aim"][hand])))

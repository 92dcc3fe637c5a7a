"""A recording as the steps of an environment: observations, actions, rewards and endings."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.arena.sectors import Point
from vrena_env.games.flag_run.batch import TIME_LIMIT_S
from vrena_env.games.flag_run.goals import task_in
from vrena_env.games.flag_run.observing import observe_states
from vrena_env.games.flag_run.rules import RewardWeights
from vrena_env.locomotion.choice import locomotion_of
from vrena_env.locomotion.hooks.actions import aim_action, body_action
from vrena_env.locomotion.walking.actions import walk_action
from vrena_env.locomotion.walking.walker import view_angles, view_rotation
from vrena_env.recording.recording import Recording
from vrena_env.recording.sampling import between, in_ticks, rows_at
from vrena_env.recording.walks import LONGEST_S, has_commands, on_the_floor, walk_of
from vrena_env.storage.documents import Schema, validate
from vrena_env.storage.errors import InputError

_PURPOSE = "A dataset of actions"
_USUAL_TICKS = 5
_HINDSIGHT_S = 10.0
_EVEN_TURN_RAD = 1e-4


class Transitions(NamedTuple):
    """One episode, with a row for each step."""

    observations: np.ndarray
    """One more than the steps."""
    actions: np.ndarray
    rewards: np.ndarray
    terminations: np.ndarray
    truncations: np.ndarray


class _GoalNote(Schema):
    goal: Point


def env_settings(runs: Iterable[Recording], arena: Arena) -> dict[str, Any]:
    """The runs' task, and the plainest action mode, step length and time limit that lose no command."""
    settings: dict[str, Any] = {
        "actions": "aim",
        "ticks_per_step": _USUAL_TICKS,
        "time_limit_s": TIME_LIMIT_S,
    }
    walks = arena.physics.travel == "walk"
    for run in runs:
        task = task_in(arena, str(run.info.notes["task"]) if "task" in run.info.notes else None)
        if settings.setdefault("task", task) != task:
            raise InputError(
                f"{run.name} has the task {task}, and earlier runs have {settings['task']}. "
                "Export each task on its own."
            )
        if not (_walk_fits_usual_steps(run) if walks else _presses_fit_usual_steps(run)):
            settings["ticks_per_step"] = 1
        if not walks and _poses(run, "hand"):
            settings["actions"] = "body"
        settings["time_limit_s"] = max(settings["time_limit_s"], run.duration_s)
    return settings


def _presses_fit_usual_steps(run: Recording) -> bool:
    changes = np.diff(run.need("button", _PURPOSE), axis=0).any(axis=1)
    return not (in_ticks(run.time)[1:][changes].round() % _USUAL_TICKS).any()


def _walk_fits_usual_steps(run: Recording) -> bool:
    """Whether a walker's keys and its rate of turning change only between steps of the usual length."""
    if not has_commands(run):
        return False
    yaw, pitch = view_angles(run.need("head_rotation"))
    turns = np.diff(np.column_stack([np.unwrap(yaw), pitch]), axis=0)
    commands = np.column_stack([run.need("move")[:-1], run.need("jump")[:-1], turns])
    changes = np.flatnonzero((abs(np.diff(commands, axis=0)) > _EVEN_TURN_RAD).any(axis=1)) + 1
    return not (changes % _USUAL_TICKS).any()


def transitions(run: Recording, arena: Arena, task: str, actions: str, ticks_per_step: int) -> Transitions:
    """A run's steps. The states are recorded, and only the senses are simulated, so nothing drifts."""
    if not 0 < round(run.duration_s / TICK_S) <= LONGEST_S / TICK_S:
        raise InputError(f"{run.name} lasts {run.duration_s:g} s. An episode takes 0.02 s to 6 hours.")
    if arena.physics.travel == "walk":
        ticks, states, commands = _walk_steps(run, arena, ticks_per_step)
    else:
        ticks, states, commands = _hook_steps(run, arena, actions, ticks_per_step)

    weights = RewardWeights()
    rewards = weights.time * np.diff(ticks) * TICK_S
    observations = np.empty((len(states), *locomotion_of(arena).observation_space().shape), np.float32)
    for first, last, goal in _legs(run, arena, task, ticks, states["position"]):
        # A leg's first observation replaces the last of the leg before, as when a new goal is drawn.
        leg = slice(first, last + 1)
        observations[leg], distance_m = observe_states(arena, states[leg], goal, in_sequence=True)
        rewards[first:last] -= weights.progress * np.diff(distance_m)
        if task == "roam" and last < len(rewards):
            rewards[last - 1] += weights.flag

    ending = weights.flag if run.succeeded else weights.fall if run.info.outcome == "fell" else 0.0
    rewards[-1] += ending
    is_last = ticks[1:] == ticks[-1]
    return Transitions(observations, commands, rewards, is_last & bool(ending), is_last & (not ending))


def _legs(
    run: Recording, arena: Arena, task: str, ticks: np.ndarray, positions: np.ndarray
) -> list[tuple[int, int, np.ndarray]]:
    """The first and the last state of each part of a run that has one goal, and that goal.

    A roamer's goals are not recorded. So they are chosen in hindsight: where it is every ten seconds.
    """
    last = len(ticks) - 1
    if task == "flag":
        return [(0, last, arena.goal)]
    if task == "goal":
        return [(0, last, goal_of(run))]
    firsts = np.unique(ticks[:-1] // round(_HINDSIGHT_S / TICK_S), return_index=True)[1].tolist()
    return [(first, end, positions[end]) for first, end in pairwise([*firsts, last])]


def goal_of(run: Recording) -> np.ndarray:
    """The goal that a run with the task `goal` was given."""
    return np.array(
        validate(_GoalNote, {"goal": run.info.notes.get("goal")}, f"{run.name}, in its notes").goal
    )


def _step_ticks(end: int, ticks_per_step: int) -> np.ndarray:
    """The tick at which each step starts, and the one at which the last ends."""
    return np.append(np.arange(0, end, ticks_per_step), end)


def _walk_steps(run: Recording, arena: Arena, ticks_per_step: int) -> tuple[np.ndarray, ...]:
    """The ticks between a walker's steps, its state at each of them, and each step's action."""
    walk = walk_of(on_the_floor([run], arena)[0], arena)
    if len(walk) < 2:
        raise InputError(f"{run.name} lasts {run.duration_s:g} s. An episode takes 0.02 s to 6 hours.")
    ticks = _step_ticks(len(walk) - 1, ticks_per_step)
    first = ticks[:-1]
    # The view moves evenly through a whole step, also through a last one that the run's end cuts short.
    stretch = ticks_per_step / np.diff(ticks)
    turn = np.diff(walk.yaw[ticks]) * stretch
    pitch = walk.pitch[first] + np.diff(walk.pitch[ticks]) * stretch
    commands = walk_action(walk.move[first], walk.jump[first], turn, pitch)

    number = np.arange(1, len(walk) + 1)
    latest_jump = np.maximum.accumulate(number * walk.takes_off)
    latest_release = np.maximum.accumulate(number * ~walk.jump)
    channels = {
        "position": walk.position,
        "velocity": walk.velocity,
        "grounded": walk.grounded,
        "head_rotation": view_rotation(walk.yaw, walk.pitch),
        "jump_spent": np.append(False, latest_jump > latest_release),
    }
    return (
        ticks,
        locomotion_of(arena).states({name: each[ticks] for name, each in channels.items()}),
        commands,
    )


def _hook_steps(run: Recording, arena: Arena, actions: str, ticks_per_step: int) -> tuple[np.ndarray, ...]:
    """The ticks between the steps of a run on hooks, the state at each of them, and each step's action."""
    at_tick = in_ticks(run.time)
    ticks = _step_ticks(round(at_tick[-1]), ticks_per_step)
    first = rows_at(at_tick.round(), ticks[:-1])
    last = rows_at(at_tick.round(), ticks[1:] - 1)
    position, velocity = _motion(run, at_tick, ticks)
    button, hooked, anchor = (run.need(name, _PURPOSE)[first] for name in ("button", "hooked", "anchor"))
    poses = {}
    for part in ("head", "hand") if actions == "body" else ():
        if _poses(run, part):
            centre = run.position[last] if part == "head" else run.position[last, None]
            poses[f"{part}_offset"] = run.need(f"{part}_position")[last] - centre
            poses[f"{part}_rotation"] = run.need(f"{part}_rotation")[last]
    eyes = np.array([0, arena.physics.eye_m, 0])
    aim = np.zeros_like(anchor) if run.aim is None else run.aim[first]
    if not run.info.engine:  # Another game's hook left from elsewhere, so ours is aimed at what it hit.
        aim = np.where(hooked[..., None], anchor - position[:-1, None] - poses.get("hand_offset", eyes), aim)
    commands = body_action(aim, button, **poses) if actions == "body" else aim_action(aim, button)

    locomotion = locomotion_of(arena)
    state = {"position": position, "velocity": velocity}
    if run.grounded is not None:
        state["grounded"] = run.grounded[np.append(first, len(run) - 1)]
    states = locomotion.states(state)
    states["button"][1:] = button
    states["hooked"][1:] = hooked
    states["anchor"][1:] = anchor
    states["eyes"][1:] = poses.get("head_offset", eyes)
    return ticks, states, commands


def _poses(run: Recording, part: str) -> bool:
    """Whether the player moved the head, or the hands, and the body model did not."""
    present = {f"{part}_position", f"{part}_rotation"} <= run.channels().keys()
    return present and not any(name.startswith(part) for name in run.info.modelled)


def _motion(run: Recording, at_tick: np.ndarray, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The position and the velocity at some ticks."""
    position = between(at_tick, run.position, ticks)
    if run.velocity is None:
        return position, np.gradient(position, ticks * TICK_S, axis=0)
    return position, between(at_tick, run.velocity, ticks)

"""A recording as the steps of `Vrena/FlagRun-v0`: observations, actions, rewards and endings."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.games.flag_run.batch import TIME_LIMIT_S
from vrena_env.games.flag_run.observing import observe_states
from vrena_env.games.flag_run.rules import RewardWeights
from vrena_env.locomotion.choice import locomotion_of
from vrena_env.locomotion.hooks.actions import aim_action, body_action
from vrena_env.recording.recording import Recording
from vrena_env.recording.replay import LONGEST_S
from vrena_env.recording.sampling import between, in_ticks, rows_at
from vrena_env.storage.errors import InputError

_PURPOSE = "A dataset of actions"
_USUAL_TICKS = 5


class Transitions(NamedTuple):
    observations: np.ndarray
    """One more than the steps."""
    actions: np.ndarray
    rewards: np.ndarray
    terminations: np.ndarray
    truncations: np.ndarray


def env_settings(runs: Iterable[Recording]) -> dict[str, Any]:
    """The plainest action mode, step length and time limit that lose none of the runs' hook commands."""
    settings: dict[str, Any] = {
        "actions": "aim",
        "ticks_per_step": _USUAL_TICKS,
        "time_limit_s": TIME_LIMIT_S,
    }
    for run in runs:
        changes = np.diff(run.need("button", _PURPOSE), axis=0).any(axis=1)
        if (in_ticks(run.time)[1:][changes].round() % _USUAL_TICKS).any():
            settings["ticks_per_step"] = 1
        if _poses(run, "hand"):
            settings["actions"] = "body"
        settings["time_limit_s"] = max(settings["time_limit_s"], run.duration_s)
    return settings


def transitions(run: Recording, arena: Arena, actions: str, ticks_per_step: int) -> Transitions:
    """The states are the recorded ones, and only the senses are simulated, so nothing drifts."""
    at_tick = in_ticks(run.time)
    end = round(at_tick[-1])
    if not 0 < end <= LONGEST_S / TICK_S:
        raise InputError(f"{run.name} lasts {run.duration_s:g} s. An episode takes 0.02 s to 6 hours.")
    ticks = np.append(np.arange(0, end, ticks_per_step), end)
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
    observations, distance_m = observe_states(arena, states, in_sequence=True)

    weights = RewardWeights()
    rewards = -weights.progress * np.diff(distance_m) + weights.time * np.diff(ticks) * TICK_S
    ending = weights.flag if run.succeeded else weights.fall if run.info.outcome == "fell" else 0.0
    rewards[-1] += ending
    is_last = ticks[1:] == end
    return Transitions(observations, commands, rewards, is_last & bool(ending), is_last & (not ending))


def _poses(run: Recording, part: str) -> bool:
    """Whether the player moved the head, or the hands, and the body model did not."""
    present = {f"{part}_position", f"{part}_rotation"} <= run.channels().keys()
    return present and not any(name.startswith(part) for name in run.info.modelled)


def _motion(run: Recording, at_tick: np.ndarray, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    position = between(at_tick, run.position, ticks)
    if run.velocity is None:
        return position, np.gradient(position, ticks * TICK_S, axis=0)
    return position, between(at_tick, run.velocity, ticks)

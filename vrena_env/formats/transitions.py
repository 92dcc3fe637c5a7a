"""A recording as the steps of `Vrena/FlagRun-v0`: observations, actions, rewards and endings."""

from collections.abc import Iterable
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.queries import on_ground
from vrena_env.games.flag_run import rules
from vrena_env.games.flag_run.batch import TIME_LIMIT_S, RunBatch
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
    first, last = (rows_at(at_tick.round(), t) for t in (ticks[:-1], ticks[1:] - 1))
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

    batch = RunBatch(len(ticks), arena, actions=actions)
    players, worlds = batch.players[:, 0], batch.worlds
    players["position"], players["velocity"] = position, velocity
    row = np.append(first, len(run) - 1)
    players["grounded"] = on_ground(arena, position) if run.grounded is None else run.grounded[row]
    players["button"][1:], players["hooked"][1:], players["anchor"][1:] = button, hooked, anchor
    worlds["head"][0], worlds["head"][1:] = eyes, poses.get("head_offset", eyes)
    observations, distance_m = _look_around(batch, np.vstack([commands, commands[-1:]]))

    rewards = -rules.REWARD_PER_M * np.diff(distance_m) + rules.REWARD_PER_S * np.diff(ticks) * TICK_S
    ending = {"flag": rules.REWARD_FLAG, "fell": rules.REWARD_FALL}.get(run.info.outcome or "")
    rewards[-1] += ending or 0.0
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


def _look_around(batch: RunBatch, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A world whose run is over stands still and only observes. Each world here holds one step's state."""
    worlds = batch.worlds
    worlds["outcome"], worlds["distance_m"] = rules.TIMEOUT, np.nan
    with closing(batch.engine):
        batch.step(commands)
        # Off the lattice, the rules keep the distance of the step before.
        if (unknown := np.isnan(worlds["distance_m"])).any():
            if unknown[0]:
                worlds["distance_m"][0] = np.linalg.norm(batch.arena.goal - batch.players["position"][0, 0])
            latest = np.maximum.accumulate(np.arange(len(worlds)) * ~unknown)
            worlds["distance_m"] = worlds["distance_m"][latest]
            batch.step(commands)
    return batch.observations, worlds["distance_m"]

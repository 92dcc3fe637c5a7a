"""What behaviour cloning learns from: what a player observed, and what they did in the next step."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.games.flag_run.observing import observe_states
from vrena_env.locomotion.choice import locomotion_of
from vrena_env.recording.recording import Recording
from vrena_policies.navigators.directions import forward, rotation_of, to_angles, unit
from vrena_policies.navigators.imitation.demonstrations import rows_every, velocity_of
from vrena_policies.policy import STEP_S

EXAMPLES_PER_STEP = 2
MOST_EXAMPLES = 1_000_000
_WORLDS = 20_000
_AIMING_S = 0.6
_CHANNELS = (
    "button",
    "hooked",
    "anchor",
    "aim",
    "head_position",
    "head_rotation",
    "hand_position",
    "hand_rotation",
)


class Examples(NamedTuple):
    observations: np.ndarray
    buttons: np.ndarray
    aiming: np.ndarray
    """For each hand, whether it fires in this step or soon after. Shots alone would be few examples."""
    shots: np.ndarray
    """The direction of that shot's target."""
    poses: np.ndarray
    """For each hand and the head: the offset, the direction and the roll, which unlike angles never wrap."""


def examples_of(arena: Arena, runs: Iterable[Recording]) -> Examples:
    """Turn recordings into examples, `EXAMPLES_PER_STEP` for each step of 0.1 s."""
    columns = [np.concatenate(column) for column in zip(*_evenly_thinned(runs), strict=True)]
    state = columns[:6]
    targets = columns[6:]
    observations = [
        _observed(arena, *(column[start : start + _WORLDS] for column in state))
        for start in range(0, len(state[0]), _WORLDS)
    ]
    return Examples(np.concatenate(observations), *targets)


def _evenly_thinned(runs: Iterable[Recording]) -> list[tuple[np.ndarray, ...]]:
    """Take the steps of every run, or of every second, fourth and so on, whichever first fits the limit."""
    kept = []
    stride = 1
    examples = 0
    for number, run in enumerate(runs):
        if number % stride == 0:
            kept.append(_steps(run))
            examples += len(kept[-1][0])
        while examples > MOST_EXAMPLES and len(kept) > 1:
            kept = kept[::2]
            stride = 2 * stride
            examples = sum(len(steps[0]) for steps in kept)
    if stride > 1:
        logging.getLogger("vrena").warning(
            f"bc takes at most {MOST_EXAMPLES:,} examples, so it learns from one recording in {stride}."
        )
    return kept


def _observed(
    arena: Arena,
    position: np.ndarray,
    velocity: np.ndarray,
    grounded: np.ndarray,
    button: np.ndarray,
    hooked: np.ndarray,
    anchor: np.ndarray,
) -> np.ndarray:
    locomotion = locomotion_of(arena)
    grounded = np.where(grounded < 0, locomotion.on_ground(position), grounded)
    channels = {"position": position, "velocity": velocity, "grounded": grounded}
    hooks = {"button": button, "hooked": hooked, "anchor": anchor}
    return observe_states(arena, locomotion.states(channels | hooks))[0]


def _steps(run: Recording) -> tuple[np.ndarray, ...]:
    """Return six columns of the state at each step's start, and then the rest of the fields of `Examples`."""
    button, hooked, anchor, aim, head, head_rotation, hands, hand_rotation = (
        run.need(channel, "Training bc") for channel in _CHANNELS
    )
    start = rows_every(run, STEP_S / EXAMPLES_PER_STEP)
    start = start[start < len(run) - 1]
    last = np.maximum(np.searchsorted(run.time, run.time[start] + STEP_S - 1e-6) - 1, start)
    # A row holds the commands that act from then on, so the player saw the hooks of the row before.
    was_down, was_hooked = (values[start - 1] & (start > 0)[:, None] for values in (button, hooked))

    changes = np.diff(button, axis=0, prepend=False)
    change_rows = np.where(changes, np.arange(len(run))[:, None], len(run))
    next_change = np.minimum.accumulate(change_rows[::-1])[::-1]
    changed = next_change[start] <= last[:, None]
    press = np.minimum(next_change[start], len(run) - 1), np.arange(2)
    soon = (next_change[start] < len(run)) & (run.time[press[0]] - run.time[start, None] < _AIMING_S)
    aiming = ~was_down & (changed | soon)
    shots = np.where(hooked[press][..., None], unit(anchor[press] - hands[start]), aim[press])

    offsets = np.concatenate([hands[last], head[last, None]], axis=1) - run.position[last, None]
    rotations = unit(np.concatenate([hand_rotation[last], head_rotation[last, None]], axis=1))
    poses = np.concatenate([offsets, forward(rotations), _roll(rotations)[..., None]], axis=-1)
    grounded = np.full(len(start), -1) if run.grounded is None else run.grounded[start]
    state = run.position[start], velocity_of(run)[start], grounded, was_down, was_hooked, anchor[start - 1]
    return *state, was_down ^ changed, aiming, shots, poses


def _roll(rotations: np.ndarray) -> np.ndarray:
    """Return each rotation's angle about the direction in which it looks."""
    angles = to_angles(forward(rotations))
    cosine, sine = ((rotations * rotation_of(angles, roll)).sum(axis=-1) for roll in (0, np.pi))
    return np.arctan2(2 * sine * cosine, cosine**2 - sine**2)

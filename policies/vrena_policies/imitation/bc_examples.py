"""What behaviour cloning learns from: what a player observed, and what they did in the next step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.errors import InputError
from vrena_env.flag_run.batch import Batch
from vrena_env.flag_run.rules import TIMEOUT
from vrena_env.recording.recording import Recording
from vrena_env.sim.player import AIM_COMMAND_SIZE
from vrena_policies.directions import forward, rotation_of, to_angles, unit
from vrena_policies.imitation.demonstrations import rows_every, velocity_of

STEP_S = 5 * TICK_S
EXAMPLES_PER_STEP = 2
MOST_EXAMPLES = 1_000_000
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
    """And the direction of that shot's target."""
    poses: np.ndarray
    """For each hand and the head: the offset, the direction and the roll, which unlike angles never wrap."""


def examples_of(arena: Arena, runs: Sequence[Recording]) -> Examples:
    for channel in _CHANNELS:
        for run in runs:
            run.need(channel, "Training bc")
    columns = [np.concatenate(column) for column in zip(*map(_steps, runs), strict=True)]
    position, velocity, grounded, button, hooked, anchor, *done = columns
    if len(position) > MOST_EXAMPLES:
        hours = MOST_EXAMPLES * STEP_S / EXAMPLES_PER_STEP / 3600
        raise InputError(f"bc learns from at most {hours:.0f} hours of play. Give fewer recordings.")

    # Worlds whose runs are over only look around, so the simulator itself says what each state looks like.
    batch = Batch(len(position), arena)
    batch.worlds["generator"] = 1  # Seeding each world would take longer than all the rest.
    batch.reset(np.ones(len(batch), bool), options={"position": position, "velocity": velocity})
    players = batch.players[:, 0]
    players["grounded"] = np.where(grounded < 0, players["grounded"], grounded)
    players["button"], players["hooked"], players["anchor"] = button, hooked, anchor
    batch.worlds["outcome"] = TIMEOUT
    batch.step(np.zeros((len(batch), AIM_COMMAND_SIZE)))
    return Examples(batch.observations, *done)


def _steps(run: Recording) -> tuple[np.ndarray, ...]:
    button, hooked, anchor, aim, head, head_rotation, hands, hand_rotation = map(run.need, _CHANNELS)
    start = rows_every(run, STEP_S / EXAMPLES_PER_STEP)
    start = start[start < len(run) - 1]
    last = np.maximum(np.searchsorted(run.time, run.time[start] + STEP_S - 1e-6) - 1, start)
    # A row holds the commands that act from then on, so the player saw the hooks of the row before.
    was_down, was_hooked = (values[start - 1] & (start > 0)[:, None] for values in (button, hooked))

    changes = np.diff(button, axis=0, prepend=False)
    next_change = np.minimum.accumulate(np.where(changes, np.arange(len(run))[:, None], len(run))[::-1])[::-1]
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
    angles = to_angles(forward(rotations))
    cosine, sine = ((rotations * rotation_of(angles, roll)).sum(axis=-1) for roll in (0, np.pi))
    return np.arctan2(2 * sine * cosine, cosine**2 - sine**2)

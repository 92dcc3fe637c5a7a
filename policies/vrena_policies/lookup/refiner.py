"""The refiner: from recordings to a lookup table."""

from collections.abc import Sequence

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.errors import InputError
from vrena_env.progress import Progress, silent
from vrena_env.recording.recording import Recording
from vrena_policies.bot import Bot
from vrena_policies.lookup.sections import section_bounds, success_value, worth_keeping
from vrena_policies.lookup.table import Lines, Table


def refine(
    arena: Arena, recordings: Sequence[Recording], unit_m: float | None = None, progress: Progress = silent
) -> Bot:
    """Cut, value, clean, sort and file the sections, in sectors of `unit_m` or the arena's own."""
    grid = arena.sectors if unit_m is None else arena.sectors.with_unit(unit_m)
    sections = []
    for done, recording in enumerate(recordings, 1):
        lines = lines_of(recording, arena)
        sections += [lines[start:stop] for start, stop in section_bounds(recording)]
        progress(done, len(recordings))
    values = np.array([success_value(each.time, each.position, each.press.sum()) for each in sections])
    kept = np.flatnonzero(worth_keeping(values))
    if not len(kept):
        raise InputError(
            f"{recordings[0].name}: no recording has a jump with a hook in it. Record some play first."
        )
    heads = np.array([sections[each].position[0] + sections[each].offset[0, 2] for each in kept])
    table = Table.build(grid, grid.index(heads), values[kept], [sections[each] for each in kept])
    summary = {
        "sections_read": len(sections),
        "sections_kept": len(kept),
        "sectors_covered": len(table.counts()),
    }
    settings = {"sectors": grid.model_dump(mode="json")}
    return Bot.made("lookup", arena, recordings, table.arrays(), settings=settings, summary=summary)


def lines_of(recording: Recording, arena: Arena) -> Lines:
    button, press = recording.need("button", "Refining"), recording.presses()
    has_target = press & recording.need("hooked", "Refining")
    offset, rotation = poses_of(recording, arena)
    return Lines(
        time=recording.time,
        position=recording.position,
        grounded=recording.need("grounded", "Refining"),
        press=press,
        release=~button & np.vstack([[False, False], button[:-1]]),
        has_target=has_target,
        target=recording.need("anchor", "Refining") * has_target[..., None],
        offset=offset,
        rotation=rotation,
    )


def poses_of(recording: Recording, arena: Arena) -> tuple[np.ndarray, np.ndarray]:
    """Offsets and rotations of the hands and the head. A missing part sits at the eyes, with no rotation."""
    offset, rotation = (
        np.zeros((len(recording), 3, 3), np.float32),
        np.zeros((len(recording), 3, 4), np.float32),
    )
    offset[..., 1] = arena.physics.eye_m
    if recording.hand_position is not None and recording.hand_rotation is not None:
        offset[:, :2], rotation[:, :2] = (
            recording.hand_position - recording.position[:, None],
            recording.hand_rotation,
        )
    if recording.head_position is not None:
        offset[:, 2] = recording.head_position - recording.position
    if recording.head_rotation is not None:
        rotation[:, 2] = recording.head_rotation
    return offset, rotation

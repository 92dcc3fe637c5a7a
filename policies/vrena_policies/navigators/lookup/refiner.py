"""The thesis's refiner, which turns recordings into a lookup table."""

from collections.abc import Iterable, Mapping

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_policies.bot import Bot, amended, new_bot
from vrena_policies.learned import check_within
from vrena_policies.navigators.lookup.sections import section_bounds, success_value, worth_keeping
from vrena_policies.navigators.lookup.table import Lines, LookupTable, SectionIndex, poses_of


def refined(arena: Arena, recordings: Iterable[Recording], unit_m: float | None = None) -> Bot:
    """Cut recordings into sections, drop the poor ones, and file the rest in sectors of `unit_m`."""
    grid = arena.sectors if unit_m is None else arena.sectors.with_unit(unit_m)
    sections = []
    for recording in recordings:
        check_within(arena, recording)
        lines = lines_of(recording, arena)
        sections += [lines[start:stop] for start, stop in section_bounds(recording)]
    values = np.array([success_value(each.time, each.position, each.press.sum()) for each in sections])
    kept = np.flatnonzero(worth_keeping(values))
    if not len(kept):
        raise InputError(
            "There is nothing to refine: no recording has a jump with a hook in it. Record some play first."
        )
    heads = np.array([sections[each].head_position[0] for each in kept])
    table = LookupTable.build(grid, grid.index(heads), values[kept], [sections[each] for each in kept])
    return lookup_bot("lookup", arena, table, table.arrays(), len(sections))


def lookup_bot(
    kind: str, arena: Arena, index: SectionIndex, arrays: Mapping[str, np.ndarray], sections_read: int
) -> Bot:
    """Make a bot of a table's arrays, with its sectors and a summary in the manifest."""
    summary = {
        "sections_read": sections_read,
        "sections_kept": len(index.success),
        "sectors_covered": len(index.counts()),
    }
    bot = new_bot(kind, arena, arrays, summary=summary)
    return amended(bot, settings={"sectors": index.grid.model_dump(mode="json")})


def lines_of(recording: Recording, arena: Arena) -> Lines:
    """Convert a whole recording to the rows of a table."""
    button = recording.need("button", "Refining")
    press = recording.presses()
    has_target = press & recording.need("hooked", "Refining")
    offset, rotation = poses_of(recording.channels(), arena.physics.eye_m)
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

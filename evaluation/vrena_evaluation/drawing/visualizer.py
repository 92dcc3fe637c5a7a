"""The visualizer: recorded paths, or a lookup table's density and coverage, over the arena's map."""

import os
from pathlib import Path

from vrena_env.arena.loading import ArenaLike, load_arena
from vrena_env.recording.loading import RecordingsLike
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike
from vrena_evaluation.drawing.coverage import draw_table
from vrena_evaluation.drawing.paths import draw_recordings
from vrena_evaluation.drawing.pictures import check_picture_path, save_picture
from vrena_policies.bot import Bot, load_bot
from vrena_policies.navigators.lookup.logai import is_bot


def show(
    subject: RecordingsLike | Bot,
    out: PathLike,
    *,
    arena: ArenaLike | None = None,
    unit_m: float | None = None,
    force: bool = False,
) -> dict[str, int]:
    """Draw recordings, or a lookup bot or its folder, into a picture. It returns counts of what they hold.

    `unit_m` is the size of the sectors that are drawn under recordings.
    """
    check_picture_path(out, force=force)
    if isinstance(subject, str | os.PathLike) and is_bot(Path(subject)):
        subject = load_bot(subject)
    if not isinstance(subject, Bot):
        figure, counts = draw_recordings(subject, arena, unit_m)
    elif unit_m is not None:
        raise InputError(
            f"{subject.label} has sectors of its own. Leave out --unit-size, or refine it again."
        )
    else:
        manifest = subject.manifest
        figure, counts = draw_table(subject, load_arena(arena or manifest.arena_file or manifest.arena))
    save_picture(figure, out, force=force, bbox_inches="tight")
    return counts

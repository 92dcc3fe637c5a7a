"""`show`, which draws recorded paths, or a lookup table's density and coverage, over the arena's map."""

import os
from pathlib import Path

from vrena_env.arena.loading import ArenaLike, load_arena
from vrena_env.recording.loading import RecordingsLike
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike
from vrena_evaluation.drawing.coverage import draw_table
from vrena_evaluation.drawing.paths import draw_recordings
from vrena_evaluation.drawing.pictures import check_picture_path, save_picture
from vrena_policies.bot import Bot, home_arena
from vrena_policies.loading import load_bot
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

    Args:
        subject: Recordings, as objects, files or folders, or else a lookup bot or its folder.
        out: The picture to write, which ends in .png, .svg or .pdf.
        arena: The arena to draw. By default it is the one that the recordings or the bot name.
        unit_m: The size of the sectors that are drawn under recordings. By default it is the arena's.
        force: Whether to replace `out` if it exists.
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
        figure, counts = draw_table(subject, load_arena(arena) if arena else home_arena(subject))
    save_picture(figure, out, force=force, bbox_inches="tight")
    return counts

"""The picture of a lone run."""

import numpy as np

from vrena_env.arena.physics import TICK_S
from vrena_env.games.flag_run.batch import RunBatch
from vrena_env.games.viewer import Viewer, avatar_of


def picture(batch: RunBatch, viewer: Viewer, world: int = 0) -> np.ndarray:
    """One world as it is now."""
    from vrena_env.rendering.renderer import render

    time_s = int(batch.worlds["ticks"][world]) * TICK_S
    avatar = avatar_of(batch.arena, batch.locomotion.channels(batch.players[world]), time_s)
    shown = avatar._replace(seen_from_inside=viewer.is_first_person)
    return render(batch.arena, viewer.camera_for(batch.arena, avatar), [shown], viewer.size, time_s)

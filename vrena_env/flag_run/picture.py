"""What `render_mode="rgb_array"` shows."""

from typing import Any

import numpy as np

from vrena_env.arena.physics import TICK_S
from vrena_env.errors import InputError
from vrena_env.flag_run.batch import Batch


def prepare_pictures(batch: Batch, render_mode: str | None) -> dict[str, Any]:
    """Make a batch ready for a render mode, and give the metadata that goes with it."""
    if render_mode not in (None, "rgb_array"):
        raise InputError(f"There is no render mode {render_mode!r}. Choose rgb_array.")
    if render_mode:
        batch.watch()
    return {"render_fps": 1 / (batch.task.ticks_per_step * TICK_S)}


def picture(batch: Batch, world: int) -> np.ndarray:
    raise NotImplementedError

"""Fitting an arena's physics to recordings, under either way of travel."""

from dataclasses import replace

from vrena_env.arena.loading import ArenaLike
from vrena_env.recording.calibration.hooks import fit_hooks
from vrena_env.recording.calibration.result import Calibration
from vrena_env.recording.calibration.walking import fit_walking
from vrena_env.recording.loading import RecordingsLike, arena_of, load_recordings
from vrena_env.storage.progress import Progress, silent


def calibrate(
    recordings: RecordingsLike, arena: ArenaLike | None = None, *, progress: Progress = silent
) -> Calibration:
    """Find the physics constants under which the simulator repeats some recorded play.

    Args:
        recordings: Recordings, or files or folders of them.
        arena: It gives the surfaces, the way of travel and the body's size. The search does not start from
            its other constants. By default it is the arena that the recordings name.
        progress: Called with the number of stages that are done, and their total.
    """
    runs = load_recordings(recordings)
    arena = arena_of(runs, arena)
    fit = fit_walking if arena.physics.travel == "walk" else fit_hooks
    found = fit(runs, arena, progress)
    numbers = [name for name, value in found.physics.model_dump().items() if not isinstance(value, str)]
    return replace(found, undetermined=tuple(name for name in numbers if name not in found.fitted))

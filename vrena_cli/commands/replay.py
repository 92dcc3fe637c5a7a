from pathlib import Path
from typing import Annotated

from vrena_cli import console, flags


def command(
    recording: Annotated[Path, flags.argument("RECORDING", "One recording, in any format that Vrena reads.")],
    arena: flags.ArenaOfRecordings = None,
    engine: flags.Engine = "numba",
    as_json: flags.Json = False,
) -> None:
    """Simulate a recording again from its hook commands, and report the drift.

    Example: vrena replay runs/episode-00000.parquet --engine pybullet
    """
    from vrena_env.recording.loading import load_recording
    from vrena_env.recording.replay import replay

    run = load_recording(recording)
    drift = replay(run, arena, engine=engine)
    errors = {"median_error_m": drift.median_error_m, "max_error_m": drift.max_error_m}
    console.finish(
        as_json,
        errors | {"duration_s": run.duration_s, "path_m": run.path_m, "engine": engine},
        f"Over {run.duration_s:.1f} s and {run.path_m:.0f} m, the replay drifts by a median of "
        f"{drift.median_error_m:.2f} m, and by {drift.max_error_m:.2f} m at most.",
    )

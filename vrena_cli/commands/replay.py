from pathlib import Path
from typing import Annotated

from vrena_cli import console, flags


def command(
    recording: Annotated[Path, flags.argument("RECORDING", "A recording, or a folder of them.")],
    arena: flags.ArenaOfRecordings = None,
    engine: flags.Engine = "numba",
    as_json: flags.Json = False,
) -> None:
    """Simulate a recording again from its commands, and report the drift.

    A log of a walker has no keys, so its commands are recovered, and each calm second is simulated.

    Example: vrena replay runs/episode-00000.parquet --engine pybullet
    """
    from vrena_env.recording.replay import WalkDrift, replay_runs, runs_to_replay

    runs = runs_to_replay(recording)
    drift = replay_runs(runs, arena, engine)
    duration_s = sum(run.duration_s for run in runs)
    path_m = sum(run.path_m for run in runs)
    result = {
        "median_error_m": drift.median_error_m,
        "max_error_m": drift.max_error_m,
        "duration_s": duration_s,
        "path_m": path_m,
        "engine": engine,
    }
    subject = "the replay drifts"
    details = []
    if isinstance(drift, WalkDrift):
        result |= {name: getattr(drift, name) for name in ("windows", "calm_share", "jumps", "shoves")}
        details.append(
            f"Jumps: {drift.jumps:,}. Shoves: {drift.shoves:,}. Calm play: {drift.calm_share:.0%}."
        )
        if drift.windows:
            subject = f"{drift.windows:,} calm windows of 1 s drift"
    console.finish(
        as_json,
        result,
        f"Over {duration_s:.1f} s and {path_m:.0f} m, {subject} by a median of "
        f"{drift.median_error_m:.2f} m, and by {drift.max_error_m:.2f} m at most.",
        *details,
    )

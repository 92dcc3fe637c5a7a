import re
from pathlib import Path
from typing import Annotated

from vrena_cli import console, flags


def command(
    recordings: flags.Recordings,
    out: Annotated[
        Path, flags.option("PATH", "An .mp4 or .gif file, or a folder for an MP4 of each recording.")
    ],
    camera: Annotated[str, flags.camera()] = "monitor",
    size: Annotated[str, flags.size()] = "1280x720",
    fps: Annotated[float, flags.fps()] = 30,
    no_zoom: flags.NoZoom = False,
    side_by_side: Annotated[bool, flags.switch("--side-by-side", "Show up to 9 runs in one clip.")] = False,
    follow: Annotated[
        int | None,
        flags.option("SLOT", "Film a whole match, after this player.", "0 for one file, else each life"),
    ] = None,
    start: Annotated[float, flags.option("SECONDS", "How much to skip.", min=0)] = 0,
    max_seconds: Annotated[float | None, flags.max_seconds("no cut")] = None,
    arena: flags.ArenaOfRecordings = None,
    jobs: flags.Jobs = None,
    cluster: flags.Cluster = None,
    force: flags.Force = False,
    as_json: flags.Json = False,
) -> None:
    """Film recordings, with no GPU or display.

    Example: vrena video runs/episode-00000.parquet --camera monitor --size 1280x720 --out run.mp4
    """
    from vrena_env.storage.errors import InputError
    from vrena_evaluation import film

    if not (sides := re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", size)):
        raise InputError(f"--size {size} is not a width and a height. Write it like 1280x720.")
    with console.progress_bar("Filming") as progress:
        written = film(
            recordings,
            out,
            arena=arena,
            camera=camera.strip().lower(),
            size=(int(sides[1]), int(sides[2])),
            fps=fps,
            zoom=not no_zoom,
            side_by_side=side_by_side,
            follow=follow,
            start_s=start,
            max_seconds=max_seconds,
            jobs=jobs,
            cluster=cluster,
            force=force,
            progress=progress,
        )
    videos = list(written)
    frames = sum(written.values())
    clips = f"{len(videos)} clips in {out}" if len(videos) > 1 else videos[0]
    console.finish(as_json, {"frames": frames, "videos": videos}, f"Saved {clips}: {frames:,} frames.")

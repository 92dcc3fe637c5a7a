import re
from pathlib import Path
from typing import Annotated, Any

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
    from vrena_env.errors import InputError
    from vrena_env.recording.loading import load_recordings
    from vrena_evaluation.filming import video

    if not (sides := re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", size)):
        raise InputError(f"--size {size} is not a width and a height. Write it like 1280x720.")
    options: dict[str, Any] = {"size": (int(sides[1]), int(sides[2])), "fps": fps, "zoom": not no_zoom}
    options |= {"camera": camera.strip().lower(), "arena": arena, "force": force}
    one_file = side_by_side or out.is_file() or (out.suffix[1:2].isalpha() and not out.is_dir())
    runs = load_recordings(recordings)
    if follow is not None or (one_file and not side_by_side):
        runs = video.following(runs, follow or 0)
    runs = [video.excerpt(run, start, max_seconds) for run in runs]
    if one_file and len(runs) > 1 and not side_by_side:
        raise InputError(
            f"There are {len(runs)} recordings, and {out} is one file. Give a folder, or pass --side-by-side."
        )
    if side_by_side and cluster:
        raise InputError("A side-by-side clip is made on this machine. Leave out --cluster.")
    outs = [out] if one_file else [out / name for name in video.clip_names(runs)]
    with console.progress_bar("Filming") as progress:
        if side_by_side:
            frames = video.film_side_by_side(runs, out, progress=progress, **options)
        elif len(runs) == 1 and not cluster:
            frames = video.film(runs[0], outs[0], progress=progress, **options)
        else:
            frames = sum(
                video.film_many(runs, outs, progress=progress, jobs=jobs, cluster=cluster, **options)
            )
    clips = f"{len(outs)} clips in {out}" if len(outs) > 1 else outs[0]
    console.finish(as_json, {"frames": frames, "videos": outs}, f"Saved {clips}: {frames:,} frames.")

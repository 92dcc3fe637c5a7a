"""Recordings to videos. Nothing in a clip, or in its file, depends on who or what played."""

import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike, arena_of, load_arena
from vrena_env.errors import InputError
from vrena_env.files import PathLike, check_file, writing_file
from vrena_env.match.recording import MatchRun
from vrena_env.progress import Progress, silent
from vrena_env.recording.loading import RecordingsLike, load_recording, load_recordings
from vrena_env.recording.recording import Recording
from vrena_evaluation.filming.clip import Clip, Settings
from vrena_evaluation.filming.performance import frame_count
from vrena_evaluation.jobs.workers import Failure, Workers

LONGEST_S = 3600.0
MOST_PANES = 9
MOST_GIF_FPS = 50
SUFFIXES = ".mp4", ".gif"
_FARTHEST_M = 1e6


def film(
    recording: Recording | PathLike,
    out: PathLike,
    *,
    arena: ArenaLike | None = None,
    camera: str = "monitor",
    size: tuple[int, int] = (1280, 720),
    fps: float = 30,
    zoom: bool = True,
    force: bool = False,
    progress: Progress = silent,
) -> int:
    """Write one run as an `.mp4` or a `.gif`, and return its number of frames.

    `camera` is `monitor`, `chase` or `first-person`. Without `zoom`, the monitor keeps the thesis's 60° view.
    """
    run = recording if isinstance(recording, Recording) else load_recording(recording)
    return _film_here([run], Path(out), arena, Settings(camera, size, fps, zoom), force, progress)


def film_side_by_side(
    recordings: RecordingsLike,
    out: PathLike,
    *,
    arena: ArenaLike | None = None,
    camera: str = "monitor",
    size: tuple[int, int] = (1280, 720),
    fps: float = 30,
    zoom: bool = True,
    force: bool = False,
    progress: Progress = silent,
) -> int:
    """Like `film`, for runs that share one picture. It lasts as long as the longest of them."""
    runs = load_recordings(recordings)
    if len(runs) > MOST_PANES:
        raise InputError(f"{len(runs)} recordings do not fit side by side. Name at most {MOST_PANES}.")
    return _film_here(runs, Path(out), arena, Settings(camera, size, fps, zoom), force, progress)


def film_many(
    recordings: RecordingsLike,
    outs: Sequence[PathLike],
    *,
    arena: ArenaLike | None = None,
    camera: str = "monitor",
    size: tuple[int, int] = (1280, 720),
    fps: float = 30,
    zoom: bool = True,
    force: bool = False,
    progress: Progress = silent,
    jobs: int | None = None,
    cluster: str | None = None,
) -> list[int]:
    """Like `film`, with a file for each recording, on `jobs` local processes or on a Dask `cluster`.

    Everything is checked before any filming. `progress` counts clips. It returns the frames of each.
    """
    settings, paths = Settings(camera, size, fps, zoom), [Path(out) for out in outs]
    runs = _staged(load_recordings(recordings), arena)
    if len(runs) != len(paths):
        raise InputError(
            f"There are {len(runs)} recordings and {len(paths)} files to write. Give one for each."
        )
    for place, uses in Counter(os.path.normcase(path.resolve()) for path in paths).items():
        if uses > 1:
            raise InputError(f"{place} is the file of {uses} clips. Give each its own.")
    for path in paths:
        _check_out(path, settings, force)

    progress(0, len(runs))
    tasks = (partial(_encode, run, settings, path.suffix) for run, path in zip(runs, paths, strict=True))
    failures = []
    with Workers(jobs, cluster) as workers:
        if not cluster and len(runs) > 1:
            first, its_arena = runs[0]
            Clip([(first[:1], its_arena)], settings).picture(0)  # To compile once, and not in each process.
        for done, (number, result) in enumerate(workers.run(enumerate(tasks), timeout_s=24 * 3600), 1):
            if isinstance(result, Failure):
                failures.append(f"{runs[number][0].name}: {result.message}")
            else:
                with writing_file(paths[number], force=force) as draft:
                    draft.write_bytes(result)
            progress(done, len(runs))
    if failures:
        raise InputError(
            f"{len(failures)} of {len(runs)} clips failed, and the rest are written. {failures[0]}"
        )
    return [frame_count(recording, fps) for recording, _ in runs]


def _film_here(
    recordings: list[Recording],
    out: Path,
    arena: ArenaLike | None,
    settings: Settings,
    force: bool,
    progress: Progress,
) -> int:
    _check_out(out, settings, force)
    clip = Clip(_staged(recordings, arena), settings)
    with writing_file(out, force=force) as draft:
        clip.write(draft, progress)
    return len(clip)


def _encode(run: tuple[Recording, Arena], settings: Settings, suffix: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="vrena-clip-") as folder:
        path = Path(folder, f"clip{suffix}")
        Clip([run], settings).write(path)
        return path.read_bytes()


def _check_out(out: Path, settings: Settings, force: bool) -> None:
    check_file(out, force=force)
    if out.suffix.lower() not in SUFFIXES:
        raise InputError(f"{out}: a clip's name must end in {' or '.join(SUFFIXES)}.")
    if out.suffix.lower() == ".gif" and settings.fps > MOST_GIF_FPS:
        raise InputError(
            f"{out}: browsers slow down a GIF of over {MOST_GIF_FPS} frames a second. Lower --fps."
        )


def _staged(recordings: list[Recording], arena: ArenaLike | None) -> list[tuple[Recording, Arena]]:
    """Each recording with its arena. An arena is loaded once, so that its light is baked once."""
    given = None if arena is None else load_arena(arena)
    loaded: dict[tuple[str | None, str | None], Arena] = {}
    runs = []
    for recording in recordings:
        if recording.duration_s > LONGEST_S:
            raise InputError(
                f"{recording.name} lasts {recording.duration_s:,.0f} s, over the limit of {LONGEST_S:g} s. "
                "Check that its time is in seconds, or film a part with --max-seconds."
            )
        if abs(recording.position).max() > _FARTHEST_M:
            raise InputError(f"{recording.name} goes over 1,000 km away. Check that it is in metres.")
        key = recording.info.arena, recording.info.arena_file
        if key not in loaded:
            loaded[key] = arena_of([recording], given)
        runs.append((recording, loaded[key]))
    return runs


def following(recordings: Sequence[Recording], slot: int) -> list[Recording]:
    """The same recordings, with the lives of each match replaced by one slot's whole match."""
    wholes = dict.fromkeys(each.match if isinstance(each, MatchRun) else each for each in recordings)
    return [each if isinstance(each, Recording) else each.follow(slot) for each in wholes]


def excerpt(recording: Recording, start_s: float = 0.0, duration_s: float | None = None) -> Recording:
    """The rows from `start_s` after the first one, for `duration_s` or to the end."""
    elapsed = recording.time - recording.time[0]
    end_s = float("inf") if duration_s is None else start_s + duration_s
    kept = (elapsed >= start_s - 1e-9) & (elapsed <= end_s + 1e-9)
    if not kept.any():
        raise InputError(
            f"{recording.name} lasts {recording.duration_s:.1f} s, and has nothing at {start_s:g} s. "
            "Give an earlier --start, or more --max-seconds."
        )
    return recording[kept]


def clip_names(recordings: Sequence[Recording]) -> list[str]:
    """A name for each recording's MP4: its file's, with a number where several files share one."""
    names, taken = [], set()
    for recording in recordings:
        name = stem = recording.path.stem if recording.path else "clip"
        number = 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem}-{number}"
        taken.add(name.casefold())
        names.append(f"{name}.mp4")
    return names

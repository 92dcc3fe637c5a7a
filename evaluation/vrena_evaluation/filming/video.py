"""Recordings to videos. Nothing in a clip, or in its file, depends on who or what played."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike, load_arena
from vrena_env.recording.loading import RecordingsLike, arena_of, load_recordings
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, check_file, is_file, writing_file
from vrena_env.storage.progress import Progress, silent
from vrena_evaluation.filming.animation import frame_count
from vrena_evaluation.filming.clip import ClipSettings, RunInArena, VideoClip
from vrena_evaluation.filming.excerpts import excerpt, following
from vrena_evaluation.jobs.process import Failure
from vrena_evaluation.jobs.workers import Workers

LONGEST_S = 3600.0
MOST_PANES = 9
MOST_GIF_FPS = 50
SUFFIXES = ".mp4", ".gif"
_FARTHEST_M = 1e6


def film(
    recordings: RecordingsLike,
    out: PathLike | Sequence[PathLike],
    *,
    arena: ArenaLike | None = None,
    camera: str = "monitor",
    size: tuple[int, int] = (1280, 720),
    fps: float = 30,
    zoom: bool = True,
    side_by_side: bool = False,
    follow: int | None = None,
    start_s: float = 0.0,
    max_seconds: float | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> dict[Path, int]:
    """Film recordings, and return the number of frames in each file that was written.

    Everything is checked before any filming.

    Args:
        recordings: Recordings, or their files or folders.
        out: An `.mp4` or a `.gif` for one recording, or for several `side_by_side`. For a clip of each, it is
            a folder, or a list with a file for each.
        arena: The arena to film in. By default it is each recording's own.
        camera: `monitor`, `chase` or `first-person`.
        size: The width and height in pixels, as even numbers.
        fps: Frames per second.
        zoom: Whether the monitor zooms in on a distant player. Without it, the view is the thesis's 60°.
        side_by_side: Show up to 9 runs in one clip.
        follow: Film the whole of each match after this slot. It is 0 for a match that goes into one file.
        start_s: How much to skip at the start of each recording.
        max_seconds: The most that is filmed of each.
        jobs: The number of processes for a batch. By default there is one for each core.
        cluster: The address of a Dask scheduler that films the batch.
        force: Replace files that exist.
        progress: Called with the work done and its total, in frames for a single clip and else in clips.
    """
    settings = ClipSettings(camera, size, fps, zoom)
    runs = load_recordings(recordings)
    one_file = isinstance(out, str | os.PathLike) and (side_by_side or _names_a_file(Path(out)))
    if follow is not None or (one_file and not side_by_side and len(runs) > 1):
        runs = following(runs, follow or 0)
    if start_s or max_seconds is not None:
        runs = [excerpt(run, start_s, max_seconds) for run in runs]
    if side_by_side:
        _check_side_by_side(len(runs), one_file, cluster)
    elif one_file and len(runs) > 1:
        raise InputError(
            f"There are {len(runs)} recordings, and {out} is one file. Give a folder, or pass --side-by-side."
        )
    if isinstance(out, str | os.PathLike):
        paths = [Path(out)] if one_file else [Path(out, name) for name in _clip_names(runs)]
    else:
        paths = _one_for_each([Path(each) for each in out], len(runs))
    for path in paths:
        _check_out(path, settings, force)

    located = _with_arenas(runs, arena)
    if len(paths) > 1 or cluster:
        with Workers(jobs, cluster) as workers:
            _film_each(dict(zip(paths, located, strict=True)), settings, workers, force, progress)
        return {path: frame_count(run, fps) for path, run in zip(paths, runs, strict=True)}
    clip = VideoClip(located, settings)
    with writing_file(paths[0], force=force) as draft:
        clip.write(draft, progress)
    return {paths[0]: len(clip)}


def _film_each(
    runs: dict[Path, RunInArena], settings: ClipSettings, workers: Workers, force: bool, progress: Progress
) -> None:
    """Film each run into its own file, in parallel. One that fails does not stop the others."""
    progress(0, len(runs))
    if not workers.cluster:
        first, arena = next(iter(runs.values()))
        VideoClip([(first[:1], arena)], settings).picture(0)  # To compile once, and not in each process.
    tasks = ((path, partial(_encode, run, settings, path.suffix)) for path, run in runs.items())
    failures = []
    for done, (path, result) in enumerate(workers.run(tasks, timeout_s=24 * 3600), 1):
        if isinstance(result, Failure):
            failures.append(f"{runs[path][0].name}: {result.message}")
        else:
            with writing_file(path, force=force) as draft:
                draft.write_bytes(result)
        progress(done, len(runs))
    if failures:
        raise InputError(
            f"{len(failures)} of {len(runs)} clips failed, and the rest are written. {failures[0]}"
        )


def _encode(run: RunInArena, settings: ClipSettings, suffix: str) -> bytes:
    return VideoClip([run], settings).encoded(suffix)


def _names_a_file(out: Path) -> bool:
    """Whether `out` is meant as a file. A new folder's name may have a dot too, as in `clips-0.5`."""
    return is_file(out) or (out.suffix[1:2].isalpha() and not os.path.isdir(out))  # noqa: PTH112


def _check_side_by_side(count: int, one_file: bool, cluster: str | None) -> None:
    if count > MOST_PANES:
        raise InputError(f"{count} recordings do not fit side by side. Name at most {MOST_PANES}.")
    if not one_file:
        raise InputError("Runs side by side make one clip. Give one file to write.")
    if cluster:
        raise InputError("A side-by-side clip is made on this machine. Leave out --cluster.")


def _one_for_each(paths: list[Path], count: int) -> list[Path]:
    if count != len(paths):
        raise InputError(f"There are {count} recordings and {len(paths)} files to write. Give one for each.")
    for place, uses in Counter(os.path.normcase(path.resolve()) for path in paths).items():
        if uses > 1:
            raise InputError(f"{place} is the file of {uses} clips. Give each its own.")
    return paths


def _check_out(out: Path, settings: ClipSettings, force: bool) -> None:
    check_file(out, force=force)
    if out.suffix.lower() not in SUFFIXES:
        raise InputError(f"{out}: a clip's name must end in {' or '.join(SUFFIXES)}.")
    if out.suffix.lower() == ".gif" and settings.fps > MOST_GIF_FPS:
        raise InputError(
            f"{out}: browsers slow down a GIF of over {MOST_GIF_FPS} frames a second. Lower --fps."
        )


def _with_arenas(recordings: list[Recording], arena: ArenaLike | None) -> list[RunInArena]:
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


def _clip_names(recordings: Sequence[Recording]) -> list[str]:
    """A name for each recording's MP4: its file's, with a number where several files share one."""
    names = []
    taken = set()
    numbers: Counter[str] = Counter()
    for recording in recordings:
        name = stem = recording.path.stem if recording.path else "clip"
        while name.casefold() in taken:
            numbers[stem] += 1
            name = f"{stem}-{numbers[stem] + 1}"
        taken.add(name.casefold())
        names.append(f"{name}.mp4")
    return names

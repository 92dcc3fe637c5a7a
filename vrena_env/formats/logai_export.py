"""Recordings as session logs, under the names that the tool gives them."""

from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike, builtin_arenas
from vrena_env.formats.thinning import thinned
from vrena_env.recording.loading import RecordingsLike, arena_of, find_recordings, iter_recordings
from vrena_env.recording.logai.session import DATE_FORM, original_of, write_session
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, check_file, is_file
from vrena_env.storage.progress import Progress, silent


def export_logai(
    recordings: RecordingsLike,
    out: PathLike,
    *,
    arena: ArenaLike | None = None,
    interval_s: float | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Write one log to the file `out` if that ends in .json, or else one for each run into that folder.

    The folder may be the tool's own, so whatever else it holds stays.
    """
    sources, out = find_recordings(recordings), Path(out)
    # Every run is checked before the first file is written.
    starts: dict[datetime, None] = {}
    latest: dict[datetime, datetime] = {}
    arenas: dict[str | None, Arena | None] = {}
    for run in iter_recordings(sources):
        for channel in "button", "anchor", "grounded":
            run.need(channel, "A Log AI file")
        if run.info.arena not in arenas:
            arenas[run.info.arena] = _arena_at_hand(run, arena)
        wanted = _start_of(run)
        start = latest.get(wanted, wanted)
        while start in starts:
            start += timedelta(seconds=1)
        starts[start], latest[wanted] = None, start
    if out.suffix.lower() == ".json" and len(starts) > 1:
        raise InputError(f"{out}: a session log holds one run, and there are {len(starts)}. Name a folder.")
    paths = [file_in(out, f"session_log_{start.strftime(DATE_FORM)}.json") for start in starts]
    for path in paths:
        check_file(path, force=force)
    for run, path, start in zip(iter_recordings(sources, progress=progress), paths, starts, strict=True):
        write_session(thinned(run, interval_s), path, arenas[run.info.arena], start, force=force)
    return paths


def file_in(out: Path, name: str) -> Path:
    if out.suffix.lower() == ".json":
        return out
    if out.is_file():
        raise InputError(f"{out} is a file. Give a folder, or a name that ends in .json.")
    return out / name


def made_at(path: Path | None) -> datetime:
    """The tool names a file by its time. That of the source gives a second export the same name."""
    made = datetime.fromtimestamp(path.stat().st_mtime) if path and path.exists() else datetime.now()
    return made.replace(microsecond=0)


def _start_of(run: Recording) -> datetime:
    original = original_of(run)
    with suppress(ValueError):
        return datetime.strptime(original.start if original else "", DATE_FORM)
    return made_at(run.path)


def _arena_at_hand(run: Recording, arena: ArenaLike | None) -> Arena | None:
    """A log can be written without."""
    at_hand = arena or run.info.arena in builtin_arenas() or is_file(run.info.arena_file or "")
    return arena_of([run], arena) if at_hand else None

"""Recordings as session logs, under the names that the Log AI tool gives them."""

from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike, stored_arena
from vrena_env.formats.thinning import thinned
from vrena_env.recording.loading import RecordingsLike, arena_of, find_recordings, iter_recordings
from vrena_env.recording.logai.channels import check_writable
from vrena_env.recording.logai.session import DATE_FORM, original_of, write_session
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, check_file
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
    """Write recordings as session logs of the Log AI tool, and return the files' paths.

    Args:
        recordings: Recordings, or files or folders of them.
        out: A `.json` file for a single run, or else a folder. Whatever else the folder holds stays.
        arena: The arena that gives the sectors. By default it is the one that each recording names.
        interval_s: Keep a row only this often, and at every action. The tool's own interval is 0.2.
        force: Whether to replace existing files.
        progress: Called with the number of files that are done, and their total.
    """
    sources = find_recordings(recordings)
    out = Path(out)
    # Every run is checked before the first file is written.
    wanted_starts = []
    arenas: dict[str | None, Arena | None] = {}
    for run in iter_recordings(sources):
        check_writable(run)
        if run.info.arena not in arenas:
            arenas[run.info.arena] = _arena_at_hand(run, arena)
        wanted_starts.append(_start_of(run))
    starts = _made_distinct(wanted_starts)
    if out.suffix.lower() == ".json" and len(starts) > 1:
        raise InputError(f"{out}: a session log holds one run, and there are {len(starts)}. Name a folder.")
    paths = [file_in(out, f"session_log_{start.strftime(DATE_FORM)}.json") for start in starts]
    for path in paths:
        check_file(path, force=force)
    for run, path, start in zip(iter_recordings(sources, progress=progress), paths, starts, strict=True):
        write_session(thinned(run, interval_s), path, arenas[run.info.arena], start, force=force)
    return paths


def _made_distinct(times: list[datetime]) -> list[datetime]:
    """Move each time on to the first second that no earlier one has taken, since files are named by them."""
    taken: dict[datetime, None] = {}
    latest: dict[datetime, datetime] = {}  # so that many equal times do not each search from the start
    for wanted in times:
        time = latest.get(wanted, wanted)
        while time in taken:
            time += timedelta(seconds=1)
        taken[time] = None
        latest[wanted] = time
    return list(taken)


def file_in(out: Path, name: str) -> Path:
    """`out` itself if it names a JSON file, and otherwise the file `name` in that folder."""
    if out.suffix.lower() == ".json":
        return out
    if out.is_file():
        raise InputError(f"{out} is a file. Give a folder, or a name that ends in .json.")
    return out / name


def made_at(path: Path | None) -> datetime:
    """When a source file was last changed, or else now. Named by this, a second export gets the same name."""
    made = datetime.fromtimestamp(path.stat().st_mtime) if path and path.exists() else datetime.now()
    return made.replace(microsecond=0)


def _start_of(run: Recording) -> datetime:
    """When a run began, as its original log says, or else when its file was made."""
    original = original_of(run)
    with suppress(ValueError):
        return datetime.strptime(original.start if original else "", DATE_FORM)
    return made_at(run.path)


def _arena_at_hand(run: Recording, arena: ArenaLike | None) -> Arena | None:
    """The given arena or the run's own, or None if that is not on this machine."""
    arena = arena or (stored_arena(run.info, run.path) if run.info.arena else None)
    return arena_of([run], arena) if arena else None

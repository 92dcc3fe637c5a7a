"""Recordings as session logs, under the names that the tool gives them."""

from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike, arena_of, builtin_arenas
from vrena_env.errors import InputError
from vrena_env.files import PathLike, check_file
from vrena_env.progress import Progress, silent
from vrena_env.recording.loading import RecordingsLike, load_recordings
from vrena_env.recording.logai.session import DATE_FORM, original_of, write_session
from vrena_env.recording.recording import Recording
from vrena_env.recording.thinning import thinned


def export_sessions(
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
    runs, out = load_recordings(recordings), Path(out)
    if out.suffix.lower() == ".json" and len(runs) > 1:
        raise InputError(f"{out}: a session log holds one run, and there are {len(runs)}. Name a folder.")
    starts: dict[datetime, Recording] = {}
    for run in runs:
        for channel in "button", "anchor", "grounded":
            run.need(channel, "A Log AI file")
        start = made_at(run.path)
        with suppress(ValueError):
            start = datetime.strptime(original.start if (original := original_of(run)) else "", DATE_FORM)
        while start in starts:
            start += timedelta(seconds=1)
        starts[start] = run
    paths = [file_in(out, f"session_log_{start.strftime(DATE_FORM)}.json") for start in starts]
    for path in paths:
        check_file(path, force=force)
    arenas = _arenas(runs, arena)
    for done, (path, (start, run)) in enumerate(zip(paths, starts.items(), strict=True), 1):
        write_session(thinned(run, interval_s), path, arenas[run.info.arena], start, force=force)
        progress(done, len(runs))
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


def _arenas(runs: list[Recording], arena: ArenaLike | None) -> dict[str | None, Arena | None]:
    """Each run's arena by name, where it is at hand. A log can be written without."""
    found: dict[str | None, Arena | None] = {}
    for name, run in {run.info.arena: run for run in runs}.items():
        at_hand = arena or name in builtin_arenas() or Path(run.info.arena_file or "").is_file()
        found[name] = arena_of([run], arena) if at_hand else None
    return found

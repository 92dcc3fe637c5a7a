"""Saves finished runs and matches from a thread, so that the game does not wait for the disk."""

import logging
import secrets
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from vrena_env.recording.match import MatchRecording
from vrena_env.recording.match_parquet import save_match
from vrena_env.recording.parquet import save_recording
from vrena_env.recording.recording import Recording, RecordingInfo
from vrena_env.storage.errors import InputError

SHORTEST_STOPPED_S = 1.0
"""A run or a match that is stopped sooner than this is a false start, and is not saved."""
_log = logging.getLogger("vrena")
_AnyRecording = Recording | MatchRecording


def is_false_start(recording: _AnyRecording) -> bool:
    return recording.info.outcome == "stopped" and recording.duration_s < SHORTEST_STOPPED_S


def new_file_name(recording: _AnyRecording) -> str:
    kind = "match" if isinstance(recording, MatchRecording) else "run"
    now = datetime.now(UTC)
    return f"{kind}-{now:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}-{recording.info.outcome}.parquet"


class RecordingArchive:
    def __init__(self, folder: Path) -> None:
        _check_writable(folder)
        self.folder = folder
        self.saved = 0
        self.unsaved: dict[Path, _AnyRecording] = {}
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="vrena-archive")

    def save(self, recording: _AnyRecording, file_name: str | None = None) -> Future[bool]:
        """Resolves to whether the file is on disk. If not, each later save and `close` try again."""
        path = self.folder / (file_name or new_file_name(recording))

        def write() -> bool:
            self.unsaved[path] = recording
            self._write_unsaved()
            return path not in self.unsaved

        return self._writer.submit(write)

    def close(self) -> None:
        self._writer.shutdown()
        self._write_unsaved()
        if self.unsaved:
            _log.error(
                "Recordings that could not be saved in %s, and are lost: %d.", self.folder, len(self.unsaved)
            )

    def _write_unsaved(self) -> None:
        for path, recording in list(self.unsaved.items()):
            try:
                _write(recording, path)
            except Exception as error:  # Whatever went wrong, the player must hear of it.
                _log.error("%s cannot be saved (%s). Mend that before you stop the server.", path, error)
            else:
                del self.unsaved[path]
                self.saved += 1


def _write(recording: _AnyRecording, path: Path) -> None:
    if isinstance(recording, MatchRecording):
        save_match(recording, path)
        seats = recording.info.seats
    else:
        save_recording(recording, path)
        seats = (recording.info,)
    people = dict.fromkeys(repr(seat.player) for seat in seats if seat.source == "human")
    _log.info("Saved %s: %.2f s by %s.", path, recording.duration_s, ", ".join(people))


def _check_writable(folder: Path) -> None:
    """Save a trial recording. This also loads the libraries that would stall the first real save."""
    trial = Recording(RecordingInfo(source="synthetic", player=""), np.zeros(1), np.zeros((1, 3)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
            save_recording(trial, Path(scratch) / "trial.parquet")
    except OSError as error:
        raise InputError(
            f"{folder}: runs cannot be saved there ({error.strerror}). Give another folder with --out."
        ) from None

"""Putting finished runs and matches on disk, whole, without making the game wait."""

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

_log = logging.getLogger("vrena")
_Play = Recording | MatchRecording


def new_name(run: _Play) -> str:
    kind = "match" if isinstance(run, MatchRecording) else "run"
    return f"{kind}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(4)}-{run.info.outcome}.parquet"


class Archive:
    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # The first save also loads libraries, which would stall the game if it came later.
            with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
                trial = Recording(RecordingInfo(source="synthetic", player=""), np.zeros(1), np.zeros((1, 3)))
                save_recording(trial, Path(scratch) / "trial.parquet")
        except OSError as error:
            raise InputError(
                f"{folder}: runs cannot be saved there ({error.strerror}). Give another folder with --out."
            ) from None
        self.folder, self.saved = folder, 0
        self._unsaved: list[tuple[Path, _Play]] = []
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="vrena-archive")

    def save(self, run: _Play, name: str | None = None) -> Future[bool]:
        """Tells whether the run is on disk. If not, it is tried again with the next run and at the end."""
        return self._writer.submit(self._write, (self.folder / (name or new_name(run)), run))

    def close(self) -> None:
        self._writer.shutdown()
        if not self._write():
            _log.error("%d runs could not be saved in %s, and are lost.", len(self._unsaved), self.folder)

    def _write(self, *new: tuple[Path, _Play]) -> bool:
        self._unsaved += new
        while self._unsaved:
            path, run = self._unsaved[0]
            try:
                if isinstance(run, MatchRecording):
                    save_match(run, path)
                else:
                    save_recording(run, path)
            except (InputError, OSError) as error:
                _log.error("%s cannot be saved (%s). Mend that before you stop the server.", path, error)
                return False
            del self._unsaved[0]
            self.saved += 1
            seats = run.info.seats if isinstance(run, MatchRecording) else [run.info]
            people = dict.fromkeys(repr(seat.player) for seat in seats if seat.source == "human")
            _log.info("Saved %s: %.2f s by %s.", path, run.duration_s, ", ".join(people))
        return True

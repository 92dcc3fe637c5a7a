"""The folder that keeps finished batches until all are done, so that interrupted work can be resumed."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import filelock

from vrena_env.recording.loading import recordings_in
from vrena_env.storage.documents import read_text
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import check_folder, contents, is_folder, writing_file, writing_folder
from vrena_evaluation.running.batch_job import BatchJob, Measurements

VERSION = 1
UNFINISHED = "unfinished-batches"
_LOCK = "lock"
_MOST_MB = 1


class ResumeCache:
    """The finished batches in a folder of results. Get one from `claim_folder`."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._version = version("vrena")

    def get(self, batch: BatchJob) -> Measurements | None:
        """A batch's measurements, or None if it is missing, damaged or of another version."""
        try:
            document = json.loads(read_text(self.file(batch), _MOST_MB))
            measurements = document["played"]
            if document != _with_checksum(measurements) or measurements["rows"]["seed"] != list(batch.seeds):
                return None
            for path in self.recording_paths(batch):
                recordings_in(path)
        except (OSError, ValueError, TypeError, LookupError, RecursionError):
            return None
        return measurements

    def put(self, batch: BatchJob, measurements: Measurements, recordings: Mapping[str, bytes]) -> None:
        """Store a batch. Its measurements go last, so that it counts as finished only when it is whole."""
        for path in self.recording_paths(batch):
            with writing_file(path, force=True) as draft:
                draft.write_bytes(recordings[path.name])
        with writing_file(self.file(batch), force=True) as draft:
            draft.write_text(json.dumps(_with_checksum(measurements)), encoding="utf-8")

    def file(self, batch: BatchJob) -> Path:
        """The path of a batch's measurements."""
        return self._folder(batch) / f"{batch.name}.json"

    def recording_paths(self, batch: BatchJob) -> list[Path]:
        folder = self._folder(batch)
        return [folder / name for name in batch.recording_names]

    def copy_recordings(self, batch: BatchJob, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for path in self.recording_paths(batch):
            shutil.copyfile(path, folder / path.name)

    def writing_results(self) -> AbstractContextManager[Path]:
        """Yield an empty folder. When the block ends, it replaces this cache and any earlier results."""
        return writing_folder(self._out, marker=UNFINISHED, force=True)

    def _folder(self, batch: BatchJob) -> Path:
        """A folder name hashed from the settings, so that a rerun reuses only batches that match."""
        entrants = [(each.name, each.identity) for each in batch.entrants]
        digest = hashlib.sha256(repr((self._version, entrants, batch.cache_key)).encode())
        return self._out / UNFINISHED / digest.hexdigest()[:16]


@contextmanager
def claim_folder(out: Path, *, marker: str, force: bool) -> Iterator[ResumeCache]:
    """Check a folder for results, lock it against other runs, and yield its cache.

    `marker` is the file that an earlier result of the same kind has. If the block ends before any batch is
    stored, the folders that were made for it are removed.
    """
    cache = out / UNFINISHED
    if not is_folder(cache):
        check_folder(out, force=force, marker=marker)
    real_out = Path(os.path.realpath(out))
    new_folders = [folder for folder in (real_out, *real_out.parents) if not folder.exists()]
    lock = filelock.FileLock(real_out / UNFINISHED / _LOCK, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"Another comparison or tournament is writing to {out}. Wait for it, or choose another --out."
        ) from None
    try:
        if contents(out) != [cache]:  # Another run may have finished since the first check.
            check_folder(out, force=force, marker=marker)
        yield ResumeCache(out)
    finally:
        if is_folder(cache) and set(contents(cache)) <= {cache / _LOCK}:
            shutil.rmtree(cache, ignore_errors=True)
            with suppress(OSError):
                for folder in new_folders:
                    folder.rmdir()
        lock.release()


def _with_checksum(measurements: Measurements) -> dict[str, object]:
    digest = hashlib.sha256(json.dumps(measurements).encode()).hexdigest()
    return {"version": VERSION, "sha256": digest, "played": measurements}

"""The folder that keeps finished batches until a comparison ends, so that it can be resumed."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from vrena_env.arena.arena import Arena
from vrena_env.recording.loading import load_recording
from vrena_env.recording.parquet import save_recording
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import read_text
from vrena_env.storage.files import writing_file
from vrena_evaluation.comparing.batches import Batch, Played
from vrena_evaluation.jobs.entrants import Entrant
from vrena_evaluation.jobs.parcel import arena_digest
from vrena_evaluation.measuring.metrics import METRICS

VERSION = 1
UNFINISHED = "unfinished-batches"
_MOST_MB = 1


def shelf_name(entrant: Entrant, arena: Arena, settings: Sequence[object]) -> str:
    """After all that decides the batches, so that a comparison finds what it can use, and nothing else."""
    deciding = version("vrena"), METRICS, entrant.name, entrant.identity, arena_digest(arena), *settings
    return hashlib.sha256(repr(deciding).encode()).hexdigest()[:16]


class Shelf:
    """One policy's finished batches."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, batch: Batch) -> Played | None:
        """None for one that is missing, damaged or of another version, which is simply played again."""
        try:
            document = json.loads(read_text(self._file(batch), _MOST_MB))
            fields = document["played"]
            if document != _sealed(fields) or fields["rows"]["seed"] != list(batch.seeds):
                return None
            self.recordings([batch])
        except (OSError, ValueError, TypeError, LookupError, RecursionError):
            return None
        return Played(**fields | {"rows": pd.DataFrame(fields["rows"]), "routes": np.array(fields["routes"])})

    def put(self, batch: Batch, played: Played, runs: Sequence[Recording]) -> None:
        for episode, run in zip(batch.kept, runs, strict=True):
            save_recording(run, self._recording(episode), force=True)
        fields = vars(played) | {"rows": played.rows.to_dict("list"), "routes": played.routes.tolist()}
        with writing_file(self._file(batch), force=True) as draft:
            draft.write_text(json.dumps(_sealed(fields)), encoding="utf-8")

    def recordings(self, batches: Sequence[Batch]) -> list[Recording]:
        return [load_recording(self._recording(episode)) for batch in batches for episode in batch.kept]

    def copy_recordings(self, batches: Sequence[Batch], folder: Path) -> None:
        folder.mkdir(parents=True)
        for path in (self._recording(episode) for batch in batches for episode in batch.kept):
            shutil.copyfile(path, folder / path.name)

    def _file(self, batch: Batch) -> Path:
        return self._folder / f"{batch.condition}-{batch.first}.json"

    def _recording(self, episode: int) -> Path:
        return self._folder / f"episode-{episode:05d}.parquet"


def _sealed(fields: object) -> dict[str, object]:
    digest = hashlib.sha256(json.dumps(fields).encode()).hexdigest()
    return {"version": VERSION, "sha256": digest, "played": fields}

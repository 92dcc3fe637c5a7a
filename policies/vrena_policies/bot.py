"""A saved bot: a folder with a JSON manifest and plain arrays. Nothing in it is unpickled."""

import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import JsonValue

from vrena_env.arena.arena import Arena
from vrena_env.documents import MEGABYTE, Schema, check_size, check_version, read_json, validate
from vrena_env.errors import InputError
from vrena_env.files import PathLike, writing_folder
from vrena_env.recording.recording import Recording, Source

VERSION = 1
MANIFEST, ARRAYS = "bot.json", "arrays.npz"
MAX_MB = 4096


class Manifest(Schema):
    version: int = VERSION
    kind: str
    arena: str
    arena_file: str | None = None
    learned_from: tuple[Source, ...] = ()
    trained_on: tuple[str, ...] = ()
    """The fingerprints of the recordings."""
    settings: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies defaults)
    summary: dict[str, JsonValue] = {}  # noqa: RUF012
    """What training found, for people to read."""


@dataclass(frozen=True, eq=False)
class Bot:
    manifest: Manifest
    arrays: Mapping[str, np.ndarray]
    path: Path | None = None

    @classmethod
    def made(
        cls,
        kind: str,
        arena: Arena,
        recordings: Sequence[Recording],
        arrays: Mapping[str, np.ndarray],
        **manifest: Any,
    ) -> "Bot":
        """A new bot, which carries on its recordings' sources. `manifest` is `settings` and `summary`."""
        sources = {source for each in recordings for source in (each.info.source, *each.info.learned_from)}
        described = Manifest(
            kind=kind,
            arena=arena.name,
            arena_file=str(arena.file) if arena.file else None,
            learned_from=tuple(sorted(sources)),
            trained_on=tuple(recording.fingerprint for recording in recordings),
            **manifest,
        )
        return cls(described, arrays)

    @property
    def label(self) -> str:
        return str(self.path or f"The {self.manifest.kind} bot")

    def array(self, name: str, *shape: int | None) -> np.ndarray:
        """A stored array, checked against a shape in which None is any length."""
        values = self.arrays.get(name)
        if (
            values is None
            or values.ndim != len(shape)
            or any(a not in (None, b) for a, b in zip(shape, values.shape, strict=True))
        ):
            raise InputError(
                f"{self.label}: the array {name} is missing or has the wrong shape. Make the bot again."
            )
        return values

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        with writing_folder(folder, marker=MANIFEST, force=force) as draft:
            self.write_into(draft)

    def write_into(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(self.manifest.model_dump(mode="json"), indent=2) + "\n")
        np.savez_compressed(folder / ARRAYS, allow_pickle=False, **self.arrays)


def load_bot(folder: PathLike) -> Bot:
    """A bot's folder, or a lookup table of the Log AI tool."""
    folder = Path(folder)
    if folder.suffix.lower() == ".json" and folder.name != MANIFEST and folder.is_file():
        from vrena_policies.lookup.logai import read_table

        return read_table(folder)
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} is not a bot: it has no {MANIFEST}. Make one with `vrena refine` or `vrena train`."
        )
    document = read_json(folder / MANIFEST)
    check_version(document.get("version") if isinstance(document, dict) else None, VERSION, folder / MANIFEST)
    return Bot(validate(Manifest, document, folder / MANIFEST), _read_arrays(folder / ARRAYS), folder)


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    check_size(path, MAX_MB)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MB * MEGABYTE:
                raise ValueError(f"it unpacks to over {MAX_MB} MB")
        with np.load(path, allow_pickle=False) as stored:
            arrays = {name: np.asarray(stored[name]) for name in stored.files}
    except Exception as error:  # zipfile, zlib and numpy's header parser each have errors of their own.
        raise InputError(
            f"{path}: the arrays cannot be read ({error}). Copy or make the bot again."
        ) from None
    for name, values in arrays.items():
        if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise InputError(f"{path}: the array {name} does not hold finite numbers. Make the bot again.")
    return arrays

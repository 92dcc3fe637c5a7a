"""A saved bot: a folder with a JSON manifest and plain arrays. Nothing in it is unpickled."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import FailFast, Field, JsonValue

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import stored_arena
from vrena_env.recording.recording import Recording, Source, played_in
from vrena_env.storage.documents import ANY_CASE, Schema, check_version, read_json, validate
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, is_file, writing_folder
from vrena_policies import curve_files
from vrena_policies.npz import read_arrays, write_arrays

VERSION = 1
MANIFEST = "bot.json"
ARRAYS = "arrays.npz"


class Manifest(Schema):
    """The contents of `bot.json`: the kind of bot, its arena, and how it was trained."""

    version: int = Field(default=VERSION, ge=1, le=VERSION)
    kind: Annotated[str, ANY_CASE] = Field(max_length=100)
    arena: str = Field(max_length=1000)
    arena_file: str | None = Field(default=None, max_length=4096)
    arena_fingerprint: str | None = None
    learned_from: Annotated[tuple[Source, ...], FailFast()] = ()
    trained_on: Annotated[tuple[str, ...], FailFast()] = ()
    """The fingerprints of the recordings."""
    settings: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies defaults)
    summary: dict[str, JsonValue] = {}  # noqa: RUF012
    """What training found, for people to read."""


@dataclass(frozen=True, eq=False)
class Bot:
    """The result of training, which `load_policy` or `load_fighter` plays.

    Args:
        manifest: The contents of `bot.json`.
        arrays: What the bot learned, by name. All values must be finite.
        path: Where it was read from, if it was.
    """

    manifest: Manifest
    arrays: Mapping[str, np.ndarray]
    path: Path | None = None

    def __post_init__(self) -> None:
        for name, values in self.arrays.items():
            if values.size and not np.isfinite([values.min(), values.max()]).all():
                raise damaged(self, f"the array {name} does not hold finite numbers")

    @property
    def label(self) -> str:
        """The bot's name in messages."""
        return str(self.path or f"The {self.manifest.kind} bot")

    def save(self, out: PathLike, *, force: bool = False) -> None:
        """Write the bot as a folder. A bot that learned from rewards gets its learning curve there too.

        Args:
            out: The folder to write.
            force: Whether to replace a bot that is already there.
        """
        with writing_folder(out, marker=MANIFEST, force=force) as draft:
            (draft / MANIFEST).write_text(json.dumps(self.manifest.model_dump(mode="json"), indent=2) + "\n")
            write_arrays(draft / ARRAYS, self.arrays, self.label)
            if curve_files.ARRAY in self.arrays:
                self._write_learning_curve(draft)

    def _write_learning_curve(self, folder: Path) -> None:
        rows = self.arrays[curve_files.ARRAY]
        if rows.shape[1:] != (len(curve_files.COLUMNS),):
            raise damaged(self, f"the array {curve_files.ARRAY} has the wrong shape")
        title = f"{self.manifest.kind} in {self.manifest.arena}, while it trained"
        curve_files.write_learning_curve(rows, title, folder)


def read_bot_folder(path: Path) -> Bot:
    """Read the folder that `Bot.save` wrote."""
    if not is_file(path / MANIFEST):
        raise InputError(
            f"{path} is not a bot: it has no {MANIFEST}. Make one with `vrena refine` or `vrena train`."
        )
    document = read_json(path / MANIFEST)
    check_version(document.get("version") if isinstance(document, dict) else None, VERSION, path / MANIFEST)
    return Bot(validate(Manifest, document, path / MANIFEST), read_arrays(path / ARRAYS), path)


def new_bot(
    kind: str,
    arena: Arena,
    arrays: Mapping[str, np.ndarray],
    settings: Schema | None = None,
    summary: Mapping[str, Any] | None = None,
) -> Bot:
    """Make a bot of a kind for an arena, from the arrays that training found."""
    manifest = Manifest(
        kind=kind,
        **played_in(arena),
        settings=settings.model_dump(mode="json") if settings else {},
        summary=dict(summary or {}),
    )
    return Bot(manifest, arrays)


def amended(bot: Bot, **changes: Any) -> Bot:
    """Return a copy of the bot with other values in its manifest."""
    return replace(bot, manifest=bot.manifest.model_copy(update=changes))


def with_sources(learn: Callable[[Iterator[Recording]], Bot], recordings: Iterable[Recording]) -> Bot:
    """Call `learn` on the recordings, and add their sources and fingerprints to the bot's manifest."""
    sources: set[Source] = set()
    fingerprints: list[str] = []

    def noting_sources() -> Iterator[Recording]:
        for run in recordings:
            sources.update((run.info.source, *run.info.learned_from))
            fingerprints.append(run.fingerprint)
            yield run

    bot = learn(noting_sources())
    return amended(
        bot,
        learned_from=tuple(sorted(sources.union(bot.manifest.learned_from))),
        trained_on=(*bot.manifest.trained_on, *fingerprints),
    )


def home_arena(bot: Bot) -> Arena:
    """Load the arena that a bot was made for, also if the two have moved together."""
    arena = stored_arena(bot.manifest, bot.path)
    if arena is None:
        where = bot.manifest.arena_file or bot.manifest.arena
        raise InputError(f"{bot.label} was made for {where}, which is not here. Give it with --arena.")
    return arena


def is_made_for(bot: Bot, arena: Arena) -> bool:
    """Whether the bot's arena has the same surfaces or the same name as this one.

    Either is enough, so that a level can be renamed or edited.
    """
    made = bot.manifest
    return made.arena_fingerprint == arena.fingerprint or made.arena.lower() == arena.name.lower()


def damaged(bot: Bot, problem: str) -> InputError:
    """Make the error for a bot whose contents are wrong."""
    return InputError(f"{bot.label}: {problem}. Make the bot again.")

"""Writing results so that a crash leaves either the old one or the new one, whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vrena_env.errors import InputError

PathLike = str | os.PathLike[str]


def check_file(path: PathLike, *, force: bool) -> None:
    """Refuse a file's path before the work starts, if the result could not go there."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if path.exists() and not force:
        raise InputError(f"{path} already exists. Choose another name, or pass --force to replace it.")


def check_folder(path: PathLike, *, force: bool, marker: str) -> None:
    """Refuse a folder's path before the work starts, if the result could not go there.

    Even with `force`, only an earlier result of the same kind is replaced: a folder with a file that
    matches the pattern `marker`. A slip such as `--out . --force` must not delete a user's work.
    """
    path = Path(path)
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Give the name of a folder to write.")
    if not path.exists() or not any(path.iterdir()):
        return
    if not any(path.glob(marker)):
        raise InputError(f"{path} holds other files (it has no {marker}). Choose a new or empty folder.")
    if not force:
        raise InputError(f"{path} already exists. Choose another folder, or pass --force to replace it.")


@contextmanager
def writing_file(path: PathLike, *, force: bool = False) -> Iterator[Path]:
    """Yield a hidden path with the same suffix. It becomes `path` when the block ends without an error."""
    check_file(path, force=force)
    draft = _beside(Path(path), "draft")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing_folder(path: PathLike, *, marker: str, force: bool = False) -> Iterator[Path]:
    """Yield a hidden, empty folder. It becomes `path` when the block ends without an error."""
    check_folder(path, force=force, marker=marker)
    path = Path(path).resolve()
    draft, earlier = _beside(path, "draft"), _beside(path, "earlier")
    draft.mkdir()
    try:
        yield draft
        if path.exists():
            path.rename(earlier)
        draft.rename(path)
    finally:
        if earlier.exists() and not path.exists():
            earlier.rename(path)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(earlier, ignore_errors=True)


def _beside(path: Path, role: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{role}-{secrets.token_hex(4)}-{path.name}")

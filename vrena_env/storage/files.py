"""Writing results so that a crash leaves either the old one or the new one, whole."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path

from vrena_env.storage import drafts
from vrena_env.storage.errors import InputError

PathLike = str | os.PathLike[str]
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_LONGEST_NAME = 255
# A search before each of a folder's many files would take quadratic time.
_sweep_once = lru_cache(maxsize=256)(drafts.sweep)


def check_file(path: PathLike, *, force: bool) -> None:
    """Refuse a file's path before the work starts, if the result could not go there."""
    path = Path(path)
    _check_place(path, _real(path).parent)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a device or a pipe. Give the name of a file to write.")
    if path.exists() and not force:
        raise InputError(f"{path} already exists. Choose another name, or pass --force to replace it.")


def check_folder(path: PathLike, *, force: bool, marker: str) -> None:
    """Refuse a folder's path before the work starts, if the result could not go there.

    Even with `force`, only an earlier result of the same kind is replaced: a folder with a file that
    matches the pattern `marker`. A slip such as `--out . --force` must not delete a user's work.
    """
    path = Path(path)
    if is_file(path):
        raise InputError(f"{path} is a file. Give the name of a folder to write.")
    _check_place(path, _real(path))
    if not path.exists() or not contents(path):
        return
    if not any(path.glob(marker)):
        raise InputError(f"{path} holds other files (it has no {marker}). Choose a new or empty folder.")
    if _real(path) in Path.cwd().parents:
        raise InputError(f"{path} holds the current folder. Choose another, or work from outside it.")
    if not force:
        raise InputError(f"{path} already exists. Choose another folder, or pass --force to replace it.")


@contextmanager
def writing_file(path: PathLike, *, force: bool = False) -> Iterator[Path]:
    """Yield a hidden path with the same name. It becomes `path` when the block ends without an error."""
    check_file(path, force=force)
    target = _real(path)
    must_sync = not drafts.is_draft(target)  # A folder's draft is synced as a whole.
    with _naming_a_full_disk(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        _sweep_once(target.parent)
        with drafts.drafting(target.parent) as hidden:
            draft = hidden / target.name
            yield draft
            if must_sync:
                drafts.sync(draft)
            check_file(path, force=force)  # Another process may have written it meanwhile.
            draft.replace(target)
        if must_sync:
            drafts.sync(target.parent)


@contextmanager
def writing_folder(path: PathLike, *, marker: str, force: bool = False) -> Iterator[Path]:
    """Yield a hidden, empty folder. It becomes `path` when the block ends without an error."""
    check_folder(path, force=force, marker=marker)
    target = _real(path)
    in_place = _must_stay(target)
    parent = target if in_place else target.parent
    with _naming_a_full_disk(path):
        parent.mkdir(parents=True, exist_ok=True)
        drafts.sweep(parent)
        with drafts.drafting(parent) as hidden:
            draft = hidden / (target.name or "root")
            draft.mkdir()
            yield draft
            for written in [*draft.rglob("*"), draft]:
                drafts.sync(written)
            check_folder(path, force=force, marker=marker)  # Another process may have written it meanwhile.
            if in_place:
                _replace_contents(target, draft)
            else:
                _replace_folder(target, draft)
            drafts.sync(parent)


def contents(folder: Path) -> list[Path]:
    """What a folder holds, less drafts and the file that macOS leaves in any folder that it shows."""
    return [each for each in folder.iterdir() if not each.name.startswith((drafts.PREFIX, ".DS_Store"))]


def is_file(path: PathLike) -> bool:
    """Whether a path is a file. Unlike `Path.is_file`, it does not raise for a name that is too long."""
    return os.path.isfile(path)  # noqa: PTH113


def is_folder(path: PathLike) -> bool:
    """Whether a path is a folder. Unlike `Path.is_dir`, it does not raise for a name that is too long."""
    return os.path.isdir(path)  # noqa: PTH112


def _real(path: PathLike) -> Path:
    return Path(os.path.realpath(path))


def _check_place(path: Path, folder: Path) -> None:
    """Refuse `path` unless `folder` can be written to, or can be made."""
    if any(len(os.fsencode(part)) > _LONGEST_NAME for part in path.parts):
        raise InputError(f"{str(path)[:80]}…: this name is too long for a file. Choose a shorter one.")
    nearest = next((each for each in (folder, *folder.parents) if os.path.lexists(each)), folder)
    if not nearest.is_dir():
        raise InputError(f"{path} cannot be written, because {nearest} is no folder. Choose another place.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{path} cannot be written, because {nearest} is read-only. Choose another place.")


@contextmanager
def _naming_a_full_disk(path: PathLike) -> Iterator[None]:
    """Make the error of a full disk name the result. Libraries would name the draft, or nothing."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise OSError(error.errno, os.strerror(error.errno), os.fspath(path)) from None


def _must_stay(folder: Path) -> bool:
    """Whether the folder itself cannot be replaced, or its replacement would strand the user's shell."""
    return folder.is_dir() and (
        folder == Path.cwd() or os.path.ismount(folder) or not os.access(folder.parent, os.W_OK)
    )


def _replace_folder(folder: Path, draft: Path) -> None:
    """Rename the draft to `folder`. A kill between the renames leaves the old one as `NAME.earlier-…`."""
    if not folder.exists():
        draft.rename(folder)
        return
    shutil.copymode(folder, draft)
    earlier = folder.with_name(f"{folder.name[:50]}.earlier-{secrets.token_hex(4)}")
    _rename_all([(folder, earlier), (draft, folder)])
    earlier.rename(draft)  # It is removed with the draft's hidden folder.


def _replace_contents(folder: Path, draft: Path) -> None:
    """Move the draft's files into `folder`. A kill meanwhile leaves some old ones in `earlier-…`."""
    earlier = folder / f"earlier-{secrets.token_hex(4)}"
    moves_out = [(each, earlier / each.name) for each in contents(folder)]
    moves_in = [(each, folder / each.name) for each in draft.iterdir()]
    earlier.mkdir()
    try:
        _rename_all(moves_out + moves_in)
    except BaseException:
        earlier.rmdir()
        raise
    earlier.rename(draft / earlier.name)


def _rename_all(moves: list[tuple[Path, Path]]) -> None:
    """Make each move in turn. After an error or Ctrl-C, undo those that were made."""

    def undo(old: Path, new: Path) -> None:
        if not os.path.lexists(old):
            new.rename(old)

    with ExitStack() as undoing:
        for old, new in moves:
            undoing.callback(undo, old, new)
            old.rename(new)
        undoing.pop_all()

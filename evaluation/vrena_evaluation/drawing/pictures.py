"""Saving a figure as a picture. Checking the picture's path beforehand does not load Matplotlib."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, check_file, writing_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def check_picture_path(out: PathLike, *, force: bool) -> None:
    if Path(out).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{out}: a picture's name must end in .png, .svg or .pdf.")
    check_file(out, force=force)


def save_picture(figure: "Figure", out: PathLike, *, force: bool, **options: Any) -> None:
    with writing_file(out, force=force) as draft:
        figure.savefig(draft, dpi=130, **options)

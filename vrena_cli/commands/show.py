from pathlib import Path
from typing import Annotated

from vrena_cli import console, flags


def command(
    paths: Annotated[list[Path], flags.argument("PATH", "Recordings (files or folders), or one lookup bot.")],
    out: Annotated[Path, flags.option("FILE", "The picture to write: .png, .svg or .pdf.")],
    arena: flags.ArenaOfRecordings = None,
    unit_size: flags.UnitSize = None,
    force: flags.Force = False,
    as_json: flags.Json = False,
) -> None:
    """Draw recordings' paths, or a lookup table's density and coverage, from above and from the side.

    Example: vrena show runs/episode-00000.parquet --out run.png
    """
    from vrena_evaluation import show

    subject = paths[0] if len(paths) == 1 else paths
    counts = show(subject, out, arena=arena, unit_m=unit_size, force=force)
    console.finish(as_json, counts | {"out": out}, f"The picture is in {out}.")

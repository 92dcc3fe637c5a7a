from pathlib import Path
from typing import Annotated

import typer

from vrena_cli import console


def command(
    paths: Annotated[list[Path], typer.Argument(help="Recordings (files or folders), or one lookup bot.")],
    out: Annotated[Path, typer.Option(help="The picture to write: .png, .svg or .pdf.")],
    arena: console.ArenaOfRecordings = None,
    unit_size: console.UnitSize = None,
    force: console.Force = False,
    as_json: console.Json = False,
) -> None:
    """Draw recordings' paths, or a lookup table's density and coverage, from above and from the side.

    Example: vrena show runs/episode-00000.parquet --out run.png
    """
    from vrena_evaluation.drawing.visualizer import show
    from vrena_policies.bot import load_bot
    from vrena_policies.lookup.logai import is_bot

    subject = load_bot(paths[0]) if len(paths) == 1 and is_bot(paths[0]) else paths
    counts = show(subject, out, arena=arena, unit_m=unit_size, force=force)
    console.finish(as_json, counts | {"out": out}, f"The picture is in {out}.")

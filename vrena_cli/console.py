"""What all commands share: their common flags, progress on stderr and one result on stdout."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console, RenderableType

Arena = Annotated[str, typer.Option(help="A built-in arena (contrast, testmap, foundry), or a level's file.")]
ArenaOfRecordings = Annotated[
    str | None,
    typer.Option(help="A built-in arena, or a level's file.", show_default="the recording's own"),
]
Engine = Annotated[str, typer.Option(help="The physics engine: numba or pybullet.")]
Episodes = Annotated[int, typer.Option(min=1, max=1_000_000, help="How many runs to play.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an earlier result.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
Recordings = Annotated[list[Path], typer.Argument(help="Recordings: files, or folders of them.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
UnitSize = Annotated[
    float | None, typer.Option(help="A sector's edge, in metres.", show_default="the arena's own")
]
TimeLimit = Annotated[
    float, typer.Option(min=0.1, max=3600, help="The seconds after which a run is cut off.")
]

# Markup is off, because file names and users' text pass through these.
stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)


def finish(as_json: bool, result: Mapping[str, Any], *text: RenderableType) -> None:
    """Print a command's result: as JSON for programs, or as `text` for people."""
    if as_json:
        print(json.dumps(result, default=str, allow_nan=False))
        return
    for part in text:
        stdout.print(part, soft_wrap=isinstance(part, str))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback for work done and its total, which draws a bar on stderr."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    title = TextColumn("{task.description:<24}", markup=False)
    columns = title, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=stderr, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)

"""What a command prints: progress and warnings on stderr, and one result on stdout."""

import io
import json
import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Console, RenderableType


class _RaisingConsole(Console):
    """Raises an error when its pipe is closed. Rich's own console would exit with the code of a failure."""

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


# Markup is off, because file names and users' text pass through these.
stdout = _RaisingConsole(markup=False, emoji=False, highlight=False)
stderr = _RaisingConsole(markup=False, emoji=False, highlight=False, stderr=True)


class _ConsoleLogHandler(logging.Handler):
    """Prints log lines above a progress bar. Logging's own handler would write into the middle of it."""

    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(self.format(record), soft_wrap=True)


def set_up() -> None:
    """Send Vrena's log to stderr, and let stdout escape the characters that its encoding lacks."""
    logging.basicConfig(format="%(message)s", handlers=[_ConsoleLogHandler()])
    logging.getLogger("vrena").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def finish(as_json: bool, result: Mapping[str, Any], *text: RenderableType) -> None:
    """Print a command's result: as JSON for programs, or as `text` for people."""
    if as_json:
        print(json.dumps(result, default=str, allow_nan=False), flush=True)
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

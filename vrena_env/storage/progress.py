"""How long jobs report to whoever called them."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with the units of work done so far, and their total."""


def silent(done: int, total: int) -> None:
    """The default, which reports nothing."""

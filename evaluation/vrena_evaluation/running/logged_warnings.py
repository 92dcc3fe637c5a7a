"""Keeping the warnings that go to the terminal, so that a report can show them too."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def logged_warnings() -> Iterator[list[str]]:
    """Yield a list that gains each distinct warning that this thread logs in the block."""
    warnings: list[str] = []
    thread = threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if record.levelno >= logging.WARNING and record.thread == thread and message not in warnings:
            warnings.append(message)
        return True

    # A handler would silence the warnings of a program that has not set up logging, and a filter does not.
    logger = logging.getLogger("vrena")
    logger.addFilter(keep)
    try:
        yield warnings
    finally:
        logger.removeFilter(keep)

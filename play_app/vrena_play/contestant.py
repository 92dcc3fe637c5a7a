"""A person at a server of matches, whether they are waiting, playing or between matches."""

import time
from typing import Any

from vrena_play.connection import Connection
from vrena_play.controls import Controls
from vrena_play.protocol import Command, Start

SILENT_S = 5.0


class Contestant:
    def __init__(self, pseudonym: str, connection: Connection, start: Start, run: int) -> None:
        """One for each `start`. `run` counts the page's starts, and marks the messages about this one."""
        self.pseudonym, self.start, self.run = pseudonym, start, run
        self.controls = Controls()
        self.ballot: dict[int, str] = {}
        """The slots that they have yet to rate, with each one's id in the key."""
        self._connection, self._heard_s = connection, time.monotonic()

    @property
    def silent(self) -> bool:
        """A dead network, or a hidden tab, closes no connection for a long while."""
        return time.monotonic() - self._heard_s > SILENT_S

    def wake(self) -> None:
        self._heard_s = time.monotonic()

    def obey(self, command: Command) -> None:
        if command.run == self.run:  # Commands for an earlier match may still be on their way.
            self.controls.add(command)
            self.wake()

    def tell(self, kind: str, **fields: Any) -> None:
        self._connection.send(kind, run=self.run, **fields)

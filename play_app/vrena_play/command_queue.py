"""Turns a page's commands, which arrive unevenly, into one for every tick."""

from typing import NamedTuple

from vrena_env.arena.physics import TICK_S
from vrena_play.protocol import CommandMessage

STALL_S = 1.5
"""A connection has stalled when nothing has come over it for this long."""
_BACKLOG_TICKS = 3
_MOST_CLICKS = 16


class _QueuedCommand(NamedTuple):
    command: CommandMessage
    is_click: bool
    """Whether it presses or releases something."""


class CommandQueue:
    """A short queue. When it grows, it drops movement, and keeps each press and release with its own aim."""

    def __init__(self) -> None:
        self._waiting: list[_QueuedCommand] = []
        self._held: tuple[bool, ...] = ()
        self._current: CommandMessage | None = None
        self.silent_ticks = 0
        """How many ticks in a row have had no new command. A pause of the server itself adds none."""

    @property
    def stalled(self) -> bool:
        """Whether the page has fallen silent. A dead network or a hidden tab closes no connection."""
        return not self._waiting and self.silent_ticks * TICK_S >= STALL_S

    def add(self, command: CommandMessage) -> None:
        held = command.buttons + command.triggers
        is_click = held != self._held if self._held else any(held)
        self._held = held
        self._waiting.append(_QueuedCommand(command, is_click))
        if len(self._waiting) > _BACKLOG_TICKS:
            self._drop_one()

    def next(self) -> CommandMessage | None:
        """The command for this tick. The last is repeated if no new one has come. None before the first."""
        if self._waiting:
            self._current = self._waiting.pop(0).command
            self.silent_ticks = 0
        else:
            self.silent_ticks += 1
        return self._current

    def _drop_one(self) -> None:
        movements = [place for place, queued in enumerate(self._waiting[:-1]) if not queued.is_click]
        if movements:
            del self._waiting[movements[0]]
        elif len(self._waiting) > _MOST_CLICKS:
            del self._waiting[0]

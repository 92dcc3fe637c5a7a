"""Turns a page's commands, which arrive unevenly, into one for every tick."""

from typing import Generic, TypeVar

from vrena_env.arena.physics import TICK_S
from vrena_play.protocol import TickMessage

STALL_S = 1.5
"""A connection has stalled when nothing has come over it for this long."""
_BACKLOG_TICKS = 3
_MOST_CLICKS = 16
_Command = TypeVar("_Command", bound=TickMessage)


class CommandQueue(Generic[_Command]):
    """A short queue. When it grows, it drops movement, and keeps each press and release with its own aim."""

    def __init__(self) -> None:
        self._waiting: list[tuple[_Command, bool]] = []
        """Each command, and whether it presses or releases something."""
        self._held: tuple[float, ...] = ()
        self._current: _Command | None = None
        self.silent_ticks = 0
        """How many ticks in a row have had no new command. A pause of the server itself adds none."""

    @property
    def stalled(self) -> bool:
        """Whether the page has fallen silent. A dead network or a hidden tab closes no connection."""
        return not self._waiting and self.silent_ticks * TICK_S >= STALL_S

    def add(self, command: _Command) -> None:
        held = command.held
        is_click = held != self._held if self._held else any(held)
        self._held = held
        self._waiting.append((command, is_click))
        if len(self._waiting) > _BACKLOG_TICKS:
            self._drop_one()

    def next(self) -> _Command | None:
        """The command for this tick. The last is repeated if no new one has come. None before the first."""
        if self._waiting:
            self._current, _ = self._waiting.pop(0)
            self.silent_ticks = 0
        else:
            self.silent_ticks += 1
        return self._current

    def _drop_one(self) -> None:
        movements = [place for place, (_, is_click) in enumerate(self._waiting[:-1]) if not is_click]
        if movements:
            del self._waiting[movements[0]]
        elif len(self._waiting) > _MOST_CLICKS:
            del self._waiting[0]

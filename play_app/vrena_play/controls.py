"""From a page's commands, which arrive unevenly, to one on every tick."""

from collections.abc import Collection

import numpy as np

from vrena_env.locomotion.hooks.actions import body_action
from vrena_play.protocol import Command

_BACKLOG_TICKS = 3
_MOST_CLICKS = 16
_UNTRACKED = (0.0,) * 7


def body_actions(commands: Collection[Command]) -> np.ndarray:
    poses = np.array([[*(hand or _UNTRACKED for hand in each.hands), each.head] for each in commands])
    return body_action(
        [each.aims for each in commands],
        [each.buttons for each in commands],
        hand_offset=poses[:, :2, :3],
        hand_rotation=poses[:, :2, 3:],
        head_offset=poses[:, 2, :3],
        head_rotation=poses[:, 2, 3:],
    )


class Controls:
    """A short queue. When it grows it sheds movement, and keeps each press and release with its own aim."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Command, bool]] = []
        self._buttons = False, False, False, False
        self._current: Command | None = None
        self.late_ticks = 0
        """How many ticks repeated the command before, because the next had not come."""

    def add(self, command: Command) -> None:
        buttons = command.buttons + command.triggers
        self._waiting.append((command, buttons != self._buttons))
        self._buttons = buttons
        if len(self._waiting) > _BACKLOG_TICKS:
            movements = [place for place, (_, clicked) in enumerate(self._waiting[:-1]) if not clicked]
            if movements or len(self._waiting) > _MOST_CLICKS:
                del self._waiting[movements[0] if movements else 0]

    def next(self) -> Command | None:
        """The command for this tick, or None until the first has come."""
        if self._waiting:
            self._current = self._waiting.pop(0)[0]
        elif self._current:
            self.late_ticks += 1
        return self._current

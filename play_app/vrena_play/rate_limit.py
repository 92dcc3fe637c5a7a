"""Limits on how fast a page may send."""

import time
from typing import Any

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

MESSAGES_PER_S = 150
"""A page sends 50 a second."""
MESSAGE_BURST = 600
"""Enough for the messages that a stalled network delivers at once."""
START_COST = 15
"""A `start` or a `resume` counts as this many messages."""
_SLICE_BYTES = 4096


class TokenBucket:
    """Holds up to `burst` tokens, and gains `per_s` of them each second."""

    def __init__(self, per_s: float, burst: float) -> None:
        self._per_s = per_s
        self._burst = burst
        self._tokens = burst
        self._checked_s = time.monotonic()

    def spend(self, cost: float) -> bool:
        """Take `cost` tokens, and return whether there were enough."""
        now_s = time.monotonic()
        gained = (now_s - self._checked_s) * self._per_s
        self._tokens = min(self._burst, self._tokens + gained) - cost
        self._checked_s = now_s
        return self._tokens >= 0


class MeteredWebSocket(WebSocketsSansIOProtocol):
    """Cuts off a flood before it is parsed, since parsing it would stall everyone's game.

    It counts frames that the app never sees too: pings, fragments, and all that follows a refusal. Its
    limits are twice the app's, so that a mild flood reaches the app and is told why it was refused.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._frames = TokenBucket(2 * MESSAGES_PER_S, 2 * MESSAGE_BURST)

    def data_received(self, data: bytes) -> None:
        for start in range(0, len(data), _SLICE_BYTES):
            if not self.transport.is_closing():
                super().data_received(data[start : start + _SLICE_BYTES])

    def handle_events(self) -> None:
        if self._frames.spend(len(self.conn.events)):
            super().handle_events()
        else:
            self.transport.abort()

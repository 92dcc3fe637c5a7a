"""Cutting off a flood before it is parsed, since that alone would stall everyone's game."""

from typing import Any

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from vrena_play.protocol import MESSAGE_BURST, MESSAGES_PER_S, Allowance

_SLICE_BYTES = 4096


class MeteredWebSocket(WebSocketsSansIOProtocol):
    """Also counts what the app never sees: pings, fragments, and all that follows a refusal.

    Its limits are twice the app's, so that a mild flood is told why it was refused.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._frames = Allowance(2 * MESSAGES_PER_S, 2 * MESSAGE_BURST)

    def data_received(self, data: bytes) -> None:
        for start in range(0, len(data), _SLICE_BYTES):
            if not self.transport.is_closing():
                super().data_received(data[start : start + _SLICE_BYTES])

    def handle_events(self) -> None:
        if self._frames.spend(len(self.conn.events)):
            super().handle_events()
        else:
            self.transport.abort()

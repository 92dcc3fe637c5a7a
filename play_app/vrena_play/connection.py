"""One page's WebSocket. Nothing that the page sends, or fails to read, holds up anyone else."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from vrena_play.protocol import (
    TRY_LATER,
    ConnectionRefusal,
    Message,
    ResumeMessage,
    StartMessage,
    parse_message,
)
from vrena_play.rate_limit import MESSAGE_BURST, MESSAGES_PER_S, START_COST, TokenBucket

HEARTBEAT_S = 0.4
_MOST_UNSENT_STATES = 25
_MOST_UNSENT = 200
_REASON_BYTES = 120  # A closing frame holds no more.
_CLOSED_ERRORS = WebSocketDisconnect, RuntimeError, OSError  # Which one depends on how far the closing is.


class PageConnection:
    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._allowance = TokenBucket(MESSAGES_PER_S, MESSAGE_BURST)
        self._outbox: asyncio.Queue[str] = asyncio.Queue()

    async def receive(self, timeout_s: float) -> Message:
        """Wait for the page's next message, and check it."""
        try:
            async with asyncio.timeout(timeout_s):
                event = await self._socket.receive()
        except TimeoutError:
            raise ConnectionRefusal("The page was idle, so it gave up its place.", TRY_LATER) from None
        if event["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        if self._outbox.qsize() > _MOST_UNSENT:
            raise ConnectionRefusal("The page does not read its messages.")
        message = parse_message(event.get("text"))
        cost = START_COST if isinstance(message, StartMessage | ResumeMessage) else 1
        if not self._allowance.spend(cost):
            raise ConnectionRefusal(f"Too many messages. The limit is {MESSAGES_PER_S} a second.")
        return message

    def send(self, kind: str, **fields: Any) -> None:
        """Queue a message without waiting. A page that has fallen behind misses states, and nothing else."""
        if kind != "state" or self._outbox.qsize() < _MOST_UNSENT_STATES:
            self._outbox.put_nowait(json.dumps({"type": kind, **fields}, separators=(",", ":")))

    async def deliver(self) -> None:
        """Send the queued messages for as long as the socket is open, with heartbeats in the pauses."""
        with suppress(*_CLOSED_ERRORS):
            while True:
                try:
                    async with asyncio.timeout(HEARTBEAT_S):
                        text = await self._outbox.get()
                except TimeoutError:
                    text = '{"type":"heartbeat"}'
                await self._socket.send_text(text)


@asynccontextmanager
async def connected(socket: WebSocket) -> AsyncIterator[PageConnection]:
    """Accept a socket. A `ConnectionRefusal` inside the block closes it with that reason."""
    await socket.accept()
    connection = PageConnection(socket)
    delivery = asyncio.create_task(connection.deliver())
    try:
        yield connection
    except WebSocketDisconnect:
        pass
    except ConnectionRefusal as refusal:
        reason = refusal.reason.encode()[:_REASON_BYTES].decode(errors="ignore")
        with suppress(*_CLOSED_ERRORS):
            await socket.close(refusal.code, reason)
    finally:
        delivery.cancel()

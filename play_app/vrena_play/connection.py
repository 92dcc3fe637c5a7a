"""One page's WebSocket. Nothing that it sends, or fails to read, holds up anyone else."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from vrena_play.protocol import (
    MESSAGE_BURST,
    MESSAGES_PER_S,
    START_COST,
    TRY_LATER,
    Allowance,
    Message,
    Refusal,
    Start,
    parse,
)

_STALE_STATES = 25
_MOST_UNREAD = 200
_REASON_BYTES = 120  # A closing frame holds no more.
_GONE = WebSocketDisconnect, RuntimeError, OSError  # Which one depends on how far the closing has got.


class Connection:
    def __init__(self, socket: WebSocket) -> None:
        self._socket, self._allowance = socket, Allowance(MESSAGES_PER_S, MESSAGE_BURST)
        self._outbox: asyncio.Queue[str] = asyncio.Queue()

    async def receive(self, patience_s: float) -> Message:
        try:
            async with asyncio.timeout(patience_s):
                event = await self._socket.receive()
        except TimeoutError:
            raise Refusal("The page was idle, so it gave up its place.", TRY_LATER) from None
        if event["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        if self._outbox.qsize() > _MOST_UNREAD:
            raise Refusal("The page does not read its messages.")
        message = parse(event.get("text"))
        if not self._allowance.spend(START_COST if isinstance(message, Start) else 1):
            raise Refusal(f"Too many messages. The limit is {MESSAGES_PER_S} a second.")
        return message

    def send(self, kind: str, **fields: Any) -> None:
        """Never waits. A page that has fallen behind misses states, and nothing else."""
        if kind != "state" or self._outbox.qsize() < _STALE_STATES:
            self._outbox.put_nowait(json.dumps({"type": kind, **fields}, separators=(",", ":")))

    async def deliver(self) -> None:
        with suppress(*_GONE):
            while True:
                await self._socket.send_text(await self._outbox.get())


@asynccontextmanager
async def connected(socket: WebSocket) -> AsyncIterator[Connection]:
    """A refusal inside the block closes the socket with its reason."""
    await socket.accept()
    connection = Connection(socket)
    delivery = asyncio.create_task(connection.deliver())
    try:
        yield connection
    except WebSocketDisconnect:
        pass
    except Refusal as refusal:
        reason = refusal.reason.encode()[:_REASON_BYTES].decode(errors="ignore")
        with suppress(*_GONE):
            await socket.close(refusal.code, reason)
    finally:
        delivery.cancel()

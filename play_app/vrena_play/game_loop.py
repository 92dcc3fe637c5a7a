"""Connects pages to the game, and ticks the game in real time."""

import asyncio
import logging
import time
from typing import Any, Protocol

from starlette.websockets import WebSocket

from vrena_env.arena.physics import TICK_S
from vrena_env.storage.errors import InputError
from vrena_play.connection import PageConnection, connected
from vrena_play.protocol import TRY_LATER, ConnectionRefusal, JoinMessage, Message

JOIN_WITHIN_S = 30.0
IDLE_S = 600.0
_CATCH_UP_S = 0.2
_WARN_EVERY_S = 30.0
_log = logging.getLogger("vrena")


class JoinedPage(Protocol):
    """The game's side of one page."""

    def handle(self, message: Message) -> None: ...

    def leave(self) -> None:
        """The page's connection has ended."""


class ServedGame(Protocol):
    """What a server plays: solo runs, or matches."""

    @property
    def busy(self) -> bool:
        """Whether anyone is playing."""

    def describe(self) -> dict[str, Any]:
        """What the page needs to know of the rules."""

    def admit(self, join: JoinMessage, connection: PageConnection) -> JoinedPage:
        """Let a page in, or raise `ConnectionRefusal`."""

    async def tick(self) -> None: ...

    def abort(self) -> None:
        """A tick has failed. End all play in progress, and save it."""

    def close(self) -> None:
        """The server is stopping. Return once all play is saved."""


class GameLoop:
    def __init__(self, game: ServedGame) -> None:
        self._game = game
        self._pages: dict[str | PageConnection, JoinedPage] = {}
        """By the id of the page's tab, or by its connection if it gave none."""

    async def serve_page(self, socket: WebSocket) -> None:
        """Pass one page's messages to the game until the page leaves."""
        async with connected(socket) as connection:
            join = await connection.receive(JOIN_WITHIN_S)
            if not isinstance(join, JoinMessage):
                raise ConnectionRefusal("The first message must be a join.")
            tab = join.tab or connection
            # A stalled connection takes long to close, and must not keep its own tab out.
            if stalled := self._pages.pop(tab, None):
                stalled.leave()
            page = self._game.admit(join, connection)
            self._pages[tab] = page
            try:
                while True:
                    message = await connection.receive(IDLE_S)
                    if self._pages.get(tab) is not page:
                        raise ConnectionRefusal("This game has moved to another tab.", TRY_LATER)
                    if isinstance(message, JoinMessage):
                        raise ConnectionRefusal("A page joins only once.")
                    page.handle(message)
            finally:
                if self._pages.get(tab) is page:
                    del self._pages[tab]
                    page.leave()

    async def run(self) -> None:
        """Tick for ever. A short delay is made up for. After a long one, the game goes on from there."""
        due_s = time.monotonic()
        warned_s = -_WARN_EVERY_S
        while True:
            await self._tick()
            due_s += TICK_S
            now_s = time.monotonic()
            behind_s = now_s - due_s
            if behind_s > _CATCH_UP_S:
                due_s = now_s
                if self._game.busy and now_s - warned_s > _WARN_EVERY_S:
                    warned_s = now_s
                    _log.warning(
                        "The game fell %.1f s behind. Close other programs, or lower --max-players.", behind_s
                    )
            await asyncio.sleep(max(0.0, due_s - now_s))

    async def _tick(self) -> None:
        try:
            await self._game.tick()
        except Exception as error:  # Otherwise the loop would end in silence, with the server still up.
            is_bug = not isinstance(error, InputError)
            _log.error("The play in progress was stopped. %s", error, exc_info=is_bug)
            self._game.abort()

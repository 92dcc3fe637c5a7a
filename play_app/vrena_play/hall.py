"""Everyone who is playing, and the one clock that ticks their worlds."""

import asyncio
import logging
import time

from starlette.websockets import WebSocket

from vrena_env.arena.physics import TICK_S
from vrena_play.connection import connected
from vrena_play.lobby import Lobby
from vrena_play.protocol import Join, Refusal
from vrena_play.solo import Course

JOIN_WITHIN_S, IDLE_S = 30.0, 600.0
_CATCH_UP_S = 0.2
_WARN_EVERY_S = 30.0


class Hall:
    def __init__(self, venue: Course | Lobby) -> None:
        self._venue = venue

    async def host(self, socket: WebSocket) -> None:
        """Serve one page until it leaves. However it leaves, its run ends and is saved."""
        async with connected(socket) as connection:
            player = await connection.receive(JOIN_WITHIN_S)
            if not isinstance(player, Join):
                raise Refusal("The first message must be a join.")
            game = self._venue.admit(player, connection)
            try:
                while True:
                    game.obey(await connection.receive(IDLE_S))
            finally:
                game.leave()

    async def keep_time(self) -> None:
        """Tick for ever. A short delay is made up for. After a long one, the game goes on from there."""
        due_s, warned_s = time.monotonic(), -_WARN_EVERY_S
        while True:
            try:
                self._venue.tick()
            except Exception:  # Otherwise the clock would stop in silence, with the server still up.
                logging.getLogger("vrena").exception("A tick failed, so the play in progress was stopped.")
                self._venue.stop()
            due_s, now_s = due_s + TICK_S, time.monotonic()
            if now_s - due_s > _CATCH_UP_S:
                if self._venue.busy and now_s - warned_s > _WARN_EVERY_S:
                    warned_s = now_s
                    logging.getLogger("vrena").warning(
                        "The game fell %.1f s behind. Close other programs, or lower --max-players.",
                        now_s - due_s,
                    )
                due_s = now_s
            await asyncio.sleep(max(0.0, due_s - now_s))

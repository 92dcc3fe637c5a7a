"""Everyone who is playing, and the one clock that ticks their worlds."""

import asyncio
import logging
import time

from starlette.websockets import WebSocket

from vrena_env.arena.physics import TICK_S
from vrena_play.connection import connected
from vrena_play.protocol import TRY_LATER, Join, Refusal
from vrena_play.solo import Course, Solo

JOIN_WITHIN_S, IDLE_S = 30.0, 600.0
_CATCH_UP_S = 0.2
_WARN_EVERY_S = 30.0


class Hall:
    def __init__(self, course: Course) -> None:
        self._course = course
        self._games: set[Solo] = set()

    async def host(self, socket: WebSocket) -> None:
        """Serve one page until it leaves. However it leaves, its run ends and is saved."""
        async with connected(socket) as connection:
            player = await connection.receive(JOIN_WITHIN_S)
            if not isinstance(player, Join):
                raise Refusal("The first message must be a join.")
            if len(self._games) >= self._course.settings.max_players:
                raise Refusal("The server is full. Try again in a few minutes.", TRY_LATER)
            game = Solo(self._course, player, connection)
            self._games.add(game)
            try:
                while True:
                    game.obey(await connection.receive(IDLE_S))
            finally:
                self._games.remove(game)
                game.stop()

    async def keep_time(self) -> None:
        """Tick for ever. A short delay is made up for. After a long one, the game goes on from there."""
        due_s, warned_s = time.monotonic(), -_WARN_EVERY_S
        while True:
            for game in self._games:
                try:
                    game.tick()
                except Exception:  # A fault in one world must not stop the clock of all the others.
                    logging.getLogger("vrena").exception("A run broke, and was stopped.")
                    game.stop()
            due_s, now_s = due_s + TICK_S, time.monotonic()
            if now_s - due_s > _CATCH_UP_S:
                if self._games and now_s - warned_s > _WARN_EVERY_S:
                    warned_s = now_s
                    logging.getLogger("vrena").warning(
                        "The game fell %.1f s behind. Close other programs, or lower --max-players.",
                        now_s - due_s,
                    )
                due_s = now_s
            await asyncio.sleep(max(0.0, due_s - now_s))

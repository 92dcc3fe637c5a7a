"""The web app: the page's files, its WebSocket, and what it needs to know of the game."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_play import command_queue, protocol, scenery
from vrena_play.game_loop import GameLoop, ServedGame


def build_app(arena: Arena, consent: str, game: ServedGame, more_routes: Sequence[Route]) -> Starlette:
    """An app that ticks `game` while it runs, and closes it when it stops."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, which no browser will run.
    game_loop = GameLoop(game)
    level = scenery.level_bytes(arena)
    description = {
        "version": protocol.VERSION,
        "tick_s": TICK_S,
        "stall_s": command_queue.STALL_S,
        "consent": consent,
        "arena": scenery.describe_arena(arena),
        **game.describe(),
    }

    async def get_game(request: Request) -> Response:
        return JSONResponse(description)

    async def get_level(request: Request) -> Response:
        return Response(level, media_type="application/octet-stream")

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        ticking = asyncio.create_task(game_loop.run())
        yield
        ticking.cancel()
        game.close()  # Here, because after a SIGTERM nothing that follows the server's loop is run.

    routes = [
        WebSocketRoute("/play", game_loop.serve_page),
        Route("/api/game", get_game),
        Route("/api/level", get_level),
        *more_routes,
        Mount("/", _PageFiles(directory=Path(__file__).parent / "static", html=True)),
    ]
    return Starlette(routes=routes, lifespan=lifespan)


class _PageFiles(StaticFiles):
    """Closes a WebSocket to an unknown path, on which `StaticFiles` would raise."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await super().__call__(scope, receive, send)

"""The routes: the page, its WebSocket, and the library."""

import asyncio
import logging
import mimetypes
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.storage.errors import InputError
from vrena_play import protocol, scenery
from vrena_play.hall import Hall
from vrena_play.librarian import Librarian
from vrena_play.library import Library, Unavailable
from vrena_play.lobby import Lobby
from vrena_play.solo import Course


def build_app(arena: Arena, consent: str, venue: Course | Lobby, librarian: Librarian | None) -> Starlette:
    """A server of matches has no librarian, and serves nothing from its folder."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, which no browser will run.
    hall = Hall(venue)
    level = scenery.level_bytes(arena)
    game = {
        "version": protocol.VERSION,
        "tick_s": TICK_S,
        "consent": consent,
        "arena": scenery.describe(arena),
        "match": venue.describe() if isinstance(venue, Lobby) else None,
    }

    def fixed(path: str, make: Callable[[], Response]) -> Route:
        async def endpoint(request: Request) -> Response:
            return make()

        return Route(path, endpoint)

    def asking(path: str, verb: str, method: Callable[..., Any], *, seeded: bool = False) -> Route:
        async def endpoint(request: Request) -> Response:
            assert librarian and isinstance(venue, Course)
            seed = [next(venue.seeds)] if seeded else []
            return await _answer(librarian, method, *request.path_params.values(), *seed)

        return Route(path, endpoint, methods=[verb])

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        clock = asyncio.create_task(hall.keep_time())
        yield
        clock.cancel()
        # Here, because after a SIGTERM nothing that follows the server's loop is run.
        venue.close()
        if librarian:
            librarian.close()

    library = [
        asking("/api/library", "GET", Library.listing),
        asking("/api/runs/{fingerprint}", "GET", Library.run_track),
        asking("/api/policies/{place}/run", "POST", Library.policy_track, seeded=True),
        asking("/api/coverage", "GET", Library.coverage),
        asking("/api/refine", "POST", Library.refine),
    ]
    routes = [
        WebSocketRoute("/play", hall.host),
        fixed("/api/game", lambda: JSONResponse(game)),
        fixed("/api/level", lambda: Response(level, media_type="application/octet-stream")),
        *(library if librarian else []),
        Mount("/", _Files(directory=Path(__file__).parent / "static", html=True)),
    ]
    return Starlette(routes=routes, lifespan=lifespan)


class _Files(StaticFiles):
    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await super().__call__(scope, receive, send)


async def _answer(librarian: Librarian, method: Callable[..., Any], *arguments: Any) -> Response:
    try:
        result = await librarian.ask(method, *arguments)
    except Unavailable as reason:
        return JSONResponse({"error": str(reason)}, 409)
    except Exception as error:  # A user's policy can raise anything.
        logging.getLogger("vrena").error("Error: %s", error, exc_info=not isinstance(error, InputError))
        return JSONResponse({"error": "That did not work. The server's terminal says why."}, 500)
    return (
        Response(result, media_type="application/json") if isinstance(result, bytes) else JSONResponse(result)
    )

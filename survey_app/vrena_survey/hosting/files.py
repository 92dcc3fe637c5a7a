"""Sending the files that every respondent's browser loads: Streamlit's own app, and the clips.

Starlette reads a file in small pieces, each through a thread. In a rush, that is most of the server's work.
"""

import asyncio
import gzip
from typing import NamedTuple

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vrena_survey.study import Study

_CHUNK_BYTES = 256 << 10
"""A slow client holds about this much of the server's memory."""
_MOST_CACHED_FILES = 300
"""Streamlit answers any address with its first page, so the addresses do not bound the cache."""


async def send_clip(study: Study, request: Request) -> Response:
    """The route for the study's clips. It sends no other file."""
    clip = request.path_params["clip"]
    if clip not in study.form.durations_s or not study.video(clip).is_file():
        return Response(status_code=404)
    response = FileResponse(study.video(clip), stat_result=study.video(clip).stat())
    response.chunk_size = 2 * _CHUNK_BYTES
    return response


class CachedFile(NamedTuple):
    start: Message
    """The response's status and headers."""
    body: bytes


class AppFileCache:
    """ASGI middleware that keeps Streamlit's scripts, styles and fonts in memory, compressed."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._files: dict[str, asyncio.Task[CachedFile]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._is_cacheable(scope):
            await self._app(scope, receive, send)
            return
        path = scope["path"]
        if path not in self._files:
            self._files[path] = asyncio.create_task(self._load(scope))
        try:
            start, body = await asyncio.shield(self._files[path])
        except Exception:
            self._files.pop(path, None)  # The next request tries again.
            raise
        await send(start)
        for offset in range(0, len(body), _CHUNK_BYTES):
            chunk = body[offset : offset + _CHUNK_BYTES]
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})

    def _is_cacheable(self, scope: Scope) -> bool:
        if scope.get("method") != "GET" or "gzip" not in Headers(scope=scope).get("accept-encoding", ""):
            return False
        path = scope["path"]
        is_app_file = path in ("/", "/favicon.png") or (
            path.startswith("/static/") and not path.endswith("/")
        )
        return is_app_file and (path in self._files or len(self._files) < _MOST_CACHED_FILES)

    async def _load(self, scope: Scope) -> CachedFile:
        """Ask the app for the file, with none of the client's headers, since all clients get the result."""
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        never_disconnects: asyncio.Queue[Message] = asyncio.Queue()
        await self._app({**scope, "headers": [], "query_string": b""}, never_disconnects.get, keep)
        start, *chunks = messages
        body = await asyncio.to_thread(gzip.compress, b"".join(chunk["body"] for chunk in chunks), 6)
        headers = MutableHeaders(scope=start)
        headers.update(
            {"content-encoding": "gzip", "content-length": str(len(body)), "vary": "Accept-Encoding"}
        )
        del headers["accept-ranges"]
        return CachedFile(start, body)

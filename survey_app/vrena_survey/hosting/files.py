"""Sending the files that every respondent's browser loads: Streamlit's own app, and the clips.

Starlette reads a file in small pieces, each through a thread. In a rush, that is most of the server's work.
"""

import asyncio
import gzip
import io
from pathlib import Path
from typing import BinaryIO, NamedTuple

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
    # Browsers mostly ask for the range from the first byte to the end.
    if request.method == "GET" and request.headers.get("range") in (None, "bytes=0-"):
        return WholeClipResponse(study.video(clip), as_range="range" in request.headers)
    return FileResponse(study.video(clip))


class WholeClipResponse(Response):
    """Streams a clip without threads. Reads hardly block, since the clips stay in the system's cache."""

    def __init__(self, path: Path, *, as_range: bool) -> None:
        size = path.stat().st_size
        headers = {"content-length": str(size), "accept-ranges": "bytes"}
        if as_range:
            headers["content-range"] = f"bytes 0-{size - 1}/{size}"
        super().__init__(status_code=206 if as_range else 200, headers=headers, media_type="video/mp4")
        self._path = path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = {"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers}
        with self._path.open("rb") as file:
            await _send_file(send, start, file)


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
        await _send_file(send, start, io.BytesIO(body))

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


async def _send_file(send: Send, start: Message, file: BinaryIO) -> None:
    await send(start)
    while chunk := file.read(_CHUNK_BYTES):
        await send({"type": "http.response.body", "body": chunk, "more_body": True})
        if len(chunk) == _CHUNK_BYTES:
            await asyncio.sleep(0)  # Other requests get a turn during a long file.
    await send({"type": "http.response.body"})

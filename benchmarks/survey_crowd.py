"""Simulated respondents for a survey server on this machine. The benchmark and the tests share them.

Each does what a browser does. It opens a Streamlit session, fetches each page's clips, and sends its replies
with the time-outs and pauses of hosting/connection.js. Its answers follow from its number.
"""

import asyncio
import gzip
import json
import random
import re
import time
from contextlib import suppress
from importlib.resources import files

import websockets
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

_HOST = "127.0.0.1"
_CONNECTION_JS = (files("vrena_survey.hosting") / "connection.js").read_text()


def _page_constant_s(name: str) -> float:
    return int(re.search(rf"const {name}_MS = ([\d_]+);", _CONNECTION_JS)[1]) / 1000


ROUTE_TIMEOUT_S = _page_constant_s("ROUTE_TIMEOUT")
STREAMLIT_TIMEOUT_S = _page_constant_s("STREAMLIT_TIMEOUT")
FIRST_PAUSE_S = _page_constant_s("FIRST_PAUSE")
LONGEST_PAUSE_S = _page_constant_s("LONGEST_PAUSE")
_FAILURES = OSError, EOFError, websockets.WebSocketException


class SimulatedRespondent:
    def __init__(self, number: int, port: int, page_s: float) -> None:
        self.number = number
        self.code = None
        self.opening_s = None
        """From its arrival until it had the consent page."""
        self.turns_s = []
        """For each reply, the time until the next page came."""
        self.confirmed = {}
        """The videos of each step that the server said it had stored."""
        self.resends = 0
        self._port = port
        self._page_s = page_s
        self._rng = random.Random(number)
        self._http = HttpConnection(port)
        self._session = None
        self._route = None
        self._component = None
        self._messages = 0

    def choice(self, step: int) -> int:
        return (self.number + step) % 7

    async def take_survey(self, app_files: tuple[str, ...] = (), *, consents: bool = True) -> None:
        """`app_files` are fetched first, as by a browser that has nothing in its cache."""
        arrived = time.perf_counter()
        try:
            for path in app_files:
                await self._until_done(self._http.request, path)
            await self._until_done(self._open_session)
            response = await self.ask({})
            self.opening_s = time.perf_counter() - arrived
            while consents and response["page"]["kind"] != "done":
                response = await self._answer(response["page"], response["token"])
            self.code = response["page"].get("respondent")
        finally:
            self._http.close()
            if self._session:
                await self._session.close()

    async def ask(self, message: dict) -> dict:
        self._messages += 1
        send = self._post if self._route else self._send_through_streamlit
        return await self._until_done(send, message)

    async def _answer(self, page: dict, token: str) -> dict:
        videos = page.get("videos", [])
        downloads = [self._until_done(self._http.request, f"/{video}") for video in videos]
        await asyncio.gather(asyncio.sleep(self._page_s), *downloads)
        step = page["step"]
        values = {"humanness": self.choice(step), "reason": str(self.number)}
        reply = {"step": step, "token": f"{self.number:032x}", "values": values, "plays": len(videos)}
        sent = time.perf_counter()
        response = await self.ask({"token": token, "reply": reply})
        self.turns_s.append(time.perf_counter() - sent)
        assert not response["problem"], response["problem"]
        assert response["page"]["step"] == step + 1, "a confirmed answer was lost"
        self.confirmed[step] = videos
        return response

    async def _until_done(self, attempt, *arguments):
        pause_s = FIRST_PAUSE_S
        while True:
            with suppress(*_FAILURES):
                return await attempt(*arguments)
            self.resends += 1
            await asyncio.sleep(pause_s * self._rng.uniform(0.5, 1))
            pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    async def _post(self, message: dict) -> dict:
        async with asyncio.timeout(ROUTE_TIMEOUT_S):
            body = json.dumps(message).encode()
            return json.loads(await self._http.request(f"/{self._route}", body, unpack=True))

    async def _open_session(self) -> None:
        address = f"ws://{_HOST}:{self._port}/_stcore/stream"
        self._session = await websockets.connect(address, open_timeout=60, ping_interval=None, proxy=None)
        await self._session.send(BackMsg(rerun_script={"query_string": ""}).SerializeToString())
        self._route = (await self._component_data())["route"]

    async def _send_through_streamlit(self, message: dict) -> dict:
        if self._session.close_code is not None:
            await self._open_session()
        event = {"event": "message", "value": message | {"id": self._messages}}
        rerun = BackMsg()
        widget = f"$$STREAMLIT_INTERNAL_KEY_{self._component}__events"
        rerun.rerun_script.widget_states.widgets.add(id=widget, json_trigger_value=json.dumps([event]))
        await self._session.send(rerun.SerializeToString())
        async with asyncio.timeout(STREAMLIT_TIMEOUT_S):
            while True:
                response = (await self._component_data())["response"]
                if response and response["id"] == self._messages:
                    return response

    async def _component_data(self) -> dict:
        """Wait until Streamlit sends the survey's component."""
        while True:
            component = ForwardMsg.FromString(await self._session.recv()).delta.new_element.bidi_component
            if component.id:
                self._component = component.id
                return json.loads(component.json)


class HttpConnection:
    """A kept-alive connection. It is bare, since a library's client would take more CPU than the server."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._reader = None
        self._writer = None
        self._turn = asyncio.Lock()

    async def request(self, path: str, body: bytes = b"", *, unpack: bool = False) -> bytes:
        """POST a body, or without one GET the path. Without `unpack`, the result may be compressed."""
        async with self._turn:
            try:
                if self._writer and not self._reader.at_eof():
                    # As a browser does, try again at once if the server closed the idle connection.
                    with suppress(ConnectionError, EOFError):
                        return await self._exchange(path, body, unpack)
                self.close()
                self._reader, self._writer = await asyncio.open_connection(_HOST, self._port, limit=1 << 20)
                return await self._exchange(path, body, unpack)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None

    async def _exchange(self, path: str, body: bytes, unpack: bool) -> bytes:
        headers = f"Host: {_HOST}:{self._port}\r\nAccept-Encoding: gzip\r\nContent-Length: {len(body)}"
        self._writer.write(
            f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + body
        )
        head = await self._reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), (path, head)
        content = await self._reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        return gzip.decompress(content) if unpack and b"content-encoding: gzip" in head else content

"""Every run that these tests drive goes to a temporary folder."""

import json
import threading
import time
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from vrena_env.recording.loading import load_recording
from vrena_env.recording.match_parquet import load_match
from vrena_play import PlayServer, PlaySettings

PATIENCE_S = 120


@pytest.fixture(scope="session")
def room():
    return Path(__file__).parent / "room.toml"


@pytest.fixture(scope="session")
def until():
    """Wait for a condition, and give its value."""

    def wait(condition):
        deadline = time.monotonic() + PATIENCE_S
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.02)
        return value

    return wait


@pytest.fixture(scope="session")
def runs_in():
    def read(folder, player=None):
        runs = map(load_recording, sorted(Path(folder).glob("run-*.parquet")))
        return [run for run in runs if player in (None, run.info.player)]

    return read


@pytest.fixture
def serve(room, tmp_path, monkeypatch):
    """Start a server of the test's own, which saves in `tmp_path / "runs"`, and bears with a slow test."""
    monkeypatch.setattr("vrena_play.command_queue.STALL_S", PATIENCE_S)
    with ExitStack() as servers:
        yield lambda **settings: servers.enter_context(
            PlayServer(PlaySettings(**{"out": tmp_path / "runs", "arena": room, "port": 0} | settings))
        )


class Client:
    """Speaks the protocol as the page does, and so sends its latest command on every tick."""

    def __init__(self, socket):
        self.socket = socket
        self.command = None
        self._sending = threading.Lock()
        threading.Thread(target=self._repeat_command, daemon=True).start()

    def _repeat_command(self):
        with suppress(ConnectionClosed):
            while self.socket.close_code is None:
                time.sleep(0.02)
                with self._sending:
                    if self.command:
                        self.socket.send(self.command)

    def hold(self, command):
        """With None, the page falls silent."""
        with self._sending:
            self.command = command and json.dumps({"type": "command"} | command)
            if command:
                self.socket.send(self.command)

    def send(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind, **fields}))

    def hear(self, kind, where=lambda message: True):
        while True:
            message = json.loads(self.socket.recv(PATIENCE_S))
            if message["type"] == kind and where(message):
                return message

    def start(self, **fields):
        self.send("start", **{"device": "desktop", "recorded": True} | fields)
        return self.spawn()

    def spawn(self):
        self.spawned = self.hear("spawned")
        if "starts_in_s" in self.spawned:  # A match does not wait for a first command.
            self.hook([0, 0, 1], down=False)
        return self.spawned

    def hook(self, aim, down=True):
        head = [0, 0.7, 0, 0, 1, 0, 0]
        self.hold({"run": self.spawned["run"], "aims": [aim, aim], "buttons": [False, down], "head": head})

    def hang(self, ticks):
        self.hook([0, 1, 0])
        self.hear("state", lambda state: state["tick"] >= ticks)

    def run_to_flag(self, **fields):
        x, _, z = self.start(**fields)["avatars"][0][:3]
        self.hook([-x, 0.6, 19 - z])
        return self.hear("ended", lambda ending: ending["run"] == self.spawned["run"])


@pytest.fixture
def join():
    """Connect to a server's link, and join unless the pseudonym is None."""
    with ExitStack() as sockets:

        def client(url, pseudonym="ada", consent=True, tab=None, **options):
            options.setdefault("origin", "{0.scheme}://{0.netloc}".format(urlsplit(url)))
            address = url.replace("http", "ws", 1) + "play"
            socket = connect(address, proxy=None, max_queue=None, open_timeout=PATIENCE_S, **options)
            joined = Client(sockets.enter_context(socket))
            if pseudonym is not None:
                joined.send("join", version=1, pseudonym=pseudonym, consent=consent, tab=tab)
            return joined

        yield client


@pytest.fixture(scope="session")
def fetch():
    """One HTTP request, with its path as it is typed. The response has `body`."""

    def request(url, path="", method="GET", **headers):
        address = urlsplit(url)
        if method == "POST":
            headers.setdefault("Origin", f"http://{address.netloc}")
        connection = HTTPConnection(address.netloc, timeout=5 * PATIENCE_S)
        connection.request(method, address.path + path, headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    return request


@pytest.fixture
def serve_match(serve, monkeypatch):
    """A server of matches in a small room. Its bots are harmless."""
    monkeypatch.setattr("vrena_play.matches.live_match.COUNTDOWN_S", 0.1)
    monkeypatch.setattr("vrena_play.matches.match_world.DECISION_LIMIT_S", PATIENCE_S)
    monkeypatch.syspath_prepend(Path(__file__).parent)
    usual = {"mode": "deathmatch", "arena": Path(__file__).parent / "pit.toml", "bots": ["idler:Idler"]}
    return lambda **settings: serve(**usual | {"time_limit_s": 600} | settings)


@pytest.fixture
def matches_in(tmp_path):
    return lambda: [load_match(path) for path in sorted((tmp_path / "runs").glob("match-*.parquet"))]

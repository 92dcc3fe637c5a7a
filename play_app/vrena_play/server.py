"""The server: it checks the settings, listens, and stops without losing a run."""

import logging
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Self

import numpy as np
import uvicorn
from starlette.types import ASGIApp

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import load_arena
from vrena_env.games.match.batch import ARENAS, check_mode
from vrena_env.recording.loading import arena_of, iter_recordings
from vrena_env.storage.errors import InputError
from vrena_play.access import AccessMiddleware, AccessRules, is_loopback
from vrena_play.app import build_app
from vrena_play.archive import RecordingArchive
from vrena_play.library.routes import LibraryRoutes
from vrena_play.matches.lobby import Lobby
from vrena_play.matches.match_world import MatchWorld
from vrena_play.protocol import MAX_MESSAGE_BYTES
from vrena_play.rate_limit import MeteredWebSocket
from vrena_play.settings import PlaySettings, check_settings
from vrena_play.solo.game import SoloGame
from vrena_survey.hosting.listener import listen

MOST_SECTORS = 200_000


class PlayServer:
    """Serves the game, and records those who play it.

    It listens at `url` as soon as it is made. `run` serves until Ctrl+C, and `with` serves from a thread.
    Bots and policies run in other processes, so a script needs `if __name__ == "__main__":`.

    Args:
        settings: What to serve, to whom, and where the recordings go.
    """

    def __init__(self, settings: PlaySettings) -> None:
        check_settings(settings)
        access = AccessRules.of(settings)
        arena = _choose_arena(settings)
        self._library: LibraryRoutes | None = None
        with ExitStack() as on_failure:
            self._socket = on_failure.enter_context(listen(settings.host, settings.port))
            build = self._build_match_app if settings.mode is not None else self._build_solo_app
            app = build(arena, settings, on_failure)
            on_failure.pop_all()
        self.url = access.link(self._socket.getsockname()[1])
        if self.url.startswith("http:") and not is_loopback(settings.host):
            logging.getLogger("vrena").warning(
                "Without --certificate the link is not encrypted, and headsets will not enter VR."
            )
        config = _uvicorn_config(AccessMiddleware(app, access), settings)
        self._server = _SavingUvicorn(config, self._close_library)

    @property
    def saved(self) -> int:
        """How many runs or matches this server has saved."""
        return self._archive.saved

    @property
    def unsaved(self) -> int:
        """How many could not be written to the disk. Once the server has stopped, these are lost."""
        return len(self._archive.unsaved)

    def run(self) -> None:
        """Serve in this thread until Ctrl+C."""
        with self._socket, suppress(KeyboardInterrupt):
            self._server.run([self._socket])

    def __enter__(self) -> Self:
        self._thread = threading.Thread(target=self.run, name="vrena-play", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._server.should_exit = True
        self._thread.join()

    def _build_solo_app(self, arena: Arena, settings: PlaySettings, on_failure: ExitStack) -> ASGIApp:
        seeds = _seeds(settings.seed)
        self._library = LibraryRoutes(arena, settings, seeds)
        on_failure.callback(self._library.close)
        self._library.load_policies()
        self._archive = RecordingArchive(Path(settings.out))
        self._library.read_ahead()
        game = SoloGame(arena, settings, self._archive, seeds)
        return build_app(arena, settings.consent, game, self._library.routes())

    def _build_match_app(self, arena: Arena, settings: PlaySettings, on_failure: ExitStack) -> ASGIApp:
        """A server of matches has no library, and serves nothing from its folder."""
        world = MatchWorld(arena, settings, _seeds(settings.seed))
        on_failure.callback(world.close)
        self._archive = RecordingArchive(Path(settings.out))
        return build_app(arena, settings.consent, Lobby(world, settings, self._archive), [])

    def _close_library(self) -> None:
        if self._library:
            self._library.close()


class _SavingUvicorn(uvicorn.Server):
    """Goes through its whole shutdown, in which play is saved, whichever signal stops it."""

    def __init__(self, config: uvicorn.Config, end_requests: Callable[[], None]) -> None:
        super().__init__(config)
        self._end_requests = end_requests

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._end_requests()  # Uvicorn would wait for a request that a hanging policy never answers.
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Treat a second Ctrl+C like the first. It would skip the saving, which takes seconds at most."""
        super().handle_exit(sig, frame)
        self.force_exit = False

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Also stop on SIGHUP, which a closed terminal or a dropped SSH session sends."""
        hangup = getattr(signal, "SIGHUP", None)
        in_main_thread = threading.current_thread() is threading.main_thread()
        with super().capture_signals(), ExitStack() as restoring:
            if hangup and in_main_thread and signal.getsignal(hangup) != signal.SIG_IGN:
                earlier_handler = signal.signal(hangup, self.handle_exit)
                restoring.callback(signal.signal, hangup, earlier_handler)
            yield


def _uvicorn_config(app: ASGIApp, settings: PlaySettings) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        ws=MeteredWebSocket,
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        ssl_certfile=str(settings.certificate) if settings.certificate else None,
        ssl_keyfile=str(settings.certificate_key) if settings.certificate_key else None,
        lifespan="on",
        timeout_graceful_shutdown=3,
        log_config=None,
        access_log=False,  # It would hold the secret, and players' addresses.
    )


def _choose_arena(settings: PlaySettings) -> Arena:
    if settings.mode is not None:
        return load_arena(settings.arena or ARENAS[check_mode(settings.mode)])
    chosen = settings.arena
    if settings.watch:
        for run in iter_recordings(settings.watch):
            if run.info.arena:
                chosen = arena_of([run], chosen)
        if chosen is None:
            raise InputError(f"{settings.watch[0]} does not name its arena. Give one with --arena.")
    arena = load_arena(chosen or "contrast")
    if settings.unit_m is not None and arena.sectors.with_unit(settings.unit_m).count > MOST_SECTORS:
        raise InputError(f"That unit size makes over {MOST_SECTORS:,} sectors. Give a larger --unit-size.")
    return arena


def _seeds(seed: int | None) -> Iterator[int]:
    """An endless series of seeds, for spawns and for policies' runs."""
    rng = np.random.default_rng(seed)
    while True:
        yield int(rng.integers(2**52))

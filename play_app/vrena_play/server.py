"""Checking the settings, listening, and stopping without losing a run."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Self

import numpy as np
import uvicorn

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import load_arena
from vrena_env.games.match.batch import ARENAS, check_mode
from vrena_env.recording.loading import arena_of, iter_recordings
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import contents
from vrena_play.access import Access, Gate, is_loopback
from vrena_play.app import build_app
from vrena_play.archive import Archive
from vrena_play.librarian import Librarian
from vrena_play.library import Library
from vrena_play.lobby import Lobby
from vrena_play.protocol import MAX_MESSAGE_BYTES
from vrena_play.ring import Ring
from vrena_play.settings import PlaySettings, check_settings
from vrena_play.solo import Course
from vrena_play.wire import MeteredWebSocket
from vrena_survey.hosting.listener import listen

MOST_SECTORS = 200_000
_READ_AT_ONCE = 500
"""About as many runs as the library reads in a second or two."""


class PlayServer:
    """Listens at `url` as soon as it is made. `run` serves until Ctrl+C, and `with` serves from a thread.

    It starts a second process for policies and refining, so a script needs `if __name__ == "__main__":`.
    """

    def __init__(self, settings: PlaySettings) -> None:
        check_settings(settings)
        access, arena = Access.of(settings), _arena_of(settings)
        with ExitStack() as opened:
            self._socket = opened.enter_context(listen(settings.host, settings.port))
            librarian, seeds = None, _seeds(settings.seed)
            venue: Course | Lobby
            if settings.mode is None:
                librarian = Librarian(arena, settings)
                opened.callback(librarian.close)
                if settings.policies:
                    librarian.submit(Library.check_policies).result()
                self._archive = Archive(Path(settings.out))
                if len(contents(self._archive.folder)) > _READ_AT_ONCE:
                    librarian.submit(Library.coverage)  # So that the first to open the list does not wait.
                venue = Course(arena, settings, self._archive, seeds)
            else:
                ring = Ring(arena, settings)
                self._archive = Archive(Path(settings.out))
                venue = Lobby(ring, settings, self._archive, seeds)
            opened.pop_all()
        self.url = access.link(self._socket.getsockname()[1])
        if self.url.startswith("http:") and not is_loopback(settings.host):
            logging.getLogger("vrena").warning(
                "Without --certificate the link is not encrypted, and headsets will not enter VR."
            )
        config = uvicorn.Config(
            Gate(build_app(arena, settings.consent, venue, librarian), access),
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
        self._server = _Server(config)

    @property
    def saved(self) -> int:
        """How many runs or matches this server has saved."""
        return self._archive.saved

    def run(self) -> None:
        with self._socket, suppress(KeyboardInterrupt):
            self._server.run([self._socket])

    def __enter__(self) -> Self:
        self._thread = threading.Thread(target=self.run, name="vrena-play", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._server.should_exit = True
        self._thread.join()


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A second Ctrl+C would skip the saving, and stopping takes a few seconds at most."""
        super().handle_exit(sig, frame)
        self.force_exit = False

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn leaves out SIGHUP, which a closed terminal or a dropped SSH session sends."""
        hangup = getattr(signal, "SIGHUP", None)
        in_main_thread = threading.current_thread() is threading.main_thread()
        with super().capture_signals(), ExitStack() as restoring:
            if hangup and in_main_thread and signal.getsignal(hangup) != signal.SIG_IGN:
                restoring.callback(signal.signal, hangup, signal.signal(hangup, self.handle_exit))
            yield


def _arena_of(settings: PlaySettings) -> Arena:
    if settings.mode is not None:
        return load_arena(settings.arena or ARENAS[check_mode(settings.mode)])
    chosen = settings.arena
    for run in iter_recordings(settings.watch) if settings.watch else []:
        chosen = arena_of([run], chosen) if run.info.arena else chosen
    if settings.watch and chosen is None:
        raise InputError(f"{settings.watch[0]} does not name its arena. Give one with --arena.")
    arena = load_arena(chosen or "contrast")
    if settings.unit_m is not None and arena.sectors.with_unit(settings.unit_m).count > MOST_SECTORS:
        raise InputError(f"That unit size makes over {MOST_SECTORS:,} sectors. Give a larger --unit-size.")
    return arena


def _seeds(seed: int | None) -> Iterator[int]:
    rng = np.random.default_rng(seed)
    while True:
        yield int(rng.integers(2**52))

"""Checking the settings, listening, and stopping without losing a run."""

import logging
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import numpy as np
import uvicorn

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import arena_of, load_arena
from vrena_env.errors import InputError
from vrena_env.match.batch import ARENAS, check_mode
from vrena_env.recording.loading import load_recordings
from vrena_play.access import Access, Gate, is_loopback
from vrena_play.app import build_app
from vrena_play.archive import Archive
from vrena_play.librarian import Librarian
from vrena_play.library import Library
from vrena_play.lobby import Lobby
from vrena_play.protocol import MAX_MESSAGE_BYTES
from vrena_play.ring import Ring
from vrena_play.settings import PlaySettings
from vrena_play.solo import Course
from vrena_play.wire import MeteredWebSocket

MOST_SECTORS = 200_000


class PlayServer:
    """Listens at `url` as soon as it is made. `run` serves until Ctrl+C, and `with` serves from a thread.

    It starts a second process for policies and refining, so a script needs `if __name__ == "__main__":`.
    """

    def __init__(self, settings: PlaySettings) -> None:
        access, arena = Access.of(settings), _arena_of(settings)
        _check(settings, arena)
        _check_match(settings)
        with ExitStack() as opened:
            self._socket = opened.enter_context(_listen(settings.host, settings.port))
            librarian, seeds = None, _seeds(settings.seed)
            venue: Course | Lobby
            if settings.mode is None:
                librarian = Librarian(arena, settings)
                opened.callback(librarian.close)
                if settings.policies:
                    librarian.submit(Library.check_policies).result()
                self._archive = Archive(Path(settings.out))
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
            ssl_keyfile=str(settings.key) if settings.key else None,
            lifespan="on",
            timeout_graceful_shutdown=3,
            log_config=None,
            access_log=False,  # It would hold the secret, and players' addresses.
        )
        self._server = uvicorn.Server(config)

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


def _arena_of(settings: PlaySettings) -> Arena:
    if settings.mode is not None:
        return load_arena(settings.arena or ARENAS[check_mode(settings.mode)])
    shown = load_recordings(settings.watch) if settings.watch else []
    return arena_of(shown, settings.arena) if shown else load_arena(settings.arena or "contrast")


def _check(settings: PlaySettings, arena: Arena) -> None:
    if not 1 <= len(settings.consent.strip()) <= 4000:
        raise InputError("The consent line must have 1 to 4,000 characters.")
    if settings.unit_m is not None and arena.sectors.with_unit(settings.unit_m).count > MOST_SECTORS:
        raise InputError(f"That unit size makes over {MOST_SECTORS:,} sectors. Give a larger --unit-size.")
    if settings.key and not settings.certificate:
        raise InputError(f"{settings.key}: a key needs its certificate. Give that with --certificate.")
    if settings.certificate:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.certificate, settings.key, "")
        except OSError as error:
            raise InputError(
                f"{settings.certificate}: the certificate cannot be used ({error.strerror}). "
                "Give a PEM file, and with --certificate-key its PEM key, which must have no password."
            ) from None


def _check_match(settings: PlaySettings) -> None:
    if settings.mode is None:
        names = "players", "people", "score_limit", "turing_test"
        changed = any(getattr(settings, name) != getattr(PlaySettings, name) for name in names)
        if changed or tuple(settings.bots) != PlaySettings.bots:
            raise InputError(
                "--players, --people, --bot, --score-limit and --turing-test are for matches. "
                "Add --mode deathmatch or --mode ctf."
            )
        return
    if settings.policies or settings.watch or settings.unit_m is not None:
        raise InputError(
            "--policy, --watch and --unit-size are for runs to the flag. Give a match its bots with --bot."
        )
    if isinstance(settings.bots, str) or not 1 <= len(settings.bots) <= settings.players:
        raise InputError(f"Give a list of 1 to {settings.players} bots, or raise --players.")
    if settings.turing_test and Path(settings.out).resolve().is_relative_to(
        Path(settings.turing_test).resolve()
    ):
        raise InputError(f"{settings.turing_test}: the study needs a folder of its own. Give another --out.")
    most = min(settings.most_people, settings.max_players)
    if not 1 <= settings.people_needed <= most:
        raise InputError(
            f"A match cannot wait for {settings.people_needed} people, since it has room for {most}. "
            "Change --people, --players or --max-players."
        )


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Give another --port or --host."
        ) from None
    # Connections inherit this. Without it, small messages wait to be sent together.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _seeds(seed: int | None) -> Iterator[int]:
    rng = np.random.default_rng(seed)
    while True:
        yield int(rng.integers(2**52))

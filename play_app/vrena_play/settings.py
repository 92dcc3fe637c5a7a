"""What a researcher chooses about a server, and the checks on it."""

import os
import ssl
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

from vrena_env.arena.loading import ArenaLike
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike

MOST_PLAYERS = 256
LONGEST_S = 3600
CONSENT = (
    "I agree that my movements in the game are saved under my pseudonym, used for research on game bots, "
    "and shown to other people."
)


@dataclass(frozen=True)
class PlaySettings:
    """The settings of a `PlayServer`.

    Args:
        out: The folder that recordings collect in. Those that are already there stay.
        arena: By default, that of the recordings in `watch`, or else Contrast, or for a deathmatch Foundry.
        host: The address to listen on. Beyond loopback, the link holds a secret.
        port: The port to listen on. 0 takes any free port.
        public_url: The address that players use, where a tunnel or a proxy stands in front of the server.
        secret: The secret part of the link. One is drawn if the server is open to others and none is given.
        certificate: A PEM certificate, with which the server speaks HTTPS.
        certificate_key: The certificate's private key, unless it is in the same file.
        consent: The line that a player agrees to before being recorded.
        policies: More policies to watch and race.
        watch: More recordings to watch and race.
        unit_m: The size of the coverage map's and the refined bot's sectors. By default, the arena's.
        time_limit_s: How long a run or a match may last.
        max_players: How many pages may be connected at once.
        seed: Repeats the order of the spawns and of the policies' runs.
        mode: `deathmatch` or `ctf`. Without one, each person plays alone, and the fields below are not used.
        players: A match's slots. Bots fill those that people do not.
        people: How many people a match waits for. By default 1, or 2 in a Turing test.
        bots: The fighters, which share the slots evenly.
        score_limit: The score that wins a match. By default 10, or 3 in capture the flag.
        turing_test: Makes the matches a live Turing test, whose key and answers collect in this folder.
    """

    out: PathLike
    _: KW_ONLY
    arena: ArenaLike | None = None
    host: str = "127.0.0.1"
    port: int = 8765
    public_url: str | None = None
    secret: str | None = field(default=None, repr=False)
    certificate: PathLike | None = None
    certificate_key: PathLike | None = None
    consent: str = CONSENT
    policies: Sequence[str] = ()
    watch: Sequence[PathLike] = ()
    unit_m: float | None = None
    time_limit_s: float = 120.0
    max_players: int = 32
    seed: int | None = None
    mode: str | None = None
    players: int = 4
    people: int | None = None
    bots: Sequence[str] = ("duellist",)
    score_limit: int | None = None
    turing_test: PathLike | None = None

    def __post_init__(self) -> None:
        for name in "policies", "watch", "bots":
            given = getattr(self, name)
            is_single = isinstance(given, str | os.PathLike)
            object.__setattr__(self, name, (given,) if is_single else tuple(given))


def people_needed(settings: PlaySettings) -> int:
    """How many people a match waits for."""
    if settings.people is not None:
        return settings.people
    return 2 if settings.turing_test else 1


def most_people(settings: PlaySettings) -> int:
    """How many people one match can hold. A Turing test keeps a slot for a bot."""
    return settings.players - bool(settings.turing_test)


def check_settings(settings: PlaySettings) -> None:
    if not 1 <= settings.max_players <= MOST_PLAYERS:
        raise InputError(f"--max-players is {settings.max_players}. Give a number from 1 to {MOST_PLAYERS}.")
    if not 0 < settings.time_limit_s <= LONGEST_S:
        raise InputError(f"--time-limit is {settings.time_limit_s}. Give up to {LONGEST_S} seconds.")
    if settings.seed is not None and settings.seed < 0:
        raise InputError(f"--seed is {settings.seed}. Give a number from 0.")
    if not 1 <= len(settings.consent.strip()) <= 4000:
        raise InputError("The consent line must have 1 to 4,000 characters.")
    _check_certificate(settings)
    _check_match(settings)


def _check_certificate(settings: PlaySettings) -> None:
    if settings.certificate_key and not settings.certificate:
        raise InputError(
            f"{settings.certificate_key}: a key needs its certificate. Give that with --certificate."
        )
    if settings.certificate:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(
                settings.certificate, settings.certificate_key, ""
            )
        except OSError as error:
            raise InputError(
                f"{settings.certificate}: the certificate cannot be used ({error.strerror}). "
                "Give a PEM file, and with --certificate-key its PEM key, which must have no password."
            ) from None


def _check_match(settings: PlaySettings) -> None:
    if settings.mode is None:
        names = "players", "people", "score_limit", "turing_test"
        changed = any(getattr(settings, name) != getattr(PlaySettings, name) for name in names)
        if changed or settings.bots != PlaySettings.bots:
            raise InputError(
                "--players, --people, --bot, --score-limit and --turing-test are for matches. "
                "Add --mode deathmatch or --mode ctf."
            )
        return
    if settings.policies or settings.watch or settings.unit_m is not None:
        raise InputError(
            "--policy, --watch and --unit-size are for solo runs. Give a match its bots with --bot."
        )
    if not 1 <= len(settings.bots) <= settings.players:
        raise InputError(f"Give 1 to {settings.players} bots, or raise --players.")
    study = settings.turing_test
    if study and Path(settings.out).resolve().is_relative_to(Path(study).resolve()):
        raise InputError(f"{study}: the study needs a folder of its own. Give another --out.")
    most = min(most_people(settings), settings.max_players)
    if not 1 <= people_needed(settings) <= most:
        raise InputError(
            f"A match cannot wait for {people_needed(settings)} people, since it has room for {most}. "
            "Change --people, --players or --max-players."
        )

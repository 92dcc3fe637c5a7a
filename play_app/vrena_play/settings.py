"""What a researcher chooses about a server."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from vrena_env.arena.loading import ArenaLike
from vrena_env.files import PathLike

CONSENT = (
    "I agree that my movements in the game are saved under my pseudonym, used for research on game bots, "
    "and shown to other people."
)


@dataclass(frozen=True)
class PlaySettings:
    out: PathLike
    """The folder that runs collect in. Those that are already there stay."""
    arena: ArenaLike | None = None
    """By default, that of the recordings in `watch`, or else Contrast, or for a deathmatch Foundry."""
    host: str = "127.0.0.1"
    port: int = 8765
    """0 takes any free port."""
    public_url: str | None = None
    """The address that players use, where a tunnel or a proxy stands in front of the server."""
    secret: str | None = field(default=None, repr=False)
    """The secret part of the link. One is drawn if the server is open to others and none is given."""
    certificate: PathLike | None = None
    key: PathLike | None = None
    """The certificate's private key, unless it is in the same file."""
    consent: str = CONSENT
    policies: Sequence[str] = ()
    """More policies to watch and race."""
    watch: Sequence[PathLike] = ()
    """More recordings to watch and race."""
    unit_m: float | None = None
    """The size of the coverage map's and the refined bot's sectors. By default, the arena's."""
    time_limit_s: float = 120.0
    max_players: int = 32
    seed: int | None = None
    """Repeats the order of spawns and of the policies' runs."""
    mode: str | None = None
    """`deathmatch` or `ctf`. Without one, each player runs to the flag alone, and the rest is not used."""
    players: int = 4
    """A match's slots. Bots fill those that people do not."""
    people: int | None = None
    """How many people a match waits for. By default 1, or 2 in a Turing test."""
    bots: Sequence[str] = ("duellist",)
    """The fighters, which share the slots evenly."""
    score_limit: int | None = None
    turing_test: PathLike | None = None
    """Makes the matches a live Turing test, whose key and answers collect in this study folder."""

    @property
    def people_needed(self) -> int:
        return (2 if self.turing_test else 1) if self.people is None else self.people

    @property
    def most_people(self) -> int:
        """In one match. A Turing test keeps a slot for a bot."""
        return self.players - bool(self.turing_test)

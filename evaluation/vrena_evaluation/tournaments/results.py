"""A finished tournament, as `tournament.json` stores it."""

from typing import Final, Literal

from pydantic import JsonValue

from vrena_env.storage.documents import Schema
from vrena_env.storage.files import PathLike
from vrena_evaluation.results import Believability, Interval, read_results

VERSION: Final = 1
RESULTS_FILE = "tournament.json"


class Standing(Believability):
    """One fighter's results. Counts are totals over its matches."""

    source: str
    learned_from: tuple[str, ...]
    rating: float
    rating_interval: Interval
    wins: int
    draws: int
    losses: int
    score_for: int
    score_against: int
    kills: int
    deaths: int


class SideWins(Schema):
    first: int
    """The even slots, which in ctf are blue."""
    second: int
    draws: int


class Tournament(Schema):
    """What `run_tournament` returns, and `tournament.json` holds."""

    version: Literal[1]
    versions: dict[str, str]
    settings: dict[str, JsonValue]
    matches: int
    policies: dict[str, Standing]
    """The best first."""
    side_wins: SideWins


def load_tournament(path: PathLike) -> Tournament:
    """The results in a folder that `run_tournament` wrote."""
    return read_results(Tournament, path, RESULTS_FILE, VERSION, "vrena match")

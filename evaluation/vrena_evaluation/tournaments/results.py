"""A finished tournament, as `tournament.json` stores it."""

from typing import Final, Literal

from pydantic import JsonValue

from vrena_env.storage.documents import Schema
from vrena_env.storage.files import PathLike
from vrena_evaluation.results import EntrantResult, Interval, read_results

VERSION: Final = 2
"""Version 1 had no fighters that failed, and so no `status`, `error` or `traceback`."""
RESULTS_FILE = "tournament.json"


class FighterResult(EntrantResult):
    """One fighter's results. Counts are totals over its matches."""

    rating: float | None
    """None if the fighter failed, or if all of its opponents did."""
    rating_interval: Interval | None
    wins: int
    draws: int
    losses: int
    score_for: int
    score_against: int
    kills: int
    deaths: int


class SideWins(Schema):
    """How many matches each side won, which shows whether the arena is fair."""

    first: int
    """The wins of the even slots, which in ctf are blue."""
    second: int
    draws: int


class Tournament(Schema):
    """What `run_tournament` returns, and `tournament.json` holds."""

    version: Literal[1, 2]
    versions: dict[str, str]
    settings: dict[str, JsonValue]
    matches: int
    """How many matches count. Those of a fighter that failed do not."""
    policies: dict[str, FighterResult]
    """By name, with the highest rating first and those that failed last."""
    side_wins: SideWins


def load_tournament(path: PathLike) -> Tournament:
    """Read the results that `run_tournament` wrote.

    Args:
        path: The tournament's folder, or the `tournament.json` in it.
    """
    return read_results(Tournament, path, RESULTS_FILE, VERSION, "vrena match")

"""A finished comparison, as `comparison.json` stores it."""

import math
from typing import Final, Literal

from pydantic import JsonValue

from vrena_env.storage.documents import Schema
from vrena_env.storage.files import PathLike
from vrena_evaluation.results import EntrantResult, IntervalEstimate, read_results

VERSION: Final = 1
RESULTS_FILE = "comparison.json"
WORKING_SUCCESS_RATE = 0.9
"""A policy below this ranks behind all others, however believable it is."""


class PolicyResult(EntrantResult):
    """One policy's results. A measure that none of its episodes has is left out."""

    varied: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    """Its values in the sweep."""
    success_rate: float | None = None
    metrics: dict[str, IntervalEstimate] = {}  # noqa: RUF012
    robustness: dict[str, dict[str, IntervalEstimate]] = {}  # noqa: RUF012
    """The same measures, by condition."""
    decision_us: float | None = None
    """The cost of one decision. It is wall time, so it does not repeat exactly."""
    compute_ms_per_s: float | None = None
    """The same cost for each second of play."""
    recordings: str | None = None
    """The folder of its recordings, within the comparison's."""


class PairedTest(Schema):
    """A test of two policies on one measure, paired by seed."""

    metric: str
    first: str
    second: str
    pairs: int
    difference: IntervalEstimate
    """The mean of the first less the second."""
    p_value: float
    p_holm: float


class RobustnessTest(Schema):
    """A test of one policy under a disturbance against its undisturbed self."""

    policy: str
    condition: str
    metric: str
    pairs: int
    difference: IntervalEstimate
    """The mean under the condition less that without it."""
    p_value: float
    p_holm: float


class Reference(Schema):
    """A summary of the recordings that the policies were judged against."""

    sources: tuple[str, ...]
    recordings: int
    players: int
    metrics: dict[str, IntervalEstimate]
    """Empty if it was played in another arena."""


class Comparison(Schema):
    """What `compare` returns, and `comparison.json` holds."""

    version: Literal[1]
    command: str
    versions: dict[str, str]
    settings: dict[str, JsonValue]
    policies: dict[str, PolicyResult]
    """In the leaderboard's order."""
    reference: Reference | None = None
    tests: tuple[PairedTest, ...] = ()
    robustness_tests: tuple[RobustnessTest, ...] = ()


def load_comparison(path: PathLike) -> Comparison:
    """Read the results that `compare` wrote.

    Args:
        path: The comparison's folder, or the `comparison.json` in it.
    """
    return read_results(Comparison, path, RESULTS_FILE, VERSION, "vrena compare")


def ranked(results: dict[str, PolicyResult]) -> dict[str, PolicyResult]:
    """Put policies in the leaderboard's order.

    Those that reach the flag come first: the most believable if they were judged, and otherwise the most
    successful and then the fastest. Those that failed come last.
    """

    def place(name: str) -> tuple[object, ...]:
        result = results[name]
        success = result.success_rate or 0
        works = success >= WORKING_SUCCESS_RATE
        auc = round(result.judge_auc, 2) if works and result.judge_auc is not None else math.inf
        distance = result.mean_distance if works and result.mean_distance is not None else math.inf
        time_s = result.metrics["time_s"].value if "time_s" in result.metrics else 0
        return result.status != "ok", not works, auc, distance, -success, time_s

    return {name: results[name] for name in sorted(results, key=place)}

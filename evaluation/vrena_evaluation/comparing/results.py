"""A finished comparison, as `comparison.json` stores it."""

from typing import Final, Literal

from pydantic import JsonValue

from vrena_env.storage.documents import Schema
from vrena_env.storage.files import PathLike
from vrena_evaluation.results import Believability, Estimate, read_results

VERSION: Final = 1
RESULTS_FILE = "comparison.json"
WORKING_SUCCESS_RATE = 0.9
"""A policy below this ranks behind all others, however believable it is."""


class Standing(Believability):
    """One policy's results. A measure that none of its episodes has is left out."""

    status: Literal["ok", "failed"] = "ok"
    error: str | None = None
    traceback: str | None = None
    source: str = "policy"
    learned_from: tuple[str, ...] = ()
    varied: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    """Its values in the sweep."""
    success_rate: float | None = None
    metrics: dict[str, Estimate] = {}  # noqa: RUF012
    robustness: dict[str, dict[str, Estimate]] = {}  # noqa: RUF012
    """The same measures, by condition."""
    decision_us: float | None = None
    compute_ms_per_s: float | None = None
    """For each second of play. These two are wall time, and so the only figures that do not repeat."""
    recordings: str | None = None
    """Their folder, within the comparison's."""


class PairedTest(Schema):
    metric: str
    first: str
    second: str
    pairs: int
    difference: Estimate
    """The mean of the first less the second."""
    p_value: float
    p_holm: float


class RobustnessTest(Schema):
    policy: str
    condition: str
    metric: str
    pairs: int
    difference: Estimate
    """The mean under the condition less that without it."""
    p_value: float
    p_holm: float


class Reference(Schema):
    sources: tuple[str, ...]
    recordings: int
    players: int
    metrics: dict[str, Estimate]
    """Empty if it was played in another arena."""


class Comparison(Schema):
    """What `compare` returns, and `comparison.json` holds."""

    version: Literal[1]
    command: str
    versions: dict[str, str]
    settings: dict[str, JsonValue]
    policies: dict[str, Standing]
    """In the leaderboard's order."""
    reference: Reference | None = None
    tests: tuple[PairedTest, ...] = ()
    robustness_tests: tuple[RobustnessTest, ...] = ()


def load_comparison(path: PathLike) -> Comparison:
    """The results in a folder that `compare` wrote."""
    return read_results(Comparison, path, RESULTS_FILE, VERSION, "vrena compare")


def ranked(standings: dict[str, Standing]) -> dict[str, Standing]:
    """Those that work come first: the most believable if judged, and else the surest and fastest."""

    def place(name: str) -> tuple[object, ...]:
        standing = standings[name]
        success, time_s = standing.success_rate or 0, standing.metrics.get("time_s")
        works = success >= WORKING_SUCCESS_RATE
        auc = round(standing.judge_auc, 2) if works and standing.judge_auc is not None else 2
        distance = standing.mean_distance if works and standing.mean_distance is not None else 2
        return standing.status != "ok", not works, auc, distance, -success, time_s.value if time_s else 0

    return {name: standings[name] for name in sorted(standings, key=place)}

"""A finished comparison, as `comparison.json` stores it."""

from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import JsonValue

from vrena_env.documents import Schema, check_version, read_json, validate
from vrena_env.errors import InputError
from vrena_env.files import PathLike

VERSION = 1
RESULTS_FILE, REPORT_FILE = "comparison.json", "report.html"
WORKING_SUCCESS_RATE = 0.9
"""A policy below this ranks behind all others, however believable it is."""


class Interval(NamedTuple):
    low: float
    high: float


class Estimate(Schema):
    value: float
    interval: Interval | None = None
    """95%. A single episode gives none."""


class Standing(Schema):
    """One policy's results. A measure that none of its episodes has is left out."""

    status: Literal["ok", "failed"] = "ok"
    error: str | None = None
    traceback: str | None = None
    source: str = "policy"
    learned_from: tuple[str, ...] = ()
    varied: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    """Its values in the sweep."""
    success_rate: float | None = None
    judge_auc: float | None = None
    judge_auc_interval: Interval | None = None
    tells: tuple[str, ...] = ()
    copy_share: float | None = None
    mean_distance: float | None = None
    feature_distances: dict[str, float] = {}  # noqa: RUF012
    metrics: dict[str, Estimate] = {}  # noqa: RUF012
    robustness: dict[str, dict[str, Estimate]] = {}  # noqa: RUF012
    """The same measures, by condition."""
    decision_us: float | None = None
    compute_ms_per_s: float | None = None
    """For each second of play. These two are wall time, and so the only figures that do not repeat."""
    recordings: str | None = None
    """Their folder, within the comparison's."""
    warnings: tuple[str, ...] = ()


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
    version: int = VERSION
    command: str
    versions: dict[str, str]
    settings: dict[str, JsonValue]
    policies: dict[str, Standing]
    """In the leaderboard's order."""
    reference: Reference | None = None
    tests: tuple[PairedTest, ...] = ()
    robustness_tests: tuple[RobustnessTest, ...] = ()


def load_comparison(folder: PathLike) -> Comparison:
    path = Path(folder) / RESULTS_FILE
    if not path.is_file():
        raise InputError(f"{folder} has no {RESULTS_FILE}. Run its `vrena compare` again, to finish it.")
    document = read_json(path, limit_mb=64)
    check_version(document.get("version") if isinstance(document, dict) else None, VERSION, path)
    return validate(Comparison, document, path)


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

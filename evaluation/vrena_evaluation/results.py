"""What the folders of comparisons and of tournaments have in common."""

import platform
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from vrena_env.storage.documents import Schema, check_version, read_json, validate
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, is_file

REPORT_FILE = "report.html"
MOST_MB = 32
_PACKAGES = "vrena", "numpy", "scipy", "numba", "scikit-learn", "gymnasium", "pybullet"
Results = TypeVar("Results", bound=Schema)


class Interval(NamedTuple):
    """The ends of a 95% interval."""

    low: float
    high: float


class IntervalEstimate(Schema):
    """A value that was estimated from a sample, with its interval."""

    value: float
    interval: Interval | None = None
    """None if the sample has only one episode."""


class EntrantResult(Schema):
    """What comparisons and tournaments both store about a policy. The judge's keys need a reference."""

    judge_auc: float | None = None
    judge_auc_interval: Interval | None = None
    tells: tuple[str, ...] = ()
    copy_share: float | None = None
    mean_distance: float | None = None
    feature_distances: dict[str, float] = {}  # noqa: RUF012 (pydantic copies defaults)
    warnings: tuple[str, ...] = ()
    """Those from loading the policy, and then the judge's."""
    status: Literal["ok", "failed"] = "ok"
    error: str | None = None
    traceback: str | None = None
    source: str = "policy"
    learned_from: tuple[str, ...] = ()


def auc_of(result: EntrantResult) -> IntervalEstimate | None:
    """The judge's AUC with its interval, or None if the policy was not judged."""
    auc = result.judge_auc
    return None if auc is None else IntervalEstimate(value=auc, interval=result.judge_auc_interval)


def versions() -> dict[str, str]:
    """The versions of Python and of the libraries that can change a result."""
    found = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    for package in _PACKAGES:
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            continue
    return found


def check_kept(inputs: Iterable[PathLike | None], out: PathLike) -> None:
    """Refuse a folder for results if replacing it would delete what they were made from."""
    folder = Path(out).resolve()
    for path in filter(None, inputs):
        if Path(path).resolve().is_relative_to(folder):
            raise InputError(
                f"{path} is needed, and lies in {out}, which would be replaced. Choose another --out."
            )


def write_results(results: Schema, path: Path) -> None:
    path.write_text(results.model_dump_json(indent=1) + "\n", encoding="utf-8")


def read_results(model: type[Results], place: PathLike, name: str, newest: int, command: str) -> Results:
    """Read a file of results. `place` is the file, or the folder that has it under `name`."""
    path = Path(place) if is_file(place) else Path(place, name)
    if not is_file(path):
        raise InputError(f"{place} has no {name}. Check the path, or run its `{command}` again to finish it.")
    document = read_json(path, limit_mb=MOST_MB)
    check_version(document.get("version") if isinstance(document, dict) else None, newest, path)
    return validate(model, document, path)

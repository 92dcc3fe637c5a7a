"""From windows to a table of numbers: each signal's mean, floor, median, peak and spread in each window."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.errors import InputError
from vrena_env.recording.recording import Recording
from vrena_evaluation.judging.signals import Signal, signals
from vrena_evaluation.judging.windows import Sampling, Tracks, windows_of

_CHUNK_SAMPLES = 20_000


class Feature(NamedTuple):
    signal: str
    statistic: str
    unit: str
    grain: float
    words: str

    @property
    def name(self) -> str:
        return self.signal if self.statistic == "total" else f"{self.signal}_{self.statistic}"


@dataclass(frozen=True)
class FeatureTable:
    features: list[Feature]
    values: np.ndarray
    """(windows, features), and NaN where a window has no such event."""
    recording: np.ndarray
    """The number of each window's recording."""


def feature_table(runs: Sequence[Recording], sampling: Sampling, arena: Arena | None) -> FeatureTable:
    owners: list[int] = []
    blocks, columns = [], {}
    for tracks in _chunks(runs, sampling, owners):
        columns = {
            Feature(signal.name, statistic, signal.unit, signal.grain, signal.words): values
            for signal in signals(tracks, sampling.step_s, arena)
            for statistic, values in _statistics(signal).items()
        }
        blocks.append(np.column_stack([_rounded(values, each.grain) for each, values in columns.items()]))
    if not blocks:
        raise InputError(
            f"{runs[0].name}: no recording on its side goes on for {sampling.window_s:.2g} s without a "
            "teleport or a pause. Give longer recordings, or a shorter --window."
        )
    return FeatureTable(list(columns), np.vstack(blocks), np.array(owners))


def _chunks(runs: Sequence[Recording], sampling: Sampling, owners: list[int]) -> Iterator[Tracks]:
    """Windows in arrays that are long enough for numpy to be quick. It notes each window's owner."""
    waiting: list[Tracks] = []
    start = 0
    for number, tracks in windows_of(runs, sampling):
        waiting.append(tracks)
        owners += [number] * len(tracks["position"])
        if (len(owners) - start) * sampling.samples >= _CHUNK_SAMPLES:
            yield _joined(waiting)
            waiting, start = [], len(owners)
    if waiting:
        yield _joined(waiting)


def _joined(parts: list[Tracks]) -> Tracks:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _statistics(signal: Signal) -> dict[str, np.ndarray]:
    if signal.values.ndim == 1:
        return {"total": signal.values}
    ordered = np.sort(signal.values.reshape(len(signal.values), -1), axis=1)  # NaN sorts last.
    count = (~np.isnan(ordered)).sum(axis=1)

    def quantile(share: float) -> np.ndarray:
        return ordered[np.arange(len(ordered)), np.round(share * (count - 1)).astype(int)]

    with np.errstate(invalid="ignore"):
        mean = np.nansum(ordered, axis=1) / count
        spread = np.sqrt(np.nansum((ordered - mean[:, None]) ** 2, axis=1) / count)
    return {
        "mean": mean,
        "low": quantile(0.1),
        "median": quantile(0.5),
        "peak": quantile(1),
        "spread": spread,
    }


def _rounded(values: np.ndarray, grain: float) -> np.ndarray:
    return np.round(values / grain) * grain if grain else np.round(values, 9)

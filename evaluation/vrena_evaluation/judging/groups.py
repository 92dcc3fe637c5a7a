"""The units that are held out and resampled whole: players if there are enough, and else recordings."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from vrena_env.storage.errors import InputError
from vrena_evaluation.judging.classifier import FOLDS
from vrena_evaluation.judging.corpus import Outline
from vrena_evaluation.judging.features import FeatureTable

LEAST_PLAYERS = FOLDS
Split = Literal["player", "recording"]


@dataclass(frozen=True)
class Side:
    sources: tuple[str, ...]
    recordings: int
    """Those that are long enough for a window."""
    players: int
    windows: int
    split_by: Split
    groups: int


def group_windows(
    sides: Sequence[Sequence[Outline]], tables: Sequence[FeatureTable], twins: Mapping[int, int]
) -> tuple[tuple[np.ndarray, np.ndarray], list[Side]]:
    """A group's number for each window. A player, or a run and its copy, is one group across both sides."""
    keys: list[list[Hashable]] = []
    splits: list[Split] = []
    for side, (runs, table) in enumerate(zip(sides, tables, strict=True)):
        by_player = len({runs[number].info.player for number in table.recording}) >= LEAST_PLAYERS
        keys.append([run.info.player if by_player else (side, number) for number, run in enumerate(runs)])
        splits.append("player" if by_player else "recording")
    joined = DisjointSet([*keys[0], *keys[1]])
    in_reference = set(keys[0])
    for copy, original in twins.items():
        # Held out apart, a copy is scored by a model that learned its original, and the AUC falls below 0.5.
        if splits[1] == "recording" or splits[0] == "recording" or keys[1][copy] not in in_reference:
            joined.merge(keys[1][copy], keys[0][original])
    numbers: dict[Hashable, int] = {}
    groups, described = [], []
    for runs, table, key, split in zip(sides, tables, keys, splits, strict=True):
        groups.append(np.array([numbers.setdefault(joined[key[n]], len(numbers)) for n in table.recording]))
        used, count = [runs[number] for number in np.unique(table.recording)], len(np.unique(groups[-1]))
        if count < 2:
            raise InputError(
                f"{used[0].name}: its side has no second recording that is long enough and is not a copy of "
                "the same play. The judge learns from some recordings and tests on others: give two or more."
            )
        sources = tuple(sorted({run.info.source for run in used}))
        players = len({run.info.player for run in used})
        described.append(Side(sources, len(used), players, len(table.values), split, count))
    return (groups[0], groups[1]), described

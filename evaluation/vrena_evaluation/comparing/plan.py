"""What a comparison was asked to do, checked before any work, and the command that asks for it again."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import JsonValue

from vrena_env.arena.arena import Arena
from vrena_env.engine.interface import make_engine
from vrena_env.games.flag_run.batch import TIME_LIMIT_S
from vrena_env.games.options import check_count
from vrena_env.recording.loading import RecordingsLike
from vrena_env.storage.errors import InputError
from vrena_evaluation.comparing.batches import Batch, batches_of
from vrena_evaluation.comparing.disturbances import DISTURBANCES, PLAIN
from vrena_evaluation.comparing.sweeps import Sweep
from vrena_policies.catalogue import PolicyLike
from vrena_policies.rollout import episode_seeds

MOST_EPISODES = 100_000
_MOST_LISTED = 20


@dataclass(frozen=True)
class Plan:
    arena: Arena
    episodes: int
    engine: str
    time_limit_s: float
    timeout_s: float
    robustness: bool
    clips: bool
    seed: int

    def __post_init__(self) -> None:
        check_count("episodes", self.episodes, MOST_EPISODES)
        check_count("seed", self.seed, 2**64 - 1, least=0)
        if not (0 < self.time_limit_s <= 3600 and self.timeout_s > 0):
            raise InputError(
                "The time limit and the timeout must be above zero, and the limit at most 3600 s."
            )
        # Otherwise a wrong engine, or an arena with no flag or spawn, would show as every policy failing.
        make_engine(self.engine, self.arena).close()
        _ = self.arena.goal, self.arena.starts

    @property
    def conditions(self) -> list[str]:
        return [PLAIN, *(DISTURBANCES if self.robustness else ())]

    @cached_property
    def batches(self) -> list[Batch]:
        return batches_of(episode_seeds(self.seed, self.episodes, "compare"), self.conditions)

    def settings(self) -> dict[str, JsonValue]:
        return {
            "arena": self.arena.name,
            "arena_fingerprint": self.arena.fingerprint,
            "engine": self.engine,
            "episodes": int(self.episodes),
            "time_limit_s": float(self.time_limit_s),
            "seed": int(self.seed),
        }

    def command(
        self,
        policies: Sequence[PolicyLike],
        sweep: Sweep,
        reference: RecordingsLike | None,
        train: RecordingsLike | None,
    ) -> str:
        """What was given as an object, or as a long list of files, shows as a word in capitals."""
        words = ["vrena", "compare", *(_named(each, "POLICY") for each in policies)]
        words += ["--episodes", str(self.episodes), "--seed", str(self.seed)]
        words += ["--arena", _shortest(self.arena), "--engine", self.engine]
        for flag, given in ("--reference", reference), ("--train", train):
            sources = given if isinstance(given, list | tuple) else [] if given is None else [given]
            names = list(dict.fromkeys(_named(each, "RECORDINGS") for each in sources))
            for source in names if len(names) <= _MOST_LISTED else ["RECORDINGS"]:
                words += [flag, source]
        for name, values in sweep.items():
            words += ["--sweep", f"{name}={','.join(map(str, values))}"]
        words += ["--time-limit", f"{self.time_limit_s:.12g}"] * (self.time_limit_s != TIME_LIMIT_S)
        words += ["--robustness"] * self.robustness + ["--no-clips"] * (not self.clips)
        return shlex.join([*words, "--out", "reproduced"])


def _named(thing: object, otherwise: str) -> str:
    return os.fspath(thing) if isinstance(thing, str | os.PathLike) else otherwise


def _shortest(arena: Arena) -> str:
    here = Path.cwd()
    return (
        str(arena.file.relative_to(here)) if arena.file and arena.file.is_relative_to(here) else arena.label
    )

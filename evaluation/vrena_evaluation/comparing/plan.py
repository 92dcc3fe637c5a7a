"""What a comparison was asked to do, checked before any work, and the command that asks for it again."""

import os
import platform
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from pydantic import JsonValue

from vrena_env.arena.arena import Arena
from vrena_env.engine.interface import make_engine
from vrena_env.errors import InputError
from vrena_env.flag_run.batch import TIME_LIMIT_S
from vrena_env.recording.loading import RecordingsLike
from vrena_evaluation.comparing.disturbances import DISTURBANCES, PLAIN
from vrena_evaluation.comparing.sweeps import Sweep
from vrena_policies.catalogue import PolicyLike

MOST_EPISODES = 100_000
_PACKAGES = "vrena", "numpy", "scipy", "numba", "scikit-learn", "gymnasium", "pybullet"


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
        if not 1 <= self.episodes <= MOST_EPISODES:
            raise InputError(f"A comparison plays from 1 to {MOST_EPISODES:,} episodes, not {self.episodes}.")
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

    def settings(self) -> dict[str, JsonValue]:
        return {
            "arena": self.arena.name,
            "arena_fingerprint": self.arena.fingerprint,
            "engine": self.engine,
            "episodes": self.episodes,
            "time_limit_s": self.time_limit_s,
            "seed": self.seed,
        }

    def command(
        self,
        policies: Sequence[PolicyLike],
        sweep: Sweep,
        reference: RecordingsLike | None,
        train: RecordingsLike | None,
    ) -> str:
        """What was given as an object, and not by name, shows as a word in capitals."""
        words = ["vrena", "compare", *(_named(each, "POLICY") for each in policies)]
        words += ["--episodes", str(self.episodes), "--seed", str(self.seed)]
        words += ["--arena", _shortest(self.arena), "--engine", self.engine]
        for flag, given in ("--reference", reference), ("--train", train):
            sources = given if isinstance(given, list | tuple) else [] if given is None else [given]
            for source in dict.fromkeys(_named(each, "RECORDINGS") for each in sources):
                words += [flag, source]
        for name, values in sweep.items():
            words += ["--sweep", f"{name}={','.join(map(str, values))}"]
        words += ["--time-limit", f"{self.time_limit_s:g}"] * (self.time_limit_s != TIME_LIMIT_S)
        words += ["--robustness"] * self.robustness + ["--no-clips"] * (not self.clips)
        return shlex.join([*words, "--out", "reproduced"])


def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    for package in _PACKAGES:
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            continue
    return found


def _named(thing: object, otherwise: str) -> str:
    return os.fspath(thing) if isinstance(thing, str | os.PathLike) else otherwise


def _shortest(arena: Arena) -> str:
    here = Path.cwd()
    return (
        str(arena.file.relative_to(here)) if arena.file and arena.file.is_relative_to(here) else arena.label
    )

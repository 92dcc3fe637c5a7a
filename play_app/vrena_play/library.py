"""The runs and policies that a page may choose among, and what is made from the runs.

A page names a run by its fingerprint and a policy by its place in the list, and never by a path or a module.
"""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from vrena_env.arena.arena import Arena
from vrena_env.recording.loading import arena_of, find_recordings, iter_recordings, load_recording
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_play.avatars import track_json
from vrena_play.coverage import Jump, coverage_map, jumps_of, kept_sections
from vrena_play.settings import PlaySettings
from vrena_policies.bot import MANIFEST
from vrena_policies.catalogue import load_policy
from vrena_policies.policy import Policy
from vrena_policies.rollout import play_batch
from vrena_policies.training import train

REFINED_BOT = "refined-bot"
_ALWAYS_LISTED = "pilot", "lookup", "random"


class Unavailable(Exception):
    """Says why, in words that any player may read. Other errors can name the host's files."""


class _Run(NamedTuple):
    """What is remembered of a run. Its rows are read again when they are needed."""

    source: Path | Recording
    entry: dict[str, Any]
    jumps: list[Jump]


class Library:
    def __init__(self, arena: Arena, settings: PlaySettings) -> None:
        self._arena, self._settings, self._folder = arena, settings, Path(settings.out)
        self._grid = arena.sectors.with_unit(settings.unit_m or arena.sectors.unit_m)
        self._shown = {
            run.fingerprint: _Run(source, _entry(run), [])
            for source in (find_recordings(settings.watch) if settings.watch else [])
            for run in iter_recordings(source)
        }
        self._specs = list(dict.fromkeys([*settings.policies, *_ALWAYS_LISTED]))
        self._policies: dict[str, Policy] = {}
        self._files: dict[tuple[Path, int], _Run | None] = {}

    def check_policies(self) -> None:
        for spec in self._settings.policies:
            self._policy(spec)

    def listing(self) -> dict[str, Any]:
        runs = dict(reversed(self._runs().items())) | self._shown
        policies = [{"id": place, "name": Path(spec).name} for place, spec in enumerate(self._listed())]
        return {"runs": [run.entry for run in runs.values()], "policies": policies}

    def run_track(self, fingerprint: str) -> bytes:
        known = self._shown.get(fingerprint) or self._runs().get(fingerprint)
        for run in iter_recordings(known.source) if known else []:
            if run.fingerprint == fingerprint:
                return track_json(run, self._arena)
        raise Unavailable("There is no such run.")

    def policy_track(self, place: str, seed: int) -> bytes:
        listed = {str(number): spec for number, spec in enumerate(self._listed())}
        if place not in listed:
            raise Unavailable("There is no such policy.")
        return track_json(play_batch(self._policy(listed[place]), [seed])[0], self._arena)

    def coverage(self) -> dict[str, Any]:
        runs = self._runs().values()
        counts = kept_sections(jump for run in runs for jump in run.jumps)
        return coverage_map(self._arena, self._grid, counts) | {"runs": len(runs)}

    def refine(self) -> dict[str, Any]:
        runs = [run for run in self._runs().values() if run.jumps]
        if not kept_sections(jump for run in runs for jump in run.jumps):
            raise Unavailable("No run has a whole jump in it yet. Play first.")
        sources, settings = [run.source for run in runs], {"unit_m": self._grid.unit_m}
        bot = train("lookup", sources, arena=self._arena, settings=settings)
        bot.save(self._folder / REFINED_BOT, force=True)
        self._policies.pop(str(self._folder / REFINED_BOT), None)
        return {"runs": len(runs), "policy": len(self._specs)}

    def _listed(self) -> list[str]:
        refined = self._folder / REFINED_BOT
        return self._specs + [str(refined)] * (refined / MANIFEST).is_file()

    def _policy(self, spec: str) -> Policy:
        if spec not in self._policies:
            self._policies[spec] = load_policy(spec, self._arena)
            self._policies[spec].name = Path(spec).name
        return self._policies[spec]

    def _runs(self) -> dict[str, _Run]:
        """The folder's runs in this arena, by fingerprint. Only new and changed files are read."""
        files = {}
        for path in sorted(self._folder.glob("[!.]*.parquet"), key=str):
            with suppress(FileNotFoundError):
                key = path, path.stat().st_mtime_ns
                files[key] = self._files[key] if key in self._files else self._read(path)
        self._files = files
        return {run.entry["id"]: run for run in files.values() if run}

    def _read(self, path: Path) -> _Run | None:
        try:
            run = load_recording(path)
        except InputError as error:
            logging.getLogger("vrena").warning("Left out: %s", error)
            return None
        try:
            arena_of([run], self._arena)
        except InputError:
            return None
        try:
            jumps = jumps_of(run, self._arena, self._grid)
        except InputError:  # A log without hooks can still be watched.
            jumps = []
        return _Run(path, _entry(run), jumps)


def _entry(run: Recording) -> dict[str, Any]:
    info = run.info.model_dump(include={"player", "source", "device", "outcome"})
    return {"id": run.fingerprint, "time_s": run.duration_s, **info}

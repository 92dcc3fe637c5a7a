"""The runs and policies that a page may watch, and what is made from the runs.

A page names a run by its fingerprint and a policy by its place in the list, and never by a path or a module.
"""

import logging
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from vrena_env.arena.arena import Arena
from vrena_env.recording.loading import arena_of, find_recordings, iter_recordings, load_recording
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_play.avatars import track_json
from vrena_play.library.coverage import SectionSummary, count_kept_sections, coverage_map, summarise_sections
from vrena_play.settings import PlaySettings
from vrena_policies.bot import MANIFEST
from vrena_policies.catalogue import load_policy
from vrena_policies.policy import Policy
from vrena_policies.rollout import play_batch, task_for
from vrena_policies.training import train

REFINED_BOT = "refined-bot"


class Unavailable(InputError):
    """Its message may be shown to any player. Other errors can name the host's files."""


class _ListedRun(NamedTuple):
    """What is remembered of a run. Its rows are read again when they are needed."""

    source: Path | Recording
    entry: dict[str, Any]
    sections: list[SectionSummary]


class RunLibrary:
    def __init__(self, arena: Arena, settings: PlaySettings) -> None:
        self._arena = arena
        self._settings = settings
        self._folder = Path(settings.out)
        self._grid = arena.sectors.with_unit(settings.unit_m or arena.sectors.unit_m)
        self._policies: dict[str, Policy] = {}
        self._files: dict[tuple[Path, int], _ListedRun | None] = {}
        """The folder's files that have been read, by path and time of change."""

    def listing(self) -> dict[str, Any]:
        """The runs, with the folder's newest first, and the policies."""
        runs = dict(reversed(self._folder_runs().items())) | self._watched_runs
        policies = [{"id": place, "name": Path(spec).name} for place, spec in enumerate(self._policy_specs())]
        return {"runs": [run.entry for run in runs.values()], "policies": policies}

    def run_track(self, fingerprint: str) -> bytes:
        """A listed run, for the page to play back."""
        if listed := self._watched_runs.get(fingerprint) or self._folder_runs().get(fingerprint):
            for run in iter_recordings(listed.source):
                if run.fingerprint == fingerprint:
                    return track_json(run, self._arena)
        raise Unavailable("There is no such run.")

    def load_policy(self, place: str) -> None:
        """Load a listed policy, which can take far longer than playing it."""
        self._policy(place)

    def policy_track(self, place: str, seed: int) -> bytes:
        """A new run of a listed policy, for the page to play back."""
        (run,) = play_batch(self._policy(place), [seed])
        return track_json(run, self._arena)

    def coverage(self) -> dict[str, Any]:
        runs = self._folder_runs().values()
        counts = count_kept_sections(section for run in runs for section in run.sections)
        return coverage_map(self._arena, self._grid, counts) | {"runs": len(runs)}

    def refine(self) -> dict[str, Any]:
        """Train a lookup bot on the folder's runs, and save it there."""
        runs = [run for run in self._folder_runs().values() if run.sections]
        if not count_kept_sections(section for run in runs for section in run.sections):
            raise Unavailable("No run has a whole jump in it yet. Play first.")
        sources = [run.source for run in runs]
        bot = train("lookup", sources, arena=self._arena, settings={"unit_m": self._grid.unit_m})
        bot.save(self._folder / REFINED_BOT, force=True)
        self._policies.pop(str(self._folder / REFINED_BOT), None)
        return {"runs": len(runs)}

    def _policy_specs(self) -> list[str]:
        """Those of the settings come first."""
        specs = list(dict.fromkeys([*self._settings.policies, *_built_in_policies(self._arena)]))
        refined = self._folder / REFINED_BOT
        return [*specs, str(refined)] if (refined / MANIFEST).is_file() else specs

    def _policy(self, place: str) -> Policy:
        specs = {str(number): spec for number, spec in enumerate(self._policy_specs())}
        if place not in specs:
            raise Unavailable("There is no such policy.")
        spec = specs[place]
        if spec not in self._policies:
            policy = load_policy(spec, self._arena)
            policy.name = Path(spec).name
            task_for(policy)  # This refuses one that cannot play the arena's task.
            self._policies[spec] = policy
        return self._policies[spec]

    @cached_property
    def _watched_runs(self) -> dict[str, _ListedRun]:
        """The runs of `--watch`, by fingerprint."""
        sources = find_recordings(self._settings.watch) if self._settings.watch else []
        return {
            run.fingerprint: _ListedRun(source, _list_entry(run), [])
            for source in sources
            for run in iter_recordings(source)
        }

    def _folder_runs(self) -> dict[str, _ListedRun]:
        """The folder's runs in this arena, by fingerprint. Only new and changed files are read."""
        files = {}
        for path in sorted(self._folder.glob("[!.]*.parquet"), key=str):
            with suppress(FileNotFoundError):
                key = path, path.stat().st_mtime_ns
                files[key] = self._files[key] if key in self._files else self._read(path)
        self._files = files
        return {run.entry["id"]: run for run in files.values() if run}

    def _read(self, path: Path) -> _ListedRun | None:
        """None if the file is damaged, or was played in another arena."""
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
            sections = summarise_sections(run, self._arena, self._grid)
        except InputError:  # A log without hooks can still be watched.
            sections = []
        return _ListedRun(path, _list_entry(run), sections)


def _built_in_policies(arena: Arena) -> tuple[str, ...]:
    """On hooks, the pilot knows only the way to a flag, and the built-in `lookup` learns from the pilot."""
    if arena.physics.travel == "hooks" and not arena.flags:
        return "planner", "random"
    return "pilot", "lookup", "random"


def _list_entry(run: Recording) -> dict[str, Any]:
    info = run.info.model_dump(include={"player", "source", "device", "outcome"})
    return {"id": run.fingerprint, "time_s": run.duration_s, **info}

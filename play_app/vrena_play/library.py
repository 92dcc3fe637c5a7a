"""The runs and policies that a page may choose among, and what is made from the runs.

A page names a run by its fingerprint and a policy by its place in the list, and never by a path or a module.
"""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

from vrena_env.arena.arena import Arena
from vrena_env.errors import InputError
from vrena_env.recording.loading import load_recording, load_recordings
from vrena_env.recording.recording import Recording
from vrena_play.avatars import track_json
from vrena_play.coverage import coverage_map
from vrena_play.settings import PlaySettings
from vrena_policies.bot import MANIFEST, Bot
from vrena_policies.catalogue import load_policy, train
from vrena_policies.policy import Policy
from vrena_policies.rollout import play_batch

REFINED_BOT = "refined-bot"
_ALWAYS_LISTED = "pilot", "lookup", "random"


class Unavailable(Exception):
    """Says why, in words that any player may read. Other errors can name the host's files."""


class Library:
    def __init__(self, arena: Arena, settings: PlaySettings) -> None:
        self._arena, self._settings, self._folder = arena, settings, Path(settings.out)
        self._grid = arena.sectors.with_unit(settings.unit_m or arena.sectors.unit_m)
        self._shown = (
            {run.fingerprint: run for run in load_recordings(settings.watch)} if settings.watch else {}
        )
        self._specs = list(dict.fromkeys([*settings.policies, *_ALWAYS_LISTED]))
        self._policies: dict[str, Policy] = {}
        self._entries: dict[tuple[Path, int], dict[str, Any] | None] = {}
        self._refined: tuple[dict[str, Path], Bot | None] = {}, None

    def check_policies(self) -> None:
        for spec in self._settings.policies:
            self._policy(spec)

    def listing(self) -> dict[str, Any]:
        self._files()
        runs = [entry for entry in reversed(self._entries.values()) if entry]
        runs += map(_entry, self._shown.values())
        policies = [{"id": place, "name": Path(spec).name} for place, spec in enumerate(self._listed())]
        return {"runs": list({run["id"]: run for run in runs}.values()), "policies": policies}

    def run_track(self, fingerprint: str) -> bytes:
        if fingerprint in self._shown:
            return track_json(self._shown[fingerprint], self._arena)
        path = self._files().get(fingerprint)
        if path is None:
            raise Unavailable("There is no such run.")
        return track_json(load_recording(path), self._arena)

    def policy_track(self, place: int, seed: int) -> bytes:
        listed = self._listed()
        if place >= len(listed):
            raise Unavailable("There is no such policy.")
        return track_json(play_batch(self._policy(listed[place]), [seed])[0], self._arena)

    def coverage(self) -> dict[str, Any]:
        bot = self._bot()
        return coverage_map(self._arena, self._grid, bot) | {"runs": len(self._refined[0])}

    def refine(self) -> dict[str, Any]:
        bot = self._bot()
        if bot is None:
            raise Unavailable("No run has a whole jump in it yet. Play first.")
        bot.save(self._folder / REFINED_BOT, force=True)
        self._policies.pop(str(self._folder / REFINED_BOT), None)
        return {"runs": len(self._refined[0]), "policy": len(self._specs)}

    def _listed(self) -> list[str]:
        refined = self._folder / REFINED_BOT
        return self._specs + [str(refined)] * (refined / MANIFEST).is_file()

    def _policy(self, spec: str) -> Policy:
        if spec not in self._policies:
            self._policies[spec] = load_policy(spec, self._arena)
            self._policies[spec].name = Path(spec).name
        return self._policies[spec]

    def _bot(self) -> Bot | None:
        """The lookup bot of the runs in the folder now, if they hold anything to learn."""
        files = self._files()
        if files != self._refined[0]:
            bot, settings = None, {"unit_m": self._grid.unit_m}
            try:
                bot = (
                    train("lookup", list(files.values()), arena=self._arena, settings=settings)
                    if files
                    else None
                )
            except InputError as error:
                logging.getLogger("vrena").warning("The runs give no bot yet: %s", error)
            self._refined = files, bot
        return self._refined[1]

    def _files(self) -> dict[str, Path]:
        """The folder's runs in this arena, by fingerprint. Only new and changed files are read."""
        entries = {}
        for path in sorted(self._folder.glob("[!.]*.parquet")):
            with suppress(FileNotFoundError):
                key = path, path.stat().st_mtime_ns
                entries[key] = self._entries[key] if key in self._entries else self._read(path)
        self._entries = entries
        return {entry["id"]: path for (path, _), entry in entries.items() if entry}

    def _read(self, path: Path) -> dict[str, Any] | None:
        try:
            run = load_recording(path)
        except InputError as error:
            logging.getLogger("vrena").warning("Left out: %s", error)
            return None
        return (
            _entry(run) if (run.info.arena or self._arena.name).lower() == self._arena.name.lower() else None
        )


def _entry(run: Recording) -> dict[str, Any]:
    info = run.info.model_dump(include={"player", "source", "device", "outcome"})
    return {"id": run.fingerprint, "time_s": run.duration_s, **info}

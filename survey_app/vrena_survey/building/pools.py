"""Each condition's usable footage. Recordings are not kept, since a folder can hold thousands."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from vrena_env.recording.loading import RecordingsLike, find_recordings, iter_recordings
from vrena_env.recording.match import MatchRun
from vrena_env.recording.recording import Recording, Source
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress
from vrena_survey.building.settings import LEAST_SECONDS, Condition, Settings
from vrena_survey.building.videos import Video, videos_in
from vrena_survey.study import Clip, Truth

MOST_CONDITIONS = 20
LEAST_LIFE_S = 3.0
_TRUTHS: dict[Source, Truth] = {"human": "human", "synthetic": "synthetic", "policy": "bot"}

Footage = Recording | Video


@dataclass(frozen=True)
class Candidate:
    clip: Clip
    name: str
    """For messages."""
    identity: str
    duration_s: float
    source: Path | Footage
    is_life: bool = False
    stopped: bool = False

    def footage(self) -> Footage:
        if not isinstance(self.source, Path):
            return self.source
        for recording in iter_recordings(self.source):
            if recording.fingerprint == self.identity:
                return recording
        raise InputError(f"{self.source} changed while the study was built. Build it again.")


def identity_of(footage: Footage) -> str:
    return footage.fingerprint if isinstance(footage, Recording) else footage.digest()


def is_stopped(footage: Footage) -> bool:
    """Whether it is a run that its player gave up. A life in a match has that outcome however it ended."""
    return not isinstance(footage, Video | MatchRun) and footage.info.outcome == "stopped"


def pools_of(settings: Settings, progress: Progress) -> dict[str, list[Candidate]]:
    found: dict[str, list[Candidate]] = {name: [] for name in settings.conditions}
    homes: dict[str, str] = {}
    for candidate in _candidates(settings, progress):
        name, truth = candidate.clip.policy, candidate.clip.truth
        pool = found.setdefault(name, [])
        if pool and pool[0].clip.truth != truth:
            raise InputError(
                f"{candidate.name} is {truth} play, and the rest of {name!r} is {pool[0].clip.truth}. "
                "Give each kind a condition of its own."
                + " For a match, name the condition after its player."
                * candidate.is_life
            )
        if (home := homes.setdefault(candidate.identity, name)) != name:
            raise InputError(f"{candidate.name} is in both {home!r} and {name!r}. Keep it in one.")
        pool.append(candidate)
    if not 1 <= len(found) <= MOST_CONDITIONS:
        raise InputError(
            f"A study has from 1 to {MOST_CONDITIONS} conditions, and this has {len(found)}. "
            "Name a TOML file that lists them, or folders of recordings."
        )
    return {name: _usable(name, pool, settings.keep_stopped) for name, pool in found.items()}


def _usable(name: str, pool: list[Candidate], keep_stopped: bool) -> list[Candidate]:
    usable: dict[str, Candidate] = {}
    left_out: dict[str, list[str]] = {}
    for candidate in pool:
        if candidate.duration_s < LEAST_SECONDS:
            why = f"shorter than {LEAST_SECONDS} s"
        elif candidate.stopped and not keep_stopped:
            why = "stopped by the player, which no bot does (--keep-stopped shows such runs)"
        elif usable.setdefault(candidate.identity, candidate) is not candidate:
            why = "the same as another run"
        else:
            continue
        left_out.setdefault(why, []).append(candidate.name)
    causes = [f"{len(names)} {why}, such as {names[0]}" for why, names in left_out.items()]
    if not usable:
        cause = f"it has {'; '.join(causes)}" if causes else f"no life lasts {LEAST_LIFE_S:g} s"
        raise InputError(f"The condition {name!r} has nothing to show: {cause}. Record more.")
    for cause in causes:
        logging.getLogger("vrena").warning("Left out of %r: %s.", name, cause)
    return list(usable.values())


def _candidates(settings: Settings, progress: Progress) -> Iterator[Candidate]:
    for name, condition in settings.conditions.items():
        if condition.videos and condition.truth:
            for video in videos_in(condition.videos):
                clip = Clip(truth=condition.truth, policy=name, origin=_origin(video.path))
                yield Candidate(clip, str(video.path), identity_of(video), video.duration_s, video)
            continue
        for candidate in _of_condition(name, condition, progress):
            if condition.truth not in (None, candidate.clip.truth):
                raise InputError(
                    f"{candidate.name} is {candidate.clip.truth} play, so it is not {condition.truth!r}. "
                    f"Remove truth from the condition {name!r}."
                )
            yield replace(candidate, clip=candidate.clip.model_copy(update={"policy": name}))
    if settings.recordings:
        yield from _recorded(settings.recordings, progress)


def _of_condition(name: str, condition: Condition, progress: Progress) -> list[Candidate]:
    """A match has several players. A condition takes its `player`, or else the one that it is named after."""
    found = list(_recorded(condition.recordings, progress))
    players, player = sorted({each.clip.player or "" for each in found}), condition.player
    if player is None and any(each.is_life for each in found):
        people = [each for each in found if each.clip.truth == "human"]
        if people and (condition.truth == "human" or name == "people"):
            return people
        player = name if name in players else None
    if player not in (None, *players):
        raise InputError(
            f"The condition {name!r} has no recording by {player!r}. "
            f"Its players are: {', '.join(players[:20])}."
        )
    return [each for each in found if player in (None, each.clip.player)]


def _recorded(sources: RecordingsLike, progress: Progress) -> Iterator[Candidate]:
    """Each is in the condition that its source and its player suggest."""
    found = find_recordings(sources)
    for done, source in enumerate(found, 1):
        progress(done, len(found))
        for run in iter_recordings(source):
            is_life = isinstance(run, MatchRun)
            if is_life and run.duration_s < LEAST_LIFE_S:
                continue  # The end of a match cuts some lives to a moment, with nothing in it to judge.
            groups = {"human": "people", "synthetic": "duellists" if is_life else "pilots"}
            clip = Clip(
                truth=_TRUTHS[run.info.source],
                policy=groups.get(run.info.source, run.info.player),
                player=run.info.player,
                fingerprint=run.fingerprint,
                origin=_origin(run.path) if run.path else None,
            )
            yield Candidate(clip, run.name, run.fingerprint, run.duration_s, source, is_life, is_stopped(run))


def _origin(path: Path) -> str:
    """JSON cannot hold a file's name that is not UTF-8."""
    return os.fsencode(path.name).decode(errors="replace")

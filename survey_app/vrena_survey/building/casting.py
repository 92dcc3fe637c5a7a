"""Choosing the recordings and videos that a study shows."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from random import Random
from typing import NamedTuple

from vrena_env.errors import InputError
from vrena_env.match.recording import MatchRun
from vrena_env.recording.loading import RecordingsLike, load_recordings
from vrena_env.recording.recording import Recording, Source
from vrena_survey.building.settings import LEAST_SECONDS, Condition, Settings
from vrena_survey.building.videos import SUFFIXES, Video, probe, videos_in
from vrena_survey.study import Clip, Truth, reference_truth

USUAL_CLIPS = 10
MOST_CONDITIONS = 20
LEAST_LIFE_S = 3.0
_TRUTHS: dict[Source, Truth] = {"human": "human", "synthetic": "synthetic", "policy": "bot"}
_log = logging.getLogger("vrena")

Footage = Recording | Video


@dataclass(frozen=True)
class Role:
    footage: Footage
    clip: Clip


class Cast(NamedTuple):
    rated: list[Role]
    examples: list[Footage]
    examples_are_bots: bool


def cast(settings: Settings) -> Cast:
    pools = _pools(settings)
    reference = reference_truth([pool[0].clip.truth for pool in pools.values()])
    rivals = [name for name, pool in pools.items() if pool[0].clip.truth != reference]
    rng = Random(settings.seed)
    rated: list[Role] = []
    spare = []
    for name, pool in pools.items():
        if settings.clips and len(pool) < settings.clips:
            raise InputError(
                f"The condition {name!r} has {len(pool)} different runs, and clips is {settings.clips}. "
                "Record more, or ask for fewer clips."
            )
        # No respondent sees a clip twice, so each policy needs partners of its own.
        times = max(len(rivals), 1) if settings.design == "paired" and name not in rivals else 1
        count, order = (settings.clips or USUAL_CLIPS) * times, _spread(pool, rng)
        rated += order[:count]
        spare += [order[count:]] if pool[0].clip.truth == "bot" else []
    if settings.design == "paired" and not 0 < len(rivals) <= sum(
        role.clip.truth == reference for role in rated
    ):
        raise InputError("A paired study needs a policy, and for each policy a human clip. Add recordings.")
    if isinstance(settings.examples, tuple):
        examples = [_example(path) for path in settings.examples]
        if {_identity(each) for each in examples} & {_identity(role.footage) for role in rated}:
            raise InputError(
                "An example is also among the clips to rate. Give examples that no condition holds."
            )
        return Cast(rated, examples, examples_are_bots=False)
    wanted = 2 * (settings.design == "thesis") if settings.examples is None else settings.examples
    examples = [role.footage for role in islice(_in_turn(spare), wanted)]
    if len(examples) < wanted:
        _log.warning(
            "There are %d examples and not %d, since they come from the bots' spare runs.",
            len(examples),
            wanted,
        )
    return Cast(rated, examples, examples_are_bots=bool(examples))


def _pools(settings: Settings) -> dict[str, list[Role]]:
    """Each condition's usable footage."""
    pools: dict[str, list[Role]] = {name: [] for name in settings.conditions}
    homes: dict[str, str] = {}
    for role in _roles(settings):
        pool, name = pools.setdefault(role.clip.policy, []), role.clip.policy
        called = role.footage.name if isinstance(role.footage, Recording) else role.footage.path
        if pool and pool[0].clip.truth != role.clip.truth:
            raise InputError(
                f"{called} is {role.clip.truth} play, and the rest of {name!r} is {pool[0].clip.truth}. "
                "Give each kind a condition of its own."
                + " For a match, name the condition after its player."
                * isinstance(role.footage, MatchRun)
            )
        identity = _identity(role.footage)
        if homes.get(identity, name) != name:
            raise InputError(f"{called} is in both {homes[identity]!r} and {name!r}. Keep it in one.")
        if identity in homes or role.footage.duration_s < LEAST_SECONDS:
            problem = "repeats another run" if identity in homes else f"is shorter than {LEAST_SECONDS} s"
            _log.warning("%s %s, and is left out.", called, problem)
        else:
            pool.append(role)
        homes[identity] = name
    if not 1 <= len(pools) <= MOST_CONDITIONS:
        raise InputError(
            f"A study has from 1 to {MOST_CONDITIONS} conditions, and this has {len(pools)}. "
            "Name a TOML file that lists them, or folders of recordings."
        )
    if empty := [name for name, pool in pools.items() if not pool]:
        raise InputError(
            f"The condition {empty[0]!r} has no run of {LEAST_SECONDS} s or more. Record longer ones."
        )
    return pools


def _roles(settings: Settings) -> Iterator[Role]:
    for name, condition in settings.conditions.items():
        if condition.videos and condition.truth:
            for video in videos_in(condition.videos):
                yield Role(video, Clip(truth=condition.truth, policy=name, origin=video.path.name))
            continue
        for recording in _recordings_of(name, condition):
            if condition.truth not in (None, _TRUTHS[recording.info.source]):
                raise InputError(
                    f"{recording.name} has the source {recording.info.source!r}, so it is not "
                    f"{condition.truth!r}. Remove truth from the condition {name!r}."
                )
            yield _role(recording, name)
    for recording in _showable(settings.recordings) if settings.recordings else []:
        info = recording.info
        synthetic = "duellists" if isinstance(recording, MatchRun) else "pilots"
        yield _role(recording, {"human": "people", "synthetic": synthetic}.get(info.source, info.player))


def _showable(sources: RecordingsLike) -> list[Recording]:
    """The end of a match cuts some lives to a moment, in which there is nothing to judge."""
    return [
        each
        for each in load_recordings(sources)
        if not isinstance(each, MatchRun) or each.duration_s >= LEAST_LIFE_S
    ]


def _recordings_of(name: str, condition: Condition) -> list[Recording]:
    """A match has several players. A condition takes its `player`, or else the one that it is named after."""
    recordings = _showable(condition.recordings)
    players, player = sorted({each.info.player for each in recordings}), condition.player
    if player is None and any(isinstance(each, MatchRun) for each in recordings):
        people = [each for each in recordings if each.info.source == "human"]
        if people and (condition.truth == "human" or name == "people"):
            return people
        player = name if name in players else None
    if player not in (None, *players):
        raise InputError(
            f"The condition {name!r} has no recording by {player!r}. "
            f"Its players are: {', '.join(players[:20])}."
        )
    return [each for each in recordings if player in (None, each.info.player)]


def _role(recording: Recording, policy: str) -> Role:
    clip = Clip(
        truth=_TRUTHS[recording.info.source],
        policy=policy,
        player=recording.info.player,
        fingerprint=recording.fingerprint,
        origin=recording.path.name if recording.path else None,
    )
    return Role(recording, clip)


def _example(path: Path) -> Footage:
    return probe(path) if path.suffix.lower() in SUFFIXES else load_recordings(path)[0]


def _identity(footage: Footage) -> str:
    return footage.fingerprint if isinstance(footage, Recording) else footage.digest()


def _spread(pool: list[Role], rng: Random) -> list[Role]:
    """A random order in which the players take turns, so that a few clips hold many of them."""
    by_player: dict[str | None, list[Role]] = {}
    for role in rng.sample(pool, len(pool)):
        by_player.setdefault(role.clip.player, []).append(role)
    return list(_in_turn(list(by_player.values())))


def _in_turn(queues: list[list[Role]]) -> Iterator[Role]:
    return (role for turn in zip_longest(*queues) for role in turn if role)

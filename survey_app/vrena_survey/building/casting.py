"""Drawing the recordings and videos that a study shows."""

import logging
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path
from random import Random
from typing import NamedTuple

from vrena_env.recording.loading import iter_recordings
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress, silent
from vrena_survey.building.pools import Candidate, Footage, identity_of, pools_of
from vrena_survey.building.settings import Settings
from vrena_survey.building.videos import SUFFIXES, probe
from vrena_survey.study import Clip, can_be_paired, reference_truth

USUAL_CLIPS = 10


class Role(NamedTuple):
    footage: Footage
    clip: Clip


class Cast(NamedTuple):
    rated: list[Role]
    examples: list[Footage]
    examples_are_bots: bool


def cast(settings: Settings, progress: Progress = silent) -> Cast:
    drawn, spare = _draw(pools_of(settings, progress), settings)
    if settings.design == "paired" and not can_be_paired([each.clip for each in drawn]):
        raise InputError("A paired study needs a policy, and for each policy a human clip. Add recordings.")
    rated = [Role(each.footage(), each.clip) for each in drawn]
    if isinstance(settings.examples, tuple):
        examples = [_example(path) for path in settings.examples]
        if set(map(identity_of, examples)) & {each.identity for each in drawn}:
            raise InputError(
                "An example is also among the clips to rate. Give examples that no condition holds."
            )
        return Cast(rated, examples, examples_are_bots=False)
    wanted = 2 * (settings.design == "thesis") if settings.examples is None else settings.examples
    examples = [each.footage() for each in islice(spare, wanted)]
    if len(examples) < wanted:
        logging.getLogger("vrena").warning(
            "There are %d examples and not %d, since they come from the bots' spare runs.",
            len(examples),
            wanted,
        )
    return Cast(rated, examples, examples_are_bots=bool(examples))


def _draw(
    pools: dict[str, list[Candidate]], settings: Settings
) -> tuple[list[Candidate], Iterator[Candidate]]:
    """Those to rate, and the bots' runs that are left over."""
    reference = reference_truth([pool[0].clip.truth for pool in pools.values()])
    rivals = [name for name, pool in pools.items() if pool[0].clip.truth != reference]
    rng = Random(settings.seed)
    drawn, spare = [], []
    for name, pool in pools.items():
        if settings.clips and len(pool) < settings.clips:
            raise InputError(
                f"The condition {name!r} has {len(pool)} different runs, and clips is {settings.clips}. "
                "Record more, or ask for fewer clips."
            )
        # No respondent sees a clip twice, so each policy needs partners of its own.
        times = max(len(rivals), 1) if settings.design == "paired" and name not in rivals else 1
        count, order = (settings.clips or USUAL_CLIPS) * times, _spread(pool, rng)
        drawn += order[:count]
        spare += [order[count:]] if pool[0].clip.truth == "bot" else []
    return drawn, _in_turn(spare)


def _example(path: Path) -> Footage:
    if path.suffix.lower() in SUFFIXES:
        return probe(path)
    if (first := next(iter_recordings(path), None)) is None:
        raise InputError(f"{path}: no one plays in it. Name another example.")
    return first


def _spread(pool: list[Candidate], rng: Random) -> list[Candidate]:
    """A random order in which the players take turns, so that a few clips hold many of them."""
    by_player: dict[str | None, list[Candidate]] = {}
    for candidate in rng.sample(pool, len(pool)):
        by_player.setdefault(candidate.clip.player, []).append(candidate)
    return list(_in_turn(list(by_player.values())))


def _in_turn(queues: list[list[Candidate]]) -> Iterator[Candidate]:
    return (each for turn in zip_longest(*queues) for each in turn if each)

"""A comparison's entrants at work: their batches and their reviews, as jobs."""

import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from vrena_env.recording.recording import Recording
from vrena_evaluation.comparing import tables
from vrena_evaluation.comparing.batches import Batch, Played, play_and_measure
from vrena_evaluation.comparing.plan import Plan
from vrena_evaluation.comparing.shelf import Shelf, shelf_name
from vrena_evaluation.jobs.entrants import Entrant
from vrena_evaluation.jobs.process import Failure
from vrena_evaluation.jobs.workers import Workers
from vrena_evaluation.measuring.metrics import played_in
from vrena_evaluation.reporting.reviews import Review, review

_log = logging.getLogger("vrena")


class Field:
    """`played` holds each entrant's batches by their numbers."""

    def __init__(
        self, plan: Plan, entrants: Sequence[Entrant], root: Path, workers: Workers, done: Callable[[], None]
    ) -> None:
        self.plan, self._entrants, self._workers, self._done = plan, entrants, workers, done
        settings = list(plan.settings().values())
        self.shelves = {each.name: Shelf(root / shelf_name(each, plan.arena, settings)) for each in entrants}
        self.played: dict[str, dict[int, Played]] = {each.name: {} for each in entrants}
        self.failures = {each.name: {-1: each.failure} for each in entrants if each.failure}

    @property
    def finishers(self) -> list[str]:
        return [each.name for each in self._entrants if each.name not in self.failures]

    def play(self) -> None:
        batches = self.plan.batches
        for name, (number, batch) in itertools.product(self.finishers, enumerate(batches)):
            if earlier := self.shelves[name].get(batch):
                self.played[name][number] = earlier
                self._done()
        if resumed := sum(map(len, self.played.values())):
            _log.info("Resuming: %d of %d batches are done.", resumed, len(self.finishers) * len(batches))
        for (name, number), result in self._workers.run(self._batch_jobs(batches), timeout_s=24 * 3600):
            if isinstance(result, Failure):
                self.failures.setdefault(name, {})[number] = result
            else:
                self.shelves[name].put(batches[number], *result)
                self.played[name][number] = result[0]
            self._done()

    def episodes(self) -> tables.Episodes:
        numbered = list(enumerate(self.plan.batches))
        return {
            (name, condition): tables.episodes_table(
                [self.played[name][number] for number, batch in numbered if batch.condition == condition]
            )
            for name, condition in itertools.product(self.finishers, self.plan.conditions)
        }

    def _batch_jobs(self, batches: Sequence[Batch]) -> Iterator[tuple[tuple[str, int], Callable[[], Any]]]:
        """Policies take turns, so that one which hangs holds up one worker, and only once."""
        limits = self.plan.engine, self.plan.time_limit_s, self.plan.timeout_s
        for (number, batch), entrant in itertools.product(enumerate(batches), self._entrants):
            if entrant.name in self.failures:
                self._done()
            elif number not in self.played[entrant.name]:
                yield (entrant.name, number), partial(play_and_measure, entrant, batch, *limits)

    def review(
        self, reference: Sequence[Recording] | None, window_s: float | None
    ) -> tuple[dict[str, Review], Review | None]:
        """A review of each finisher, and one of the reference if it was played in this arena."""
        plan, reviews = self.plan, {}
        look = partial(review, arena=plan.arena, clips=plan.clips, seed=plan.seed)

        def jobs() -> Iterator[tuple[str | None, Callable[[], Review]]]:
            for name in self.finishers:
                # Messages name the policy, and not a file that is about to move.
                runs = [replace(run, path=None) for run in self.shelves[name].recordings(plan.batches)]
                yield name, partial(look, runs, reference=reference, window_s=window_s)
            if reference and played_in(reference, plan.arena):
                yield None, partial(look, reference, reference=None, window_s=None)

        for name, result in self._workers.run(jobs()):
            if isinstance(result, Failure):
                _log.warning("%s could not be judged or drawn: %s", name or "The reference", result.message)
                result = Review(warnings=(f"It could not be judged or drawn. {result.message}",))
            reviews[name] = result
            if name:
                self._done()
        return {name: reviews[name] for name in self.finishers}, reviews.get(None)

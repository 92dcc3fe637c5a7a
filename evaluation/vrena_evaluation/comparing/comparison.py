"""Running a comparison, from the policies' names to the folder of results."""

import itertools
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from vrena_env.arena.loading import ArenaLike, arena_of, load_arena
from vrena_env.arena.physics import TICK_S
from vrena_env.errors import InputError
from vrena_env.files import PathLike, check_folder, writing_folder
from vrena_env.flag_run.batch import TIME_LIMIT_S
from vrena_env.match.recording import MatchRun
from vrena_env.progress import Progress, silent
from vrena_env.recording.loading import RecordingsLike, load_recordings
from vrena_env.recording.recording import Recording
from vrena_evaluation.comparing import tables
from vrena_evaluation.comparing.batches import Batch, Played, Shelf, batches_of, play_and_measure
from vrena_evaluation.comparing.disturbances import PLAIN
from vrena_evaluation.comparing.entrants import Entrant, enter
from vrena_evaluation.comparing.plan import Plan, versions
from vrena_evaluation.comparing.results import REPORT_FILE, RESULTS_FILE, Comparison, Standing, ranked
from vrena_evaluation.comparing.sweeps import Sweep, Trainer, variants_of
from vrena_evaluation.jobs.workers import Failure, Workers
from vrena_evaluation.judging.corpus import Corpus
from vrena_evaluation.judging.windows import common_sampling
from vrena_evaluation.measuring.metrics import played_in
from vrena_evaluation.reporting.comparison_report import report_html
from vrena_evaluation.reporting.reviews import Review, review
from vrena_policies.catalogue import PolicyLike
from vrena_policies.policy import Policy
from vrena_policies.rollout import episode_seeds

UNFINISHED = "unfinished"
_log = logging.getLogger("vrena")


def compare(
    policies: Sequence[PolicyLike],
    out: PathLike,
    *,
    episodes: int = 100,
    reference: RecordingsLike | None = None,
    train: RecordingsLike | None = None,
    sweep: Sweep | None = None,
    robustness: bool = False,
    clips: bool = True,
    arena: ArenaLike | None = None,
    engine: str = "numba",
    time_limit_s: float = TIME_LIMIT_S,
    timeout_s: float = 30.0,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    command: str | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> Comparison:
    """Play policies on the same seeds, and write the episodes, the statistics and a report into `out`.

    With `reference`, each is also judged against those recordings. Kinds that learn from recordings use
    `train`, or else synthetic ones. `sweep` gives values to try, as in `{"unit_m": [5, 10]}`.
    A policy that raises, returns NaN or takes `timeout_s` over one decision is reported as failed.
    If the call is interrupted, the same call carries on from there. `command` replaces the report's own.
    """
    out, sweep = Path(out), sweep or {}
    policies = [policies] if isinstance(policies, str) else list(policies)
    if not (out.is_dir() and [path.name for path in out.iterdir()] == [UNFINISHED]):
        check_folder(out, force=force, marker=RESULTS_FILE)
    arena = arena or next((each.arena for each in policies if isinstance(each, Policy)), "contrast")
    plan = Plan(load_arena(arena), episodes, engine, time_limit_s, timeout_s, robustness, clips, seed)
    variants = variants_of(policies, sweep)
    references = None if reference is None else load_recordings(reference)
    window_s = _window_s(references) if references else None
    taught = None if train is None else load_recordings(train)
    if taught:
        arena_of(taught, plan.arena)
        if life := next((run for run in taught if isinstance(run, MatchRun)), None):
            raise InputError(f"{life.name} is from a match. Train on runs to the flag, or use `vrena match`.")

    batches = batches_of(episode_seeds(seed, episodes, "compare"), plan.conditions)
    steps, total = itertools.count(1), len(variants) * (len(batches) + 2) + 1
    with Workers(jobs, cluster) as workers:
        progress(0, total)
        done = lambda: progress(next(steps), total)  # noqa: E731
        entrants = enter(variants, Trainer(plan.arena, taught, seed), plan.arena, timeout_s, done)
        field = _Field(plan, entrants, out / UNFINISHED, workers, done)
        field.play(batches)
        reviews, references_review = field.review(references, window_s)

    table = {
        (name, condition): tables.episodes_table([field.played[name][n] for n in numbers])
        for name in field.finishers
        for condition, numbers in itertools.groupby(range(len(batches)), lambda n: batches[n].condition)
    }
    folders = _folder_names(field.finishers)
    standings = {
        entrant.name: _standing(entrant, field, table, reviews.get(entrant.name), folders.get(entrant.name))
        for entrant in entrants
    }
    comparison = Comparison(
        command=command or plan.command(policies, sweep, reference, train),
        versions=versions(),
        settings=plan.settings(),
        policies=ranked(standings),
        reference=tables.describe_reference(references, plan.arena, seed) if references else None,
        tests=tuple(tables.paired_tests(table, seed)),
        robustness_tests=tuple(tables.robustness_tests(table, seed)),
    )
    (out / UNFINISHED).mkdir(parents=True, exist_ok=True)
    with writing_folder(out, marker=UNFINISHED, force=True) as draft:
        tables.write_episodes(table, {entrant.name: entrant.varied for entrant in entrants}, draft)
        for name, folder in folders.items():
            field.shelves[name].copy_recordings(draft / folder)
        page = report_html(comparison, reviews, references_review, list(standings))
        (draft / REPORT_FILE).write_text(page, encoding="utf-8")
        (draft / RESULTS_FILE).write_text(comparison.model_dump_json(indent=1) + "\n", encoding="utf-8")
    progress(total, total)
    return comparison


class _Field:
    """The entrants at work. `played` holds each one's batches by their numbers."""

    def __init__(
        self, plan: Plan, entrants: Sequence[Entrant], root: Path, workers: Workers, done: Callable[[], None]
    ) -> None:
        self.plan, self._entrants, self._workers, self._done = plan, entrants, workers, done
        settings = list(plan.settings().values())
        self.shelves = {each.name: Shelf(root, each, plan.arena, settings) for each in entrants}
        self.played: dict[str, dict[int, Played]] = {each.name: {} for each in entrants}
        self.failures = {each.name: {-1: each.failure} for each in entrants if each.failure}

    @property
    def finishers(self) -> list[str]:
        return [each.name for each in self._entrants if each.name not in self.failures]

    def play(self, batches: Sequence[Batch]) -> None:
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

        def jobs() -> Iterator[tuple[str | None, Callable[[], Review]]]:
            for name in self.finishers:
                runs = load_recordings(self.shelves[name].recordings)
                yield (
                    name,
                    partial(review, _unfiled(runs), plan.arena, reference, window_s, plan.clips, plan.seed),
                )
            if reference and played_in(reference, plan.arena):
                yield None, partial(review, reference, plan.arena, None, None, plan.clips, plan.seed)

        for name, result in self._workers.run(jobs()):
            if isinstance(result, Failure):
                _log.warning("%s could not be judged or drawn: %s", name or "The reference", result.message)
                result = Review(warnings=(f"It could not be judged or drawn. {result.message}",))
            reviews[name] = result
            if name:
                self._done()
        return {name: reviews[name] for name in self.finishers}, reviews.get(None)


def _window_s(reference: Sequence[Recording]) -> float:
    """One length for all policies, so that their AUCs can be compared."""
    if len({run.fingerprint for run in reference}) < 2:
        raise InputError(
            f"{reference[0].name} is the only reference recording. The judge learns from some recordings "
            "and tests on others: give two or more."
        )
    return max(common_sampling([Corpus(reference).outlines]).window_s, 1.0)


def _unfiled(runs: Sequence[Recording]) -> list[Recording]:
    """So that messages name the policy, and not a file that is about to move."""
    return [replace(run, path=None) for run in runs]


def _standing(
    entrant: Entrant, field: _Field, table: tables.Episodes, seen: Review | None, folder: str | None
) -> Standing:
    plan, name = field.plan, entrant.name
    known: dict[str, Any] = {key: getattr(entrant, key) for key in ("source", "learned_from", "varied")}
    if seen is None:
        failure = field.failures[name][min(field.failures[name])]
        message = failure.message
        if failure.kind == "hung":
            message = (
                f"It hung, and was stopped. If it is only slow, raise --timeout from {plan.timeout_s:g} s."
            )
        return Standing(status="failed", error=message, traceback=failure.details or None, **known)
    if verdict := seen.verdict:
        known |= {
            "judge_auc": verdict.auc,
            "judge_auc_interval": verdict.auc_interval,
            "tells": verdict.tells,
            "mean_distance": verdict.mean_distance,
            "copy_share": verdict.copy_share,
            "feature_distances": {feature.name: feature.distance for feature in verdict.features},
        }
    measured = {
        condition: tables.estimates(table[name, condition], plan.seed) for condition in plan.conditions
    }
    played = field.played[name].values()
    decision_s = sum(batch.thinking_s for batch in played) / sum(batch.decisions for batch in played)
    return Standing(
        success_rate=measured[PLAIN]["success"].value,
        metrics=measured.pop(PLAIN),
        robustness=measured,
        decision_us=1e6 * decision_s,
        compute_ms_per_s=1e3 * decision_s / (field.played[name][0].step_ticks * TICK_S),
        recordings=folder,
        warnings=seen.warnings,
        **known,
    )


def _folder_names(names: Sequence[str]) -> dict[str, str]:
    folders: dict[str, str] = {}
    for name in names:
        folder = "recordings/" + (re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:80] or "policy")
        while folder in folders.values():
            folder += "+"
        folders[name] = folder
    return folders

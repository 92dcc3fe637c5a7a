"""Running a comparison, from the policies' names to the folder of results."""

import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike, load_arena
from vrena_env.arena.physics import TICK_S
from vrena_env.games.flag_run.batch import TIME_LIMIT_S
from vrena_env.recording.loading import RecordingsLike, arena_of, load_recordings
from vrena_env.recording.match import MatchRun
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, check_folder, contents, writing_folder
from vrena_env.storage.progress import Progress, silent
from vrena_evaluation.comparing import tables
from vrena_evaluation.comparing.disturbances import PLAIN
from vrena_evaluation.comparing.entrants import enter
from vrena_evaluation.comparing.field import Field
from vrena_evaluation.comparing.plan import Plan
from vrena_evaluation.comparing.results import RESULTS_FILE, VERSION, Comparison, Standing, ranked
from vrena_evaluation.comparing.shelf import UNFINISHED
from vrena_evaluation.comparing.sweeps import Sweep, listed_values, variants_of
from vrena_evaluation.comparing.trainer import Trainer
from vrena_evaluation.jobs.entrants import Entrant, listed, own_arena
from vrena_evaluation.jobs.workers import Workers
from vrena_evaluation.judging.corpus import Corpus, load_reference
from vrena_evaluation.judging.windows import common_sampling
from vrena_evaluation.reporting.comparison_report import comparison_html
from vrena_evaluation.reporting.reviews import Review
from vrena_evaluation.results import REPORT_FILE, check_kept, versions, write_results
from vrena_policies.catalogue import PolicyLike


def compare(
    policies: PolicyLike | Iterable[PolicyLike],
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
    force: bool = False,
    progress: Progress = silent,
) -> Comparison:
    """Play policies on the same seeds, and write the episodes, the statistics and a report into `out`.

    With `reference`, each is also judged against those recordings. Kinds that learn from recordings use
    `train`, or else synthetic ones. `sweep` gives values to try, as in `{"unit_m": [5, 10]}`.
    A policy that raises, returns NaN or takes `timeout_s` over one decision is reported as failed.
    If the call is interrupted, the same call carries on from there.
    """
    out, policies, sweep = Path(out), listed(policies), listed_values(sweep or {})
    if not (out.is_dir() and contents(out) == [out / UNFINISHED]):
        check_folder(out, force=force, marker=RESULTS_FILE)
    arena = load_arena(arena or own_arena(policies) or "contrast")
    plan = Plan(arena, episodes, engine, time_limit_s, timeout_s, robustness, clips, seed)
    variants = variants_of(policies, sweep)
    references = [] if reference is None else load_reference(reference)
    taught = [] if train is None else _training_runs(train, arena)
    check_kept(
        [arena.file, *(each.file for each in variants), *(run.path for run in references + taught)], out
    )
    window_s = _window_s(references) if references else None
    described = tables.describe_reference(references, arena, seed) if references else None

    steps, total = itertools.count(1), len(variants) * (len(plan.batches) + 2) + 1
    with Workers(jobs, cluster) as workers:
        progress(0, total)
        done = lambda: progress(next(steps), total)  # noqa: E731
        entrants = enter(variants, Trainer(arena, taught, seed), arena, timeout_s, done)
        field = Field(plan, entrants, out / UNFINISHED, workers, done)
        field.play()
        reviews, references_review = field.review(references, window_s)

    table, folders = field.episodes(), _folder_names(field.finishers)
    standings = {
        entrant.name: _standing(entrant, field, table, reviews.get(entrant.name), folders.get(entrant.name))
        for entrant in entrants
    }
    comparison = Comparison(
        version=VERSION,
        command=plan.command(policies, sweep, reference, train),
        versions=versions(),
        settings=plan.settings(),
        policies=ranked(standings),
        reference=described,
        tests=tuple(tables.paired_tests(table, seed)),
        robustness_tests=tuple(tables.robustness_tests(table, seed)),
    )
    (out / UNFINISHED).mkdir(parents=True, exist_ok=True)
    with writing_folder(out, marker=UNFINISHED, force=True) as draft:
        tables.write_episodes(table, {entrant.name: entrant.varied for entrant in entrants}, draft)
        for name, folder in folders.items():
            field.shelves[name].copy_recordings(plan.batches, draft / folder)
        page = comparison_html(comparison, reviews, references_review, list(standings))
        (draft / REPORT_FILE).write_text(page, encoding="utf-8")
        write_results(comparison, draft / RESULTS_FILE)
    progress(total, total)
    return comparison


def _training_runs(train: RecordingsLike, arena: Arena) -> list[Recording]:
    runs = load_recordings(train)
    arena_of(runs, arena)
    if life := next((run for run in runs if isinstance(run, MatchRun)), None):
        raise InputError(f"{life.name} is from a match. Train on runs to the flag, or use `vrena match`.")
    return runs


def _window_s(reference: Sequence[Recording]) -> float:
    """One length for all policies, so that their AUCs can be compared."""
    if len(reference) < 2:
        raise InputError(
            f"{reference[0].name} is the only reference recording. The judge learns from some recordings "
            "and tests on others: give two or more."
        )
    return max(common_sampling([Corpus(reference).outlines]).window_s, 1.0)


def _standing(
    entrant: Entrant, field: Field, table: tables.Episodes, seen: Review | None, folder: str | None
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
        **seen.believability(),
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

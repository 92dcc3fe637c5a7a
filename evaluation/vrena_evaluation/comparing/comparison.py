"""Running a comparison, from the policies' names to the folder of results."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike, load_arena
from vrena_env.games.flag_run.batch import TIME_LIMIT_S
from vrena_env.games.flag_run.goals import task_in
from vrena_env.recording.loading import RecordingsLike, arena_of, load_recording, load_recordings
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike
from vrena_env.storage.progress import Progress, silent
from vrena_evaluation.comparing import tables
from vrena_evaluation.comparing.batches import EpisodeBatch, decision_costs
from vrena_evaluation.comparing.disturbances import PLAIN
from vrena_evaluation.comparing.plan import ComparisonPlan
from vrena_evaluation.comparing.results import RESULTS_FILE, VERSION, Comparison, PolicyResult, ranked
from vrena_evaluation.comparing.sweeps import Sweep, Variant, listed_values, variants_of
from vrena_evaluation.comparing.trainer import Trainer
from vrena_evaluation.jobs.workers import Workers
from vrena_evaluation.judging.corpus import Corpus, load_reference
from vrena_evaluation.judging.windows import SHORTEST_WINDOW_S, common_sampling
from vrena_evaluation.measuring.metrics import played_in
from vrena_evaluation.reporting.comparison_report import comparison_html
from vrena_evaluation.reporting.reviews import Review, review
from vrena_evaluation.results import REPORT_FILE, check_kept, versions, write_results
from vrena_evaluation.running.batch_job import Measurements
from vrena_evaluation.running.entrants import PolicyLoader, is_users_code, listed, load_entrants, own_arena
from vrena_evaluation.running.logged_warnings import logged_warnings
from vrena_evaluation.running.resume_cache import ResumeCache, claim_folder
from vrena_evaluation.running.runner import Runner
from vrena_policies.catalogue import PolicyLike, load_policy
from vrena_policies.policy import Policy
from vrena_policies.rollout import task_for

_Played = Mapping[str, Mapping[EpisodeBatch, Measurements]]
"""The batches of each policy that finished, by its name."""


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
    task: str | None = None,
) -> Comparison:
    """Play policies on the same seeds, and write the episodes, the statistics and a report into `out`.

    A policy that raises, returns NaN, crashes or hangs is reported as failed, and the others finish.
    If the call is interrupted, the same call carries on from there.

    Args:
        policies: Built-in names, bots' folders, `module:factory` names or `Policy` objects.
        out: The folder for the results.
        episodes: How many runs each policy plays.
        reference: Recordings to judge each policy against.
        train: Recordings for the kinds that learn from play. By default they learn from synthetic ones.
        sweep: Values to try for options or training settings, as in `{"unit_m": [5, 10]}`.
        robustness: Also play every episode with shoves, and with delayed actions.
        clips: Put a short video of each policy in the report.
        arena: Where they play. By default it is the arena of the first `Policy` object, or else Contrast.
        engine: The physics engine, `numba` or `pybullet`.
        time_limit_s: A run is cut off after this much play.
        timeout_s: A policy that takes this long over one decision has hung.
        seed: The same seed gives the same results.
        jobs: How many local processes to use. By default there is one for each core.
        cluster: The address of a Dask scheduler to use in their place.
        force: Replace an earlier comparison in `out`.
        progress: Called with the work done, and its total.
        task: `flag` to run to the arena's flag, `goal` to run to a drawn goal, or `roam` to travel until time
            is up. By default it is `flag` where the arena has one, and otherwise `roam`.
    """
    policies = listed(policies)
    sweep = listed_values(sweep or {})
    with claim_folder(Path(out), marker=RESULTS_FILE, force=force) as cache:
        with logged_warnings() as input_warnings:
            arena = load_arena(arena or own_arena(policies) or "contrast")
            plan = ComparisonPlan(
                arena,
                task_in(arena, task),
                episodes,
                engine,
                time_limit_s,
                timeout_s,
                robustness,
                clips,
                seed,
            )
            variants = variants_of(policies, sweep, arena)
            reference_runs = [] if reference is None else load_reference(reference)
            training_runs = [] if train is None else _training_runs(train, arena)
        recording_paths = [run.path for run in reference_runs + training_runs]
        check_kept([arena.file, *(each.file for each in variants), *recording_paths], out)
        window_s = _window_s(reference_runs) if reference_runs else None
        reference_summary = tables.describe_reference(reference_runs, plan) if reference_runs else None

        # Each policy is loaded, plays its batches and is reviewed. The last step writes the results.
        total = len(variants) * (plan.batches_per_policy + 2) + 1
        steps = itertools.count(1)

        def done(_: object = None) -> None:
            progress(next(steps), total)

        with Workers(jobs, cluster) as workers:
            progress(0, total)
            trainer = Trainer(arena, training_runs, seed)
            loaders = [_loader(variant, trainer, plan) for variant in variants]
            entrants = load_entrants(loaders, arena, timeout_s, done)
            runner = Runner(entrants, workers, timeout_s)
            measured = runner.play(plan.batches(entrants), cache, done)
            played: dict[str, dict[EpisodeBatch, Measurements]] = defaultdict(dict)
            for batch, measurements in measured.items():
                played[batch.entrants[0].name][batch] = measurements
            reviews = runner.review(_review_jobs(played, cache, plan, reference_runs, window_s), done)

        episode_tables = _episode_tables(played, plan)
        folders = _folder_names(played)
        results = {}
        for entrant in entrants:
            fields: dict[str, Any] = runner.result_fields(entrant) | {"varied": entrant.varied}
            if entrant.name in played:
                fields |= _estimates(entrant.name, episode_tables, plan)
                fields |= decision_costs(list(played[entrant.name].values()))
                fields["recordings"] = folders[entrant.name]
            results[entrant.name] = PolicyResult(**fields)
        comparison = Comparison(
            version=VERSION,
            command=plan.command(policies, sweep, reference, train),
            versions=versions(),
            settings=plan.settings(),
            policies=ranked(results),
            reference=reference_summary,
            tests=tuple(tables.paired_tests(episode_tables, plan.metrics, seed)),
            robustness_tests=tuple(tables.robustness_tests(episode_tables, plan.metrics, seed)),
        )
        with cache.writing_results() as draft:
            tables.write_episodes(episode_tables, {each.name: each.varied for each in entrants}, draft)
            for batch in measured:
                cache.copy_recordings(batch, draft / folders[batch.entrants[0].name])
            page = comparison_html(comparison, reviews, list(results), input_warnings)
            (draft / REPORT_FILE).write_text(page, encoding="utf-8")
            write_results(comparison, draft / RESULTS_FILE)
    progress(total, total)
    return comparison


def _training_runs(train: RecordingsLike, arena: Arena) -> list[Recording]:
    """Load the recordings to train on, and refuse those of matches or of another arena."""
    runs = load_recordings(train)
    arena_of(runs, arena)
    for run in runs:
        if run.match_mode:
            raise InputError(f"{run.name} is from a match. Train on lone runs, or use `vrena match`.")
    return runs


def _window_s(reference: Sequence[Recording]) -> float:
    """The length of the judge's windows. It is the same for all policies, so that their AUCs compare."""
    if len(reference) < 2:
        raise InputError(
            f"{reference[0].name} is the only reference recording. The judge learns from some recordings "
            "and tests on others: give two or more."
        )
    return max(common_sampling([Corpus(reference).outlines]).window_s, SHORTEST_WINDOW_S)


def _loader(variant: Variant, trainer: Trainer, plan: ComparisonPlan) -> PolicyLoader:
    spec = variant.swept_spec
    if spec and is_users_code(spec):  # It is loaded in another process, which has no need of the trainer.
        load = partial(load_policy, spec, plan.arena)
    else:
        load = partial(trainer.policy, variant)
    return PolicyLoader(partial(_load_for_task, load, plan.task), spec, bool(variant.builtin), variant.varied)


def _load_for_task(load: Callable[[], Policy], task: str) -> Policy:
    """Load a policy, and refuse it before any play if it does not know the task."""
    policy = load()
    task_for(policy, task)
    return policy


def _review_jobs(
    played: _Played,
    cache: ResumeCache,
    plan: ComparisonPlan,
    reference: Sequence[Recording],
    window_s: float | None,
) -> Iterator[tuple[str | None, Callable[[], Review]]]:
    """A review of each policy, and one of the reference if it was played in this arena."""
    review_runs = partial(review, arena=plan.arena, clips=plan.clips, seed=plan.seed)
    for name, batches in played.items():
        paths = [path for batch in batches for path in cache.recording_paths(batch)]
        # Without a path, messages name the policy, and not a file that is about to move.
        runs = [replace(load_recording(path), path=None) for path in paths]
        yield name, partial(review_runs, runs, reference=reference, window_s=window_s)
    if reference and played_in(reference, plan.arena):
        yield None, partial(review_runs, reference, reference=None, window_s=None)


def _episode_tables(played: _Played, plan: ComparisonPlan) -> tables.Episodes:
    return {
        (name, condition): tables.episodes_table(
            [measurements for batch, measurements in batches.items() if batch.condition == condition],
            plan.metrics,
        )
        for name, batches in played.items()
        for condition in plan.conditions
    }


def _estimates(name: str, episode_tables: tables.Episodes, plan: ComparisonPlan) -> dict[str, Any]:
    """The fields of a policy's result that follow from its episodes."""
    by_condition = {
        condition: tables.estimates(episode_tables[name, condition], plan.metrics, plan.seed)
        for condition in plan.conditions
    }
    undisturbed = by_condition.pop(PLAIN)
    success_rate = undisturbed["success"].value if "success" in undisturbed else None
    return {"success_rate": success_rate, "metrics": undisturbed, "robustness": by_condition}


def _folder_names(names: Iterable[str]) -> dict[str, str]:
    """A folder for each policy's recordings, with a name that any file system takes."""
    folders: dict[str, str] = {}
    for name in names:
        folder = "recordings/" + (re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:80] or "policy")
        while folder in folders.values():
            folder += "+"
        folders[name] = folder
    return folders

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vrena_cli import console, flags

if TYPE_CHECKING:
    from rich.table import Table

    from vrena_evaluation.comparing.results import Comparison
    from vrena_evaluation.results import Estimate


def command(
    policies: flags.Policies,
    out: Annotated[Path, flags.option("DIR", "The folder for the report, the tables and the recordings.")],
    episodes: Annotated[int, flags.episodes(most=100_000)] = 100,
    reference: flags.Reference = None,
    train: Annotated[
        list[Path] | None,
        flags.option(
            "RECORDINGS", "For the kinds that learn from play. Repeat it for more.", "synthetic ones"
        ),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        flags.option(
            "NAME=A,B",
            "Values to try, such as difficulty=0..3,7..10 or unit_m=5,10,20 or recordings=10,100. "
            "Repeat it for a grid.",
        ),
    ] = None,
    robustness: Annotated[
        bool, flags.switch("--robustness", "Also play with shoves, and with jittered timing.")
    ] = False,
    no_clips: Annotated[
        bool, flags.switch("--no-clips", "Leave the policies' clips out of the report.")
    ] = False,
    arena: flags.Arena = "contrast",
    engine: flags.Engine = "numba",
    time_limit: flags.TimeLimit = 60.0,
    timeout: Annotated[
        float, flags.option("SECONDS", "A policy that takes this long over a decision has hung.", min=0.1)
    ] = 30.0,
    jobs: flags.Jobs = None,
    cluster: flags.Cluster = None,
    seed: flags.Seed = 0,
    force: flags.Force = False,
    as_json: flags.Json = False,
) -> None:
    """Play policies on the same seeds, and write a report on their skill and believability.

    If it is interrupted, the same command carries on from there.

    Example: vrena compare lookup casebased planner --reference runs --out results
    """
    from vrena_evaluation import compare
    from vrena_evaluation.comparing.sweeps import parse_sweep
    from vrena_evaluation.results import REPORT_FILE

    with console.progress_bar("Comparing") as progress:
        comparison = compare(
            policies,
            out,
            episodes=episodes,
            reference=reference or None,
            train=train or None,
            sweep=parse_sweep(sweep or []),
            robustness=robustness,
            clips=not no_clips,
            arena=arena,
            engine=engine,
            time_limit_s=time_limit,
            timeout_s=timeout,
            seed=seed,
            jobs=jobs,
            cluster=cluster,
            force=force,
            progress=progress,
        )
    notes = []
    for name, standing in comparison.policies.items():
        for warning in standing.warnings:
            console.stderr.print(f"Warning: {name}: {warning}", soft_wrap=True)
        if standing.error:
            console.stderr.print(
                f"{name} failed. {standing.error}", standing.traceback or "", sep="\n", soft_wrap=True
            )
            notes.append(f"{name} failed. {standing.error}")
        elif standing.tells:
            notes.append(f"{name}: {standing.tells[0]}")
    if comparison.reference:
        sources = " and ".join(comparison.reference.sources)
        notes.append(f"The reference is {comparison.reference.recordings} {sources} recordings.")
    result = comparison.model_dump(mode="json") | {"out": out, "report": out / REPORT_FILE}
    console.finish(as_json, result, _leaderboard(comparison), *notes, f"The report is {out / REPORT_FILE}")
    if all(standing.error for standing in comparison.policies.values()):
        raise typer.Exit(1)


def _leaderboard(comparison: "Comparison") -> "Table":
    from rich.table import Column, Table

    from vrena_evaluation.results import auc_of

    judged = comparison.reference is not None
    headings = ["Reaches the flag", "Time (s)", *["Judge's AUC"] * judged]
    table = Table(Column("Policy", overflow="fold"), *headings, box=None, caption="With 95% intervals")
    for name, standing in comparison.policies.items():
        cells = [
            "failed" if standing.error else _cell(standing.metrics.get("success"), ".0%"),
            _cell(standing.metrics.get("time_s"), ".1f"),
            _cell(auc_of(standing), ".2f"),
        ]
        table.add_row(name, *cells[: len(headings)])
    return table


def _cell(estimate: "Estimate | None", style: str) -> str:
    if estimate is None:
        return ""
    ends = estimate.interval
    return f"{estimate.value:{style}}" + (f" ({ends.low:{style}}–{ends.high:{style}})" if ends else "")

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vrena_cli import console, parallel

if TYPE_CHECKING:
    from rich.table import Table

    from vrena_evaluation.comparing.results import Comparison, Estimate


def command(
    policies: Annotated[
        list[str],
        typer.Argument(metavar="POLICY...", help="Built-in names, bots' folders or module:factory."),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the report, the tables and the recordings.")],
    episodes: Annotated[int, typer.Option(min=1, max=100_000, help="How many runs each policy plays.")] = 100,
    reference: Annotated[
        list[Path] | None, typer.Option(help="Recordings to judge each policy against. Repeat it for more.")
    ] = None,
    train: Annotated[
        list[Path] | None,
        typer.Option(help="Recordings for the kinds that learn from some.", show_default="synthetic ones"),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B",
            help="Values to try, such as difficulty=0..3,7..10 or unit_m=5,10,20 or recordings=10,100. "
            "Repeat it for a grid.",
        ),
    ] = None,
    robustness: Annotated[
        bool, typer.Option("--robustness", help="Also play with shoves, and with jittered timing.")
    ] = False,
    clips: Annotated[bool, typer.Option(help="Put a clip of each policy in the report.")] = True,
    arena: console.Arena = "contrast",
    engine: console.Engine = "numba",
    time_limit: console.TimeLimit = 60.0,
    timeout: Annotated[
        float, typer.Option(min=0.1, help="A policy that takes this many seconds over a decision has hung.")
    ] = 30.0,
    jobs: parallel.Jobs = None,
    cluster: parallel.Cluster = None,
    seed: console.Seed = 0,
    force: console.Force = False,
    as_json: console.Json = False,
) -> None:
    """Play policies on the same seeds, and write a report on their skill and believability.

    If it is interrupted, the same command carries on from there.

    Example: vrena compare lookup casebased planner --reference runs --out results
    """
    from vrena_evaluation.comparing.comparison import compare
    from vrena_evaluation.comparing.results import REPORT_FILE
    from vrena_evaluation.comparing.sweeps import parse_sweep

    with console.progress_bar("Comparing") as progress:
        comparison = compare(
            policies,
            out,
            episodes=episodes,
            reference=reference or None,
            train=train or None,
            sweep=parse_sweep(sweep or []),
            robustness=robustness,
            clips=clips,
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

    from vrena_evaluation.comparing.results import Estimate

    judged = comparison.reference is not None
    headings = ["Reaches the flag", "Time (s)", *["Judge's AUC"] * judged]
    table = Table(Column("Policy", overflow="fold"), *headings, box=None, caption="With 95% intervals")
    for name, standing in comparison.policies.items():
        auc = standing.judge_auc
        cells = [
            "failed" if standing.error else _cell(standing.metrics.get("success"), ".0%"),
            _cell(standing.metrics.get("time_s"), ".1f"),
            _cell(None if auc is None else Estimate(value=auc, interval=standing.judge_auc_interval), ".2f"),
        ]
        table.add_row(name, *cells[: len(headings)])
    return table


def _cell(estimate: "Estimate | None", style: str) -> str:
    if estimate is None:
        return ""
    ends = estimate.interval
    return f"{estimate.value:{style}}" + (f" ({ends.low:{style}}–{ends.high:{style}})" if ends else "")

from pathlib import Path
from typing import Annotated

from vrena_cli import console, flags


def command(
    policies: flags.Policies,
    mode: Annotated[str, flags.mode()] = "ctf",
    matches: Annotated[int, flags.option("N", "For each pair of fighters, half from either side.")] = 20,
    players: Annotated[int | None, flags.players("4 in ctf, 2 in a deathmatch")] = None,
    arena: Annotated[str | None, flags.arena("contrast in ctf, foundry in a deathmatch")] = None,
    score_limit: flags.ScoreLimit = None,
    time_limit: flags.TimeLimit = 180.0,
    out: Annotated[Path | None, flags.option("DIR", "A folder for the results and the recordings.")] = None,
    recorded: Annotated[
        int | None,
        flags.option("N", "How many of each pair's matches --out keeps.", "2, or 10 with --reference", min=0),
    ] = None,
    reference: flags.Reference = None,
    engine: flags.Engine = "numba",
    jobs: flags.Jobs = None,
    cluster: flags.Cluster = None,
    seed: flags.Seed = 0,
    force: flags.Force = False,
    as_json: flags.Json = False,
) -> None:
    """Run a tournament, and rate the fighters.

    A single fighter plays itself. With --reference and --out, a report judges each against those matches.

    Example: vrena match duellist@skill=expert duellist@skill=novice random --mode deathmatch --out cup
    """
    from rich.table import Column, Table
    from rich.text import Text

    from vrena_evaluation import run_tournament
    from vrena_evaluation.results import REPORT_FILE

    with console.progress_bar("Playing") as progress:
        tournament = run_tournament(
            policies,
            mode=mode,
            matches=matches,
            players=players,
            arena=arena,
            engine=engine,
            time_limit_s=time_limit,
            score_limit=score_limit,
            seed=seed,
            out=out,
            recorded=recorded,
            reference=reference or None,
            force=force,
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
    figures = "Rating", "95% interval", "Won", "Drawn", "Lost", "Kills", "Deaths"
    columns = (Column(name, justify="right", no_wrap=True) for name in [*figures, *["AUC"] * bool(reference)])
    table = Table(Column("Fighter", overflow="fold"), *columns, box=None, pad_edge=False)
    for name, each in tournament.policies.items():
        interval = " to ".join(f"{end:.0f}" for end in each.rating_interval)
        counts = each.wins, each.draws, each.losses, each.kills, each.deaths
        judged = ["–" if each.judge_auc is None else f"{each.judge_auc:.2f}"] if reference else []
        table.add_row(Text(name), f"{each.rating:.0f}", interval, *map(str, counts), *judged)
        for warning in each.warnings:
            console.stderr.print(Text(f"Warning: {name}: {warning}"), soft_wrap=True)
    wins, settings, report = (
        tournament.side_wins,
        tournament.settings,
        out / REPORT_FILE if out and reference else None,
    )
    sides = ("Blue", "red") if settings["mode"] == "ctf" else ("Even slots", "odd ones")
    console.finish(
        as_json,
        tournament.model_dump(mode="json") | {"out": out, "report": report},
        table,
        f"{tournament.matches} matches of {settings['mode']} in {settings['arena']}. "
        f"{sides[0]} won {wins.first}, {sides[1]} {wins.second}, and {wins.draws} were drawn.",
        *([f"Saved the results in {out}."] if out else []),
        *([f"The report is {report}."] if report else []),
    )

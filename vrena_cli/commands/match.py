from pathlib import Path
from typing import Annotated

import typer

from vrena_cli import console, parallel


def command(
    policies: Annotated[
        list[str],
        typer.Argument(
            help="Fighters: duellist, random, a bot's folder, or module:factory. One plays itself."
        ),
    ],
    mode: Annotated[str, typer.Option(help="ctf or deathmatch.")] = "ctf",
    matches: Annotated[int, typer.Option(help="For each pair of fighters, half from either side.")] = 20,
    players: Annotated[
        int | None,
        typer.Option(help="In each match, from 2 to 8.", show_default="4 in ctf, 2 in a deathmatch"),
    ] = None,
    arena: Annotated[
        str | None,
        typer.Option(
            help="A built-in arena, or a level's file.", show_default="contrast in ctf, else foundry"
        ),
    ] = None,
    score_limit: Annotated[
        int | None, typer.Option(help="The score that wins.", show_default="3 in ctf, 10 in a deathmatch")
    ] = None,
    time_limit: Annotated[
        float, typer.Option(min=0.1, max=3600, help="The seconds that a match may last.")
    ] = 180.0,
    out: Annotated[Path | None, typer.Option(help="A folder for the results and the recordings.")] = None,
    recordings: Annotated[
        int | None,
        typer.Option(
            min=0,
            help="How many of each pair's matches --out keeps.",
            show_default="2, or 10 with --reference",
        ),
    ] = None,
    reference: Annotated[
        list[Path] | None,
        typer.Option(
            help="Matches to judge each fighter against, for a report in --out. Repeat it for more."
        ),
    ] = None,
    engine: console.Engine = "numba",
    seed: console.Seed = 0,
    jobs: parallel.Jobs = None,
    cluster: parallel.Cluster = None,
    force: console.Force = False,
    as_json: console.Json = False,
) -> None:
    """Run a tournament, and rate the fighters.

    Example: vrena match duellist@skill=expert duellist@skill=novice random --mode deathmatch --out cup
    """
    from rich.table import Column, Table
    from rich.text import Text

    from vrena_evaluation.tournaments.tournament import run_tournament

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
            recorded=recordings,
            reference=reference,
            force=force,
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
    figures = "Rating", "95% interval", "Won", "Drawn", "Lost", "Kills", "Deaths"
    summary = tournament.summary()
    columns = (Column(name, justify="right", no_wrap=True) for name in [*figures, *["AUC"] * bool(reference)])
    table = Table(Column("Fighter", overflow="fold"), *columns, box=None, pad_edge=False)
    for name, each in tournament.standings.items():
        interval = " to ".join(f"{end:.0f}" for end in each.rating_interval)
        counts = each.wins, each.draws, each.losses, each.kills, each.deaths
        auc = summary["policies"][name].get("judge_auc")
        judged = ["–" if auc is None else f"{auc:.2f}"] if reference else []
        table.add_row(Text(name), f"{each.rating:.0f}", interval, *map(str, counts), *judged)
    for name, review in tournament.reviews.items():
        for warning in review.warnings:
            console.stderr.print(Text(f"Warning: {name}: {warning}"), soft_wrap=True)
    wins, sides = (
        summary["side_wins"],
        ("Blue", "red") if summary["mode"] == "ctf" else ("Even slots", "odd ones"),
    )
    console.finish(
        as_json,
        summary | {"out": out},
        table,
        f"{summary['matches']} matches of {summary['mode']} in {summary['arena']}. "
        f"{sides[0]} won {wins['first']}, {sides[1]} {wins['second']}, and {wins['draws']} were drawn.",
        *([f"Saved the results in {out}."] if out else []),
        *([f"The report is {out / 'report.html'}."] if out and reference else []),
    )

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from vrena_cli import console, entrants, flags

if TYPE_CHECKING:
    from rich.table import Table

    from vrena_evaluation.tournaments.results import Tournament


def command(
    policies: flags.Policies,
    mode: Annotated[str, flags.mode()] = "ctf",
    matches: Annotated[int, flags.option("N", "For each pair of fighters, half from either side.")] = 20,
    players: Annotated[int | None, flags.players("4 in ctf, 2 in a deathmatch")] = None,
    arena: Annotated[str | None, flags.arena("contrast in ctf, foundry in a deathmatch")] = None,
    score_limit: flags.ScoreLimit = None,
    time_limit: flags.TimeLimit = 180.0,
    timeout: entrants.Timeout = 30.0,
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
    If it is interrupted, the same command with the same --out carries on from there.

    Example: vrena match duellist@skill=expert duellist@skill=novice random --mode deathmatch --out cup
    """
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
            timeout_s=timeout,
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
    entrants.print_problems(tournament.policies)
    notes = [_summary(tournament), *entrants.failure_notes(tournament.policies)]
    report = out / REPORT_FILE if out and reference else None
    if out:
        notes.append(f"Saved the results in {out}.")
    if report:
        notes.append(f"The report is {report}.")
    result = tournament.model_dump(mode="json") | {"out": out, "report": report}
    console.finish(as_json, result, _leaderboard(tournament, judged=bool(reference)), *notes)
    entrants.exit_if_all_failed(tournament.policies)


def _leaderboard(tournament: "Tournament", *, judged: bool) -> "Table":
    from rich.table import Column, Table

    headings = ["Rating", "95% interval", "Won", "Drawn", "Lost", "Kills", "Deaths"]
    if judged:
        headings.append("AUC")
    columns = [Column(heading, justify="right", no_wrap=True) for heading in headings]
    table = Table(Column("Fighter", overflow="fold"), *columns, box=None, pad_edge=False)
    for name, each in tournament.policies.items():
        if each.rating is None or each.rating_interval is None:
            table.add_row(name, "failed" if each.error else "–")
            continue
        cells = [f"{each.rating:.0f}", f"{each.rating_interval.low:.0f} to {each.rating_interval.high:.0f}"]
        cells += map(str, (each.wins, each.draws, each.losses, each.kills, each.deaths))
        if judged:
            cells.append("–" if each.judge_auc is None else f"{each.judge_auc:.2f}")
        table.add_row(name, *cells)
    return table


def _summary(tournament: "Tournament") -> str:
    settings = tournament.settings
    wins = tournament.side_wins
    first, second = ("Blue", "red") if settings["mode"] == "ctf" else ("Even slots", "odd ones")
    return (
        f"{tournament.matches} matches of {settings['mode']} in {settings['arena']}. "
        f"{first} won {wins.first}, {second} {wins.second}, and {wins.draws} were drawn."
    )

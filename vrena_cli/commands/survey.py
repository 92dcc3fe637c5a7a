"""`vrena survey`: plan, build, host and tally a study."""

import os
import re
import shlex
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import vrena_survey
from vrena_cli import console, flags

if TYPE_CHECKING:
    from rich.console import RenderableType

    from vrena_survey.tally.results import Tally

command = typer.Typer(
    help="Ask people which players are human: plan, build, host and tally a blind study.\n\n"
    "Example: vrena survey build people/ runs/ --out study"
)

Study = Annotated[Path, flags.argument("STUDY", "A study's folder.")]
Database = Annotated[
    str | None,
    flags.option(
        "URL",
        "A PostgreSQL URL or an SQLite file. VRENA_SURVEY_DATABASE sets it too.",
        "the study's answers.sqlite",
    ),
]
ClipsPerRespondent = Annotated[
    int | None, flags.option("N", "How many clips of each condition a respondent sees.", "all", min=1)
]
Design = Annotated[
    Literal["thesis", "paired", "aspects"] | None,
    flags.option("DESIGN", "thesis, paired or aspects.", "thesis", case_sensitive=False),
]
Margin = Annotated[
    float | None, flags.option("AUC", "An AUC within this of 0.5 counts as equivalent.", "0.1")
]


def _clips(default: str | None = None) -> Any:
    return flags.option("N", "Clips in each condition.", default)


@command.command()
def build(
    context: typer.Context,
    out: Annotated[Path, flags.option("STUDY", "The folder to make.")],
    sources: Annotated[
        list[Path] | None,
        flags.argument(
            "PATH", "A TOML file. Or recordings, which make a condition of people and one for each policy."
        ),
    ] = None,
    condition: Annotated[
        list[str] | None, flags.option("NAME=PATH", "A condition's recordings. Repeat it for more.")
    ] = None,
    videos: Annotated[
        list[str] | None,
        flags.option(
            "NAME:TRUTH=PATH",
            "A condition's ready-made videos. TRUTH is human, bot or synthetic. Repeat it for more.",
        ),
    ] = None,
    design: Design = None,
    title: Annotated[str | None, flags.option("TEXT", "What respondents see at the top.")] = None,
    clips: Annotated[int | None, _clips("up to 10")] = None,
    clips_per_respondent: ClipsPerRespondent = None,
    examples: Annotated[int | None, flags.option("N", "Example videos.", "2 in the thesis design")] = None,
    margin: Margin = None,
    consent_file: Annotated[Path | None, flags.option("FILE", "A text file with your consent text.")] = None,
    attention_checks: Annotated[int | None, flags.option("N", "Checks for each respondent.", "0")] = None,
    completion_code: Annotated[
        str | None, flags.option("TEXT", "Shown at the end, as Prolific expects.")
    ] = None,
    match_lengths: Annotated[
        bool | None, flags.switch("--match-lengths", "Cut every clip to the shortest.")
    ] = None,
    max_seconds: Annotated[float | None, flags.max_seconds("30")] = None,
    arena: flags.ArenaOfRecordings = None,
    camera: Annotated[str | None, flags.camera("monitor, or chase for matches")] = None,
    size: Annotated[str | None, flags.size("1280x720")] = None,
    fps: Annotated[float | None, flags.fps("30")] = None,
    no_zoom: flags.NoZoom = False,
    report: Annotated[
        Path | None, flags.option("FILE", "A comparison's report.html, for the results page.")
    ] = None,
    jobs: flags.Jobs = None,
    seed: Annotated[int | None, flags.seed("0")] = None,
    force: flags.Force = False,
    as_json: flags.Json = False,
) -> None:
    """Film clips into a blind study. Flags win over the TOML file.

    Example: vrena survey build people/ runs/lookup/ --clips 10 --out study
    """
    from vrena_survey.study import REHEARSAL

    apart = {"out", "sources", "condition", "videos", "no_zoom", "force", "as_json"}
    settings = {
        name: value for name, value in context.params.items() if name not in apart and value is not None
    }
    if no_zoom:
        settings["zoom"] = False
    files = [path for path in sources or [] if path.suffix.lower() == ".toml"]
    if len(files) > 1:
        raise typer.BadParameter("give one TOML file.")
    if recordings := [path for path in sources or [] if path not in files]:
        settings["recordings"] = recordings
    conditions = _conditions(condition or [], videos or [])
    with console.progress_bar("Filming the clips") as progress:
        study = vrena_survey.build_study(
            out, conditions, file=next(iter(files), None), force=force, progress=progress, **settings
        )
    counts = Counter(clip.policy for clip in study.key.clips.values())
    console.finish(
        as_json,
        {
            "study": out,
            "design": study.form.design,
            "clips": counts.total(),
            "conditions": counts,
            "rehearsal": study.form.rehearsal,
            "warnings": study.key.warnings,
        },
        f"Built {out}, with these clips: {', '.join(f'{name} {count}' for name, count in counts.items())}.",
        *([REHEARSAL] if study.form.rehearsal else []),
        f"Host it with: vrena survey serve {shlex.quote(str(out))}",
    )


@command.command()
def serve(
    study: Study,
    host: flags.Host = "127.0.0.1",
    port: flags.Port = 8501,
    database: Database = None,
    as_json: flags.Json = False,
) -> None:
    """Host a study until Ctrl+C.

    Example: vrena survey serve study --port 8501
    """
    from vrena_survey.hosting.secret import SECRET_VARIABLE
    from vrena_survey.study import SECRET_FILE

    def announce(url: str) -> None:
        secret = SECRET_VARIABLE if os.environ.get(SECRET_VARIABLE) else study / SECRET_FILE
        lines = f"Survey:  {url}", f"Results: {url}?results (the secret is in {secret})"
        console.finish(as_json, {"url": url, "results": f"{url}?results"}, *lines)

    vrena_survey.serve_study(study, host=host, port=port, database=database, on_ready=announce)


@command.command()
def tally(
    source: Annotated[
        Path, flags.argument("PATH", "A study's folder, or a CSV or XLSX file of answers from elsewhere.")
    ],
    key: Annotated[Path | None, flags.option("FILE", "For a file: a table of clip,truth,policy.")] = None,
    scale: Annotated[
        str | None, flags.option("LABELS", 'For a file: its labels in order, as "most bot,…,most human".')
    ] = None,
    margin: Margin = None,
    keep_unfinished: Annotated[
        bool | None,
        typer.Option(
            "--keep-unfinished/--drop-unfinished",
            help="Whether those who stopped early count.",
            show_default="keep in a study, drop in a file",
        ),
    ] = None,
    keep_inattentive: Annotated[
        bool, flags.switch("--keep-inattentive", "Count those who missed an attention check.")
    ] = False,
    out: Annotated[Path | None, flags.option("FILE", "Also write a standalone HTML report here.")] = None,
    database: Database = None,
    force: flags.Force = False,
    as_json: flags.Json = False,
) -> None:
    """Count the guesses, and give each policy a verdict.

    --key, --scale and --margin are for a file. A study's were fixed when it was built.

    Example: vrena survey tally answers.xlsx --key key.csv --out results.html
    """
    from vrena_env.errors import InputError
    from vrena_survey.tally.report import write_report

    given: dict[str, Any] = {"scale": scale, "margin": margin, "keep_unfinished": keep_unfinished}
    given = {name: value for name, value in given.items() if value is not None}
    if source.is_file():
        if key is None:
            raise InputError(f"{source} is a file, so it needs --key: a table of clip,truth,policy.")
        result = vrena_survey.tally_file(source, key, **given)
    elif not source.exists():
        raise InputError(f"{source}: no such file or folder. Check the path.")
    elif key or scale or margin is not None:
        raise InputError(
            f"{source}: a study's key, scale and margin were fixed when it was built. Leave those flags off."
        )
    else:
        result = vrena_survey.tally_study(
            source, database=database, keep_inattentive=keep_inattentive, **given
        )
    if out:
        write_report(result, out, force=force)
    console.finish(
        as_json, result.as_json() | {"report": out}, *_described(result), *([f"Wrote {out}"] if out else [])
    )
    for note in result.notes:
        console.stderr.print(f"Note: {note}", soft_wrap=True)


@command.command()
def export(
    study: Study,
    out: Annotated[Path | None, flags.option("FILE", "A .csv or .xlsx file.", "STUDY/answers.csv")] = None,
    database: Database = None,
    force: flags.Force = False,
    as_json: flags.Json = False,
) -> None:
    """Write every answer as a tidy table.

    Example: vrena survey export study --out answers.xlsx
    """
    out = out or study / "answers.csv"
    rows = vrena_survey.export_study(study, out, database=database, force=force)
    console.finish(as_json, {"out": out, "rows": rows}, f"Wrote {rows} rows to {out}")


@command.command()
def delete(
    study: Study,
    respondent: Annotated[
        str, flags.argument("RESPONDENT", "The code on their last page, or their Prolific id.")
    ],
    database: Database = None,
    as_json: flags.Json = False,
) -> None:
    """Erase a respondent and all their answers.

    Example: vrena survey delete study 3f9a1c0b7d2e4a68
    """
    vrena_survey.delete_respondent(study, respondent, database=database)
    console.finish(as_json, {"deleted": respondent}, "Deleted the respondent and all their answers.")


@command.command()
def plan(
    clips: Annotated[int, _clips()] = 20,
    clips_per_respondent: ClipsPerRespondent = None,
    human_players: Annotated[
        int | None, flags.option("N", "How many people play in the human clips.", "one for each clip", min=1)
    ] = None,
    design: Design = None,
    margin: Margin = None,
    auc: Annotated[float, flags.option("AUC", "The true AUC of a policy that should be told apart.")] = 0.7,
    power: Annotated[float, flags.option("SHARE", "The chance of a verdict that you want.")] = 0.8,
    clip_spread: Annotated[
        float, flags.option("SHARE", "The share of a rating's variance that is due to its clip.")
    ] = 0.1,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Say how many respondents a study needs.

    Example: vrena survey plan --clips 20 --margin 0.1
    """
    from vrena_survey.study import DEFAULT_MARGIN
    from vrena_survey.tally.planner import MOST_RESPONDENTS

    margin = DEFAULT_MARGIN if margin is None else margin
    apart, equivalent = vrena_survey.plan_study(
        clips=clips,
        clips_per_respondent=clips_per_respondent,
        players=human_players,
        paired=design == "paired",
        margin=margin,
        auc=auc,
        power=power,
        clip_spread=clip_spread,
        seed=seed,
    )
    aims = [
        (apart, f"To tell apart a policy whose true AUC is {auc:g}"),
        (equivalent, f"To show that a perfect policy is equivalent within {margin:g}"),
    ]
    lines = [
        f"{aim}: {need.respondents} respondents, with a chance of {need.power:.0%}."
        if need.respondents
        else f"{aim}: add clips or players, as {MOST_RESPONDENTS} respondents give only {need.power:.0%}."
        for need, aim in aims
    ]
    console.finish(as_json, {"told_apart": asdict(apart), "equivalent": asdict(equivalent)}, *lines)


def _conditions(recordings: list[str], videos: list[str]) -> dict[str, dict[str, Any]]:
    conditions: dict[str, dict[str, Any]] = {}
    for kind, given, pattern, form in [
        ("recordings", recordings, r"([^=]+)()=(.+)", "--condition people=recordings/people"),
        ("videos", videos, r"([^=]+):([^=:]+)=(.+)", "--videos people:human=videos/people"),
    ]:
        for flag in given:
            if not (match := re.fullmatch(pattern, flag)):
                raise typer.BadParameter(f"{flag!r} should look like: {form}")
            name, truth, path = match.groups()
            entry = conditions.setdefault(name, {"truth": truth or None})
            if truth and entry["truth"] != truth:
                raise typer.BadParameter(f"{name!r} is given as two kinds of condition. Rename one.")
            entry.setdefault(kind, []).append(Path(path).expanduser())
    return conditions


def _described(result: "Tally") -> "list[RenderableType]":
    from rich import box
    from rich.table import Column, Table
    from rich.text import Text

    from vrena_survey.study import REHEARSAL
    from vrena_survey.tally import tables

    parts: list[RenderableType] = [REHEARSAL] if result.rehearsal else []
    parts.append(tables.headline(result))
    shown = [
        *map(tables.background, result.background.values()),
        *([tables.guesses(result)] if len(result.clips) <= 40 else []),
        tables.confidence(result),
        *(tables.verdicts(result, question) for question in result.questions if question != "humanness"),
        tables.verdicts(result),
    ]
    for each in shown if result.answers else []:
        columns = [
            Column(name, justify="right" if at else "left", overflow="fold")
            for at, name in enumerate(each.header)
        ]
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for row in each.rows:
            table.add_row(*row)
        parts += ["", each.title, table, *([Text(each.caption)] if each.caption else [])]
    return parts

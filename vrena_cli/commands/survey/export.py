from pathlib import Path
from typing import Annotated

import vrena_survey
from vrena_cli import console, flags
from vrena_cli.commands.survey import study_flags


def command(
    study: study_flags.Study,
    out: Annotated[Path | None, flags.option("FILE", "A .csv or .xlsx file.", "STUDY/answers.csv")] = None,
    database: study_flags.Database = None,
    force: flags.Force = False,
    as_json: flags.Json = False,
) -> None:
    """Write every answer as a tidy table.

    Example: vrena survey export study --out answers.xlsx
    """
    out = out or study / "answers.csv"
    rows = vrena_survey.export_study(study, out, database=database, force=force)
    console.finish(as_json, {"out": out, "rows": rows}, f"Wrote {rows} rows to {out}")

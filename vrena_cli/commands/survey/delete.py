from typing import Annotated

import vrena_survey
from vrena_cli import console, flags
from vrena_cli.commands.survey import study_flags


def command(
    study: study_flags.Study,
    respondent: Annotated[
        str, flags.argument("RESPONDENT", "The code on their pages, or their Prolific id.")
    ],
    database: study_flags.Database = None,
    as_json: flags.Json = False,
) -> None:
    """Erase a respondent and all their answers.

    Example: vrena survey delete study 3f9a1c0b7d2e4a68
    """
    vrena_survey.delete_respondent(study, respondent, database=database)
    console.finish(as_json, {"deleted": respondent}, "Deleted the respondent and all their answers.")

import os

import vrena_survey
from vrena_cli import console, flags
from vrena_cli.commands.survey import study_flags


def command(
    study: study_flags.Study,
    host: flags.Host = "127.0.0.1",
    port: flags.Port = 8501,
    database: study_flags.Database = None,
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

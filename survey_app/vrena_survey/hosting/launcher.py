"""Streamlit's settings for a survey, and the files with which a Streamlit host starts one."""

from pathlib import Path
from typing import Any

import tomli_w

from vrena_survey.study import ANSWERS_FILE, SECRET_FILE

STREAMLIT_SETTINGS: dict[str, dict[str, Any]] = {
    "browser": {"gatherUsageStats": False},
    "client": {"showErrorDetails": "none", "showErrorLinks": "false", "toolbarMode": "minimal"},
    "runner": {
        # A full garbage collection after every run of the script costs several times what the run does.
        "postScriptGC": False,
        # Otherwise each message that is sent again starts another thread, and a busy server falls over.
        "fastReruns": False,
    },
    "server": {"headless": True, "fileWatcherType": "none", "maxUploadSize": 1},
    "theme": {"base": "light", "primaryColor": "#1f62b4"},
}

_SCRIPT = '''"""For Streamlit Community Cloud. On a machine of your own, use `vrena survey serve`."""

from pathlib import Path

from vrena_survey import run_app

run_app(Path(__file__).parent)
'''


def write_launcher(folder: Path) -> None:
    """Make a study's folder a Streamlit app that is ready to commit to a repository."""
    settings = STREAMLIT_SETTINGS | {"server": STREAMLIT_SETTINGS["server"] | {"enableStaticServing": True}}
    (folder / ".streamlit").mkdir()
    (folder / ".streamlit" / "config.toml").write_text(tomli_w.dumps(settings))
    (folder / "streamlit_app.py").write_text(_SCRIPT)
    (folder / ".gitignore").write_text(
        f"{SECRET_FILE}\n{ANSWERS_FILE}*\nanswers.*\n.streamlit/secrets.toml\n"
    )

"""Serving one study from this machine."""

from collections.abc import Callable
from contextlib import suppress

import streamlit as st
import uvicorn
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from streamlit.web.bootstrap import load_config_options

from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike
from vrena_survey.database import chosen_database
from vrena_survey.hosting.app import show
from vrena_survey.hosting.launcher import STREAMLIT_SETTINGS
from vrena_survey.hosting.listener import authority, listen
from vrena_survey.hosting.secret import read_secret
from vrena_survey.respondents import open_store
from vrena_survey.study import ELSEWHERE_FILE, VIDEO_FOLDER, Study, load_study

_MOST_MESSAGE_BYTES = 1 << 20


def serve_study(
    study: PathLike,
    *,
    host: str = "127.0.0.1",
    port: int = 8501,
    database: PathLike | None = None,
    on_ready: Callable[[str], None] = print,
) -> None:
    """Serve until interrupted. `on_ready` gets the survey's address. Port 0 takes any free port."""
    served = _servable(study)
    with listen(host, port) as listener, open_store(served, database) as store:
        if chosen_database(database):
            with suppress(OSError):  # the folder may be read-only
                (served.folder / ELSEWHERE_FILE).touch()
        load_config_options(
            {
                f"{part}.{name}": value
                for part, options in STREAMLIT_SETTINGS.items()
                for name, value in options.items()
            }
        )

        def script() -> None:
            show(served, store)

        # Clips stream from the disk, at the address that Streamlit's own static serving would give them.
        videos = Mount(f"/app/{VIDEO_FOLDER}", StaticFiles(directory=served.folder / VIDEO_FOLDER))
        settings = uvicorn.Config(
            st.App(script, routes=[videos]),
            # Uvicorn's access log, and its lines below a warning, would hold each respondent's IP address.
            access_log=False,
            log_level="warning",
            ws_max_size=_MOST_MESSAGE_BYTES,
            timeout_graceful_shutdown=3,
        )
        on_ready(f"http://{authority(host, listener.getsockname()[1])}/")
        with suppress(KeyboardInterrupt):
            uvicorn.Server(settings).run([listener])


def _servable(folder: PathLike) -> Study:
    study = load_study(folder)
    if study.form.live:
        raise InputError(
            f"{folder} is a live test, which has no videos. Serve it with `vrena play --turing-test`."
        )
    read_secret(study.folder)
    for clip in study.form.durations_s:
        if not study.video(clip).is_file():
            raise InputError(f"{study.video(clip)}: this clip is missing. Copy the whole study folder again.")
    return study

"""The Streamlit script: one page, which shows the survey, or with `?results` the results."""

import logging
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import streamlit as st

from vrena_env.storage.files import PathLike
from vrena_survey.database import DATABASE_VARIABLE, chosen_database
from vrena_survey.hosting.interview import TOKEN, Interview
from vrena_survey.respondents import open_store
from vrena_survey.store import Store, StoreError
from vrena_survey.study import Study, load_study

_STYLE = """<style>
header[data-testid="stHeader"] { display: none }
[data-testid="stMainBlockContainer"] { padding: 1rem 1rem 3rem }
[data-stale="true"] { opacity: 1 !important }
</style>"""


def run_app(study: PathLike) -> None:
    """The whole script for a host that runs `streamlit run` itself, such as Streamlit Community Cloud."""
    if not chosen_database():
        st.error(
            f"Set {DATABASE_VARIABLE} among the app's secrets. This host may erase local files at any time."
        )
        return
    show(*_opened(Path(study).resolve()))


def show(study: Study, store: Store) -> None:
    st.set_page_config(page_title=study.form.title, layout="wide")
    st.html(_STYLE)
    if "results" in st.query_params:
        from vrena_survey.hosting.results_page import show_results

        show_results(study, store)
    else:
        _show_survey(study, store)


@st.cache_resource(show_spinner=False)
def _opened(folder: Path) -> tuple[Study, Store]:
    study = load_study(folder)
    return study, open_store(study)


@cache
def _sources() -> dict[str, Any]:
    css, js = ((files(__package__) / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    return {"html": '<div id="page"></div>', "css": css, "js": js}


def _show_survey(study: Study, store: Store) -> None:
    state = st.session_state
    interview = Interview(study, store, st.query_params.to_dict())
    reply = state.pop("reply", None)
    try:
        problem = None if reply is None else interview.receive(reply)
        state["page"] = interview.page()
    except StoreError as error:
        logging.getLogger("vrena").error("%s", error)
        problem = "The survey cannot reach its database just now. Please try again in a minute."
        if "page" not in state:
            st.error(problem)
            return
    # The token enters the address only after consent, so a link that is copied from the first page is clean.
    if interview.token and interview.token != st.query_params.get(TOKEN):
        st.query_params[TOKEN] = interview.token
    attempt = reply.get("attempt") if isinstance(reply, dict) else None
    page = state["page"] | {"problem": problem and {"text": problem, "attempt": attempt}}

    def take_reply() -> None:
        state["reply"] = state["survey"].get("reply")

    st.components.v2.component("vrena_survey", **_sources())(
        key="survey", data=page, on_reply_change=take_reply
    )

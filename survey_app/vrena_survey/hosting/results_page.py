"""The researcher's page. Nothing is read from the key or the store until the secret is given."""

import tempfile
import time
from functools import partial
from pathlib import Path

import streamlit as st

from vrena_env.storage.errors import InputError
from vrena_survey.hosting.secret import LEAST_CHARACTERS, SECRET_VARIABLE, opens, read_secret
from vrena_survey.respondents import erase, read_respondents
from vrena_survey.store import Store
from vrena_survey.study import REHEARSAL, REPORT_FILE, Study
from vrena_survey.tally.export import write_export
from vrena_survey.tally.ratings import ratings_of_study
from vrena_survey.tally.report import report_html
from vrena_survey.tally.results import tally

_WRONG_GUESS_WAIT_S = 1


def show_results(study: Study, store: Store) -> None:
    with st.container(horizontal_alignment="center"), st.container(width=1000):
        if _unlocked(study):
            try:
                _show(study, store)
            except InputError as error:
                st.error("The answers cannot be read.")
                st.text(str(error))


def _unlocked(study: Study) -> bool:
    """Checked on every run, so that changing the secret shuts the pages that are open."""
    try:
        secret = read_secret(study.folder)
    except InputError:
        secret = None
    if opens(secret, st.session_state.get("secret", "")):
        return True
    st.header("Results", anchor=False)
    if study.form.rehearsal:
        st.warning(REHEARSAL)
    if secret is None:
        st.info(f"To open the results, set {SECRET_VARIABLE} to {LEAST_CHARACTERS} or more characters.")
        return False
    with st.form("unlock"):
        given = st.text_input("Secret", type="password", autocomplete="current-password")
        if st.form_submit_button("Show the results", type="primary"):
            if opens(secret, given):
                st.session_state["secret"] = given
                st.rerun()
            time.sleep(_WRONG_GUESS_WAIT_S)
            st.error("That is not the secret.")
    return False


def _show(study: Study, store: Store) -> None:
    comparison = study.folder / REPORT_FILE
    names = ["Results", "Data", *(["Comparison"] if comparison.exists() else [])]
    results_tab, data_tab, *comparison_tab = st.tabs(names)
    with data_tab:
        if study.form.rehearsal:
            st.warning(REHEARSAL)
        downloads = st.container(horizontal=True)
        _show_deletion(study, store)
    with results_tab:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Refresh")
            unfinished = st.toggle("Count the unfinished", value=True)
            inattentive = study.form.attention_checks > 0 and st.toggle("Count those who missed a check")
        ratings = ratings_of_study(
            study, read_respondents(study, store), keep_unfinished=unfinished, keep_inattentive=inattentive
        )
        report = report_html(tally(ratings))
        st.iframe(report, alt="The study's results")
    with downloads:  # A click on these would otherwise tally everything again.
        for name in ("answers.csv", "answers.xlsx"):
            export = partial(_exported, study, store, name)
            st.download_button(f"Download {name}", export, name, on_click="ignore")
        st.download_button(
            "Download results.html", lambda: report, "results.html", "text/html", on_click="ignore"
        )
    for tab in comparison_tab:
        with tab:
            st.iframe(
                comparison.read_text(encoding="utf-8", errors="replace"),
                height=900,
                alt="The comparison's report",
            )


def _show_deletion(study: Study, store: Store) -> None:
    with st.form("delete", clear_on_submit=True, enter_to_submit=False):
        code = st.text_input("Respondent code or Prolific id", help="Their answers are erased for good.")
        if st.form_submit_button("Delete this respondent"):
            if erase(study.form, store, code):
                st.success("The respondent and all their answers are deleted.")
            else:
                st.error("There is no such respondent.")


def _exported(study: Study, store: Store, name: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        write_export(study, read_respondents(study, store), Path(folder) / name)
        return (Path(folder) / name).read_bytes()

"""The survey as respondents and the researcher meet it, in Chromium."""

import json
import os
import re
import socket
import subprocess
import sys

import pandas as pd
import pytest
from playwright.sync_api import expect

from vrena_survey.respondents import open_store

MARKUP = "<img src=x onerror=alert(1)> **bold**"
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
expect.set_options(timeout=30_000)


@pytest.fixture
def visit(browser):
    """Open a page. `page.heard` gathers what the server sends it, and `page.faults` what should not be."""
    contexts = []

    def open_page(url, **device):
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.heard, page.faults = [], []
        origin = "/".join(url.split("/")[:3])
        page.on("websocket", lambda line: line.on("framereceived", lambda frame: page.heard.append(frame)))
        page.on("response", lambda response: page.heard.append(f"{response.url} {response.headers}".encode()))
        page.on("pageerror", lambda error: page.faults.append(error))
        page.on("dialog", lambda dialog: (page.faults.append(dialog.message), dialog.dismiss()))
        page.route(
            lambda asked: origin not in asked,
            lambda route: (page.faults.append(route.request.url), route.abort()),
        )
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def arrive(page, heading):
    expect(page.get_by_role("heading", name=heading)).to_be_visible()


def watch(page, name=""):
    """Play a clip to its end, and return its id."""
    button(page, f"Play {name}".strip()).click()
    expect(button(page, f"Play again {name}".strip())).to_be_visible()
    video = page.locator("figure", has_text=name).locator("video")
    played = video.evaluate(
        "v => [v.currentTime, v.getVideoPlaybackQuality().totalVideoFrames, v.muted, v.playsInline]"
    )
    assert (played[0] >= 0.45, played[1] >= 3, *played[2:]) == (True, True, True, True)
    return re.search(r"(\w+)\.mp4", video.get_attribute("src"))[1]


def stored_answers(study, database=None):
    with open_store(study, database) as store:
        (respondent,) = list(store.respondents())
    return [answer for step in respondent.steps.values() for answer in step.answers]


def test_a_whole_survey_through_a_refresh_and_a_restart_and_then_its_results(
    make_study, serve, visit, tmp_path
):
    (tmp_path / "report.html").write_text("<h1>The leaderboard</h1>")
    study = make_study(examples=1, consent=MARKUP, completion_code="C0DE", report=tmp_path / "report.html")
    server = serve(study)
    page = visit(server.url)
    expect(page.get_by_text(MARKUP)).to_be_visible()
    assert page.url == server.url
    button(page, "I agree to take part").click()

    arrive(page, "About you")
    page.get_by_label("Every day").check()
    expect(button(page, "Next")).to_be_disabled()
    page.get_by_label("Slightly").check()
    button(page, "Next").click()
    arrive(page, "How the game looks")
    watch(page, "Example 1")
    button(page, "Next").click()

    given = []
    for number, label in enumerate(["A bot", "Most likely a bot", "Likely a bot", "I don't know"]):
        arrive(page, f"Clip {number + 1} of 4")
        if number == 1:
            page.reload()
            arrive(page, "Clip 2 of 4")
        expect(page.get_by_role("progressbar")).to_have_js_property("value", number + 2)
        expect(page.get_by_role("radio", checked=True)).to_have_count(0)
        expect(page.get_by_label(label, exact=True)).to_be_disabled()
        given.append((watch(page), number))
        page.get_by_label(label, exact=True).check()
        page.get_by_label("What made you think so?").fill(MARKUP)
        if number == 2:
            server.process.kill()
            server.process.wait()
        button(page, "Next").evaluate("next => { next.click(); next.click(); }")
        if number == 2:
            expect(page.get_by_text("Still saving")).to_be_visible()
            server = serve(study, port=server.port)
    expect(page.get_by_text("C0DE")).to_be_visible()
    assert [(a.clip, a.choice) for a in stored_answers(study) if a.question == "humanness"] == given

    secret = (study.folder / "secret.txt").read_text().strip()
    private = ["volunteers", "lookup", "truth", secret, study.key.order_seed]
    assert given[0][0].encode() in b"".join(page.heard)
    assert not [word for word in private if word.encode() in b"".join(page.heard)]
    for path in ["key.json", "app/static/key.json", "app/static/..%2Fkey.json", "app/static/", "secret.txt"]:
        assert not re.search(f"order_seed|{secret}|{given[0][0]}", page.request.get(server.url + path).text())
    assert b"127.0.0.1" not in (study.folder / "answers.sqlite").read_bytes() + server.log.read_bytes()
    code = page.locator("code").last.inner_text()

    page.goto(f"{server.url}?results")
    page.get_by_label("Secret", exact=True).fill("not the secret")
    button(page, "Show the results").click()
    expect(page.get_by_text("That is not the secret")).to_be_visible()
    assert not [word for word in private if word.encode() in b"".join(page.heard)]
    page.get_by_label("Secret", exact=True).fill(secret)
    button(page, "Show the results").click()
    results = page.locator("iframe").first.content_frame
    expect(results.get_by_text(MARKUP)).to_have_count(4)
    page.wait_for_function("document.querySelector('iframe').clientHeight > 1500")
    page.get_by_role("tab", name="Comparison").click()
    expect(page.locator("iframe:visible").content_frame.get_by_text("The leaderboard")).to_be_visible()
    page.get_by_role("tab", name="Data").click()
    with page.expect_download() as download:
        button(page, "Download answers.csv").click()
    assert list(pd.read_csv(download.value.path()).respondent) == [code] * 10
    page.get_by_role("textbox", name="Respondent code").fill(code)
    button(page, "Delete this respondent").click()
    expect(page.get_by_text("are deleted")).to_be_visible()
    with open_store(study) as store:
        assert list(store.respondents()) == []
    assert page.faults == []


def test_a_paired_rehearsal_on_a_phone_by_keyboard(make_study, videos, serve, visit):
    conditions = {"pilots": videos["volunteers"] | {"truth": "synthetic"}, "lookup": videos["lookup"]}
    settings = {
        "skip_questions": ["gaming", "vr", "reason"],
        "attention_checks": 1,
        "completion_code": "C0DE",
    }
    study = make_study(conditions, design="paired", clips=1, **settings)
    page = visit(f"{serve(study).url}?PROLIFIC_PID=5f1e&STUDY_ID=s&SESSION_ID=x", **PHONE)

    def press(heading, *keys):
        arrive(page, heading)
        expect(page.get_by_text("Rehearsal: no clip")).to_be_visible()
        assert page.locator(".page").evaluate("e => e.scrollWidth + e.getBoundingClientRect().left") <= 360
        for key in keys:
            page.keyboard.press(key)

    press("Human or bot?", "Tab", "Enter")
    for name in ("Player A", "Player B"):
        expect(page.get_by_role("radio").first).to_be_disabled()
        press("Pair 1 of 1", "Tab", "Enter")
        expect(button(page, f"Play again {name}")).to_be_visible()
    second = page.locator("video").last.get_attribute("src")
    press("Pair 1 of 1", "Tab", "ArrowDown", "Tab", "Enter")
    arrive(page, "Attention check")
    asked = re.search("“(.*)”", page.locator("legend").inner_text())[1]
    press(
        "Attention check",
        "Tab",
        "Space",
        *["ArrowDown"] * page.locator("label").all_inner_texts().index(asked),
    )
    press("Attention check", "Tab", "Enter")
    press("Thank you")
    assert page.get_by_role("link", name="Return to Prolific").get_attribute("href").endswith("?cc=C0DE")
    pick, check = stored_answers(study)
    assert (pick.choice, pick.other_clip in second, check.choice, page.faults) == (1, True, 1, [])


def test_the_folder_runs_under_plain_streamlit_and_a_base_path(make_study, visit, tmp_path):
    """As a host that calls `streamlit run` starts it, with the database among the secrets."""
    study, database = make_study(skip_questions=["gaming", "vr"]), str(tmp_path / "remote.sqlite")
    (study.folder / ".streamlit" / "secrets.toml").write_text(
        f"VRENA_SURVEY_DATABASE = {json.dumps(database)}"
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = ["--server.address=127.0.0.1", f"--server.port={port}", "--server.baseUrlPath=study"]
    command = [sys.executable, "-m", "streamlit", "run", "streamlit_app.py", *flags]
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, cwd=study.folder, stdout=subprocess.PIPE, env=environment) as process:
        try:
            assert any(b"URL" in line for line in process.stdout)
            page = visit(f"http://127.0.0.1:{port}/study")
            button(page, "I agree to take part").click()
            clip = watch(page)
            page.get_by_label("A human", exact=True).check()
            button(page, "Next").click()
            arrive(page, "Clip 2 of 4")
        finally:
            process.kill()
    assert [(answer.clip, answer.choice) for answer in stored_answers(study, database)] == [(clip, 6)]
    assert (page.faults, (study.folder / "answers.sqlite").exists()) == ([], False)

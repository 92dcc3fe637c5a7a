import asyncio
import json
import socket

import pytest
import websockets
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.testing.v1 import AppTest

from vrena_env.storage.errors import InputError
from vrena_survey.respondents import open_store

RESPONDENTS = 50


class Respondent:
    """Speaks to the server as the page does: it sends a reply until the page turns."""

    def __init__(self, number, port):
        self.number, self.url = number, f"ws://127.0.0.1:{port}/_stcore/stream"
        self.query, self.confirmed, self.connections = "", {}, 0

    async def answer_all(self):
        while True:
            try:
                async with websockets.connect(
                    self.url, open_timeout=120, ping_interval=None, proxy=None
                ) as line:
                    self.connections += 1
                    return await self.converse(line)
            except (OSError, websockets.WebSocketException):
                await asyncio.sleep(0.5)

    async def converse(self, line):
        page = await self.rerun(line)
        assert page["step"] > max(self.confirmed, default=-2), "a confirmed answer was lost"
        while page["kind"] != "done":
            step, videos = page["step"], page.get("videos", [])
            await asyncio.sleep(0.5 * len(videos))
            choice = (self.number + step) % 7
            values = {"humanness": choice, "reason": str(self.number)}
            reply = {"step": step, "token": f"{self.number:032x}", "values": values, "plays": 1}
            page = await self.rerun(line, reply)
            assert page["step"] == step + 1
            self.confirmed[step] = videos
            if step == 1:  # a click that fires twice
                assert (await self.rerun(line, reply))["step"] == step + 1
        self.id = page["respondent"]

    async def rerun(self, line, reply=None):
        message = BackMsg()
        message.rerun_script.query_string = self.query
        if reply:
            events = json.dumps([{"event": "reply", "value": reply}])
            widget = f"$$STREAMLIT_INTERNAL_KEY_{self.component}__events"
            message.rerun_script.widget_states.widgets.add(id=widget, json_trigger_value=events)
        await line.send(message.SerializeToString())
        while (heard := ForwardMsg.FromString(await line.recv())).WhichOneof("type") != "script_finished":
            self.query = heard.page_info_changed.query_string or self.query
            if (component := heard.delta.new_element.bidi_component).id:
                self.component, page = component.id, json.loads(component.json)
        return page


def test_fifty_at_once_through_a_killed_server_lose_and_double_nothing(make_study, serve, database):
    study = make_study(skip_questions=["gaming", "vr"])
    server = serve(study, "--database", database)
    crowd = [Respondent(number, server.port) for number in range(RESPONDENTS)]

    async def kill_midway():
        while sum(len(each.confirmed) for each in crowd) < 2 * RESPONDENTS:
            await asyncio.sleep(0.005)
        server.process.kill()
        await asyncio.to_thread(server.process.wait)
        await asyncio.to_thread(serve, study, "--database", database, port=server.port)

    async def run():
        await asyncio.gather(kill_midway(), *(each.answer_all() for each in crowd))

    asyncio.run(run())
    assert sum(each.connections > 1 for each in crowd) > RESPONDENTS / 2
    with open_store(study, database) as store:
        stored = {each.id: each for each in store.respondents()}
    assert sorted(each.number for each in stored.values()) == list(range(RESPONDENTS))
    for each in crowd:
        steps = stored[each.id].steps
        assert [[answer.choice or 0, answer.text] for step in steps.values() for answer in step.answers] == [
            pair for step in range(4) for pair in ([(each.number + step) % 7, ""], [0, str(each.number)])
        ]
        assert {step.answers[0].clip for step in steps.values()} == study.key.clips.keys()
        for step, videos in each.confirmed.items():
            assert step < 0 or videos == [f"app/static/{steps[step].answers[0].clip}.mp4"]
    assert "Traceback" not in server.log.read_text()
    with pytest.raises(InputError, match="the key to answers in another database"):
        make_study(force=True)


def test_serving_refuses_early_what_would_fail_later(make_study, vrena, monkeypatch):
    study = make_study()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        serve = ["survey", "serve", study.folder, "--port", taken.getsockname()[1]]
        assert "Give another --port" in vrena(*serve).err
        study.video(next(iter(study.key.clips))).unlink()
        assert "this clip is missing" in vrena(*serve).err
        monkeypatch.setenv("VRENA_SURVEY_SECRET", "short")
        assert "too easy to guess" in vrena(*serve).err
    assert "this is not a study" in vrena("survey", "serve", study.folder / "static").err


def test_a_host_that_may_erase_files_needs_a_database(make_study):
    app = AppTest.from_file(make_study().folder / "streamlit_app.py", default_timeout=60).run()
    assert "Set VRENA_SURVEY_DATABASE" in app.error[0].value


def test_a_lost_database_is_told_to_the_respondent_without_its_details(make_study, monkeypatch, tmp_path):
    monkeypatch.setenv("VRENA_SURVEY_DATABASE", str(tmp_path / "remote.sqlite"))
    study = make_study()
    script = study.folder / "streamlit_app.py"
    AppTest.from_file(script, default_timeout=60).run()
    (tmp_path / "remote.sqlite").write_bytes(b"damaged" * 10_000)
    app = AppTest.from_file(script, default_timeout=60).run()
    assert (app.error[0].value.startswith("The survey cannot reach"), len(app.exception)) == (True, 0)


def test_without_a_secret_the_results_stay_shut(make_study, monkeypatch, tmp_path):
    study = make_study()
    (study.folder / "secret.txt").unlink()
    monkeypatch.setenv("VRENA_SURVEY_DATABASE", str(tmp_path / "remote.sqlite"))
    app = AppTest.from_file(study.folder / "streamlit_app.py", default_timeout=60)
    app.query_params["results"] = ""
    app.run()
    assert ("set VRENA_SURVEY_SECRET" in app.info[0].value, len(app.tabs), len(app.text_input)) == (
        True,
        0,
        0,
    )

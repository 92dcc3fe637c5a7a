"""Matches over the WebSocket: who has which slot, and what the recording says of it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed

from vrena_env.storage.errors import InputError


def seats_of(match, slot):
    numbers = match["seat"][:, slot]
    return [match.info.seats[number] for number in numbers[np.diff(numbers, prepend=-2) != 0]]


def wait_ticks(client, ticks):
    first = client.hear("state")["tick"]
    return client.hear("state", lambda state: state["tick"] >= first + ticks)


def test_a_latecomer_replaces_a_bot_and_a_bot_replaces_a_leaver(serve_match, join, matches_in, fetch):
    server = serve_match(bots=["duellist@skill=novice", "idler:Idler"], score_limit=200)
    ada, bo = join(server.url), join(server.url, "../<b>bo")
    assert [seat["name"].startswith("Bot ") for seat in ada.start()["roster"]] == [False, True, True, True]
    wait_ticks(ada, 10)
    assert bo.start(device="vr")["you"] == 1
    ada.hear("roster", lambda news: news["roster"][1]["name"] == "../<b>bo")
    wait_ticks(bo, 50)
    bo.socket.close()
    ada.hear("roster", lambda news: news["roster"][1]["name"].startswith("Bot "))
    wait_ticks(ada, 5)
    ada.send("stop")
    assert ada.hear("ended")["kept"] == "saved"

    (match,) = matches_in()
    before, person, after = seats_of(match, 1)
    assert (person.source, person.player, person.device) == ("human", "../<b>bo", "vr")
    assert "human" not in (before.source, after.source) and after.notes == {"stands_in_for": "../<b>bo"}
    assert [(seat.source, seat.player) for seat in seats_of(match, 0)] == [("human", "ada")]
    assert {seat.source for seat in match.info.seats} == {"human", "synthetic", "policy"}
    assert match.info.outcome == "stopped" and fetch(server.url, "api/library").status == 404


def test_a_capture_wins_and_the_next_match_starts_afresh(serve_match, join, matches_in):
    ada = join(serve_match(mode="ctf", players=2, score_limit=1).url)
    x, _, z = ada.start()["avatars"][0][:3]
    ada.hook([-x, 0, 8 - z])
    taken = ada.hear("state", lambda state: state["carrying"][0])
    assert [flag["state"] for flag in taken["flags"]] == ["home", "carried"]
    assert taken["stocked"] == [False, True] and 1 in taken["weapon"][0]
    ada.hook([0, 0, -1], down=False)
    ada.hook([0, 0, -1])
    assert ada.hear("final")["side_scores"] == [1, 0]
    assert ada.hear("ended") == {"type": "ended", "run": 1, "outcome": "score", "winner": 0, "kept": "saved"}
    assert matches_in()[0]["team_score"][-1].tolist() == [1, 0]
    again = ada.start()
    assert (again["run"], again["tick"], again["side_scores"]) == (2, 0, [0, 0])


def test_a_bot_stands_in_while_a_page_is_silent(serve_match, join, matches_in, monkeypatch):
    ada = join(serve_match(players=2).url)
    ada.start()
    wait_ticks(ada, 50)
    monkeypatch.setattr("vrena_play.contestant.SILENT_S", 0)
    ada.hear("roster", lambda news: news["roster"][0]["name"].startswith("Bot "))
    monkeypatch.setattr("vrena_play.contestant.SILENT_S", 600)
    ada.hear("roster", lambda news: news["roster"][0]["name"] == "ada")
    ada.send("stop")
    ada.hear("ended")
    assert [seat.source for seat in seats_of(matches_in()[0], 0)] == ["human", "policy", "human"]


def test_bad_pages_end_alone_and_stopping_the_server_saves_the_match(serve_match, join, matches_in):
    server = serve_match(max_players=3)
    ada = join(server.url)
    ada.start()
    command = {"type": "command", "run": 1, "aims": [[0, 1, 0]] * 2, "buttons": [False] * 2, "head": [0] * 7}
    start = json.dumps({"type": "start", "device": "desktop", "recorded": True})
    for consent, messages in [
        (False, [start]),
        (True, [start, json.dumps(command | {"triggers": [1, 2, 3]})]),
        (True, [start, json.dumps(command | {"head": [float("nan")] * 7})]),
        (True, [start, " " * 3000]),
        (True, [start] * 200),
    ]:
        page = join(server.url, "mallory", consent)
        with pytest.raises(ConnectionClosed):
            for message in messages:
                page.socket.send(message)
            page.hear("nothing")
    ada.hear("state", lambda state: state["tick"] > 60)
    for name in "bo", "cy":
        join(server.url, name).start()
    with pytest.raises(ConnectionClosed, match="full"):
        join(server.url, "di").start()
    server.__exit__()
    (match,) = matches_in()
    assert match.info.outcome == "stopped" and seats_of(match, 0)[0].player == "ada"


@pytest.mark.skipif(os.name != "posix", reason="it sends signals")
def test_a_closed_terminal_saves_the_match_and_ctrl_c_does_not_cut_that_short(join, matches_in, tmp_path):
    script = "import vrena_cli, vrena_play.bout; vrena_play.bout.COUNTDOWN_S = 0; vrena_cli.main()"
    flags = "--mode", "deathmatch", "--arena", "pit.toml", "--bot", "idler:Idler", "--people", "2"
    command = (
        sys.executable,
        "-c",
        script,
        "play",
        "--port",
        "0",
        "--json",
        "--out",
        tmp_path / "runs",
        *flags,
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parent, **pipes) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            ada, bo = join(url), join(url, "bo")
            bo.send("start", device="vr", recorded=True)
            ada.start()
            tick = wait_ticks(ada, 55)["tick"]
            server.send_signal(signal.SIGHUP)
            server.send_signal(signal.SIGINT)
            errors = server.communicate(timeout=120)[1]
        finally:
            server.kill()
    (match,) = matches_in()
    assert (match.info.outcome, len(match["seat"]) > tick) == ("stopped", True)
    assert {seat.player for seat in match.info.seats if seat.source == "human"} == {"ada", "bo"}
    assert "Traceback" not in errors


def test_a_bot_that_raises_stops_its_match_and_nothing_else(serve_match, join, matches_in):
    ada = join(serve_match(players=2, bots=["idler:Faulty"]).url)
    ada.start()
    assert ada.hear("ended")["outcome"] == "stopped" and matches_in()
    assert ada.start()["tick"] == 0


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"mode": "tag"}, "no mode 'tag'"),
        ({"mode": None}, "Add --mode"),
        ({"max_players": 0}, "--max-players"),
        ({"time_limit_s": float("nan")}, "--time-limit"),
        ({"seed": -1}, "--seed"),
        ({"people": 5}, "room for 4"),
        ({"bots": "pilot"}, "cannot fight"),
        ({"policies": ["pilot"]}, "--bot"),
    ],
)
def test_bad_settings_are_refused(serve_match, settings, words):
    with pytest.raises(InputError, match=words):
        serve_match(**settings)

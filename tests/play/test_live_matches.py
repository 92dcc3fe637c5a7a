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
from vrena_play.command_queue import STALL_S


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
    bo.send("stop")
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
    wait_ticks(ada, 10)
    ada.hold(None)
    ada.send("command", run=1, aims=[[0, 1, 0]] * 2, buttons=[False, True], head=[0, 0.7, 0, 0, 1, 0, 0])
    with monkeypatch.context() as watchful:
        watchful.setattr("vrena_play.command_queue.STALL_S", STALL_S)
        ada.hear("roster", lambda news: news["roster"][0]["name"].startswith("Bot "))
        ada.hook([0, 0, 1], down=False)
        ada.hear("roster", lambda news: news["roster"][0]["name"] == "ada")
    ada.send("stop")
    ada.hear("ended")
    (match,) = matches_in()
    assert [seat.source for seat in seats_of(match, 0)] == ["human", "policy", "human"]
    is_human = np.array([seat.source == "human" for seat in match.info.seats])[match["seat"][:, 0]]
    assert match["button"][is_human, 0, 1].sum() == 1  # The last command, and none of its repeats.
    assert match["button"][~is_human, 0, 1].sum() >= STALL_S / 0.02 - 1


def test_a_player_who_drops_gets_their_slot_and_score_back(serve_match, join, matches_in, until, monkeypatch):
    url = serve_match(mode="ctf", players=2).url
    ada = join(url, tab="ada's")
    x, _, z = ada.start()["avatars"][0][:3]
    ada.hook([-x, 0, 8 - z])
    ada.hear("state", lambda state: state["carrying"][0])
    ada.hook([0, 0, -1], down=False)
    ada.hook([0, 0, -1])
    score = ada.hear("state", lambda state: state["side_scores"][0])["score"][0]
    with pytest.raises(ConnectionClosed, match="has that pseudonym"):
        join(url, tab="someone else's").start()

    ada.hold(None)  # The connection stalls, and her tab makes a new one.
    again = join(url, tab="ada's")
    again.send("resume")
    assert again.spawn()["score"][0] == score > 0
    again.socket.close()  # Now she reloads the page, and plays again.
    reloaded = join(url, tab="ada's")
    assert (reloaded.start()["score"][0], reloaded.spawned["run"]) == (score, 1)

    reloaded.socket.close()  # And now she stays away for too long.
    monkeypatch.setattr("vrena_play.matches.lobby.REJOIN_S", 0.1)
    (match,) = until(matches_in)
    late = join(url, tab="ada's")
    late.send("resume")
    assert (late.hear("ended")["outcome"], match.info.outcome) == ("stopped", "stopped")


def test_those_who_wait_are_told_what_for(serve_match, join, monkeypatch):
    url = serve_match(players=2, people=2).url
    ada, bo, cy = (join(url, name) for name in ("ada", "bo", "cy"))
    ada.send("start", device="desktop", recorded=True)
    assert ada.hear("waiting") == {"type": "waiting", "run": 1, "for": "people", "missing": 1}
    bo.start()
    cy.send("start", device="desktop", recorded=True)
    wait = cy.hear("waiting")
    assert wait["for"] == "slot" and 500 < wait["left_s"] <= 600
    monkeypatch.setattr("vrena_play.matches.lobby.REJOIN_S", 0.1)
    bo.socket.close()
    assert cy.spawn()["you"] == 1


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
@pytest.mark.parametrize("signals", [("SIGHUP", "SIGINT"), ("SIGTERM",)])
def test_signals_save_the_match_even_while_a_bot_hangs(join, matches_in, until, tmp_path, signals):
    script = (
        "import vrena_cli; from vrena_play.matches import live_match, match_world; "
        "live_match.COUNTDOWN_S = 0; match_world.DECISION_LIMIT_S = 600; vrena_cli.main()"
    )
    flag = tmp_path / "hang"
    flags = (
        "--mode",
        "deathmatch",
        "--arena",
        "pit.toml",
        "--bot",
        f"idler:Hanging@flag={flag}",
        "--people",
        "2",
    )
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
            bo.spawn()
            tick = wait_ticks(ada, 55)["tick"]
            flag.touch()
            until(flag.read_text)
            for name in signals:
                server.send_signal(getattr(signal, name))
            errors = server.communicate(timeout=120)[1]  # The pipes close only when the bots are gone too.
        finally:
            server.kill()
    (match,) = matches_in()
    assert (match.info.outcome, len(match["seat"]) > tick) == ("stopped", True)
    assert {seat.player for seat in match.info.seats if seat.source == "human"} == {"ada", "bo"}
    assert "Traceback" not in errors


def test_a_bot_that_raises_stops_its_match_and_nothing_else(serve_match, join, matches_in):
    ada = join(serve_match(players=2, bots=["idler:Faulty"]).url)
    ada.start()
    assert ada.hear("ended")["cause"] == "fault" and matches_in()[0].info.outcome == "stopped"
    assert ada.start()["tick"] == 0


def test_a_bot_that_hangs_stops_its_match_and_is_loaded_again(
    serve_match, join, matches_in, fetch, until, tmp_path, monkeypatch, caplog
):
    flag = tmp_path / "hang"
    url = serve_match(players=2, bots=[f"idler:Hanging@flag={flag}"]).url
    ada = join(url)
    ada.start()
    with monkeypatch.context() as watchful:
        watchful.setattr("vrena_play.matches.match_world.DECISION_LIMIT_S", 2)
        wait_ticks(ada, 55)
        flag.touch()
        until(flag.read_text)
        flag.unlink()
        assert fetch(url, "api/game").status == 200
        ada.hear("heartbeat")
        ending = ada.hear("ended")
    assert (ending["cause"], ending["kept"], len(matches_in())) == ("fault", "saved", 1)
    assert "no answer from --bot idler:Hanging" in caplog.text
    ada.start()
    wait_ticks(ada, 10)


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

"""Bad messages, strangers and bad settings."""

import json
import shutil
import socket
import ssl
import subprocess
from contextlib import suppress

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from vrena_play import PlaySettings
from vrena_play.access import AccessRules

SECRET = "a-secret-for-the-tests"
COMMAND = json.dumps(
    {"type": "command", "run": 1, "aims": [[0, 7, 0]] * 2, "buttons": [True] * 2, "head": [0] * 6 + [1]}
)
BAD_MESSAGES = {
    "not JSON": ("{", "Invalid JSON"),
    "not an object": ("[]", "object"),
    "nested": ("[" * 2000, "Invalid JSON"),
    "binary": (COMMAND.encode(), "JSON text"),
    "unknown type": ('{"type": "é' + "é" * 300 + '"}', "tag"),
    "not a number": (COMMAND.replace("7", "NaN"), "aims"),
    "infinite": (COMMAND.replace("7", "1e999"), "aims"),
    "huge": (COMMAND.replace("7", "1e30"), "aims"),
    "text for a number": (COMMAND.replace("7", '"7"'), "aims"),
    "short": (COMMAND.replace("7, ", ""), "aims"),
    "negative seed": ('{"type": "start", "device": "vr", "recorded": true, "seed": -1}', "seed"),
    "second join": ('{"type": "join", "version": 1, "pseudonym": "b", "consent": true}', "only once"),
    "oversized": (COMMAND + " " * 3000, "exceeds limit"),
}


def refusal(client):
    with pytest.raises(ConnectionClosed) as closed:
        client.hear("nothing")
    return closed.value.rcvd.reason


def test_bad_messages_and_floods_end_that_connection_alone(serve, join, runs_in, tmp_path):
    url = serve().url
    bystander = join(url, "bystander")
    bystander.start()
    bystander.hang(1)
    for name, (message, reason) in BAD_MESSAGES.items():
        offender = join(url)
        offender.start()
        offender.socket.send(COMMAND)
        offender.hear("state")
        offender.socket.send(message)
        assert reason in refusal(offender), name
    restarter = join(url)
    with suppress(ConnectionClosed):
        for _ in range(500):
            restarter.send("start", device="vr", recorded=False)
    assert "Too many" in refusal(restarter)
    for flood in lambda socket: socket.send(COMMAND), lambda socket: socket.pong():
        flooder = join(url)
        with pytest.raises(ConnectionClosed):
            for _ in range(1_000_000):
                flood(flooder.socket)
    bystander.hang(55)
    assert bystander.run_to_flag()["kept"] == "saved"
    assert len(runs_in(tmp_path / "runs", "bystander")) == 2


def test_joining_needs_a_name_and_a_place_and_recording_needs_consent(serve, join):
    url = serve(max_players=1).url
    for name in "", "   ", "a" * 33, "a\0b", "\u202eada", "\u200d \u200c":
        assert "pseudonym" in refusal(join(url, name))
    stranger, old = join(url, None), join(url, None)
    stranger.send("stop")
    assert "must be a join" in refusal(stranger)
    old.send("join", version=0, pseudonym="ada", consent=True)
    assert "Reload" in refusal(old)

    unwilling = join(url, consent=False)
    unwilling.start(recorded=False)
    assert "full" in refusal(join(url))
    unwilling.send("start", device="desktop", recorded=True)
    assert "consent" in refusal(unwilling)
    assert join(url).start()["run"] == 1


def test_a_pseudonym_is_no_part_of_a_path(serve, join, runs_in, tmp_path):
    join(serve().url, "../../Zoë").run_to_flag()
    assert [run.info.player for run in runs_in(tmp_path / "runs")] == ["../../Zoë"]
    assert not list(tmp_path.parent.rglob("*Zo*"))


def test_a_pseudonym_keeps_its_joiners_and_drops_direction_marks(serve, join):
    url = serve().url
    for name in "علی\u200cرضا", "ශ්\u200dරී", "👩\u200d🚀":
        assert join(url, name + "\u200f").start()["roster"][0]["name"] == name


def test_other_sites_are_turned_away(serve, join, fetch):
    url = serve().url
    for origin in "http://other.example", "null", "http://127.0.0.1:1", None:
        with pytest.raises(InvalidStatus, match="403"):
            join(url, origin=origin)
    assert fetch(url, "api/refine", "POST", Origin="http://other.example").status == 403
    assert fetch(url, "api/game", Host="rebound.example").status == 403
    assert fetch(url, "../app.py").status == 404
    page = fetch(url, Host="localhost:8765")
    assert page.status == 200 and "default-src 'self'" in page.getheader("Content-Security-Policy")


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "lab.example"])
def test_the_link_holds_a_secret_beyond_loopback(host):
    access = AccessRules.of(PlaySettings("unused", host=host))  # Nothing listens.
    assert len(access.secret) >= 24 and access.link(80).endswith(f":80/{access.secret}/")
    assert access.secret != AccessRules.of(access.settings).secret


def test_a_tunnel_gets_a_secret_and_its_origin_is_let_in():
    assert AccessRules.of(PlaySettings("unused", host="::1")).link(80) == "http://[::1]:80/"
    access = AccessRules.of(PlaySettings("unused", public_url="https://Lab.example:443/game/"))
    assert access.link(80) == f"https://Lab.example/game/{access.secret}/"
    request = {"path": f"/{access.secret}/play", "headers": [(b"origin", b"https://lab.example")]}
    assert access.refusal(request) is None
    assert access.refusal(request | {"headers": [(b"origin", b"https://other.example")]})


def test_nothing_is_served_without_the_secret(serve, join, fetch):
    url = serve(secret=SECRET).url
    bare = url.removesuffix(f"{SECRET}/")
    for path in "", "api/game", "js/main.js":
        assert fetch(url, path).status == 200
        assert {fetch(base, path).status for base in (bare, url[:-2] + "/", bare + "%C3%A9/")} == {403}
    assert fetch(bare, SECRET).getheader("Location") == f"{SECRET}/"
    with pytest.raises(InvalidStatus, match="403"):
        join(bare)
    assert join(url).start()["run"] == 1


def test_a_certificate_serves_https(serve, join, tmp_path, unavailable):
    if not shutil.which("openssl"):
        unavailable("no openssl on PATH")
    making = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=vrena -keyout key.pem -out cert.pem"
    names = "-addext", "subjectAltName=IP:127.0.0.1"
    subprocess.run([*making.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    url = serve(certificate=tmp_path / "cert.pem", certificate_key=tmp_path / "key.pem").url
    assert url.startswith("https://")
    assert join(url, ssl=ssl.create_default_context(cafile=tmp_path / "cert.pem")).start()["run"] == 1


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--secret", "short"], "16 to 128"),
        (["--public-url", "lab.example"], "not a web address"),
        (["--certificate", "missing.pem"], "missing.pem"),
        (["--certificate-key", "key.pem"], "--certificate"),
        (["--consent", " "], "consent line"),
        (["--unit-size", "0.1"], "--unit-size"),
        (["--watch", "missing"], "no such file"),
        (["--out", __file__], "--out"),
    ],
)
def test_a_bad_setting_is_refused_at_the_start(vrena, tmp_path, flags, words):
    result = vrena("play", "--port", 0, "--out", tmp_path, *flags)
    assert result.code == 2 and words in result.err


def test_a_port_in_use_is_named(vrena, room, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = vrena("play", "--port", taken.getsockname()[1], "--arena", room, "--out", tmp_path)
    assert result.code == 2 and "--port" in result.err

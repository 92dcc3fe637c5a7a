"""An example's server is started on a free loopback port, asked for its first page, and stopped."""

import http.client
import json
import re
import ssl
import subprocess
import sys
import threading
from contextlib import closing
from urllib.parse import urlsplit

from vrena_play import PlayServer

_ON_LOOPBACK = "--host", "127.0.0.1", "--port", "0", "--json"


def serve_play(arguments, vrena, monkeypatch):
    visited, serve = [], PlayServer.run

    def serve_one_page(server):
        if threading.current_thread() is not threading.main_thread():
            return serve(server)
        with server:
            # With --public-url, the link leads elsewhere.
            port = server._socket.getsockname()[1]
            visited.append(_visit(port, urlsplit(server.url).path, secure="--certificate" in arguments))

    with monkeypatch.context() as patch:
        patch.setattr(PlayServer, "run", serve_one_page)
        ended = vrena(*arguments, *_ON_LOOPBACK)
    assert ended.code == 0 and visited, f"vrena {' '.join(arguments)}\n{ended.err}"


def serve_survey(arguments):
    """In a process of its own, since Streamlit starts only once in each."""
    command = [sys.executable, "-m", "vrena_cli", *arguments, *_ON_LOOPBACK]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            announcement = server.stdout.readline()
            assert announcement, f"vrena {' '.join(arguments)} did not start"
            _visit(urlsplit(json.loads(announcement)["url"]).port, "/")
            server.terminate()
            assert server.wait(timeout=60) == 0
        finally:
            server.kill()


def visit_the_prompts_address(prompt):
    address = urlsplit(re.search(r"http://127\.0\.0\.1:[^\s,]+", prompt)[0])
    _visit(address.port, address.path)
    return ""


def _visit(port, path, secure=False):
    if secure:
        trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE  # The page signs its own.
        connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=120, context=trusting)
    else:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    with closing(connection):
        connection.request("GET", path)
        reply = connection.getresponse()
        assert reply.status == 200 and b"<html" in reply.read()

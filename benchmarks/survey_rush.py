"""A rush on the survey's server: simulated respondents arrive within 4 s, and spend 4 s on each page.

Each has an empty cache, so it downloads Streamlit's app and every clip. The server and the crowd share this
machine, and talk over loopback. It reads the server's threads and memory from /proc, so it needs Linux.

    python benchmarks/survey_rush.py             # 500, then 1,000, then 500 again, on one server
    python benchmarks/survey_rush.py 100 200     # other crowds
    python benchmarks/survey_rush.py --host streamlit 100

The answers go to a temporary SQLite file, or to the PostgreSQL server that `--database` names.
"""

import argparse
import asyncio
import os
import re
import resource
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from survey_crowd import HttpConnection, SimulatedRespondent

from vrena_survey.hosting.launcher import write_launcher
from vrena_survey.questions import REASON, SEVEN_POINTS
from vrena_survey.store import Store
from vrena_survey.study import Clip, Form, Key, load_study, write_document

ARRIVAL_S = 4
PAGE_S = 4
CLIPS = 6
CLIP_BYTES = 300_000
LONGEST_RUSH_S = 240
REST_S = 15
"""After each rush, before the server's memory is read again."""


def make_study(folder: Path) -> None:
    """The clips are random bytes, since no one watches them."""
    names = [f"c{number}" for number in range(CLIPS)]
    form = Form(
        id=secrets.token_hex(8),
        title="Rush",
        design="thesis",
        consent="Simulated.",
        instructions="",
        questions=(SEVEN_POINTS, REASON),
        durations_s=dict.fromkeys(names, PAGE_S),
        rehearsal=True,
    )
    kinds = Clip(truth="synthetic", policy="pilots"), Clip(truth="bot", policy="lookup")
    key = Key(study=form.id, clips={name: kinds[place % 2] for place, name in enumerate(names)})
    write_document(form, folder / "study.json")
    write_document(key, folder / "key.json")
    write_launcher(folder)
    (folder / "static").mkdir()
    for name in names:
        (folder / "static" / f"{name}.mp4").write_bytes(os.urandom(CLIP_BYTES))


@contextmanager
def running_server(folder: Path, host: str, database: str):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = {
        "vrena": f"vrena_cli survey serve . --port {port}",
        "streamlit": f"streamlit run streamlit_app.py --server.address 127.0.0.1 --server.port {port}",
    }[host]
    process = subprocess.Popen(
        [sys.executable, "-m", *command.split()],
        cwd=folder,
        env=os.environ | {"VRENA_SURVEY_DATABASE": database},
        stdout=subprocess.DEVNULL,
    )
    try:
        yield process.pid, port
    finally:
        process.kill()
        process.wait()


def process_status(pid: int, name: str) -> int:
    return int(re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def memory_mb(pid: int) -> float:
    return process_status(pid, "VmRSS") / 1024


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


async def warm_up(port: int) -> tuple[str, ...]:
    """Wait for the server, open the consent page once, and return the files that a browser loads for it."""
    async with asyncio.timeout(120):
        await SimulatedRespondent(0, port, PAGE_S).take_survey(consents=False)
    connection = HttpConnection(port)
    index = (await connection.request("/", unpack=True)).decode()
    connection.close()
    linked = re.findall(r'(?:src|href)="\.(/(?:static|favicon)[^"]+)"', index)
    return "/", *linked, "/_stcore/health", "/_stcore/host-config"


async def rush(crowd: list[SimulatedRespondent], app_files: tuple[str, ...], pid: int) -> dict[str, float]:
    """Run the crowd to its end, and return the server's peaks."""
    peaks = {"threads": 0, "memory_mb": 0.0}

    async def arrive(place: int) -> None:
        await asyncio.sleep(ARRIVAL_S * place / len(crowd))
        await crowd[place].take_survey(app_files)

    async with asyncio.timeout(LONGEST_RUSH_S):
        everyone = asyncio.gather(*map(arrive, range(len(crowd))))
        while not everyone.done():
            peaks["threads"] = max(peaks["threads"], process_status(pid, "Threads"))
            peaks["memory_mb"] = max(peaks["memory_mb"], memory_mb(pid))
            await asyncio.sleep(0.1)
        await everyone
    return peaks


def check_stored_once(store: Store, crowd: list[SimulatedRespondent], joined: int) -> None:
    stored = {each.id: each for each in store.respondents()}
    assert len(stored) == joined
    for each in crowd:
        choices = [answer.choice for answer in stored[each.code].answers if answer.question == "humanness"]
        assert choices == [each.choice(step) for step in range(CLIPS)]


def report(crowd: list[SimulatedRespondent], peaks: dict[str, float], server_cpu_s: float) -> None:
    turns_s = np.concatenate([each.turns_s for each in crowd])
    openings_s = [each.opening_s for each in crowd]
    print(
        f"{len(crowd):,} respondents, with every answer stored once\n"
        f"  page turns: {np.mean(turns_s <= 2):.1%} within 2 s. Median {np.median(turns_s):.2f} s, "
        f"95% within {np.percentile(turns_s, 95):.2f} s, longest {turns_s.max():.2f} s\n"
        f"  first page: median {np.median(openings_s):.2f} s, "
        f"95% within {np.percentile(openings_s, 95):.2f} s\n"
        f"  {sum(each.resends for each in crowd)} resends, {peaks['threads']} threads at most, "
        f"{1000 * server_cpu_s / len(crowd):.0f} ms of the server's CPU for each respondent",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("crowds", type=int, nargs="*", default=[500, 1000, 500])
    parser.add_argument("--host", choices=["vrena", "streamlit"], default="vrena")
    parser.add_argument("--database")
    arguments = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        make_study(folder)
        database = arguments.database or str(folder / "answers.sqlite")
        with running_server(folder, arguments.host, database) as (pid, port):
            app_files = asyncio.run(warm_up(port))
            joined = 0
            for size in arguments.crowds:
                crowd = [SimulatedRespondent(joined + place, port, PAGE_S) for place in range(size)]
                joined += size
                memory_before_mb = memory_mb(pid)
                cpu_before_s = cpu_s(pid)
                peaks = asyncio.run(rush(crowd, app_files, pid))
                with Store(database, load_study(folder).form.id, create=False) as store:
                    check_stored_once(store, crowd, joined)
                report(crowd, peaks, cpu_s(pid) - cpu_before_s)
                time.sleep(REST_S)
                print(
                    f"  memory: {memory_before_mb:.0f} MB before, {peaks['memory_mb']:.0f} MB at most, "
                    f"{memory_mb(pid):.0f} MB {REST_S} s after the last one left",
                    flush=True,
                )


if __name__ == "__main__":
    main()

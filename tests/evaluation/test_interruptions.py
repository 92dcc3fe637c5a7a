"""Ctrl-C, a kill and a full disk leave earlier results whole, and no process behind."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from vrena_evaluation import compare, film, load_comparison, run_tournament, show

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="it reads /proc, and limits the size of files"
)

BUSY_PARENT = """
import os, signal, subprocess, tempfile, time
from vrena_evaluation.jobs.workers import Workers

def job():
    tempfile.mkdtemp()
    child = subprocess.Popen(["sleep", "120"])
    print(os.getpid(), child.pid, flush=True)
    time.sleep(120)

signal.signal(signal.SIGINT, signal.default_int_handler)
with Workers(1) as workers:
    list(workers.run([(0, job)]))
"""


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_a_job_ends_with_its_caller_and_leaves_no_child_or_file(tmp_path, ending):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-c", BUSY_PARENT], stderr=subprocess.PIPE, env=environment
    ) as parent:
        started = [int(each) for each in parent.stderr.readline().split()]
        assert [is_running(each) for each in started] == [True, True] and list(tmp_path.iterdir())
        parent.send_signal(getattr(signal, ending))
        parent.communicate(timeout=60)
    deadline = time.monotonic() + 30
    while any(map(is_running, started)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_running, started)) and not list(tmp_path.iterdir())


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["a.mp4", "a.gif", "a.png"])
def test_a_full_disk_keeps_an_earlier_clip_or_picture(full_disk, pilot_runs, tmp_path, name):
    def write():
        options = {} if name == "a.png" else {"size": (160, 90), "fps": 5}
        (film if options else show)(pilot_runs[0][:100], tmp_path / name, force=True, **options)

    write()
    earlier = files_in(tmp_path)
    with pytest.raises(OSError) as caught, full_disk(1000):
        write()
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(tmp_path / name))
    assert files_in(tmp_path) == earlier


def test_a_disk_that_fills_at_the_end_keeps_the_earlier_comparison_and_the_batches(tmp_path, monkeypatch):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "comparison.json").write_text("earlier")
    monkeypatch.setattr("vrena_evaluation.comparing.comparison.write_results", fill)
    with pytest.raises(OSError, match="No space"):
        compare("random", tmp_path, episodes=2, time_limit_s=1, clips=False, jobs=1, force=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["comparison.json", "unfinished-batches"]
    assert (tmp_path / "comparison.json").read_text() == "earlier"
    assert list(tmp_path.glob("unfinished-batches/*/plain-0.json"))


def test_ctrl_c_keeps_the_earlier_tournament(tmp_path):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    (out := tmp_path / "cup").mkdir()
    (out / "tournament.json").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        run_tournament(
            "random", out, mode="deathmatch", time_limit_s=1, jobs=1, force=True, progress=interrupt
        )
    assert sorted(path.name for path in out.iterdir()) == ["tournament.json", "unfinished-batches"]
    assert (out / "tournament.json").read_text() == "earlier"


def test_a_second_run_on_one_folder_is_refused_and_the_first_finishes(vrena, tmp_path):
    refusals = []

    def start_others(done, total):
        if done == 1:
            for command in "compare", "match":
                refusals.append(vrena(command, "random", "--out", tmp_path / "out", "--force"))

    compare(
        "random", tmp_path / "out", episodes=2, time_limit_s=1, clips=False, jobs=1, progress=start_others
    )
    assert [(each.code, "Another comparison or tournament" in each.err) for each in refusals] == [
        (2, True)
    ] * 2
    assert load_comparison(tmp_path / "out").policies["random"].status == "ok"
    assert not (tmp_path / "out/unfinished-batches").exists()

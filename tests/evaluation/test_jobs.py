import errno
import logging
import os
import re
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from functools import partial

import pytest

from vrena_env.arena.loading import load_arena
from vrena_env.storage.errors import InputError
from vrena_evaluation.jobs import workers as jobs
from vrena_evaluation.jobs.pickling import pack, unpack
from vrena_evaluation.jobs.process import Failure, start_step
from vrena_evaluation.jobs.workers import Workers


def square(number, pause_s=0.0):
    print("this must not reach the pipe")
    time.sleep(pause_s)
    return number * number


def refuse():
    raise InputError("Mend this.")


def hang_holding_the_gil():
    start_step(0.3, owner=1)
    re.match(r"(a+)+$", "a" * 60 + "b")


def die_once(marker):
    if not marker.exists():
        marker.touch()
        os.kill(os.getpid(), 9)
    return "survived"


def test_bad_jobs_fail_and_the_others_finish(tmp_path):
    work = {
        "raises": lambda: 1 / 0,
        "refuses": refuse,
        "exits": partial(sys.exit, 3),
        "hangs": hang_holding_the_gil,
        "crashes": partial(os._exit, 7),
        "unlucky": partial(die_once, tmp_path / "died"),
        "unsendable": partial(print, threading.Lock()),
    } | {number: partial(square, number) for number in range(4)}
    with Workers(2) as workers:
        results = dict(workers.run(work.items()))
        ((_, late),) = workers.run([("late", partial(square, 1, 60))], timeout_s=0.2)
    assert [results[number] for number in range(4)] == [0, 1, 4, 9]
    assert results["unlucky"] == "survived"
    kinds = {name: result.kind for name, result in results.items() if isinstance(result, Failure)}
    assert kinds == {
        "raises": "raised",
        "refuses": "refused",
        "exits": "raised",
        "hangs": "hung",
        "crashes": "crashed",
        "unsendable": "raised",
    }
    assert results["raises"].message == "ZeroDivisionError: division by zero"
    assert results["refuses"].message == "Mend this."
    assert "hang_holding_the_gil" in results["hangs"].details
    assert (results["hangs"].owner, results["crashes"].owner) == (1, 0)
    assert "exit code 7" in results["crashes"].message
    assert late.kind == "hung"


def test_a_script_with_no_main_guard_runs_once_and_sends_its_own_classes(tmp_path):
    script = """
from vrena_evaluation.jobs.workers import Workers
class Homemade:
    def __call__(self):
        return 6 * 7
print("started")
with Workers(1) as workers:
    print(dict(workers.run([("answer", Homemade())])))
"""
    (tmp_path / "script.py").write_text(script)
    run = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("started\n{'answer': 42}\n", "")


def test_a_job_that_keeps_much_memory_disturbs_no_other(recwarn):
    def grow():
        sys.kept = b"x" * 350_000_000
        time.sleep(1.2)  # The memory is checked once a second.
        return 4

    with Workers(1) as workers:
        results = dict(workers.run(enumerate([partial(square, 1), grow, partial(square, 3)])))
    assert results == {0: 1, 1: 4, 2: 9} and not recwarn


def test_leaving_early_ends_the_processes():
    with Workers(1) as workers:
        process_id = next(workers.run([(0, os.getpid), (1, partial(time.sleep, 600))]))[1]
    with pytest.raises(ProcessLookupError):
        os.kill(process_id, 0)


def test_a_full_disk_stops_the_work_and_is_not_blamed_on_the_job():
    def fill():
        raise OSError(errno.ENOSPC, "No space left on device")

    with Workers(1) as workers, pytest.raises(OSError, match="vrena-job-") as caught:
        list(workers.run([(0, fill)]))
    assert caught.value.errno == errno.ENOSPC


def test_a_job_logs_at_its_callers_level(caplog, capfd):
    with caplog.at_level("INFO", "vrena"), Workers(1) as workers:
        list(workers.run([(0, lambda: logging.getLogger("vrena").info("Compiling."))]))
    assert capfd.readouterr().err == "Compiling.\n"


def test_an_arena_arrives_as_one_object_however_often_it_is_sent():
    contrast = load_arena("contrast")
    smaller = replace(contrast, triangles=contrast.triangles / 2)
    first, again = unpack(pack(smaller)), unpack(pack(smaller))
    assert first is again
    assert first.fingerprint == smaller.fingerprint
    assert unpack(pack(contrast)) is contrast


def test_a_cluster_that_is_not_there_is_a_clear_error(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(jobs, "CONNECT_S", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            Workers(cluster=f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")

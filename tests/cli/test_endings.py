import errno
import os
import signal
import subprocess
import sys

import pytest

from vrena_cli.app import build


def raising(error):
    def trouble():
        raise error

    return trouble


def interrupt_in_a_kernel():
    raise SystemError("returned a result with an exception set") from KeyboardInterrupt()


def signalling(number):
    def trouble():
        assert signal.getsignal(number) != signal.SIG_DFL, "the signal would end pytest"
        signal.raise_signal(number)

    return trouble


@pytest.fixture
def record_until(vrena, tmp_path, monkeypatch):
    """Record over an earlier result, and meet trouble while the new one is still a draft."""
    command = "record", "random", "--episodes", 1, "--time-limit", 0.5, "--out", tmp_path / "runs"
    vrena(*command)

    def run(trouble):
        monkeypatch.setattr(os, "fsync", lambda file: trouble())
        return vrena(*command, "--seed", 1, "--force")

    return run


@pytest.mark.parametrize(
    ("trouble", "code", "words"),
    [
        (raising(KeyboardInterrupt()), 130, "Stopped."),
        (interrupt_in_a_kernel, 130, "Stopped."),
        (signalling(signal.SIGTERM), 143, "Stopped by SIGTERM."),
        (raising(OSError(errno.ENOSPC, "A library's own words")), 1, "runs: No space left on device. Free"),
        (raising(OSError(errno.EACCES, "", "locked")), 2, "locked: Permission denied. Change"),
        (raising(OSError(errno.ENOENT, "", "gone")), 2, "gone: No such file or directory. Check"),
        (raising(OSError("The disk is on fire")), 1, "The disk is on fire"),
        (raising(MemoryError()), 1, "out of memory"),
    ],
)
def test_trouble_ends_with_one_line_and_leaves_the_earlier_result(
    record_until, tmp_path, trouble, code, words
):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before, ended = files(), record_until(trouble)
    assert (ended.code, ended.out) == (code, "")
    assert words in ended.err.splitlines()[-1] and "Traceback" not in ended.err
    assert files() == before
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.parametrize(
    ("bug", "seen"), [(ValueError, ValueError), (SystemError, SystemError), (EOFError, RuntimeError)]
)
def test_a_bug_keeps_its_traceback(record_until, bug, seen):
    with pytest.raises(seen):
        record_until(raising(bug()))


def test_a_signal_that_is_ignored_stays_ignored(vrena, monkeypatch):
    def hang_up_and_build():
        signal.raise_signal(signal.SIGHUP)
        return build()

    monkeypatch.setattr("vrena_cli.app.build", hang_up_and_build)
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert vrena("--version").code == 0
    finally:
        signal.signal(signal.SIGHUP, before)


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["arena", "check", "testmap"]])
def test_a_closed_pipe_ends_quietly(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "vrena_cli", *arguments]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert ended.returncode == 141 and "Traceback" not in ended.stderr
    assert ended.stderr.splitlines()[-1].startswith("Stopped, because")

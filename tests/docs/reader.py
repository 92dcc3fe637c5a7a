"""A reader who follows one page from top to bottom, in the current folder."""

import ast
import functools
import importlib
import inspect
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

from vrena_cli.app import build

from . import smaller
from .files import READERS, read_as_a_file
from .servers import serve_play, serve_survey, visit_the_prompts_address


class Reader:
    def __init__(self, vrena, stand_ins, monkeypatch):
        self._vrena, self._stand_ins, self._monkeypatch = vrena, stand_ins, monkeypatch
        self._python = {"__name__": "__main__", "input": visit_the_prompts_address}
        self._section, self._own = 0, set()
        """What this section has made or been given. Any other file that has a stand-in gets it."""
        self._written_in_block = set()
        self._stack = ExitStack()

    def close(self):
        self._stack.close()

    def follow(self, block):
        self._written_in_block.clear()
        if block.section != self._section:
            self._section, self._own = block.section, set()
        if named := re.match(r"# ([\w/-]+\.\w+)\n", block.text):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(block.text, encoding="utf-8")
            self._own.add(named[1])
        if block.language == "sh":
            for line in block.text.replace("\\\n", " ").splitlines():
                self._run_line(line.strip())
        elif block.language == "python":
            self._run_python(block)
        elif block.language in READERS:
            read_as_a_file(block)
        else:
            assert block.language in smaller.LANGUAGES_NOT_RUN, "tag the block with a known language"

    def _run_line(self, line):
        words = shlex.split(line, comments=True)
        is_run = not line.startswith(tuple(smaller.NOT_RUN))
        if "vrena" not in words[:1]:
            if words and is_run:
                assert not {"vrena", "cd", "export"} & set(words), f"it needs a shell of its own: {line}"
                self._provide(words)
                subprocess.run(["bash", "-euc", line], check=True, capture_output=True, timeout=120)
            return
        self._own |= {word for flag, word in pairwise(words) if flag == "--turing-test"}
        self._provide(word for flag, word in pairwise(words) if flag != "--out")
        for placeholder, value in smaller.PLACEHOLDERS.items():
            line = re.sub(rf"\b{placeholder}\b", value, line)
        given = _parsed(_expanded(line)[1:])
        for pattern, less in smaller.REWRITES.items():
            line = re.sub(pattern, less, line)
        if is_run:
            self._run_vrena(_expanded(line)[1:], given)

    def _run_vrena(self, arguments, given):
        def starts_with(name):
            return arguments[: len(name.split())] == name.split()

        if given and starts_with("play"):
            serve_play(arguments, self._vrena, self._monkeypatch)
            if given["turing_test"]:
                self._give("a live test that was played", given["turing_test"])
            return
        if given and starts_with("survey serve"):
            serve_survey(arguments)
            return
        more = [word for name, flags in smaller.FLAGS.items() if starts_with(name) for word in flags.split()]
        more += ["--cluster", self._cluster] if given.get("cluster") else []
        self._make_room(given.get("out"))
        ended = self._vrena(*arguments, *more)
        # A comparison goes on after one policy fails, and only says so.
        assert ended.code == 0 and " failed. " not in ended.out, f"vrena {shlex.join(arguments)}\n{ended.err}"

    def _run_python(self, block):
        tree = ast.increment_lineno(ast.parse(block.text), block.line)
        self._provide(node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        with self._monkeypatch.context() as patch:
            for package in "vrena_env", "vrena_policies", "vrena_evaluation", "vrena_survey":
                self._shrink(importlib.import_module(package), block.text, patch)
            if "stable_baselines3" in block.text:
                from stable_baselines3 import PPO

                learn = PPO.learn
                patch.setattr(
                    PPO, "learn", lambda self, steps, **more: learn(self, smaller.SB3_STEPS, **more)
                )
            exec(compile(tree, block.page, "exec"), self._python)

    def _shrink(self, package, text, patch):
        for name in set(package.__all__) & set(re.findall(r"\w+", text)):
            if inspect.isfunction(function := getattr(package, name)):
                keywords = smaller.KEYWORDS.get(f"{package.__name__}.{name}", {})
                patch.setattr(package, name, self._smaller(function, keywords))

    def _smaller(self, function, keywords):
        @functools.wraps(function)
        def call(*arguments, **given):
            self._make_room(inspect.signature(function).bind(*arguments, **given).arguments.get("out"))
            return function(*arguments, **given | keywords)

        return call

    def _provide(self, words):
        for word in words:
            name = isinstance(word, str) and self._stand_ins.named_in(word.rpartition("=")[2])
            if name and name not in self._own:
                self._give(name, name)

    def _give(self, stand_in, path):
        _remove(Path(path))
        self._stand_ins.copy(stand_in, Path(path))
        self._own.add(str(path))

    def _make_room(self, out):
        """A page's blocks are alternatives, so a later one may write where an earlier one did."""
        if not isinstance(out, str | Path) or str(out) in self._written_in_block:
            return
        self._written_in_block.add(str(out))
        self._own.add(str(out))
        _remove(Path(out))

    @functools.cached_property
    def _cluster(self):
        from distributed import LocalCluster

        on_loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
        cluster = LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **on_loopback)
        return self._stack.enter_context(cluster).scheduler_address


def _remove(path):
    assert Path.cwd() in path.resolve().parents, f"{path} is outside the reader's folder"
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def _expanded(line):
    """The words that a shell passes on, after its quoting and its patterns."""
    script = ["bash", "-eu", "-O", "failglob", "-c", f"printf '%s\\0' {line}"]
    assert not re.search(r"[|&;<>`]|\$\(", re.sub(r"\".*?\"|'.*?'|\s#.*", "", line)), "one command to a line"
    return subprocess.run(script, check=True, stdout=subprocess.PIPE, text=True).stdout.split("\0")[:-1]


def _parsed(arguments):
    """Checks the flags as they are written, before any is overridden."""
    command, rest = build(), list(arguments)
    while rest and rest[0] in getattr(command, "commands", {}):
        command = command.commands[rest.pop(0)]
    if {"--help", "--version"} & set(rest):
        return {}
    with command.make_context("vrena", rest) as context:
        return context.params

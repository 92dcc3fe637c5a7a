import re
import shlex
import subprocess
import sys
from collections import defaultdict
from importlib.metadata import version

import pytest

from vrena_cli.app import build


def walk(command, path=()):
    yield " ".join(path), command
    for name, each in getattr(command, "commands", {}).items():
        yield from walk(each, (*path, name))


EVERY = dict(walk(build()))
COMMANDS = {name: command for name, command in EVERY.items() if not hasattr(command, "commands")}


def flags_of(command):
    return {each.opts[0]: each for each in command.params if each.param_type_name == "option"}


def commands_with(flag):
    return {name for name, command in COMMANDS.items() if flag in flags_of(command)}


def test_a_flag_means_the_same_in_every_command():
    forms, texts = defaultdict(set), defaultdict(set)
    for command in COMMANDS.values():
        for name, flag in flags_of(command).items():
            forms[name].add((flag.metavar, flag.is_flag, flag.multiple))
            texts[name].add(flag.help)
    assert {name for name, found in forms.items() if len(found) > 1} == {"--out"}
    assert {name for name, found in texts.items() if len(found) > 1} == {"--out", "--player"}
    assert {metavar for metavar, *_ in forms["--out"]} == {"BOT", "DIR", "FILE", "PATH", "STUDY"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_argument_and_flag_is_explained(name):
    for each in COMMANDS[name].params:
        assert each.help.endswith("."), each.name
        assert each.metavar or each.is_flag, each.name
        assert each.help.endswith("Repeat it for more.") == each.multiple or each.name == "sweep", each.name


def test_json_force_and_seed_are_wherever_they_apply():
    assert commands_with("--json") == set(COMMANDS)
    assert commands_with("--force") == commands_with("--out") - {"play"}  # which only adds to its folder
    at_random = "compare", "demo", "judge", "match", "play", "record", "survey build", "survey plan", "train"
    assert commands_with("--seed") == set(at_random)


@pytest.mark.parametrize("name", EVERY)
def test_help_has_an_example_that_parses(vrena, name):
    shown = vrena(*name.split(), "--help")
    example = re.search(rf"^  Example: vrena ({name}.*)$", shown.out, re.MULTILINE)[1]
    (chosen,) = [each for each in COMMANDS if example.startswith(f"{each} ")]
    with COMMANDS[chosen].make_context(chosen, shlex.split(example.removeprefix(chosen))) as parsed:
        assert (shown.code, parsed.args) == (0, [])


def test_version(vrena):
    assert vrena("--version").out == f"vrena {version('vrena')}\n"


def test_help_loads_nothing_heavy():
    script = "import sys, vrena_cli.app as app; app.build(); print({'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"

"""What the pages point to exists: other pages, public names and flags."""

import ast
import importlib
import re
from urllib.parse import unquote, urlsplit

import pytest

from vrena_cli.app import build

from .pages import PAGES, anchors, blocks, inline_code, links

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    def leads_somewhere(link):
        target = (page.parent / unquote(link.path)).resolve() if link.path else page
        return target.exists() and (not link.fragment or unquote(link.fragment) in anchors(target))

    local = [link for link in map(urlsplit, links(page)) if not link.scheme]
    assert [link.geturl() for link in local if not leads_somewhere(link)] == []


@each_page
def test_only_public_names_are_used(page):
    dotted = re.compile(r"(?<![\w/])vrena_[a-z]+(?:\.\w+)+")
    used = [name for text in inline_code(page) for name in dotted.findall(text)]
    for block in blocks(page):
        used += dotted.findall(block.text)
        for node in ast.walk(ast.parse(block.text)) if block.language == "python" else []:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("vrena_"):
                used += [f"{node.module}.{each.name}" for each in node.names]

    def is_public(package, name, *_):
        return name in importlib.import_module(package).__all__

    if page.name not in ("CONTRIBUTING.md", "architecture.md"):  # These describe the inside.
        assert [name for name in used if not is_public(*name.split("."))] == []


def flags_under(command):
    own = {name for each in command.params for name in [*each.opts, *each.secondary_opts]}
    return own.union(["--help"], *map(flags_under, getattr(command, "commands", {}).values()))


@each_page
def test_the_commands_and_flags_in_the_prose_exist(page):
    vrena, unknown = build(), []
    for text in inline_code(page):
        first, *words = text.split() or [""]
        if first == "vrena" or first.startswith("--"):
            command = vrena
            while first == "vrena" and words and hasattr(command, "commands") and words[0].islower():
                if (word := words.pop(0)).isalpha():
                    assert word in command.commands, text
                    command = command.commands[word]
            flags = re.findall(r"(?<!\S)--[a-z][a-z-]*", text)
            unknown += [text] if set(flags) - flags_under(command) else []
    assert unknown == []

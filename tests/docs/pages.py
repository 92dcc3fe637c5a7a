"""The project's Markdown pages, parsed."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    text: str
    section: int = 0
    """How many second-level headings come before it."""

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    found, section = [], 0
    for token in _tokens(page):
        section += token.type == "heading_open" and token.tag == "h2"
        if token.type == "fence":
            found.append(Block(page, token.map[0] + 1, token.info.strip(), token.content, section))
    return found


def _spans(page):
    return [span for token in _tokens(page) for span in token.children or []]


def links(page):
    found = (span.attrs.get("href") or span.attrs.get("src") for span in _spans(page))
    return [link for link in found if link]


def inline_code(page):
    return [span.content for span in _spans(page) if span.type == "code_inline"]


def anchors(page):
    """As GitHub names them, with a number after each repeated heading."""
    found = []
    for opening, heading in pairwise(_tokens(page)):
        if opening.type == "heading_open":
            words = "".join(span.content for span in heading.children)
            found.append(re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-"))
    return {f"{name}-{n}" if (n := found[:at].count(name)) else name for at, name in enumerate(found)}

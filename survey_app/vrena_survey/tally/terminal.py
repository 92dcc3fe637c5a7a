"""A tally as the terminal shows it."""

from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from vrena_survey.questions import HUMANNESS
from vrena_survey.study import REHEARSAL
from vrena_survey.tally import tables
from vrena_survey.tally.results import Tally

_MOST_CLIPS = 40


def described(result: Tally) -> list[RenderableType]:
    parts: list[RenderableType] = [REHEARSAL] if result.rehearsal else []
    parts.append(tables.headline(result))
    shown = [
        *map(tables.background, result.background.values()),
        *([tables.guesses(result)] if len(result.clips) <= _MOST_CLIPS else []),
        tables.confidence(result),
        *(tables.verdicts(result, question) for question in result.questions if question != HUMANNESS),
        tables.verdicts(result),
    ]
    for each in shown if result.answers else []:
        columns = [
            Column(name, justify="right" if at else "left", overflow="fold")
            for at, name in enumerate(each.header)
        ]
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for row in each.rows:
            table.add_row(*row)
        parts += ["", each.title, table, *([Text(each.caption)] if each.caption else [])]
    return parts

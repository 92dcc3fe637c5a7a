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


def terminal_output(tally: Tally) -> list[RenderableType]:
    """The parts to print in turn: which bots passed, who answered, and then the tables."""
    parts: list[RenderableType] = [REHEARSAL] if tally.rehearsal else []
    parts += tally.summary
    if participation := tables.participation(tally):
        parts += ["", participation]
    if not tally.answers:
        return parts
    parts += ["", tables.headline(tally)]

    other_questions = [question for name, question in tally.questions.items() if name != HUMANNESS]
    shown = [
        tables.verdicts(tally),
        *(tables.other_question(tally, question) for question in other_questions),
        tables.confidence(tally),
        *map(tables.background, tally.background.values()),
    ]
    if len(tally.clips) <= _MOST_CLIPS:
        shown.append(tables.guesses(tally))
    for table in shown:
        parts += ["", table.title, _rich_table(table)]
        if table.caption:
            parts.append(Text(table.caption))
    for question in tally.free_text.values():
        count = len(question.answers)
        parts += ["", question.text, f"Written answers: {count}. The report (--out) and --json list them."]
    return parts


def _rich_table(table: tables.TextTable) -> Table:
    first, *others = table.header
    columns = [Column(first, overflow="fold")]
    columns += [Column(name, justify="right", overflow="fold") for name in others]
    drawn = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in table.rows:
        drawn.add_row(*row)
    return drawn

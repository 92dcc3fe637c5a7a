"""Reading a table with a record for each respondent, as form services write it."""

import re
from collections.abc import Iterable

from vrena_survey.importing import records
from vrena_survey.importing.layouts import WideTable
from vrena_survey.importing.options import AnswerFileOptions
from vrena_survey.importing.scale import Scale, guess_scale, normalised
from vrena_survey.importing.sheet import MOST_COLUMNS_NAMED, RawAnswer, SheetReading, note
from vrena_survey.questions import GAMING, LONGEST_TEXT, REASON, VR, Answer, Question

_ASKS_WHY = re.compile(r"\bwhy\b|reason|explain|influenc|made you", re.IGNORECASE)
_BACKGROUND = [
    (VR, re.compile(r"\bvr\b|virtual reality", re.IGNORECASE)),
    (GAMING, re.compile(r"(often|frequen|hours|experien).{0,80}\b(video)?gam|\bgaming\b", re.IGNORECASE)),
]
_MOST_GROUPS = 20
_REPEAT_ADVICE = "Remove one, or add a `column` to the key with the letter of the column that counts."


def read_wide(table: WideTable, options: AnswerFileOptions, *, paired: bool) -> SheetReading | None:
    """Read the ratings, reasons and background answers. None if the table lacks a column that was named."""
    identifier = records.id_field(table)
    if heading := options.columns.get("respondent"):
        identifier = table.field_headed(heading)
        if identifier is None:
            return None
    table, unfinished_notes = records.without_unfinished(table, bool(options.keep_unfinished))
    table, repeat_notes = records.without_repeats(table, identifier)

    clip_of = {field: clip for clip, fields in table.fields.items() for field in fields}
    texts = [text for field in clip_of if not _asks_for_text(table, field) for text in table.values(field)]
    scale = options.scale or guess_scale(texts, paired=paired)
    rated = _rated_fields(table, scale)
    table, heading_notes = records.without_extra_headings(table, rated, scale)
    ratings = [
        RawAnswer(str(record.line), clip, record.cell(field), table.cell_place(record, field))
        for record in table.records
        for field, clip in rated.items()
        if record.cell(field)
    ]

    spare = [field for field in range(table.width) if field not in rated]
    text_fields = [field for field in spare if _asks_for_text(table, field)]
    last_rated = max(rated, default=0)
    closing_fields = [field for field in text_fields if _is_closing_question(table, field, last_rated)]
    reason_fields = [field for field in text_fields if field not in closing_fields]
    background = _background_questions(table, [field for field in spare if field not in clip_of])
    other_answers = _reasons(table, reason_fields, rated, clip_of)
    for field, question in background.items():
        other_answers += _background_answers(table, field, question)
    questions = list(background.values())
    for number, field in enumerate(closing_fields, start=1):
        question = Question(
            id=f"comments_{number}", text=table.heading(field)[:LONGEST_TEXT], about="respondent"
        )
        questions.append(question)
        other_answers += _written_answers(table, field, question)

    used = {identifier, *text_fields, *background, *records.status_fields(table)}
    unused = [field for field in spare if field not in used and (table.heading(field) or table.values(field))]
    first_rated = min(rated, default=0)
    unkeyed = [field for field in unused if scale and _holds_ratings(table, field, scale, first_rated)]
    notes = [
        *unfinished_notes,
        *repeat_notes,
        *note("Left out as totals", map(table.place, table.summaries)),
        *heading_notes,
        *note("Answers under a heading that names no clip of the key, left out", _described(table, unkeyed)),
        *note(
            f"{'Rows' if table.transposed else 'Columns'} that were not used",
            _described(table, sorted(set(unused) - set(unkeyed))),
            MOST_COLUMNS_NAMED,
        ),
    ]
    return SheetReading(ratings, notes, _REPEAT_ADVICE, questions, other_answers)


def _described(table: WideTable, fields: Iterable[int]) -> list[str]:
    return [f"{table.heading(field)[:60]!r} in {table.field_place(field)}" for field in fields]


def _asks_for_text(table: WideTable, field: int) -> bool:
    heading = table.heading(field)
    return bool(_ASKS_WHY.search(heading)) or "comment" in heading.casefold()


def _is_closing_question(table: WideTable, field: int, last_rated: int) -> bool:
    """Whether a field of text follows the last rating, under a heading of its own that asks for no reason."""
    heading = table.heading(field)
    names_clip = any(field in fields for fields in table.fields.values())
    is_unique = table.headings.count(heading) == 1
    return field > last_rated and is_unique and not names_clip and not _ASKS_WHY.search(heading)


def _holds_ratings(table: WideTable, field: int, scale: Scale, first_rated: int) -> bool:
    """Whether a field that names no clip looks like ratings all the same."""
    # Before the ratings, small numbers are more likely a service's own, such as a page or a status.
    is_numeric = normalised(scale.labels[-1]).isdigit()
    if (
        is_numeric
        and field <= first_rated
        and not re.search("video|clip", table.heading(field), re.IGNORECASE)
    ):
        return False
    return not table.is_bookkeeping(field) and scale.fits(table.values(field))


def _rated_fields(table: WideTable, scale: Scale | None) -> dict[int, str]:
    """Of the fields that name a clip, those that hold its ratings. Randomised branches make several."""
    rated: dict[int, str] = {}
    for clip, fields in table.fields.items():
        candidates = [field for field in fields if not _asks_for_text(table, field)] or fields
        fitting = [field for field in candidates if scale and scale.fits(table.values(field))]
        rated |= dict.fromkeys(fitting or candidates[:1], clip)
    return dict(sorted(rated.items()))


def _reasons(
    table: WideTable, fields: list[int], rated: dict[int, str], clip_of: dict[int, str]
) -> list[tuple[str, Answer]]:
    """Each reason, about the clip that its heading names or that it follows. A lone one is about no clip."""
    reasons = []
    for field in fields:
        preceding_clip = rated.get(field - 1, "") if len(fields) > 1 else ""
        reasons += _written_answers(table, field, REASON, clip_of.get(field, preceding_clip))
    return reasons


def _written_answers(
    table: WideTable, field: int, question: Question, clip: str = ""
) -> list[tuple[str, Answer]]:
    return [
        (str(record.line), Answer(question.id, clip, text=text))
        for record in table.records
        if (text := record.cell(field))
    ]


def _background_questions(table: WideTable, fields: list[int]) -> dict[int, Question]:
    """The questions on gaming and VR, each in the first field whose heading asks it."""
    found: dict[int, Question | None] = {}
    for usual, pattern in _BACKGROUND:
        asking = (field for field in fields if field not in found and pattern.search(table.heading(field)))
        if (field := next(asking, None)) is not None:
            found[field] = _as_asked(usual, table, field)
    return {field: question for field in sorted(found) if (question := found[field])}


def _as_asked(usual: Question, table: WideTable, field: int) -> Question | None:
    """The question with the file's own text and options. None if its answers form no groups."""
    text = table.heading(field)[:LONGEST_TEXT]
    values = table.values(field)
    labels = {normalised(value): value for value in reversed(values)}
    if labels.keys() <= set(map(normalised, usual.options)):
        return usual.model_copy(update={"text": text}) if labels else None
    if not 2 <= len(labels) <= _MOST_GROUPS or "" in labels or max(map(len, values)) > LONGEST_TEXT:
        return None
    options = tuple(labels[name] for name in sorted(labels, key=lambda name: name.zfill(4)))
    ordered = all(name.isdigit() for name in labels)
    return Question(id=usual.id, text=text, options=options, about="respondent", ordered=ordered)


def _background_answers(table: WideTable, field: int, question: Question) -> list[tuple[str, Answer]]:
    groups = Scale(question.options)
    return [
        (str(record.line), Answer(question.id, choice=groups.level(text)))
        for record in table.records
        if (text := record.cell(field))
    ]

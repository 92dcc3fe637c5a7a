"""A table with a record for each respondent, as form services write it."""

import re
from dataclasses import replace

from vrena_env.storage.spreadsheet import Row
from vrena_survey.importing.found import Cell, Found, note
from vrena_survey.importing.layouts import Grid
from vrena_survey.importing.scale import NO, Scale, guess_scale, plain
from vrena_survey.questions import GAMING, LONGEST_TEXT, REASON, VR, Answer, Question

_WHY = re.compile(r"\bwhy\b|reason|explain|influenc|comment|made you", re.IGNORECASE)
_BACKGROUND = [
    (VR, re.compile(r"\bvr\b|virtual reality", re.IGNORECASE)),
    (GAMING, re.compile(r"(often|frequen|hours|experien).{0,80}\b(video)?gam|\bgaming\b", re.IGNORECASE)),
]
_MOST_GROUPS = 20
_MOST_REMARKS = 8


def read_wide(grid: Grid, scale: Scale | None, keep_unfinished: bool) -> Found:
    grid, notes = _without_unfinished(grid, keep_unfinished)
    named = {field: clip for clip, fields in grid.fields.items() for field in fields}
    scale = scale or guess_scale(
        [text for field in named if not _is_reason(grid, field) for text in grid.values(field)]
    )
    rated = _rated_fields(grid, scale)
    grid, remarks = _without_remarks(grid, rated, scale)
    cells = [
        Cell(str(record.line), clip, record.cell(field), grid.place(record, field))
        for record in grid.records
        for field, clip in rated.items()
        if record.cell(field)
    ]

    width = max([len(grid.headings), *(len(record.cells) for record in grid.records)])
    spare = [field for field in range(width) if field not in rated]
    background = _background_fields(grid, [field for field in spare if field not in named])
    questions, others = [], _reasons(grid, rated, named, spare)
    for field, usual in background.items():
        if question := _as_asked(usual, grid, field):
            questions.append(question)
            groups = Scale(question.options)
            given = (record for record in grid.records if record.cell(field))
            others += [(str(r.line), Answer(question.id, choice=groups.level(r.cell(field)))) for r in given]
    forgotten = (
        f"{grid.heading(field)[:60]!r} in {grid.field_place(field)}"
        for field in spare
        if scale and field not in background and _holds_answers(grid, field, scale, min(rated, default=0))
    )
    notes += [
        note("Left out as totals", map(grid.place, grid.summaries)),
        note("Left out, since it does not hold answers on the scale", remarks),
        note("Answers under a heading that names no clip of the key, left out", forgotten),
    ]
    return Found(cells, questions, others, notes)


def _is_reason(grid: Grid, field: int) -> bool:
    return bool(_WHY.search(grid.heading(field)))


def _holds_answers(grid: Grid, field: int, scale: Scale, first_rated: int) -> bool:
    """Before the ratings, small numbers are more likely a service's own, such as a page or a status."""
    numeric = plain(scale.labels[-1]).isdigit()
    heading = grid.heading(field)
    ours = not numeric or field > first_rated or re.search(r"video|clip", heading, re.IGNORECASE)
    return bool(ours) and scale.fits(grid.values(field))


def _without_unfinished(grid: Grid, keep_unfinished: bool) -> tuple[Grid, list[str]]:
    """Go by Qualtrics's Status and Finished, and by LimeSurvey's Date submitted."""

    def marked(heading: str, marks: set[str]) -> dict[int, Row]:
        fields = (field for field, text in enumerate(grid.headings) if re.fullmatch(heading, plain(text)))
        field = next(fields, None)
        return {r.line: r for r in grid.records if field is not None and plain(r.cell(field)) in marks}

    trials = marked("status(responsetype)?", {"surveypreview", "surveytest", "spam"})
    trials |= marked("distributionchannel(distributionchannel)?", {"preview", "test"})
    unfinished = marked("finished", NO)
    undated = marked("(submitdate)?datesubmitted|submitdate", {""})
    if len(undated) < len(grid.records):
        unfinished |= undated
    left_out = trials if keep_unfinished else trials | unfinished
    fate = "counted" if keep_unfinished else "left out (--keep-unfinished counts them)"
    notes = [
        note("Previews, tests and spam, left out", map(grid.place, trials.values())),
        note(f"Unfinished responses, {fate}", map(grid.place, unfinished.values())),
    ]
    return replace(grid, records=[record for record in grid.records if record.line not in left_out]), notes


def _rated_fields(grid: Grid, scale: Scale | None) -> dict[int, str]:
    """Of the fields that name a clip, those that hold its ratings. Randomised branches make several."""
    rated: dict[int, str] = {}
    for clip, fields in grid.fields.items():
        asking = [field for field in fields if not _is_reason(grid, field)] or fields
        fitting = [field for field in asking if scale and scale.fits(grid.values(field))]
        rated |= dict.fromkeys(fitting or asking[:1], clip)
    return dict(sorted(rated.items()))


def _without_remarks(grid: Grid, rated: dict[int, str], scale: Scale | None) -> tuple[Grid, list[str]]:
    """A full record with next to nothing on the scale is a further heading, such as the policies' names."""
    remarks = {}
    for record in grid.records if scale else []:
        texts = [text for field in rated if (text := record.cell(field))]
        placed = sum(scale is not None and scale.level(text) is not None for text in texts)
        if len(texts) == len(rated) > 1 and placed < len(texts) / 5:
            remarks[record.line] = f"{grid.place(record)}, which has {texts[0][:40]!r}"
    if len(remarks) > min(_MOST_REMARKS, len(grid.records) / 2):
        return grid, []  # so many are respondents after all, and the scale is at fault
    return replace(grid, records=[r for r in grid.records if r.line not in remarks]), list(remarks.values())


def _reasons(
    grid: Grid, rated: dict[int, str], named: dict[int, str], spare: list[int]
) -> list[tuple[str, Answer]]:
    """A reason belongs to the clip that it names, or follows. A lone one at the end is about them all."""
    asking = [field for field in spare if _is_reason(grid, field)]
    reasons = []
    for field in asking:
        clip = named.get(field) or (rated.get(field - 1, "") if len(asking) > 1 else "")
        given = (record for record in grid.records if record.cell(field))
        reasons += [(str(record.line), Answer(REASON.id, clip, text=record.cell(field))) for record in given]
    return reasons


def _background_fields(grid: Grid, fields: list[int]) -> dict[int, Question]:
    found: dict[int, Question] = {}
    for usual, pattern in _BACKGROUND:
        asking = (field for field in fields if field not in found and pattern.search(grid.heading(field)))
        if (field := next(asking, None)) is not None:
            found[field] = usual
    return dict(sorted(found.items()))


def _as_asked(usual: Question, grid: Grid, field: int) -> Question | None:
    """The question with the file's own options, if they are not the usual ones."""
    text, values = grid.heading(field)[:LONGEST_TEXT], grid.values(field)
    labels = {plain(value): value for value in reversed(values)}
    if labels.keys() <= set(map(plain, usual.options)):
        return usual.model_copy(update={"text": text}) if labels else None
    if not 2 <= len(labels) <= _MOST_GROUPS or "" in labels or max(map(len, values)) > LONGEST_TEXT:
        return None
    options = tuple(labels[name] for name in sorted(labels, key=lambda name: name.zfill(4)))
    ordered = all(name.isdigit() for name in labels)
    return Question(id=usual.id, text=text, options=options, about="respondent", ordered=ordered)

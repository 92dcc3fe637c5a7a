"""Leaving out the records of a wide table that are no respondents: previews, spam, repeats and the like."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from vrena_env.storage.spreadsheet import Row
from vrena_survey.importing.layouts import WideTable
from vrena_survey.importing.scale import FALSE_WORDS, Scale, normalised
from vrena_survey.importing.sheet import RESPONDENT_HEADING, note

# These patterns match a normalised heading, which can join Qualtrics's name for a column and its text.
_RESPONSE_ID = "(responseid)+"
_STATUS = "status|(status)?responsetype"
_CHANNEL = "(distributionchannel)+"
_FINISHED = "finished"
_SUBMITTED = "(submitdate)?datesubmitted|submitdate"
_TRIAL_WORDS = re.compile(r"preview|spam|^(survey)?test$")
_TRIAL_CODES = {"1", "2", "8", "9", "12", "17", "40"}
"""Qualtrics's numbers for the kinds of previews, tests and spam."""
_MOST_EXTRA_HEADINGS = 8


def find_field(table: WideTable, pattern: str) -> int | None:
    """The first field whose normalised heading matches the pattern."""
    matching = (field for field, text in enumerate(table.headings) if re.fullmatch(pattern, normalised(text)))
    return next(matching, None)


def id_field(table: WideTable) -> int | None:
    """The field that tells one response from another, if it has a usual heading."""
    return find_field(table, f"{_RESPONSE_ID}|id|{RESPONDENT_HEADING.pattern}")


def status_fields(table: WideTable) -> set[int]:
    """The fields that `without_unfinished` reads."""
    fields = (find_field(table, pattern) for pattern in (_STATUS, _CHANNEL, _FINISHED, _SUBMITTED))
    return {field for field in fields if field is not None}


def without_unfinished(table: WideTable, keep_unfinished: bool) -> tuple[WideTable, list[str]]:
    """Leave out what Qualtrics or LimeSurvey marks as a preview, a test, spam or unfinished."""

    def marked(heading: str, is_mark: Callable[[str], object]) -> dict[int, Row]:
        field = find_field(table, heading)
        if field is None:
            return {}
        return {record.line: record for record in table.records if is_mark(normalised(record.cell(field)))}

    trials = marked(_STATUS, _TRIAL_WORDS.search) | marked(_CHANNEL, _TRIAL_WORDS.search)
    # In another tool's file, a status of 1 may well mean a complete response.
    if find_field(table, f"(status)?responsetype|{_CHANNEL}|ipaddress|recordeddate") is not None:
        trials |= marked(_STATUS, lambda text: text in _TRIAL_CODES)
    unfinished = marked(_FINISHED, lambda text: text in FALSE_WORDS)
    undated = marked(_SUBMITTED, lambda text: not text)
    if len(undated) < len(table.records):
        unfinished |= undated
    unfinished = {line: record for line, record in unfinished.items() if line not in trials}

    fate = "counted" if keep_unfinished else "left out (--keep-unfinished counts them)"
    notes = [
        *note("Previews, tests and spam, left out", _places(table, trials.values())),
        *note(f"Unfinished responses, {fate}", _places(table, unfinished.values())),
    ]
    return _without(table, trials if keep_unfinished else trials | unfinished), notes


def without_repeats(table: WideTable, identifier: int | None) -> tuple[WideTable, list[str]]:
    """Leave out a record that repeats an earlier one, if both have the same id in the field `identifier`.

    Without an id, two people may simply have answered alike, so such records count and get a note.
    """
    first_lines: dict[tuple[str, ...], int] = {}
    copies = {}
    alike = []
    for record in table.records:
        if first_lines.setdefault(tuple(record.cells), record.line) == record.line:
            continue
        if identifier is not None and record.cell(identifier):
            copies[record.line] = record
        else:
            alike.append(record)
    notes = [
        *note("Responses that repeat an earlier one, id and all, left out", _places(table, copies.values())),
        *note(
            "Responses that are the same as an earlier one but have no id, counted (if they are copies, "
            "remove them, or name the ids with --column respondent=NAME)",
            _places(table, alike),
        ),
    ]
    table = _without(table, copies)
    if identifier is not None:
        shared = (repr(name[:40]) for name, count in Counter(table.values(identifier)).items() if count > 1)
        notes += note("Ids that have different responses, each counted as a respondent", shared)
    return table, notes


def without_extra_headings(
    table: WideTable, rated_fields: Collection[int], scale: Scale | None
) -> tuple[WideTable, list[str]]:
    """Leave out a full record with next to nothing on the scale, such as a row of the policies' names."""
    if scale is None:
        return table, []
    extra = {}
    for record in table.records:
        texts = [text for field in rated_fields if (text := record.cell(field))]
        on_scale = sum(scale.level(text) is not None for text in texts)
        if len(texts) == len(rated_fields) > 1 and on_scale < len(texts) / 5:
            extra[record.line] = f"{table.place(record)}, which has {texts[0][:40]!r}"
    if len(extra) > min(_MOST_EXTRA_HEADINGS, len(table.records) / 2):
        return table, []  # so many are respondents after all, and the scale is at fault
    return _without(table, extra), note(
        "Left out, since it does not hold answers on the scale", extra.values()
    )


def _without(table: WideTable, lines: Collection[int]) -> WideTable:
    return replace(table, records=[record for record in table.records if record.line not in lines])


def _places(table: WideTable, records: Iterable[Row]) -> list[str]:
    return [table.place(record) for record in sorted(records)]

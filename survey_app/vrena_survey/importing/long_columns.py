"""Recognising a table with a row for each answer, and finding the columns that matter in it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from vrena_env.storage.errors import InputError
from vrena_env.storage.spreadsheet import Row
from vrena_survey.importing.key_file import KeyFile
from vrena_survey.importing.names import NameMatcher
from vrena_survey.importing.options import AnswerFileOptions
from vrena_survey.importing.scale import guess_scale, normalised
from vrena_survey.importing.sheet import HEADING_ROWS, RESPONDENT_HEADING, column_name, first_few

_NOUN = "(clip|video|stimulus)"
_CLIP_HEADING = re.compile(f"{_NOUN}(id)?")
_SIDE_A_HEADING = re.compile(f"({_NOUN}|player)?(a|left|first)|{_NOUN}1|(left|first){_NOUN}")
_SIDE_B_HEADING = re.compile(f"({_NOUN}|player)?(b|right|second)|{_NOUN}2|(right|second|other){_NOUN}")
_ANSWER_HEADING = re.compile("answer|rating|response|vote|guess|judge?ment|choice|chosen|picked|selected")
_LEAST_CLIP_SHARE = 0.8
"""Of a column's cells, how many must name a clip for it to be a column of clips."""
_LEAST_ROWS_PER_CLIP = 1.25
"""With fewer, a column lists each clip once, as it does when the respondents are in columns."""
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class LongTable:
    """A row of headings, and below it rows that may each hold one answer."""

    heading_row: Row
    rows: list[Row]
    names: NameMatcher

    @cached_property
    def headings(self) -> list[str]:
        """The normalised headings."""
        return list(map(normalised, self.heading_row.cells))

    @cached_property
    def clip_columns(self) -> list[int]:
        """The columns that hold the key's names, other than those headed as respondents or answers."""
        taken = {*self.headed(RESPONDENT_HEADING), *self.headed(_ANSWER_HEADING)}
        columns = (column for column in range(len(self.headings)) if column not in taken)
        return [column for column in columns if self._holds_clips(column)]

    def headed(self, pattern: re.Pattern[str]) -> list[int]:
        return [column for column, heading in enumerate(self.headings) if pattern.fullmatch(heading)]

    def values(self, column: int) -> list[str]:
        """The column's cells that are not empty."""
        return [cell for row in self.rows if (cell := row.cell(column))]

    def described(self, column: int) -> str:
        return f"{self.heading_row.cell(column)[:60]!r} in {column_name(column)}"

    def _holds_clips(self, column: int) -> bool:
        spread_out = self.rows[:: 1 + len(self.rows) // _SAMPLE_ROWS]
        clips = [self.names.exactly(cell) for row in spread_out if (cell := row.cell(column))]
        return len(set(clips) - {None}) > 1 and clips.count(None) <= (1 - _LEAST_CLIP_SHARE) * len(clips)


def find_long_table(rows: list[Row], key: KeyFile, options: AnswerFileOptions) -> LongTable | None:
    """The table, if the sheet has a row for each answer."""
    given = set(map(normalised, options.columns.values()))
    top = list(enumerate(rows[:HEADING_ROWS]))

    def table_at(place: int) -> LongTable:
        below = [row for row in rows[place + 1 :] if row.cells != rows[place].cells]
        return LongTable(rows[place], below, key.names)

    for place, row in top:
        headings = set(map(normalised, row.cells))
        usual = (RESPONDENT_HEADING, _CLIP_HEADING, _ANSWER_HEADING)
        has_usual = all(any(map(pattern.fullmatch, headings)) for pattern in usual)
        if given <= headings and (has_usual or options.has_row_for_each_answer):
            return table_at(place)
    if options.has_row_for_each_answer or key.columns:
        return None

    # The headings are not the usual ones, so go by the cells.
    for place, row in top[: len(rows) - 1]:
        if _count_named(row, key.names.exactly) > 1:
            return None
        is_title = len(row.cells) < max(2, len(rows[place + 1].cells))
        if not is_title and given <= set(map(normalised, row.cells)):
            table = table_at(place)
            if table.rows and _looks_long(table):
                return table
        if _count_named(row, key.names.within) > 1:
            return None
    return None


def find_columns(table: LongTable, options: AnswerFileOptions, *, names_pairs: bool) -> dict[str, int]:
    """The column of each field: `clip` and `answer`, and `respondent` and `other_clip` if there are such.

    Where two columns could be meant, it stops and names the flag that decides.
    """
    where = f"{options.path}, line {table.heading_row.line}"
    columns = {}
    for field, heading in options.columns.items():
        if table.headings.count(normalised(heading)) > 1:
            raise InputError(f"{where}: several columns are headed {heading[:60]!r}. Rename all but one.")
        columns[field] = table.headings.index(normalised(heading))

    def only(field: str, candidates: list[int], advice: str = "") -> int:
        if len(candidates) == 1:
            return candidates[0]
        found = "several columns could hold" if candidates else "no column is known to hold"
        listed = first_few(map(table.described, candidates or range(len(table.headings))))
        raise InputError(
            f"{where}: this seems to have a row for each answer, but {found} the {field}. "
            f"Name one of these with --column {field}=NAME{advice}: {listed}."
        )

    def free(candidates: list[int]) -> list[int]:
        return [column for column in candidates if column not in columns.values()]

    # The plainest heading wins, so that `respondent` comes before `user_id`.
    respondents = sorted(
        free(table.headed(RESPONDENT_HEADING)), key=lambda c: table.headings[c] != "respondent"
    )
    if "respondent" not in columns and respondents:
        columns["respondent"] = respondents[0]

    side_a = free(table.headed(_SIDE_A_HEADING))
    side_b = free(table.headed(_SIDE_B_HEADING))
    if not set(side_a + side_b) & set(table.clip_columns):
        side_a.clear()
        side_b.clear()
    if "clip" not in columns:
        has_sides = side_a and (side_b or "other_clip" in columns)
        candidates = side_a if has_sides else _clip_candidates(table, taken={*columns.values(), *side_b})
        columns["clip"] = only("clip", candidates, ", and for pairs another with --column other_clip=NAME")
    if "other_clip" not in columns and free(side_b):
        columns["other_clip"] = only("other_clip", free(side_b))

    if "answer" not in columns:
        candidates = free(table.headed(_ANSWER_HEADING))
        if len(candidates) > 1:
            paired = names_pairs or "other_clip" in columns
            plainest = [column for column in candidates if table.headings[column] == "answer"]
            fitting = [column for column in candidates if _holds_answers(table, column, options, paired)]
            candidates = plainest or fitting or candidates
        columns["answer"] = only("answer", candidates)
    return columns


def _clip_candidates(table: LongTable, taken: set[int]) -> list[int]:
    """The columns that could hold the rated clip, other than those that are taken."""
    headed = [column for column in table.headed(_CLIP_HEADING) if column not in taken]
    holding = [column for column in table.clip_columns if column not in taken]
    usual = next((column for column in headed if column in holding), None)
    if usual is None:
        return holding or headed

    def shows_another_clip(column: int) -> bool:
        """Small numbers can match the clips' names by chance. Other names cannot, so they may make a pair."""
        if all(map(str.isdigit, table.values(column))):
            return False
        find = table.names.exactly
        return any(find(row.cell(column)) not in (None, find(row.cell(usual))) for row in table.rows)

    return [usual, *filter(shows_another_clip, holding)]


def _count_named(row: Row, find: Callable[[str], str | None]) -> int:
    return len(set(map(find, row.cells)) - {None})


def _looks_long(table: LongTable) -> bool:
    """Whether clips recur down a column, or the headings speak of answers and name no clip."""
    for column in table.clip_columns:
        values = table.values(column)
        is_side = column in table.headed(_SIDE_A_HEADING) + table.headed(_SIDE_B_HEADING)
        if len(values) < _LEAST_ROWS_PER_CLIP * len(set(values)) and not is_side:
            return False
    answer_headings = [table.headings[column] for column in table.headed(_ANSWER_HEADING)]
    if not answer_headings:
        starts_here = any(table.names.exactly(table.rows[0].cell(column)) for column in table.clip_columns)
        # A table that is wider than it is long has its respondents in columns.
        return starts_here and len(table.rows) >= len(table.headings)
    if len(set(answer_headings)) < len(answer_headings):
        return False
    names_clips = _count_named(table.heading_row, table.names.within) > 0
    return bool(table.clip_columns) or (bool(table.headed(RESPONDENT_HEADING)) and not names_clips)


def _holds_answers(table: LongTable, column: int, options: AnswerFileOptions, paired: bool) -> bool:
    values = table.values(column)
    if options.scale:
        return options.scale.fits(values)
    names_clips = paired and all(map(table.names.exactly, values))
    return names_clips or guess_scale(values, paired=paired) is not None

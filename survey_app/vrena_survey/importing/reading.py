"""From a form service's export and a key to ratings. Whatever is left out is named in their notes."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike
from vrena_env.storage.spreadsheet import MOST_CELLS, Row, read_sheets
from vrena_survey.importing.found import Cell, Found, Wishes, note, some
from vrena_survey.importing.key_file import LIMIT_MB, KeyFile, read_key_file
from vrena_survey.importing.layouts import grids
from vrena_survey.importing.scale import Scale, guess_scale
from vrena_survey.importing.tidy import read_tidy
from vrena_survey.importing.wide import read_wide
from vrena_survey.questions import HUMANNESS, Answer, Question
from vrena_survey.tally.ratings import Ratings, Unplaced

MOST_UNPLACED = 0.25
"""Past this share of the answers, the scale must be the wrong one."""


def read_elsewhere(key_path: PathLike, margin: float, wishes: Wishes) -> Ratings:
    if not 0 < margin < 0.5:
        raise InputError(f"--margin is {margin}. Give a number between 0 and 0.5.")
    key, path, given = read_key_file(key_path), wishes.path, wishes.scale
    ways = (way for rows in read_sheets(path, LIMIT_MB).values() for way in _ways(rows, key, wishes))
    found = max(ways, key=lambda way: _fit(way, given), default=None)
    if found is None:
        raise InputError(
            f"{path}: no heading names a clip of {key_path}, such as {next(iter(key.clips))[:60]!r}. "
            "Name the clips as the headings do, or add a `column` to the key with each clip's column letter."
        )
    if not found.cells:
        causes = "".join(f"{each} " for each in found.notes if each)
        raise InputError(f"{path}: the clips have no answers. {causes}Export the responses again.")
    used = given or guess_scale([cell.text for cell in found.cells])

    answers: dict[str, list[Answer]] = {}
    rated: dict[tuple[str, str], Cell] = {}
    unplaced = []
    for cell in found.cells:
        level = used.level(cell.text) if used else None
        if level is None:
            unplaced.append(Unplaced(cell.place, cell.clip, cell.text))
        elif (first := rated.setdefault((cell.respondent, cell.clip), cell)) is not cell:
            raise InputError(
                f"{path}, {cell.place}: this respondent already rated {cell.clip!r}, at {first.place}. "
                "Remove one, or add a `column` to the key with the letter of the column that counts."
            )
        else:
            answers.setdefault(cell.respondent, []).append(Answer(HUMANNESS, cell.clip, level))
    if used is None or len(unplaced) > MOST_UNPLACED * len(found.cells):
        strange = some(repr(text[:40]) for text, _ in Counter(each.answer for each in unplaced).most_common())
        raise InputError(
            f"{path}, {unplaced[0].place} and on: {len(unplaced)} of {len(found.cells)} answers are not on "
            f'the scale: {strange}. Give every label in order, as --scale "most bot,…,most human".'
        )
    for respondent, answer in found.others:
        if respondent in answers:
            answers[respondent].append(answer)

    answered = {clip for _, clip in rated}
    notes = [
        f"{used.labels[0]} is taken to mean a bot, and {used.labels[-1]} a human. If not, give --scale."
        if not given and used.labels[0].isdigit()
        else "",
        *found.notes,
        note(
            "Clips of the key that have no answers",
            (repr(clip) for clip in key.clips if clip not in answered),
        ),
        note(
            "Answers that are not on the scale, left out",
            (f"{u.answer[:40]!r} at {u.place}" for u in unplaced),
        ),
    ]
    questions = [*found.questions, Question(id=HUMANNESS, text="Human or bot?", options=used.labels)]
    return Ratings(
        Path(path).name, questions, key.clips, answers, margin, list(filter(None, notes)), unplaced
    )


def _fit(way: Found, scale: Scale | None) -> tuple[int, int, int]:
    """The right way to read a file gives answers to the most clips, and the most answers on the scale."""
    scale = scale or guess_scale([cell.text for cell in way.cells])
    placed = [cell for cell in way.cells if scale and scale.level(cell.text) is not None]
    return len({cell.clip for cell in placed}), len(placed), len(way.cells)


def _ways(rows: list[Row], key: KeyFile, wishes: Wishes) -> Iterator[Found]:
    if tidy := read_tidy(rows, key, wishes):
        yield tidy
        return
    widest = max(rows, key=lambda row: len(row.cells))
    if len(widest.cells) * len(rows) > MOST_CELLS:
        raise InputError(
            f"{wishes.path}, line {widest.line}: {len(widest.cells):,} columns by {len(rows):,} rows is over "
            f"the limit of {MOST_CELLS:,} cells. Mend that line, or split the file."
        )
    yield from (read_wide(grid, wishes.scale, bool(wishes.keep_unfinished)) for grid in grids(rows, key))

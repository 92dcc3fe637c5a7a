"""The table that says who plays in each clip: `clip,truth,policy`, and optionally `player` and `column`."""

from typing import NamedTuple

from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike
from vrena_env.storage.spreadsheet import Row, read_sheets
from vrena_survey.importing.scale import plain
from vrena_survey.study import MIXED, MOST_CONDITIONS, Clip, Truth

MOST_CLIPS = 5000
LIMIT_MB = 64
"""Of a key, and of a file of answers. An export is both."""
_TRUTHS: dict[str, Truth] = {
    "human": "human",
    "person": "human",
    "bot": "bot",
    "policy": "bot",
    "ai": "bot",
    "synthetic": "synthetic",
}


class KeyFile(NamedTuple):
    clips: dict[str, Clip]
    columns: dict[str, int]
    """For clips whose headings are all alike, where their answers are, from 0."""


def read_key_file(path: PathLike) -> KeyFile:
    headings, rows = _table(path)
    key = KeyFile({}, {})
    seen: dict[str, str] = {}
    conditions: dict[str, tuple[str, Truth]] = {}
    for row in rows:
        if list(map(plain, row.cells)) == headings:
            continue
        where, cells = f"{path}, line {row.line}", dict(zip(headings, row.cells, strict=False))
        name, truth = cells.get("clip", ""), _TRUTHS.get(plain(cells.get("truth", "")))
        # An export is its own key. Some of its rows are about no clip, or about a player who was replaced.
        if "respondent" in headings and cells.get("truth", "") in ("", MIXED):
            continue
        if not name or truth is None:
            raise InputError(
                f"{where}: the clip is {name[:60]!r} and its truth is {cells.get('truth', '')[:60]!r}. "
                "Give a name, and one of: human, bot, synthetic."
            )
        policy = " ".join(cells.get("policy", "").split()) or truth
        policy, known_truth = conditions.setdefault(policy.casefold(), (policy, truth))
        if known_truth != truth:
            raise InputError(
                f"{where}: {policy[:60]!r} is {truth} here, and {known_truth} above. Rename one."
            )
        clip = Clip(truth=truth, policy=policy, player=plain(cells.get("player", "")) or None)
        name = seen.setdefault(plain(name), name)
        if key.clips.setdefault(name, clip) != clip:
            raise InputError(
                f"{where}: the clip {name[:60]!r} is listed twice, and differently. Remove one row."
            )
        if cells.get("column"):
            key.columns[name] = _column(cells["column"], where)
        if len(key.clips) > MOST_CLIPS or len(conditions) > MOST_CONDITIONS:
            raise InputError(
                f"{where}: there are over {MOST_CLIPS:,} clips or {MOST_CONDITIONS} policies. Split it."
            )
    if not key.clips:
        raise InputError(f"{path}: the key lists no clips. Add a row for each, such as: Video 1,human,")
    return key


def _table(path: PathLike) -> tuple[list[str], list[Row]]:
    # The last sheet first: in a workbook that also holds the answers, the key follows them.
    for rows in reversed(read_sheets(path, LIMIT_MB).values()):
        for place, row in enumerate(rows[:50]):
            headings = list(map(plain, row.cells))
            if {"clip", "truth"} <= set(headings):
                return headings, rows[place + 1 :]
    raise InputError(f"{path}: no row has the headings clip and truth. Start the key with: clip,truth,policy")


def _column(text: str, where: str) -> int:
    from openpyxl.utils import column_index_from_string

    try:
        number = int(text) if text.isdigit() else column_index_from_string(text)
    except ValueError:
        number = 0
    if number < 1:
        raise InputError(f"{where}: the column is {text[:40]!r}. Give its letter, or its number from 1.")
    return number - 1

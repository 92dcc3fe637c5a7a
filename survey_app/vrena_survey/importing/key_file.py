"""The table that says who plays in each clip: `clip,truth,policy`, with `player`, `column` and `pair`."""

from dataclasses import dataclass, field
from functools import cached_property

from openpyxl.utils import column_index_from_string

from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike
from vrena_env.storage.spreadsheet import Row, read_sheets
from vrena_survey.importing.names import NameMatcher
from vrena_survey.importing.scale import normalised
from vrena_survey.importing.sheet import HEADING_ROWS
from vrena_survey.study import MIXED, MOST_CONDITIONS, Clip, Truth

MOST_CLIPS = 5000
LIMIT_MB = 64
"""The largest key, and the largest file of answers. An export is both."""
_TRUTHS: dict[str, Truth] = {
    "human": "human",
    "person": "human",
    "bot": "bot",
    "policy": "bot",
    "ai": "bot",
    "synthetic": "synthetic",
}
_SIDES = {"a": 0, "left": 0, "first": 0, "1": 0, "b": 1, "right": 1, "second": 1, "2": 1}


@dataclass(frozen=True)
class KeyFile:
    """The clips of a study that ran in another tool."""

    clips: dict[str, Clip] = field(default_factory=dict)
    pairs: dict[str, list[str]] = field(default_factory=dict)
    """If the file of answers names pairs, each pair's two clips, side A first."""
    columns: dict[str, int] = field(default_factory=dict)
    """For clips or pairs whose headings are all alike, the column of their answers, from 0."""

    @cached_property
    def names(self) -> NameMatcher:
        """Finds what the file of answers names: the pairs if there are any, and otherwise the clips."""
        return NameMatcher(self.pairs or self.clips)


def read_key_file(path: PathLike) -> KeyFile:
    """Read a key, or take the key from one of Vrena's own exports."""
    headings, rows = _table(path)
    is_export = "respondent" in headings
    has_pairs = "pair" in headings and any(row.cell(headings.index("pair")) for row in rows)
    key = KeyFile()
    clip_spellings: dict[str, str] = {}
    conditions: dict[str, tuple[str, Truth]] = {}
    pair_rows: dict[str, list[tuple[int, str]]] = {}
    for row in rows:
        where = f"{path}, line {row.line}"
        cells = dict(zip(headings, row.cells, strict=False))
        # Some rows of an export are about no clip, or about a player for whom a bot stood in.
        if is_export and cells.get("truth", "") in ("", MIXED):
            continue
        clip = _clip(cells, conditions, where)
        name = clip_spellings.setdefault(normalised(cells["clip"]), cells["clip"])
        if key.clips.setdefault(name, clip) != clip:
            raise InputError(
                f"{where}: the clip {name[:60]!r} is listed twice, and differently. Remove one row."
            )
        pair = cells.get("pair")
        if has_pairs and not pair:
            raise InputError(
                f"{where}: the clip {name[:60]!r} is in no pair. Name its pair, or remove the row."
            )
        if pair:
            sides = pair_rows.setdefault(pair, [])
            sides.append((_side(cells["side"], where) if cells.get("side") else len(sides), name))
        if cells.get("column"):
            key.columns[pair or name] = _column(cells["column"], where)
        if len(key.clips) > MOST_CLIPS or len(conditions) > MOST_CONDITIONS:
            raise InputError(
                f"{where}: there are over {MOST_CLIPS:,} clips or {MOST_CONDITIONS} policies. Split it."
            )
    if not key.clips:
        raise InputError(f"{path}: the key lists no clips. Add a row for each, such as: Video 1,human,")
    for pair, sides in pair_rows.items():
        if sorted(side for side, _ in sides) != [0, 1]:
            raise InputError(
                f"{path}: the pair {pair[:60]!r} does not have one clip on each side. "
                "Give it two rows: one for the clip on side A, and one for side B."
            )
        key.pairs[pair] = [name for _, name in sorted(sides)]
    return key


def _table(path: PathLike) -> tuple[list[str], list[Row]]:
    """The key's normalised headings, and the rows below them that do not repeat them."""
    # The last sheet first: in a workbook that also holds the answers, the key follows them.
    for rows in reversed(read_sheets(path, LIMIT_MB).values()):
        for place, row in enumerate(rows[:HEADING_ROWS]):
            headings = list(map(normalised, row.cells))
            if {"clip", "truth"} <= set(headings):
                below = rows[place + 1 :]
                return headings, [each for each in below if list(map(normalised, each.cells)) != headings]
    raise InputError(f"{path}: no row has the headings clip and truth. Start the key with: clip,truth,policy")


def _clip(cells: dict[str, str], conditions: dict[str, tuple[str, Truth]], where: str) -> Clip:
    """The clip of one row. `conditions` remembers each policy's first spelling and its truth."""
    name = cells.get("clip", "")
    given_truth = cells.get("truth", "")
    truth = _TRUTHS.get(normalised(given_truth))
    if not name or truth is None:
        raise InputError(
            f"{where}: the clip is {name[:60]!r} and its truth is {given_truth[:60]!r}. "
            "Give a name, and one of: human, bot, synthetic."
        )
    policy = " ".join(cells.get("policy", "").split()) or truth
    policy, known_truth = conditions.setdefault(policy.casefold(), (policy, truth))
    if known_truth != truth:
        raise InputError(f"{where}: {policy[:60]!r} is {truth} here, and {known_truth} above. Rename one.")
    return Clip(truth=truth, policy=policy, player=normalised(cells.get("player", "")) or None)


def _side(text: str, where: str) -> int:
    if normalised(text) not in _SIDES:
        raise InputError(f"{where}: the side is {text[:40]!r}. Give A or B.")
    return _SIDES[normalised(text)]


def _column(text: str, where: str) -> int:
    try:
        number = int(text) if text.isdigit() else column_index_from_string(text)
    except ValueError:
        number = 0
    if number < 1:
        raise InputError(f"{where}: the column is {text[:40]!r}. Give its letter, or its number from 1.")
    return number - 1

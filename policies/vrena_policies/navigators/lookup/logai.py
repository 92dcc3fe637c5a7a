"""Reads and writes lookup tables in the JSON format of the Log AI tool."""

import itertools
import json
import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike, load_arena, stored_arena
from vrena_env.arena.physics import Physics
from vrena_env.arena.sectors import SectorGrid
from vrena_env.formats.logai_export import file_in, made_at
from vrena_env.formats.thinning import kept_rows
from vrena_env.locomotion.hooks.player import HEAD
from vrena_env.recording.loading import is_recording
from vrena_env.recording.logai.channels import (
    PRESS,
    RELEASE,
    last_of_each,
    pose_columns,
    to_channels,
)
from vrena_env.recording.logai.grid import grid_of_table, recounted, tool_pivot
from vrena_env.recording.logai.lines import (
    UNITY,
    Columns,
    Lenient,
    Line,
    Number,
    Point,
    Section,
    point,
    to_columns,
    to_json,
)
from vrena_env.recording.logai.session import builtin_of, scene_name
from vrena_env.recording.recording import LEFT, RIGHT, Recording, RecordingInfo
from vrena_env.storage.documents import Many, Schema, check_version, fold, read_json, validate
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, is_file, writing_file
from vrena_policies import stored
from vrena_policies.bot import MANIFEST, Bot, Manifest, damaged
from vrena_policies.navigators.lookup.logai_playback import lines_to_play, warn_of_gaps, warn_of_short_lines
from vrena_policies.navigators.lookup.table import WIDE, Lines, LookupTable, poses_of

VERSION = 2
MAX_MB = 256
# The columns of a section's header: its cell's key, its own sector, its success and its number of lines.
_KEY = slice(0, 3)
_SECTOR = slice(3, 6)
_SUCCESS = 6
_LINE_COUNT = 7
_log = logging.getLogger("vrena")


class TableCell(Lenient):
    """The sections of one sector."""

    key: Point
    values: Many[Section]


class TableAdditions(Schema):
    """What the tool's format has no place for, under a key that it passes over."""

    version: int = VERSION
    manifest: Manifest
    body: Physics
    extra_lines: Many[int]
    """The lines that belong to the same row as the line after them."""
    unrecorded: Many[tuple[int, int]]
    """Each section and part whose pose was filled in for the tool."""
    start_times_s: Many[Number] = Field(default_factory=list)
    """When each section began in its recording. Version 1 has none, and its lines keep their own times."""


class TableFile(Lenient):
    mapName: str = Field(max_length=200)
    table: Many[TableCell]
    vrena: TableAdditions | None = None


def is_bot(path: Path) -> bool:
    """Whether a path names a bot's folder or a table, and not recordings."""
    is_json = path.suffix.lower() == ".json" and is_file(path)
    return is_file(path / MANIFEST) or (is_json and not is_recording(path))


def read_table(path: Path) -> Bot:
    """Read a table as a `lookup` bot, whether the tool or Vrena wrote it."""
    file = _parse(path)
    arena = builtin_of(file.mapName)
    additions = file.vrena
    arena_body = arena.physics if arena else Physics()
    body = additions.body if additions else arena_body
    filed = [(cell.key.xyz, section) for cell in file.table for section in cell.values]
    columns = to_columns([line for _, section in filed for line in section.logLines], path)
    if "targetPoint" not in columns:
        raise InputError(f"{path}: its lines have no targetPoint to aim at. Refine it from later logs.")
    headers = np.array(
        [(*key, *each.sector.xyz, each.successValue, len(each.logLines)) for key, each in filed]
    )
    lines = _lines(columns, body)
    sections = [lines[rows] for rows in _line_ranges(headers) if rows.stop > rows.start]
    not_empty = headers[:, _LINE_COUNT] > 0
    keys = headers[not_empty, _KEY].round().astype(np.int64)
    success = headers[not_empty, _SUCCESS]
    if additions:
        manifest = additions.manifest
        sections = _as_exported(sections, additions, path)
        grid = validate(SectorGrid, manifest.settings.get("sectors"), path)
        keys = recounted(grid, keys)
        original = {}
    else:
        first_heads = np.array([each.head_position[0] for each in sections])
        grid = grid_of_table(path, arena, keys, first_heads)
        manifest = Manifest(
            kind="lookup",
            arena=arena.name if arena else file.mapName,
            learned_from=("human",),
            settings={"sectors": grid.model_dump(mode="json"), "logai_map_name": file.mapName},
            summary={"sections_kept": len(sections), "sectors_covered": len(np.unique(keys, axis=0))},
        )
        # The bot carries the file's own numbers too, so that it can be written again as it was.
        original = {f"logai_{name}": values for name, values in (columns | {"sections": headers}).items()}
    bot = Bot(manifest, LookupTable.build(grid, keys, success, sections).arrays() | original, path)
    LookupTable.of(bot)  # This refuses another kind's manifest, and numbers out of range.
    return bot


def _parse(path: Path) -> TableFile:
    document = read_json(path, MAX_MB)
    if not isinstance(document, dict) or "table" not in map(fold, document):
        raise InputError(f"{path} is not a lookup table. Make a bot from session logs with `vrena refine`.")
    if isinstance(document.get("vrena"), dict):
        check_version(document["vrena"].get("version"), VERSION, path)
    return validate(TableFile, document, path)


def _line_ranges(headers: np.ndarray) -> list[slice]:
    """Return the lines of each section, as a slice of all the lines."""
    ends = np.cumsum(headers[:, _LINE_COUNT]).astype(int).tolist()
    return [slice(start, stop) for start, stop in itertools.pairwise([0, *ends])]


def _lines(columns: Columns, body: Physics) -> Lines:
    """Convert the tool's columns. Every action is kept, since a section can begin with a hook still held."""
    channels = to_channels(columns, body)
    action = columns["action"][:, None]
    press = action == (PRESS[LEFT], PRESS[RIGHT])
    position = channels["position"]
    target = UNITY.points(columns["targetPoint"])[:, None] * press[..., None]
    offset, rotation = poses_of(channels, body.eye_m)
    release = action == (RELEASE[LEFT], RELEASE[RIGHT])
    return Lines(
        time=channels["time"],
        position=position,
        grounded=channels["grounded"],
        press=press,
        release=release,
        has_target=target.any(axis=2),
        target=target,
        offset=offset,
        rotation=rotation,
    )


def _as_exported(sections: list[Lines], additions: TableAdditions, path: Path) -> list[Lines]:
    """Undo the export: join the lines of each row, restore the times, and remove the filled-in poses."""
    start_times_s = additions.start_times_s or [0.0] * len(sections)
    if len(start_times_s) != len(sections):
        raise InputError(f"{path}: its start_times_s do not match its sections. Export the bot again.")
    extra = set(additions.extra_lines)
    unrecorded = set(additions.unrecorded)
    restored = []
    first = 0
    for number, lines in enumerate(sections):
        rows = [line for line in range(len(lines.time)) if line == 0 or first + line - 1 not in extra]
        first += len(lines.time)
        fields = {name: values[rows] for name, values in vars(lines).items()}
        fields["time"] += start_times_s[number]
        for name in "press", "release", "has_target", "target":
            values = getattr(lines, name)
            fields[name] = np.add.reduceat(values, rows).astype(values.dtype)
        for part in LEFT, RIGHT, HEAD:
            if (number, part) in unrecorded:
                fields["rotation"][:, part] = 0
                if part != HEAD:
                    fields["offset"][:, part] = 0, additions.body.eye_m, 0
        restored.append(Lines(**fields))
    return restored


def export_table(
    bot: Bot,
    out: PathLike,
    *,
    arena: ArenaLike | None = None,
    interval_s: float | None = None,
    force: bool = False,
) -> Path:
    """Write a `lookup` bot as a table, and return the file's path.

    `out` is the file if it ends in .json, and otherwise a folder in which the file gets the tool's name.
    `arena` gives the body's height and the floors, if the bot's own arena is not at hand. With `interval_s`,
    only a row this often and the rows with actions are kept.
    """
    table = LookupTable.of(bot)
    scene = str(bot.manifest.settings.get("logai_map_name", scene_name(bot.manifest.arena)))
    x, y, z = tool_pivot(table.grid)
    _log.info(
        f"In the tool, set the pivot to ({x:g}, {y:g}, {z:g}) and the unit size to {table.grid.unit_m:g}."
    )
    if table.grid.unit_m % 1:
        _log.warning(f"The tool's unit size is a whole number, and this table's is {table.grid.unit_m:g}.")
    level = _level_of(bot, arena)
    warn_of_gaps(table, level)
    if all(f"logai_{name}" in bot.arrays for name in Line.model_fields) and not interval_s:
        columns, headers = _as_read(bot)
        additions = {}
    else:
        warn_of_short_lines(table, interval_s)
        columns, headers, added = _from_table(bot, table, level.physics if level else Physics(), interval_s)
        additions = {"vrena": added.model_dump(mode="json")}
    document = {"mapName": scene, "table": _cells(columns, headers)}
    safe_scene = re.sub(r"\W", "-", scene)
    path = file_in(Path(out), f"Table_{safe_scene}_{table.grid.unit_m:g}_{made_at(bot.path):%H%M%S}.json")
    with writing_file(path, force=force) as draft:
        draft.write_text(json.dumps(document | additions, separators=(",", ":")))
    return path


def _level_of(bot: Bot, arena: ArenaLike | None) -> Arena | None:
    """Load the given arena, or else the bot's own if it is at hand."""
    if arena:
        return load_arena(arena)
    return stored_arena(bot.manifest, bot.path) or builtin_of(bot.manifest.arena)


def _cells(columns: Columns, headers: np.ndarray) -> list[dict[str, Any]]:
    """Group the sections by their keys, as the tool's JSON."""
    lines = to_json(columns)
    cells: dict[tuple[float, ...], list[dict[str, Any]]] = {}
    for header, rows in zip(headers.tolist(), _line_ranges(headers), strict=True):
        section = {
            "sector": point(header[_SECTOR]),
            "successValue": header[_SUCCESS],
            "logLines": lines[rows],
        }
        cells.setdefault(tuple(header[_KEY]), []).append(section)
    return [{"key": point(key), "values": sections} for key, sections in cells.items()]


def _as_read(bot: Bot) -> tuple[Columns, np.ndarray]:
    """Return the columns and the section headers of the file that the bot was read from."""
    time = stored.numbers(bot, "logai_time", None, within=WIDE)
    columns = {
        "time": time,
        "state": stored.indices(bot, "logai_state", len(time), below=2),
        "action": stored.indices(bot, "logai_action", len(time), below=5),
    }
    for name in Line.model_fields.keys() - columns.keys():
        columns[name] = stored.numbers(bot, f"logai_{name}", len(time), 3, within=WIDE)
    headers = stored.numbers(bot, "logai_sections", None, 8, within=WIDE)
    line_counts = headers[:, _LINE_COUNT]
    if line_counts.min() < 0 or line_counts.astype(int).sum() != len(time):
        raise damaged(bot, "its sections do not match its lines")
    return columns, headers


def _from_table(
    bot: Bot, table: LookupTable, body: Physics, interval_s: float | None
) -> tuple[Columns, np.ndarray, TableAdditions]:
    """Convert a table to the tool's columns and section headers, and note what they leave out."""
    parts = []
    is_last = []
    unrecorded = []
    for number in range(len(table.success)):
        lines = table.section(number)
        if interval_s:
            kept = kept_rows(lines.time, interval_s, (lines.press | lines.release).any(axis=1))
            lines = lines[kept]
        recorded = np.asarray(lines.rotation.any(axis=2).all(axis=0))
        unrecorded += [(number, part) for part in np.flatnonzero(~recorded).tolist()]
        places = lines.position[:, None] + lines.offset
        has_hands = recorded[:HEAD].all()
        poses = Recording(
            RecordingInfo(source="policy", player=bot.label),
            lines.time,
            lines.position,
            grounded=lines.grounded,
            head_position=places[:, HEAD],
            head_rotation=lines.rotation[:, HEAD] if recorded[HEAD] else None,
            hand_position=places[:, :HEAD] if has_hands else None,
            hand_rotation=lines.rotation[:, :HEAD] if has_hands else None,
        )
        columns, rows = lines_to_play(pose_columns(poses, body), lines)
        parts.append(columns)
        is_last.append(last_of_each(rows))
    keys = recounted(table.grid, table.sector)
    headers = np.column_stack([keys, keys, table.success, list(map(len, is_last))])
    extra = np.flatnonzero(~np.concatenate(is_last)).tolist()
    additions = TableAdditions(
        manifest=bot.manifest,
        body=body,
        extra_lines=extra,
        unrecorded=unrecorded,
        start_times_s=table.lines.time[table.starts[:-1]].tolist(),
    )
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}, headers, additions

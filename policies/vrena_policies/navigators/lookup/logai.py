"""Lookup tables as the Log AI tool stores them, both ways."""

import json
import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from vrena_env.arena.loading import ArenaLike, load_arena
from vrena_env.arena.physics import Physics
from vrena_env.arena.sectors import SectorGrid
from vrena_env.formats.logai_export import file_in, made_at
from vrena_env.formats.thinning import kept_rows
from vrena_env.locomotion.player import HEAD
from vrena_env.recording.loading import is_recording
from vrena_env.recording.logai.channels import (
    PRESS,
    RELEASE,
    last_of_each,
    pose_columns,
    to_channels,
    with_actions,
)
from vrena_env.recording.logai.grid import grid_of_table, recounted, tool_pivot
from vrena_env.recording.logai.lines import (
    UNITY,
    Columns,
    Lenient,
    Line,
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
from vrena_policies.navigators.lookup.table import WIDE, Lines, Table, poses_of

VERSION = 1
MAX_MB = 256
_log = logging.getLogger("vrena")


class Cell(Lenient):
    key: Point
    values: Many[Section]


class Additions(Schema):
    """What the tool's format has no place for, under a key that it passes over."""

    version: int = VERSION
    manifest: Manifest
    body: Physics
    extra_lines: Many[int]
    """The lines that are there only because their row had more than one action."""
    unrecorded: Many[tuple[int, int]]
    """Each section and part whose pose was filled in for the tool."""


class TableFile(Lenient):
    mapName: str = Field(max_length=200)
    table: Many[Cell]
    vrena: Additions | None = None


def is_bot(path: Path) -> bool:
    """Whether a path names a bot's folder or a table, and not recordings."""
    is_json = path.suffix.lower() == ".json" and is_file(path)
    return is_file(path / MANIFEST) or (is_json and not is_recording(path))


def read_table(path: Path) -> Bot:
    file = _parse(path)
    arena, additions = builtin_of(file.mapName), file.vrena
    body = additions.body if additions else arena.physics if arena else Physics()
    filed = [(cell.key.xyz, section) for cell in file.table for section in cell.values]
    columns = to_columns([line for _, section in filed for line in section.logLines], path)
    if "targetPoint" not in columns:
        raise InputError(f"{path}: its lines have no targetPoint to aim at. Refine it from later logs.")
    # For each section: its key, its own sector, its success value and its number of lines.
    heads = np.array([(*key, *each.sector.xyz, each.successValue, len(each.logLines)) for key, each in filed])
    ends = np.cumsum(heads[:, 7]).astype(int)
    lines, played = _lines(columns, body), heads[:, 7] > 0
    sections = [lines[start:stop] for start, stop in zip([0, *ends], ends, strict=False) if stop > start]
    keys, success = heads[played, :3].round().astype(np.int64), heads[played, 6]
    if additions:
        manifest, kept = additions.manifest, {}
        sections = _as_exported(sections, additions, body)
        grid = validate(SectorGrid, manifest.settings.get("sectors"), path)
        keys = recounted(grid, keys)
    else:
        grid = grid_of_table(
            path, arena, keys, np.array([each.position[0] + each.offset[0, HEAD] for each in sections])
        )
        manifest = Manifest(
            kind="lookup",
            arena=arena.name if arena else file.mapName,
            learned_from=("human",),
            settings={"sectors": grid.model_dump(mode="json"), "logai_map_name": file.mapName},
            summary={"sections_kept": len(sections), "sectors_covered": len(np.unique(keys, axis=0))},
        )
        # The bot carries the file's own numbers too, so that it can be written again as it was.
        kept = {f"logai_{name}": values for name, values in (columns | {"sections": heads}).items()}
    bot = Bot(manifest, Table.build(grid, keys, success, sections).arrays() | kept, path)
    Table.of(bot)  # This refuses another kind's manifest, and numbers out of range.
    return bot


def _parse(path: Path) -> TableFile:
    document = read_json(path, MAX_MB)
    if not isinstance(document, dict) or "table" not in map(fold, document):
        raise InputError(f"{path} is not a lookup table. Make a bot from session logs with `vrena refine`.")
    if isinstance(document.get("vrena"), dict):
        check_version(document["vrena"].get("version"), VERSION, path)
    return validate(TableFile, document, path)


def _lines(columns: Columns, body: Physics) -> Lines:
    """Actions are taken as they stand, since a section can begin with a hook that is still held."""
    channels, action = to_channels(columns, body), columns["action"][:, None]
    press, position = action == (PRESS[LEFT], PRESS[RIGHT]), channels["position"]
    target = UNITY.points(columns["targetPoint"])[:, None] * press[..., None]
    offset, rotation = poses_of(channels, body.eye_m)
    release = action == (RELEASE[LEFT], RELEASE[RIGHT])
    return Lines(
        channels["time"],
        position,
        channels["grounded"],
        press,
        release,
        target.any(axis=2),
        target,
        offset,
        rotation,
    )


def _as_exported(sections: list[Lines], additions: Additions, body: Physics) -> list[Lines]:
    """Join the lines that were one row, and take out the poses that were filled in."""
    restored, first, extra, unrecorded = [], 0, set(additions.extra_lines), set(additions.unrecorded)
    for number, lines in enumerate(sections):
        rows = [line for line in range(len(lines.time)) if line == 0 or first + line - 1 not in extra]
        first += len(lines.time)
        fields = {name: values[rows] for name, values in vars(lines).items()}
        for name in "press", "release", "has_target", "target":
            values = getattr(lines, name)
            fields[name] = np.add.reduceat(values, rows).astype(values.dtype)
        for part in LEFT, RIGHT, HEAD:
            if (number, part) in unrecorded:
                fields["rotation"][:, part] = 0
                if part != HEAD:
                    fields["offset"][:, part] = 0, body.eye_m, 0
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
    """Write to the file `out` if that ends in .json, or else into that folder under the tool's name.

    `arena` gives the body's height, if the bot's own is not at hand.
    """
    table = Table.of(bot)
    scene = str(bot.manifest.settings.get("logai_map_name", scene_name(bot.manifest.arena)))
    x, y, z = tool_pivot(table.grid)
    _log.info(
        f"In the tool, set the pivot to ({x:g}, {y:g}, {z:g}) and the unit size to {table.grid.unit_m:g}."
    )
    if table.grid.unit_m % 1:
        _log.warning(f"The tool's unit size is a whole number, and this table's is {table.grid.unit_m:g}.")
    if all(f"logai_{name}" in bot.arrays for name in Line.model_fields) and not interval_s:
        (columns, heads), additions = _as_read(bot), {}
    else:
        if not arena and is_file(bot.manifest.arena_file or ""):
            arena = bot.manifest.arena_file
        level = load_arena(arena) if arena else builtin_of(bot.manifest.arena)
        columns, heads, added = _from_table(bot, table, level.physics if level else Physics(), interval_s)
        additions = {"vrena": added.model_dump(mode="json")}
    lines, cells = to_json(columns), dict[tuple[float, ...], list[dict[str, Any]]]()
    for head, end in zip(heads.tolist(), np.cumsum(heads[:, 7]).astype(int), strict=True):
        section = {
            "sector": point(head[3:6]),
            "successValue": head[6],
            "logLines": lines[end - int(head[7]) : end],
        }
        cells.setdefault(tuple(head[:3]), []).append(section)
    document = {
        "mapName": scene,
        "table": [{"key": point(key), "values": each} for key, each in cells.items()],
    }
    name = "_".join(
        ["Table", re.sub(r"\W", "-", scene), f"{table.grid.unit_m:g}", f"{made_at(bot.path):%H%M%S}"]
    )
    path = file_in(Path(out), f"{name}.json")
    with writing_file(path, force=force) as draft:
        draft.write_text(json.dumps(document | additions, separators=(",", ":")))
    return path


def _as_read(bot: Bot) -> tuple[Columns, np.ndarray]:
    """The file's own numbers, which a bot that came from the tool carries."""
    time = stored.numbers(bot, "logai_time", None, within=WIDE)
    columns = {
        "time": time,
        "state": stored.indices(bot, "logai_state", len(time), below=2),
        "action": stored.indices(bot, "logai_action", len(time), below=5),
    }
    for name in Line.model_fields.keys() - columns.keys():
        columns[name] = stored.numbers(bot, f"logai_{name}", len(time), 3, within=WIDE)
    heads = stored.numbers(bot, "logai_sections", None, 8, within=WIDE)
    if heads[:, 7].min() < 0 or heads[:, 7].astype(int).sum() != len(time):
        raise damaged(bot, "its sections do not match its lines")
    return columns, heads


def _from_table(
    bot: Bot, table: Table, body: Physics, interval_s: float | None
) -> tuple[Columns, np.ndarray, Additions]:
    parts, is_last, unrecorded = [], [], []
    for number in range(len(table.success)):
        lines = table.section(number)
        if interval_s:
            kept = kept_rows(lines.time, interval_s, (lines.press | lines.release).any(axis=1))
            lines = lines[kept]
        recorded = np.asarray(lines.rotation.any(axis=2).all(axis=0))
        unrecorded += [(number, part) for part in np.flatnonzero(~recorded).tolist()]
        places, hands = lines.position[:, None] + lines.offset, recorded[:HEAD].all()
        poses = Recording(
            RecordingInfo(source="policy", player=bot.label),
            lines.time,
            lines.position,
            grounded=lines.grounded,
            head_position=places[:, HEAD],
            head_rotation=lines.rotation[:, HEAD] if recorded[HEAD] else None,
            hand_position=places[:, :HEAD] if hands else None,
            hand_rotation=lines.rotation[:, :HEAD] if hands else None,
        )
        columns, rows = with_actions(pose_columns(poses, body), lines.press, lines.release, lines.target)
        parts.append(columns)
        is_last.append(last_of_each(rows))
    keys = recounted(table.grid, table.sector)
    heads = np.column_stack([keys, keys, table.success, list(map(len, is_last))])
    extra = np.flatnonzero(~np.concatenate(is_last)).tolist()
    additions = Additions(manifest=bot.manifest, body=body, extra_lines=extra, unrecorded=unrecorded)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}, heads, additions

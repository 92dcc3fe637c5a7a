"""A TOML file to start from: what the arena has already, with the check's proposals for the rest."""

import math
import os
from pathlib import Path
from typing import Any

import tomli_w

from vrena_env.arena.arena import Arena, Flag, Spawn
from vrena_env.arena.arena_file import VERSION, ArenaFile
from vrena_env.arena.physics import Physics
from vrena_env.arena.source import ArenaSource
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, check_file, writing_file
from vrena_evaluation.arena_check.frame import better_scale, span_m
from vrena_evaluation.arena_check.places import Places
from vrena_evaluation.arena_check.problems import ArenaCheck, check_source

_SECTORS_ALONG = 15  # As in Contrast.
_UNITS_M = 2, 3, 5, 10, 20, 50, 100
_PLACING = {"spawn", "flag", "pickup", "zone", "box", "panel"}


def check_starter_path(out: PathLike, *, force: bool) -> None:
    if Path(out).suffix.lower() != ".toml":
        raise InputError(f"{out}: the name of an arena's TOML file ends in .toml. Choose such a name.")
    check_file(out, force=force)


def write_starter(source: ArenaSource, check: ArenaCheck, out: PathLike, *, force: bool = False) -> None:
    """Markers that work stay where they are defined, so that those in the level follow its later exports."""
    check_starter_path(out, force=force)
    if better := _in_a_better_frame(source, check):
        source, check = better, check_source(better)
    spec, level = source.spec, source.level
    values = {"version": VERSION} | spec.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    if level:
        values |= {"level": _path_from(Path(out), level.path), "scale": spec.scale}
    if "sectors" not in values and not (level and level.settings):
        wanted_m = span_m(check.arena) / _SECTORS_ALONG
        values["sectors"] = {"unit_m": min(_UNITS_M, key=lambda unit: abs(math.log(unit / wanted_m)))}
    for kind, markers in _mended_markers(check).items():
        values[kind] = [marker.model_dump(mode="json", exclude_none=True) for marker in markers]
    with writing_file(out, force=force) as draft:
        draft.write_text(_as_toml(values, check.arena), encoding="utf-8")


def _in_a_better_frame(source: ArenaSource, check: ArenaCheck) -> ArenaSource | None:
    kinds = {problem.kind for problem in check.problems}
    changes: dict[str, Any] = {"up": "z"} if "on_its_side" in kinds else {}
    if factor := better_scale(check.arena):
        changes["scale"] = float(f"{source.spec.scale * factor:.6g}")
    # What the user's own file places would be left behind, so then the frame stays the user's to change.
    if not changes or not source.level or any(getattr(source.spec, kind) for kind in _PLACING):
        return None
    return source.with_frame(**changes)


def _mended_markers(check: ArenaCheck) -> dict[str, list[Any]]:
    """The kinds of marker that change. A missing kind gets one for each team, so that matches work too."""
    arena, mended = check.arena, {}
    for kind, markers in ("spawn", arena.spawns), ("flag", arena.flags), ("pickup", arena.pickups):
        kinds = (f"{kind}_", "unreachable_goal") if kind == "flag" else f"{kind}_"
        moves = {each.position: each.proposed for each in check.problems if each.kind.startswith(kinds)}
        if any(moves.values()):
            mended[kind] = [
                each.model_copy(update={"position": moves.get(each.position) or each.position})
                for each in markers
            ]
    proposed = {problem.kind: problem.proposed for problem in check.problems}
    start, goal = proposed.get("no_spawn"), proposed.get("no_flag")
    if start:
        mended["spawn"] = [Spawn(position=start, team="blue")]
    if goal:
        mended["flag"] = [Flag(position=goal, team="red")]
    if start and goal:
        places, apart_m = Places(arena), 2 * arena.physics.height_m
        red_start, blue_goal = (places.nearest(end, [start, goal], apart_m) for end in (goal, start))
        if red_start and blue_goal:
            mended["spawn"].append(Spawn(position=red_start, team="red"))
            mended["flag"].append(Flag(position=blue_goal, team="blue"))
    return mended


def _path_from(toml: Path, level: Path) -> str:
    """Relative where the two share a folder below the root, so that they can move together."""
    folder = toml.parent.resolve()
    near = folder.parts[:2] == level.parts[:2]
    return Path(os.path.relpath(level, folder) if near else level).as_posix()


def _as_toml(values: dict[str, Any], arena: Arena) -> str:
    """Each marker is a table of its own, so that users can add one below it."""
    ordered = {key: values[key] for key in ArenaFile.model_fields if key in values}
    physics, sectors = ordered.pop("physics", {}), ordered.pop("sectors", {})
    lists = {key: ordered.pop(key) for key in list(ordered) if key in {*_PLACING, "mirror"} and ordered[key]}
    lines = ["# Positions are [x, y, z] in metres after scaling, with +Y up.", *_pairs(ordered)]
    for key, tables in lists.items():
        for table in tables:
            lines += ["", f"[[{key}]]", *_pairs(table)]
    lines += ["", "[sectors]", *_pairs(sectors)] if sectors else []
    usual = {key: getattr(arena.physics, key) for key in Physics.model_fields if key not in physics}
    lines += ["", "[physics]", *_pairs(physics), *(f"# {line}" for line in _pairs(usual))]
    return "\n".join(lines) + "\n"


def _pairs(table: dict[str, Any]) -> list[str]:
    return [f"{key} = {_inline(value)}" for key, value in table.items()]


def _inline(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_inline(key)} = {_inline(each)}' for key, each in value.items())} }}"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").strip()

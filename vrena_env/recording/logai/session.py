"""The Log AI tool's session logs: reading all three forms, and writing the final one."""

import json
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import builtin_arenas, load_arena
from vrena_env.arena.physics import Physics
from vrena_env.recording.logai.channels import IDLE, PRESS, RELEASE, from_recording, last_of_each, to_channels
from vrena_env.recording.logai.grid import recounted
from vrena_env.recording.logai.lines import (
    Columns,
    Lenient,
    Number,
    PrototypeLine,
    Section,
    point,
    to_columns,
    to_json,
)
from vrena_env.recording.recording import RIGHT, TRACKED_CHANNELS, Recording, RecordingInfo, played_in
from vrena_env.storage.documents import Many, Schema, check_version, fold, read_json, validate
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, writing_file

VERSION = 1
MAX_MB = 128
DATE_FORM = "%d-%m-%y-%H-%M-%S"
_SCENES = {"contrast": "Contrast", "testmap": "TestMap"}
_SAME_WITHIN = 1e-4
Triple = tuple[Number, Number, Number]


class SessionAdditions(Schema):
    """What the tool's format has no place for, under a key that it passes over.

    Above all that is the source: without it, a bot's exported run would come back as a person's.
    """

    version: Literal[1] = 1
    info: RecordingInfo
    absent: Many[str] = Field(default_factory=list)
    """The channels that the recording lacked, and that were filled in for the tool."""
    extra_lines: Many[int] = Field(default_factory=list)
    """The lines that are there only because their row had more than one action."""
    velocity: Many[Triple] | None = None
    aim: Many[tuple[Triple, Triple]] | None = None


class SessionLog(Lenient):
    """A whole log. It has `logSections`, or in the prototype `logs`."""

    sessionStart: str = ""
    sessionEnd: str = ""
    mapName: str = ""
    logSections: Many[Section] | None = Field(default=None, max_length=100_000)
    logs: Many[PrototypeLine] | None = None
    vrena: SessionAdditions | None = None


class OriginalLog(Schema):
    """What a recording has no place for. It is kept in the notes, so that the log can be written again."""

    fingerprint: str
    start: str
    end: str
    map_name: str
    sections: Many[tuple[int, Triple, Number]] = Field(default_factory=list)
    """Each one's number of lines, sector and success value."""
    odd_values: dict[str, Many[tuple[int, int | Triple]]] = Field(default_factory=dict)
    """By field and line, what the channels do not give back, such as a release with no press before it."""
    final_form: bool = False


def read_session(path: Path, arena: Arena | None = None) -> Recording:
    """Read a session log as a recording.

    `arena` gives the body's height and the ground. It defaults to the built-in one that the log names.
    """
    session = _parse(path)
    arena = arena or builtin_of(session.mapName)
    if session.vrena:
        return _read_our_export(session, session.vrena, path)
    body = arena.physics if arena else Physics()
    columns = _columns(session, body, path)
    channels = to_channels(columns, body)
    if session.logSections is None and arena:
        from vrena_env.engine.queries import on_ground

        channels["grounded"] = on_ground(arena, channels["position"])
        channels["head_position"] = channels["position"] + (0, body.eye_m, 0)
    info = RecordingInfo(
        source="human",
        player="unknown",
        physics=None if body.height_m == Physics().height_m else body,
        device="desktop" if session.logSections is None else "vr",
        **played_in(arena) if arena else {},
    )
    recording = Recording(info, **channels, path=path)
    notes = {"logai": _original(session, columns, recording, body).model_dump(mode="json")}
    return replace(recording, info=info.model_copy(update={"notes": notes}))


def _parse(path: Path) -> SessionLog:
    document = read_json(path, MAX_MB)
    keys = set(map(fold, document)) if isinstance(document, dict) else set()
    if not keys & {"logs", "logsections"}:
        mend = "It is a lookup table: give it as a policy" if "table" in keys else "Try `vrena import` on it"
        raise InputError(f"{path}: this JSON file has no logSections, so it is not a session log. {mend}.")
    if isinstance(document.get("vrena"), dict):
        check_version(document["vrena"].get("version"), VERSION, path)
    return validate(SessionLog, document, path)


def _columns(session: SessionLog, body: Physics, path: Path) -> Columns:
    """The log's lines as columns. The prototype's are converted to those of the final form."""
    if session.logSections is not None:
        return to_columns([line for section in session.logSections for line in section.logLines], path)
    columns = to_columns(session.logs or [], path)
    name = columns.pop("actionName")
    target = columns.pop("lookAtPoint")
    presses = np.flatnonzero(name == "Press")
    # The prototype never clears its anchor, so a press that hit nothing logs the one before.
    missed = (target[presses[1:]] == target[presses[:-1]]).all(axis=1)
    target[presses[1:][missed]] = 0
    return columns | {
        "action": np.select([name == "Press", name == "Release"], [PRESS[RIGHT], RELEASE[RIGHT]], IDLE),
        "playerPosition": columns["playerPosition"] - (0, body.height_m / 2, 0),
        "targetPoint": target,
    }


def _original(session: SessionLog, columns: Columns, recording: Recording, body: Physics) -> OriginalLog:
    """All that writing the recording as a log would not give back."""
    odd_values: dict[str, list[Any]] = {}
    if session.logSections and recording.anchor is not None:
        again, rows = from_recording(recording, body)
        for name, values in columns.items():
            gap = abs(again[name][last_of_each(rows)] - values).reshape(len(values), -1).max(axis=1)
            odd_values[name] = [(line, values[line].tolist()) for line in np.flatnonzero(gap > _SAME_WITHIN)]
    return OriginalLog(
        fingerprint=recording.fingerprint,
        start=session.sessionStart,
        end=session.sessionEnd,
        map_name=session.mapName,
        sections=[(len(s.logLines), s.sector.xyz, s.successValue) for s in session.logSections or []],
        odd_values={name: values for name, values in odd_values.items() if values},
        final_form="leftHandRotation" in columns,
    )


def _read_our_export(session: SessionLog, additions: SessionAdditions, path: Path) -> Recording:
    """The recording that `write_session` was given, less what it filled in."""
    body = _body_of(additions.info)
    channels = to_channels(_columns(session, body, path), body)
    absent = set(additions.absent) - {"time", "position"}
    kept = ~np.isin(np.arange(len(channels["time"])), additions.extra_lines)
    channels = {name: values[kept] for name, values in channels.items() if name not in absent}
    return Recording(
        additions.info, **channels | additions.model_dump(include={"velocity", "aim"}), path=path
    )


def _body_of(info: RecordingInfo) -> Physics:
    return info.physics or Physics()


def builtin_of(scene: str) -> Arena | None:
    """The built-in arena that one of the tool's scenes is, if any."""
    return load_arena(fold(scene)) if fold(scene) in builtin_arenas() else None


def scene_name(arena: str) -> str:
    """The tool's name for an arena."""
    return _SCENES.get(arena, arena)


def original_of(recording: Recording) -> OriginalLog | None:
    """The rest of the log that a recording was read from, unless the recording has been cut or changed."""
    if "logai" not in recording.info.notes:
        return None
    original = validate(OriginalLog, recording.info.notes["logai"], f"{recording.name}, in its notes")
    return original if original.fingerprint == recording.fingerprint else None


def write_session(
    recording: Recording, path: PathLike, arena: Arena | None, started: datetime, *, force: bool = False
) -> None:
    """Write the final form. `arena` gives the sectors, which the tool's refiner works out again anyway."""
    info = recording.info
    original = original_of(recording)
    if arena and not original and arena.physics.height_m != _body_of(info).height_m:
        info = info.model_copy(update={"physics": arena.physics})
    columns, rows = from_recording(recording, _body_of(info))
    if original and original.sections:
        columns = {name: values[last_of_each(rows)] for name, values in columns.items()}
        rows = np.unique(rows)
        _restore(columns, original, recording)
        sections = original.sections
    else:
        sections = _sections(recording, columns, rows, arena)
    lines = to_json(columns)
    ends = np.cumsum([count for count, _, _ in sections])
    ended = started + timedelta(seconds=min(recording.duration_s, 1e8))
    document: dict[str, Any] = {
        "sessionStart": original.start if original else started.strftime(DATE_FORM),
        "sessionEnd": original.end if original else ended.strftime(DATE_FORM),
        "mapName": original.map_name if original else scene_name(arena.name if arena else info.arena or ""),
        "logSections": [
            {"sector": point(sector), "successValue": success, "logLines": lines[end - count : end]}
            for (count, sector, success), end in zip(sections, ends, strict=True)
        ],
    }
    is_as_the_tool_wrote_it = (
        original and original.final_form and (info.source, info.player) == ("human", "unknown")
    )
    if not is_as_the_tool_wrote_it:
        channels = recording.channels()
        document["vrena"] = SessionAdditions(
            info=info,
            absent=[name for name in TRACKED_CHANNELS if name not in channels],
            extra_lines=np.flatnonzero(~last_of_each(rows)).tolist(),
            **{name: channels[name].tolist() for name in ("velocity", "aim") if name in channels},
        ).model_dump(mode="json")
    with writing_file(path, force=force) as draft:
        draft.write_text(json.dumps(document, separators=(",", ":")))


def _restore(columns: Columns, original: OriginalLog, recording: Recording) -> None:
    """Put the original log's odd values back into the columns."""
    try:
        for name, odd in original.odd_values.items():
            for line, value in odd:
                columns[name][line] = value
        fits = sum(abs(count) for count, _, _ in original.sections) == len(recording)
    except (LookupError, ValueError, TypeError, OverflowError):
        fits = False
    if not fits:
        raise InputError(f"{recording.name}: its notes on its log do not fit it. Import the log again.")


def _sections(
    recording: Recording, columns: Columns, rows: np.ndarray, arena: Arena | None
) -> list[tuple[int, Triple, float]]:
    """Each section's number of lines, sector and success value. A new one starts at every landing."""
    starts = np.flatnonzero(np.r_[True, np.diff(columns["state"]) < 0])
    sectors = np.zeros((len(starts), 3))
    if arena:
        head = recording.head_position
        if head is None:
            head = recording.position + np.array([0, arena.physics.eye_m, 0])
        sectors = recounted(arena.sectors, arena.sectors.index(head[rows[starts]]))
    counts = np.diff(starts, append=len(rows))
    return [
        (count, (x, y, z), 0.0) for count, (x, y, z) in zip(counts.tolist(), sectors.tolist(), strict=True)
    ]

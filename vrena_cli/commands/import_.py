from pathlib import Path
from typing import Annotated, Any

import typer

from vrena_cli import console


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


def command(
    logs: Annotated[list[Path], typer.Argument(help="CSV, JSON Lines or Parquet logs, or folders of them.")],
    out: Annotated[Path, typer.Option(help="The folder for the recordings.")],
    source: Annotated[str | None, _option("Who played: human, policy or synthetic.", "SOURCE")] = None,
    source_column: Annotated[
        str | None, _option("The column that says so. bot means policy.", "NAME")
    ] = None,
    preset: Annotated[
        str | None,
        _option("Axes and units: unity, godot, blender, unreal, quake, webxr or openxr.", "ENGINE"),
    ] = None,
    column: Annotated[
        list[str] | None,
        _option("A column that is not recognised, as in time=clock. Repeat it.", "FIELD=NAME"),
    ] = None,
    settings: Annotated[Path | None, _option("A TOML or JSON file that holds these options.", "FILE")] = None,
    arena: Annotated[
        str | None, _option("Where it was played: a built-in arena or a level.", "ARENA")
    ] = None,
    player: Annotated[str | None, _option("The player, if no column names one.", "NAME")] = None,
    device: Annotated[str | None, _option("The input device, such as desktop or vr.", "NAME")] = None,
    axes: Annotated[str | None, _option("The log's axes that are our X, Y (up) and Z.", "x,z,-y")] = None,
    scale: Annotated[float | None, _option("Metres in one of the log's units.", "METRES")] = None,
    forward: Annotated[
        str | None, _option("The log's axis that an unturned head looks along.", "AXIS")
    ] = None,
    turns: Annotated[
        str | None, _option("Where a positive yaw, pitch and roll turn.", "left,up,left")
    ] = None,
    angles: Annotated[str | None, _option("degrees or radians.", "UNIT")] = None,
    origin: Annotated[
        str | None, _option("What the position is: centre (default), feet or eyes.", "PART")
    ] = None,
    time_unit: Annotated[str | None, _option("s, ms, us or ns.", "UNIT")] = None,
    rate: Annotated[float | None, _option("Ticks a second, for a log that has no time.", "HZ")] = None,
    max_gap: Annotated[float | None, _option("A longer gap starts a new recording.", "SECONDS")] = None,
    max_speed: Annotated[float | None, _option("A faster step is a respawn or a teleport.", "M/S")] = None,
    min_seconds: Annotated[float | None, _option("Leave out shorter recordings.", "SECONDS")] = None,
    force: console.Force = False,
    as_json: console.Json = False,
) -> None:
    """Turn a game's trajectory logs into recordings, one for each stretch of unbroken play.

    Example: vrena import match.csv.gz --preset quake --source-column label --out runs
    """
    from collections import Counter

    from vrena_env.errors import InputError
    from vrena_env.recording.importing.importer import import_logs

    for pair in column or []:
        if "=" not in pair:
            raise InputError(f"--column {pair}: give a field and a column's name, as in time=clock.")
    with console.progress_bar("Importing") as progress:
        imported = import_logs(
            logs,
            out,
            settings=settings,
            force=force,
            progress=progress,
            source=source,
            source_column=source_column,
            preset=preset,
            columns=dict(pair.split("=", 1) for pair in column or []),
            arena=arena,
            player=player,
            device=device,
            axes=axes,
            scale=scale,
            forward=forward,
            turns=turns,
            angles=angles,
            origin=origin,
            time_unit=time_unit,
            rate=rate,
            max_gap=max_gap,
            max_speed=max_speed,
            min_seconds=min_seconds,
        )
    runs = imported.recordings
    sources = Counter(run.info.source for run in runs)
    players, seconds = len({run.info.player for run in runs}), sum(run.duration_s for run in runs)
    channels = list(dict.fromkeys(name for run in runs for name in run.channels()))
    read = dict.fromkeys(pair for columns in imported.columns.values() for pair in columns.items())
    console.finish(
        as_json,
        {"recordings": len(runs), "players": players, "sources": sources, "duration_s": seconds}
        | {"channels": channels, "columns": imported.columns, "left_out": imported.left_out, "out": out},
        f"Saved in {out}. Recordings: {', '.join(f'{n} {name}' for name, n in sources.items())}. "
        f"Players: {players}. Play: {seconds:,.1f} s.",
        f"Channels: {', '.join(channels)}.",
        *[f"Columns: {', '.join(f'{field}={name}' for field, name in read)}."] * bool(read),
        *(f"Rows left out because they {reason}: {n:,}." for reason, n in imported.left_out.items()),
    )

from pathlib import Path
from typing import Annotated

from vrena_cli import console, flags


def command(
    logs: Annotated[
        list[Path], flags.argument("FILE", "CSV, JSON Lines or Parquet logs, or folders of them.")
    ],
    out: Annotated[Path, flags.option("DIR", "The folder for the recordings.")],
    source: Annotated[str | None, flags.option("SOURCE", "Who played: human, policy or synthetic.")] = None,
    source_column: Annotated[
        str | None, flags.option("NAME", "The column that says so. bot means policy.")
    ] = None,
    preset: Annotated[
        str | None,
        flags.option("PRESET", "Axes and units: unity, godot, blender, unreal, quake, webxr or openxr."),
    ] = None,
    column: Annotated[
        list[str] | None,
        flags.option("FIELD=NAME", "A column that is not recognised, as in time=clock. Repeat it for more."),
    ] = None,
    settings: Annotated[
        Path | None, flags.option("FILE", "A TOML or JSON file that holds these options.")
    ] = None,
    arena: Annotated[str | None, flags.arena("none is named")] = None,
    player: Annotated[str | None, flags.option("NAME", "The player, if no column names one.")] = None,
    device: Annotated[str | None, flags.option("NAME", "The input device, such as desktop or vr.")] = None,
    axes: Annotated[
        str | None, flags.option("x,z,-y", "The log's axes that are our X, Y (up) and Z.")
    ] = None,
    metres_per_unit: Annotated[
        float | None, flags.option("METRES", "The length of one of the log's units.")
    ] = None,
    forward: Annotated[
        str | None, flags.option("AXIS", "The log's axis that an unturned head looks along.")
    ] = None,
    turns: Annotated[
        str | None, flags.option("left,up,left", "Where a positive yaw, pitch and roll turn.")
    ] = None,
    angles: Annotated[str | None, flags.option("UNIT", "degrees or radians.")] = None,
    origin: Annotated[
        str | None, flags.option("PART", "What the position is: centre (default), feet or eyes.")
    ] = None,
    time_unit: Annotated[str | None, flags.option("UNIT", "s, ms, us or ns.")] = None,
    rate: Annotated[float | None, flags.option("HZ", "Ticks a second, for a log that has no time.")] = None,
    max_gap: Annotated[float | None, flags.option("SECONDS", "A longer gap starts a new recording.")] = None,
    max_speed: Annotated[
        float | None, flags.option("M/S", "A faster step is a respawn or a teleport.")
    ] = None,
    min_seconds: Annotated[float | None, flags.option("SECONDS", "Leave out shorter recordings.")] = None,
    force: flags.Force = False,
    as_json: flags.Json = False,
) -> None:
    """Turn a game's trajectory logs into recordings, one for each stretch of unbroken play.

    Example: vrena import match.csv.gz --preset quake --source-column label --out runs
    """
    from vrena_env.formats.importing.importer import import_logs
    from vrena_env.recording.recording import CHANNELS
    from vrena_env.storage.errors import InputError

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
            metres_per_unit=metres_per_unit,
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
    sources, players, seconds = imported.sources, len(imported.players), imported.duration_s
    channels = [name for name in CHANNELS if name in imported.channels]
    read = dict.fromkeys(pair for columns in imported.columns.values() for pair in columns.items())
    console.finish(
        as_json,
        {"recordings": sources.total(), "players": players, "sources": sources, "duration_s": seconds}
        | {"channels": channels, "columns": imported.columns, "left_out": imported.left_out, "out": out},
        f"Saved in {out}. Recordings: {', '.join(f'{n} {name}' for name, n in sources.items())}. "
        f"Players: {players}. Play: {seconds:,.1f} s.",
        f"Channels: {', '.join(channels)}.",
        *[f"Columns: {', '.join(f'{field}={name}' for field, name in read)}."] * bool(read),
        *(f"Rows left out because they {reason}: {n:,}." for reason, n in imported.left_out.items()),
    )

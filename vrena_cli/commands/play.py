import sys
from pathlib import Path
from typing import Annotated

import typer

from vrena_cli import console


def command(
    out: Annotated[Path, typer.Option(help="The folder that runs collect in.")] = Path("recordings"),
    mode: Annotated[
        str | None, typer.Option(help="deathmatch or ctf.", show_default="each runs to the flag alone")
    ] = None,
    players: Annotated[int, typer.Option(min=2, max=8, help="A match's slots. Bots fill the free ones.")] = 4,
    people: Annotated[
        int | None,
        typer.Option(
            min=1, max=8, help="How many people a match waits for.", show_default="1, or 2 in a Turing test"
        ),
    ] = None,
    bot: Annotated[
        list[str] | None,
        typer.Option(help="A fighter for matches. Repeat it for more.", show_default="duellist"),
    ] = None,
    score_limit: Annotated[
        int | None,
        typer.Option(min=1, max=200, help="The score that wins a match.", show_default="10, or 3 in ctf"),
    ] = None,
    turing_test: Annotated[
        Path | None,
        typer.Option(metavar="STUDY", help="Hide who is who, and keep players' ratings in this folder."),
    ] = None,
    arena: Annotated[
        str | None,
        typer.Option(
            help="A built-in arena, or a level's file.", show_default="that of --watch, or the mode's"
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Beyond loopback, the link holds a secret.")
    ] = "127.0.0.1",
    public_url: Annotated[
        str | None, typer.Option(help="The address of a tunnel or proxy in front. The link holds a secret.")
    ] = None,
    secret: Annotated[
        str | None,
        typer.Option(envvar="VRENA_PLAY_SECRET", help="The link's secret, so that it outlasts a restart."),
    ] = None,
    certificate: Annotated[
        Path | None, typer.Option(help="A PEM certificate, to serve HTTPS. A headset on Wi-Fi needs it.")
    ] = None,
    key: Annotated[Path | None, typer.Option(help="The certificate's PEM key.")] = None,
    consent: Annotated[str | None, typer.Option(help="Your own consent line.")] = None,
    policy: Annotated[
        list[str] | None, typer.Option(help="A policy to watch and race. Repeat it for more.")
    ] = None,
    watch: Annotated[
        list[Path] | None,
        typer.Option(help="A recording, or a folder, to watch and race. Repeat it for more."),
    ] = None,
    unit_size: Annotated[
        float | None,
        typer.Option(
            help="The sectors' size in metres, for coverage and refining.", show_default="the arena's"
        ),
    ] = None,
    time_limit: console.TimeLimit = 120.0,
    max_players: Annotated[int, typer.Option(min=1, max=256, help="How many may play at once.")] = 32,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Repeats the order of spawns and of policies' runs.")
    ] = None,
    as_json: console.Json = False,
) -> None:
    """Serve the game to browsers and VR headsets, and record people's runs or matches.

    Example: vrena play --port 8765 --out recordings
    """
    from vrena_play import PlayServer, PlaySettings

    settings = PlaySettings(
        out,
        arena=arena,
        host=host,
        port=port,
        public_url=public_url,
        secret=secret,
        certificate=certificate,
        key=key,
        consent=PlaySettings.consent if consent is None else consent,
        policies=policy or (),
        watch=watch or (),
        unit_m=unit_size,
        time_limit_s=time_limit,
        max_players=max_players,
        seed=seed,
        mode=mode,
        players=players,
        people=people,
        bots=bot or PlaySettings.bots,
        score_limit=score_limit,
        turing_test=turing_test,
    )
    server, kept = PlayServer(settings), "Matches" if mode else "Runs"
    console.finish(
        as_json,
        {"url": server.url, "out": out},
        f"Play at {server.url}",
        f"{kept} go to {out}. Ctrl+C stops.",
    )
    if turing_test:
        console.stderr.print(
            f"For the results: vrena survey tally {turing_test}", soft_wrap=True, markup=False
        )
    sys.stdout.flush()
    server.run()
    console.stderr.print(f"{kept} saved in {out}: {server.saved}.", soft_wrap=True)

from pathlib import Path
from typing import Annotated

import typer

from vrena_cli import console


def command(
    policy: Annotated[str, typer.Argument(help="A built-in name, a bot's folder, or module:factory.")],
    out: Annotated[Path, typer.Option(help="The folder for the recordings.")],
    episodes: console.Episodes = 100,
    arena: console.Arena = "contrast",
    engine: console.Engine = "numba",
    time_limit: console.TimeLimit = 60.0,
    seed: console.Seed = 0,
    force: console.Force = False,
    as_json: console.Json = False,
) -> None:
    """Let a policy play, and save each run as a recording.

    Example: vrena record pilot --episodes 100 --out runs
    """
    from vrena_policies.catalogue import load_policy
    from vrena_policies.rollout import record_policy

    player = load_policy(policy, arena)
    with console.progress_bar("Recording") as progress:
        reached = record_policy(
            player,
            episodes,
            out,
            seed=seed,
            engine=engine,
            time_limit_s=time_limit,
            force=force,
            progress=progress,
        )
    result = {"recordings": episodes, "reached_flag": reached, "source": player.source, "out": out}
    console.finish(
        as_json, result, f"Saved {episodes} {player.source} recordings in {out}. {reached} reached the flag."
    )

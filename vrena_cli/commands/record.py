from pathlib import Path
from typing import Annotated

from vrena_cli import console, flags


def command(
    policy: Annotated[str, flags.argument("POLICY", f"The player: {flags.POLICY}.")],
    out: Annotated[Path, flags.option("DIR", "The folder for the recordings.")],
    episodes: Annotated[int, flags.episodes()] = 100,
    arena: Annotated[str | None, flags.arena("the bot's own, else contrast")] = None,
    task: flags.Task = None,
    engine: flags.Engine = "numba",
    time_limit: flags.TimeLimit = 60.0,
    seed: flags.Seed = 0,
    force: flags.Force = False,
    as_json: flags.Json = False,
) -> None:
    """Let a policy play, and save each run as a recording.

    Example: vrena record pilot --episodes 100 --out runs
    """
    from vrena_env.storage.files import check_folder
    from vrena_policies.catalogue import load_policy
    from vrena_policies.rollout import EPISODES, record_policy

    check_folder(out, force=force, marker=EPISODES)  # A default bot can take long to make.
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
            task=task,
        )
    result = {
        "recordings": episodes,
        "reached_flag": reached,
        "task": player.task,
        "source": player.source,
        "out": out,
    }
    endings = {"flag": f" {reached} reached the flag.", "goal": f" {reached} reached their goal.", "roam": ""}
    console.finish(
        as_json, result, f"Saved {episodes} {player.source} recordings in {out}.{endings[player.task]}"
    )

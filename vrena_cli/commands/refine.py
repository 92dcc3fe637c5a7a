from pathlib import Path
from typing import Annotated

from vrena_cli import console, flags


def command(
    recordings: flags.Recordings,
    out: Annotated[Path, flags.option("BOT", "The folder for the bot.")],
    arena: flags.ArenaOfRecordings = None,
    unit_size: flags.UnitSize = None,
    force: flags.Force = False,
    as_json: flags.Json = False,
) -> None:
    """Make the thesis's lookup bot: cut recordings into jumps, and file them by sector.

    Example: vrena refine runs --unit-size 5 --out my-bot
    """
    from vrena_policies.training import train_into

    with console.progress_bar("Refining") as progress:
        bot = train_into(
            out,
            "lookup",
            recordings=recordings,
            arena=arena,
            settings={"unit_m": unit_size},
            force=force,
            progress=progress,
        )
    found = bot.manifest.summary
    sources = " and ".join(bot.manifest.learned_from)
    console.finish(
        as_json,
        found | {"learned_from": bot.manifest.learned_from, "out": out},
        f"Kept {found['sections_kept']} of {found['sections_read']} sections of {sources} play, "
        f"in {found['sectors_covered']} sectors. The bot is in {out}.",
    )

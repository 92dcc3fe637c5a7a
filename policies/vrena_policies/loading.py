"""Opens a saved bot, whichever format it is in."""

from pathlib import Path

from vrena_env.storage.files import PathLike, is_file
from vrena_policies.bot import MANIFEST, Bot, read_bot_folder


def load_bot(path: PathLike) -> Bot:
    """Read a saved bot. `load_policy` or `load_fighter` then plays it.

    Args:
        path: A bot's folder, the `bot.json` in it, or a lookup table of the Log AI tool.
    """
    path = Path(path)
    if path.name == MANIFEST and is_file(path):
        return read_bot_folder(path.parent)
    if path.suffix.lower() == ".json" and is_file(path):
        from vrena_policies.navigators.lookup.logai import read_table  # It is slow to import.

        return read_table(path)
    return read_bot_folder(path)

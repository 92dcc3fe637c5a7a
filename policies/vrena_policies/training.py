"""Training a bot into a folder, with checkpoints on the way."""

import logging
import shutil
from pathlib import Path
from typing import Any

from vrena_env.errors import InputError
from vrena_env.files import PathLike, check_folder, writing_folder
from vrena_policies.bot import MANIFEST, Bot
from vrena_policies.catalogue import ALL_KINDS, kind_of, train
from vrena_policies.reinforcement.learning_curve import write_learning_curve


def train_into(
    out: PathLike, kind: str, *, resume: PathLike | None = None, force: bool = False, **options: Any
) -> Bot:
    """Call `train` with `options`, and save the bot with its learning curve, if it has one.

    The latest checkpoint is the bot `OUT.checkpoint`, which is removed when training ends.
    """
    resumed, folder = Path(resume).resolve() if resume else None, Path(out).resolve()
    checkpoints, resumable = folder.with_name(f"{folder.name}.checkpoint"), kind_of(kind).resumable
    check_folder(out, force=force, marker=MANIFEST)
    if resumable:
        check_folder(checkpoints, force=True, marker=MANIFEST)
        if (checkpoints / MANIFEST).exists() and resumed != checkpoints and not force:
            raise InputError(
                f"{checkpoints} holds unfinished training. "
                "Carry on by naming it with --resume, or pass --force to start again."
            )
    try:
        bot = train(kind, resume=resume, checkpoint=lambda bot: _save(bot, checkpoints, True), **options)
    except KeyboardInterrupt:
        if resumable and checkpoints.exists():
            logging.getLogger("vrena").warning("Stopped. To carry on, add: --resume %s", checkpoints)
        raise
    _save(bot, out, force)
    if resumable:
        shutil.rmtree(checkpoints, ignore_errors=True)
    return bot


def describe_settings() -> dict[str, list[tuple[str, Any, str]]]:
    """For each kind, the name, the default and the meaning of each of its settings."""
    return {
        kind: [
            (name, field.default, field.description or "")
            for name, field in kind_of(kind).Settings.model_fields.items()
        ]
        for kind in ALL_KINDS
    }


def _save(bot: Bot, out: PathLike, force: bool) -> None:
    with writing_folder(out, marker=MANIFEST, force=force) as draft:
        bot.write_into(draft)
        write_learning_curve(bot, draft)

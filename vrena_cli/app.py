"""Gathers the commands, and turns bad input into a short message and exit code 2."""

import importlib
import logging
import pkgutil
import sys
from collections.abc import Sequence

import typer

from vrena_cli import commands


def build() -> typer.Typer:
    """Each module of `commands` holds a `command`: a function, or a Typer app of subcommands."""
    app = typer.Typer(
        help="Build game bots that move like people, and prove whether they do.",
        epilog="Example: vrena demo --out demo",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        name = module.name.rstrip("_")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("vrena").setLevel(logging.INFO)
    try:
        build()(arguments, prog_name="vrena")
    except (ValueError, OSError) as error:
        from vrena_env.errors import InputError

        if not isinstance(error, InputError | OSError):
            raise
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)

"""Gathers the commands into `vrena`."""

import importlib
import pkgutil
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from vrena_cli import commands, console
from vrena_cli.ending import short_endings, signals_as_interrupts
from vrena_cli.patterns import repeat_recording_flags


class _VrenaGroup(TyperGroup):
    """The top command. It ends an interrupt or a closed pipe with our message and code, and not Typer's."""

    @short_endings()
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, repeat_recording_flags(self, args))

    @short_endings()
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except EOFError as error:  # Typer takes it for the end of a prompt, and prints only "Aborted!".
            raise RuntimeError("A file or a pipe ended early.") from error

    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(self.commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"vrena {version('vrena')}")
        raise typer.Exit


def _vrena(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Build game bots that move like people, and prove whether they do.

    Example: vrena demo --out demo
    """


def build() -> Any:
    """Build the command from the modules of `commands`. Each has a `command`: a function or a Typer app."""
    app = typer.Typer(
        cls=_VrenaGroup,
        callback=_vrena,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"max_content_width": 110},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        name = module.name.rstrip("_")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, no_args_is_help=True)
        else:
            app.command(name)(command)
    vrena = typer.main.get_command(app)
    _lay_out_help(vrena)
    return vrena


def _lay_out_help(command: Any) -> None:
    """Make lists of commands show each one's whole first paragraph, and keep its example on one line."""
    command.short_help = command.help.partition("\n\n")[0]
    command.help = command.help.replace("\n\nExample:", "\n\n\b\nExample:")
    for subcommand in getattr(command, "commands", {}).values():
        _lay_out_help(subcommand)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the `vrena` command, and exit with its code.

    Args:
        arguments: The words after `vrena`. By default, they are those of this process.
    """
    console.set_up()
    with short_endings(), signals_as_interrupts():
        build()(arguments, prog_name="vrena")

"""The `repair-bot` command. Each module here adds its commands through a Typer named `app`.

They import heavy parts inside their functions, so that `--help` is instant.
"""

import atexit
import gc
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated, Any

import typer

from bot.cli.errors import explain
from bot.streams import guard_streams, require_output_written


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("repair-bot", version("repair-bot"))
        raise typer.Exit


def _root_options(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Turns a bug ticket into a proved pull request."""


def build() -> typer.Typer:
    root = typer.Typer(
        callback=_root_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for found in iter_modules(__path__):
        if commands := getattr(import_module(f"{__name__}.{found.name}"), "app", None):
            root.add_typer(commands)
    return root


def main() -> None:
    guard_streams()
    # Syntax trees are many objects that stay, and searching them for garbage is slow.
    gc.set_threshold(50_000, 10, 10)
    atexit.register(gc.freeze)
    try:
        status = _run()
        require_output_written()
    except Exception as error:
        if (cause := explain(error)) is None:
            raise
        from bot.markdown import printable

        said = " ".join([cause, *getattr(error, "__notes__", ())])
        print("repair-bot:", *printable(said).splitlines(), file=sys.stderr)
        status = 2
    sys.exit(status)


def _show_flags_bare(command: Any) -> None:
    """Typer writes `<bool>` after a flag, as if it took a value."""
    for parameter in command.get_params(typer.Context(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for inner in getattr(command, "commands", {}).values():
        _show_flags_bare(inner)


def _run() -> int:
    command = typer.main.get_command(build())
    _show_flags_bare(command)
    try:
        return command(prog_name="repair-bot", standalone_mode=False) or 0
    except typer.TyperException as error:
        # With no command, Typer prints the help and raises an error that has no message.
        if error.format_message():
            raise
        return error.exit_code

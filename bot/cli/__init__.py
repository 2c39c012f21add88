"""The `repair-bot` command. Each module here adds its commands through a Typer named `app`.

They import heavy parts inside their functions, so that `--help` is instant.
"""

import io
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from fixers.errors import BadInput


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
    # A test id or a path may hold what the terminal's encoding lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build()(prog_name="repair-bot")
    except (BadInput, InterruptedError) as error:
        from bot.markdown import printable

        print("repair-bot:", *printable(error).splitlines(), file=sys.stderr)
        sys.exit(2)

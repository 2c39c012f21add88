"""The `repair-bot` command. Each module here adds its commands through a Typer named `app`.

They import heavy parts inside their functions, so that `--help` is instant.
"""

import io
import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from fixers.errors import BadInput


def build() -> typer.Typer:
    root = typer.Typer(
        help="Turns a bug ticket into a proved pull request.",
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
    except BadInput as error:
        from bot.review.markdown import printable

        print("repair-bot:", *printable(error).splitlines(), file=sys.stderr)
        sys.exit(2)

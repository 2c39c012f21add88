"""`repair-bot fixers`."""

import sys
from contextlib import redirect_stdout

import typer

from bot.cli.options import Json

app = typer.Typer()


@app.command()
def fixers(as_json: Json = False) -> None:
    """List the installed fixers, plug-ins included."""
    from bot.local.terminal import print_json, print_table
    from fixers.registry import describe, installed

    # What a plug-in prints as it loads is no part of the list.
    with redirect_stdout(sys.stderr):
        found = [describe(entry) for entry in installed()]
    if as_json:
        print_json(found)
        return
    print_table(
        ("Name", "Kind", "Package", "What it does"),
        ((one["name"], one["kind"], one["package"], one["about"] or one["error"]) for one in found),
    )

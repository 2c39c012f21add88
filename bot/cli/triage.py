"""`repair-bot triage`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from fixers.errors import BadInput

app = typer.Typer()


@app.command()
def triage(
    reports: Annotated[
        list[str],
        typer.Argument(metavar="REPORT...", help="JUnit files, logs, or folders of them; or -."),
    ],
    repo: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The checkout with the waivers; by default this one."),
    ] = None,
    bug: Annotated[
        str | None, typer.Option(metavar="ID", help="The bug that the waiver lines cite.")
    ] = None,
    gpu: Annotated[
        str | None, typer.Option(metavar="TYPE", help="The GPU type, in place of the reports'.")
    ] = None,
    queue: Annotated[
        bool, typer.Option("--queue", help="Queue a repair of each new cause's fastest test.")
    ] = False,
    python: options.Python = None,
    env: options.Env = None,
    as_json: options.Json = False,
) -> None:
    """Group a CI run's failures by cause. It runs no test."""
    from bot.local.terminal import print_json, print_markdown
    from bot.triage.local import LocalTriage

    if env and not queue:
        raise BadInput("triage runs no test, so --env is only for the repairs of --queue.")
    if not queue:
        options.say_unused("without --queue", python=python)
    local = LocalTriage(repo, python, needs_checkout=queue)
    digest = local.digest(reports, bug, gpu)
    text = digest.markdown(local.checkout.settings.templates if local.checkout else None)
    jobs = local.queue(digest, env) if queue else []
    if as_json:
        print_json(digest.fields() | {"digest": text, "jobs": jobs})
        return
    print_markdown(text)
    for number, job in enumerate(jobs, 1):
        print(f"Queued job {job} for cause {number}.")

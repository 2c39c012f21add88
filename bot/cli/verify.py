"""`repair-bot verify`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from fixers.errors import BadInput

app = typer.Typer()

PatchFile = Annotated[
    str | None, typer.Option("--patch", metavar="FILE|-", help="Judge this diff against the base.")
]
Head = Annotated[
    str | None,
    typer.Option("--head", metavar="REV", help="Judge this branch, from where it left the base."),
]
Staged = Annotated[bool, typer.Option("--staged", help="Judge only the staged changes.")]
Base = Annotated[str, typer.Option("--base", metavar="REV", help="What the patch is for.")]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with 1 unless it is sufficient.")]


@app.command()
def verify(
    tests: options.Tests = None,
    patch_file: PatchFile = None,
    head: Head = None,
    staged: Staged = False,
    base: Base = "HEAD",
    strict: Strict = False,
    ticket: options.TicketSource = None,
    repo: options.Repo = Path(),
    python: options.Python = None,
    pythonpath: options.PythonPath = None,
    suite: options.Suite = None,
    gpu: options.Gpu = None,
    budget: options.Budget = None,
    as_json: options.Json = False,
) -> None:
    """Judge a patch by running it: your uncommitted changes, unless you name another.

    Works on a copy. Exits with 1 if the patch is insufficient, 2 on bad input, and else 0.
    """
    start = time.monotonic()
    from bot.local.checkout import Checkout, repository_at
    from bot.local.session import local_host
    from bot.local.terminal import print_json
    from bot.tickets.request import tests_of
    from bot.verify.answer import evidence_fields, exit_status, show_evidence
    from bot.verify.patch import read_patch
    from workers.verify.evidence import VerifyRequest
    from workers.verify.verify import verify as judge

    if patch_file == ticket == "-":
        raise BadInput("--patch and --ticket cannot both read standard input: put one in a file.")
    patch = read_patch(repository_at(repo), base, file=patch_file, head=head, staged=staged)
    checkout = Checkout.open(repo, python, pythonpath, suite, budget, revision=patch.base)
    asked = checkout.ticket(tests, ticket)
    request = VerifyRequest(
        project=checkout.project(gpu or asked.gpu),
        commit=patch.base,
        changes=patch.changes,
        tests=tests_of(asked),
        error=asked.error,
        bug=asked.id,
        options=checkout.settings.repair,
        waivers=checkout.settings.waivers,
    )
    with local_host() as host:
        evidence = judge(request, host)
    if as_json:
        print_json(evidence_fields(evidence) | {"seconds": round(time.monotonic() - start, 2)})
    else:
        show_evidence(evidence)
    raise typer.Exit(exit_status(evidence, strict))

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
AllowEmpty = Annotated[
    bool, typer.Option("--allow-empty", help="Exit with 0 if there is nothing to judge.")
]
Server = Annotated[
    str | None,
    typer.Option("--server", metavar="URL", help="Run on this service's runners, and wait."),
]
ServerRepo = Annotated[
    str | None,
    typer.Option(
        "--server-repo",
        metavar="NAME",
        help="The repository's name on the server. By default, that of the git remote.",
    ),
]


def check_server_options(server: str | None, server_repo: str | None, python: str | None) -> None:
    if server is not None and python:
        raise BadInput("a server's runners use their own interpreter: leave --python out.")
    if server is None and server_repo:
        raise BadInput("--server-repo needs --server: add that, or use --repo for a checkout.")


@app.command()
def verify(
    tests: options.Tests = None,
    patch_file: PatchFile = None,
    head: Head = None,
    staged: Staged = False,
    base: Base = "HEAD",
    strict: Strict = False,
    allow_empty: AllowEmpty = False,
    server: Server = None,
    server_repo: ServerRepo = None,
    ticket: options.TicketSource = None,
    repo: options.Repo = Path(),
    python: options.Python = None,
    pythonpath: options.PythonPath = None,
    suite: options.Suite = None,
    gpu: options.Gpu = None,
    budget: options.Budget = None,
    runs: options.Runs = None,
    env: options.Env = None,
    as_json: options.Json = False,
) -> None:
    """Judge a patch by running it: your uncommitted changes, unless you name another.

    Works on a copy. Exits with 1 if the patch is insufficient, 2 on bad input, and else 0.
    """
    start = time.monotonic()
    from bot.local.checkout import Checkout, repository_at
    from bot.local.evidence_view import show_evidence
    from bot.local.terminal import print_json
    from bot.verify.answer import evidence_fields, exit_status
    from bot.verify.command import verify_here, verify_on_server
    from bot.verify.patch import EmptyPatch, read_patch

    if patch_file == ticket == "-":
        raise BadInput("--patch and --ticket cannot both read standard input: put one in a file.")
    check_server_options(server, server_repo, python)
    if server is not None and (env or runs):
        raise BadInput("a server takes neither --env nor --runs: commit them as settings.")
    try:
        patch = read_patch(repository_at(repo), base, file=patch_file, head=head, staged=staged)
    except EmptyPatch:
        if not allow_empty:
            raise
        print("null" if as_json else "There is nothing to judge.")
        return
    checkout = Checkout.open(repo, python, pythonpath, suite, budget, patch.base, runs)
    asked = checkout.ticket(tests, ticket)
    asked = asked.model_copy(update={"gpu": gpu or asked.gpu})
    if server is None:
        evidence = verify_here(patch, checkout, asked, env)
    else:
        evidence = verify_on_server(patch, checkout, asked, server, server_repo)
    if as_json:
        print_json(evidence_fields(evidence) | {"seconds": round(time.monotonic() - start, 2)})
    else:
        show_evidence(evidence)
    raise typer.Exit(exit_status(evidence, strict))

"""`repair-bot waivers list`, `check`, `clean` and `add`."""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from fixers.errors import BadInput

app = typer.Typer()
waivers = typer.Typer(no_args_is_help=True, help="List, check, retest and add waivers.")
app.add_typer(waivers, name="waivers")

File = Annotated[
    Path | None,
    typer.Argument(metavar="[FILE]", help="The waiver file; by default the repository's."),
]
AnyRepo = Annotated[Path | None, typer.Option("--repo", metavar="DIR", help="The git checkout.")]
Bugs = Annotated[
    list[str] | None, typer.Option("--bug", metavar="ID", help="Only this bug's; may repeat.")
]
Parts = Annotated[
    list[str] | None,
    typer.Option("--test", metavar="TEXT", help="Only tests whose id holds this; may repeat."),
]
Platform = Annotated[
    str | None, typer.Option(metavar="TYPE", help="Only lines that are limited to this platform.")
]


@waivers.command("list")
def list_waivers(
    file: File = None,
    repo: AnyRepo = None,
    bug: Bugs = None,
    test: Parts = None,
    platform: Platform = None,
    older_than: Annotated[
        int | None, typer.Option(metavar="DAYS", min=0, help="Only those at least this old.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show each waiver with its age, bug and platform. With no FILE, also the marks in code."""
    from bot.waivers import listing
    from bot.waivers.choice import WaiverFilter
    from bot.waivers.work_tree import WorkTree

    tree = WorkTree.open(file, repo)
    choice = WaiverFilter(bugs=tuple(bug or ()), tests=tuple(test or ()), platform=platform)
    rows = listing.rows(tree.root, list(filter(choice.takes, tree.inventory.waivers)))
    if older_than:
        rows = [row for row in rows if (row["age_days"] or 0) >= older_than]
    print(listing.json_lines(rows) if as_json else listing.table(rows))
    if left := choice.left_marks(tree.inventory):
        print(listing.left_marks(left), file=sys.stderr if as_json else sys.stdout)
    for complaint in listing.complaints(tree.inventory.file):
        print(complaint, file=sys.stderr)


@waivers.command()
def check(
    file: File = None,
    repo: AnyRepo = None,
    python: options.Python = None,
    pythonpath: options.PythonPath = None,
    collect: Annotated[
        bool,
        typer.Option(help="Have pytest collect the waived tests, to find those that are gone."),
    ] = True,
    env: options.Env = None,
    as_json: options.Json = False,
) -> None:
    """Find malformed lines, duplicates and tests that no longer exist. Exits with 1 if any."""
    from bot.local.terminal import print_json
    from bot.markdown import printable
    from bot.waivers.check import check_work_tree
    from bot.waivers.work_tree import WorkTree

    if not collect:
        options.say_unused("with --no-collect", python=python, pythonpath=pythonpath, env=env)
    problems = check_work_tree(WorkTree.open(file, repo), collect, python, pythonpath, env)
    if as_json:
        print_json([problem._asdict() for problem in problems])
    else:
        for problem in problems:
            print(printable(problem))
    raise typer.Exit(int(any(problem.kind != "note" for problem in problems)))


@waivers.command()
def clean(
    file: File = None,
    ticket: options.TicketSource = None,
    repo: AnyRepo = None,
    python: options.Python = None,
    pythonpath: options.PythonPath = None,
    suite: Annotated[
        str | None,
        typer.Option(metavar="ARGS", help="pytest arguments for tests that no removal may break."),
    ] = None,
    gpu: Annotated[
        str | None, typer.Option(metavar="TYPE", help="Use only this machine's GPUs of this type.")
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="By default 240, and 20 for each waiver."),
    ] = None,
    runs: options.Runs = None,
    env: options.Env = None,
    bug: Bugs = None,
    test: Parts = None,
    platform: Platform = None,
    marks: Annotated[bool, typer.Option(help="Also retest marks in code that cite a bug.")] = True,
    open_pr: options.OpenPr = False,
    as_json: options.Json = False,
) -> None:
    """Retest waived tests, and remove the waivers of those that pass, on a new branch.

    Works on a copy of HEAD. With --ticket, only that bug's waivers are retested.
    """
    start = time.monotonic()
    from bot.local.checkout import Checkout
    from bot.local.session import local_host
    from bot.waivers import listing, local
    from bot.waivers.choice import WaiverFilter
    from bot.waivers.delivery import deliver

    checkout = Checkout.open(repo or (file or Path()).parent, python, pythonpath, suite, budget)
    if ticket:
        if not (named := checkout.ticket(None, ticket).id):
            raise BadInput(f"{ticket} names no bug: give its id with --bug.")
        bug = [*(bug or ()), named]
    sweep = local.sweep_of(checkout, file, marks, runs)
    choice = WaiverFilter(bugs=tuple(bug or ()), tests=tuple(test or ()), platform=platform)
    publisher = checkout.publisher() if open_pr else None
    with local_host(env=env) as host:
        wider = checkout.settings.repair.suite if suite else ()
        removal = local.clean(sweep, checkout, choice, gpu, budget, host, wider)
    for complaint in listing.complaints(sweep.inventory.file):
        print(complaint, file=sys.stderr)
    branch = f"{sweep.settings.pull_request.branch_prefix}waivers"
    fields = removal.fields() | {"seconds": round(time.monotonic() - start, 2)} if as_json else None
    deliver(sweep, removal.files, removal.write_up(), branch, publisher, fields)


@waivers.command()
def add(
    tests: options.Tests = None,
    bug: Annotated[str | None, typer.Option(metavar="ID|URL", help="The bug to cite.")] = None,
    ticket: options.TicketSource = None,
    file: Annotated[
        Path | None, typer.Option("--file", metavar="FILE", help="The waiver file.")
    ] = None,
    repo: options.Repo = Path(),
    python: options.Python = None,
    pythonpath: options.PythonPath = None,
    gpu: Annotated[
        str | None, typer.Option(metavar="TYPE", help="The failing platform; by default this one.")
    ] = None,
    budget: options.Budget = None,
    runs: options.Runs = None,
    env: options.Env = None,
    open_pr: options.OpenPr = False,
    as_json: options.Json = False,
) -> None:
    """Waive the tests that fail on HEAD, on a new branch. Exits with 1 if none needs a line."""
    from bot.local.checkout import Checkout
    from bot.local.session import local_host
    from bot.waivers import local
    from bot.waivers.addition import under_bug
    from bot.waivers.delivery import deliver

    checkout = Checkout.open(repo, python, pythonpath, None, budget, runs=runs)
    asked = under_bug(checkout.ticket(tests, ticket), bug, gpu)
    sweep = local.sweep_of(checkout, file)
    publisher = checkout.publisher() if open_pr else None
    with local_host(env=env) as host:
        addition = local.add(sweep, checkout, asked, host)
    fields = addition.fields() if as_json else None
    deliver(sweep, addition.files, addition.write_up(), addition.branch, publisher, fields)
    raise typer.Exit(0 if addition.lines else 1)

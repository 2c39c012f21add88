"""`repair-bot fix`."""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.streams import require_output_written
from fixers.errors import BadInput

app = typer.Typer()

WorkingTree = Annotated[
    bool, typer.Option("--working-tree", help="Repair the files as they are, and print the patch.")
]
Apply = Annotated[bool, typer.Option("--apply", help="As --working-tree, and write the patch.")]


@app.command()
def fix(
    context: typer.Context,
    tests: options.Tests = None,
    ticket: options.TicketSource = None,
    repo: options.Repo = Path(),
    python: options.Python = None,
    pythonpath: options.PythonPath = None,
    suite: options.Suite = None,
    gpu: options.Gpu = None,
    budget: options.Budget = None,
    runs: options.Runs = None,
    env: options.Env = None,
    intended: options.Intended = False,
    unintended: options.Unintended = False,
    pin: options.Pin = False,
    loosen: options.Loosen = False,
    restore: options.Restore = False,
    try_versions: options.TryVersions = False,
    green_log: options.GreenLog = None,
    working_tree: WorkingTree = False,
    apply: Apply = False,
    open_pr: options.OpenPr = False,
    as_json: options.Json = False,
) -> None:
    """Repair all that fails in the suite, or the tests or ticket that you name.

    Works on a copy of HEAD, and puts the proved patches on a new branch.
    Exits with 0 if fixed, 1 if not, and 2 on bad input.
    """
    start = time.monotonic()
    from bot.local.checkout import Checkout, repository_at
    from bot.local.known_view import show_known
    from bot.local.session import Signalled, local_host
    from bot.local.terminal import print_json
    from bot.local.variables import for_this_shell
    from bot.markdown import printable
    from bot.repair.local.result import LocalRepair, stopped_fields
    from bot.repair.local.working_tree import left_out
    from bot.texts.question import Question
    from bot.tickets.request import intent_of
    from bot.tickets.versions import load_versions
    from workers.git.patches import uncommitted_commit
    from workers.repair.repair import repair

    intent, working_tree = intent_of(context.params), working_tree or apply
    if working_tree and open_pr:
        raise BadInput("uncommitted work cannot have a pull request: commit it, or drop --open-pr.")
    revision = uncommitted_commit(repository_at(repo)) if working_tree else "HEAD"
    checkout = Checkout.open(repo, python, pythonpath, suite, budget, revision, runs)
    asked, is_suite = checkout.ticket(tests, ticket), not tests and ticket is None
    for note in asked.warnings:
        print(printable(note), file=sys.stderr)
    request = checkout.request(asked, gpu, intent, whole_suite=is_suite)
    if green_log:
        request = request.model_copy(update={"green_versions": load_versions(green_log)})
    publisher = checkout.publisher() if open_pr else None
    warning = "" if working_tree else left_out(checkout.repository)
    try:
        with local_host(try_versions or pin, env) as host:
            report = for_this_shell(repair(request, host), env, checkout)
    except BadInput as error:
        raise BadInput(f"{error} {warning}".rstrip()) from None
    except Signalled as stopped:
        if as_json:
            fields = stopped_fields(stopped.known, asked, checkout)
            print_json(fields | {"seconds": round(time.monotonic() - start, 2)})
        else:
            show_known(stopped.known)
        raise
    how = "The command needs the same ticket on its input." if ticket == "-" else ""
    flags = options.given_words(context, "tests", "ticket")
    question = Question(options.command_line(context), how, options=flags)
    result = LocalRepair(report, asked, checkout, question, is_suite)
    try:
        with result.keeping():
            result = result.apply() if apply else result if working_tree else result.save(intent)
        result = result.publish(publisher) if publisher else result
    finally:
        # The patch is shown even if git or the forge refuses it, or a file has changed.
        if warning:
            print(warning, file=sys.stderr if as_json else sys.stdout)
        if as_json:
            print_json(result.fields() | {"seconds": round(time.monotonic() - start, 2)})
        else:
            result.show(may_apply=working_tree and not apply)
    with result.keeping():
        require_output_written()
    raise typer.Exit(0 if result.outcome == "fixed" else 1)

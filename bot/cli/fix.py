"""`repair-bot fix`."""

import time
from pathlib import Path

import typer

from bot.cli import options

app = typer.Typer()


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
    intended: options.Intended = False,
    unintended: options.Unintended = False,
    pin: options.Pin = False,
    loosen: options.Loosen = False,
    try_versions: options.TryVersions = False,
    green_log: options.GreenLog = None,
    open_pr: options.OpenPr = False,
    as_json: options.Json = False,
) -> None:
    """Repair a failing test or a ticket, and put the proved patch on a new branch.

    Works on a copy of HEAD. Exits with 0 if fixed, 1 if not, and 2 on bad input.
    """
    start = time.monotonic()
    from bot.local.checkout import Checkout
    from bot.local.session import local_host
    from bot.local.terminal import print_json
    from bot.repair.local.result import LocalRepair
    from bot.texts.question import Question
    from bot.tickets.request import intent_of
    from bot.tickets.versions import load_versions
    from workers.repair.repair import repair

    intent = intent_of(context.params)
    checkout = Checkout.open(repo, python, pythonpath, suite, budget)
    asked = checkout.ticket(tests, ticket)
    request = checkout.request(asked, gpu, intent)
    if green_log:
        request = request.model_copy(update={"green_versions": load_versions(green_log)})
    publisher = checkout.publisher() if open_pr else None
    with local_host(try_versions or pin) as host:
        report = repair(request, host)
    how = "The command needs the same ticket on its input." if ticket == "-" else ""
    question = Question(options.command_line(context), how)
    result = LocalRepair.save(report, asked, checkout, question, intent)
    try:
        result = result.publish(publisher) if publisher else result
    finally:
        # The patch is shown even if the forge refuses it.
        if as_json:
            print_json(result.fields() | {"seconds": round(time.monotonic() - start, 2)})
        else:
            result.show()
    raise typer.Exit(0 if result.outcome == "fixed" else 1)

"""`repair-bot submit` and `repair-bot jobs`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options

app = typer.Typer()
jobs_app = typer.Typer()
app.add_typer(jobs_app, name="jobs")

JobId = Annotated[int, typer.Argument(metavar="JOB", help="The job's number.")]


@app.command()
def submit(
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
    as_json: options.Json = False,
) -> None:
    """Queue what `fix` would do, for a `worker` to take."""
    from bot.local.checkout import Checkout
    from bot.local.job_views import show_submitted
    from bot.local.variables import passing
    from bot.repair.local.job import checkout_job
    from bot.settings.service import load_settings
    from bot.tickets.request import intent_of

    intent, settings = intent_of(context.params), load_settings()
    checkout = passing(Checkout.open(repo, python, pythonpath, suite, budget, runs=runs), env)
    asked = checkout.ticket(tests, ticket)
    store = settings.open_store()
    job = checkout_job(settings, asked, checkout, gpu, intent, options.command_line(context))
    show_submitted(store, store.submit(job), as_json)


@jobs_app.callback(invoke_without_command=True)
def jobs(
    context: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="The bot's own jobs too.")] = False,
    limit: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, help="Only the newest; 50 in a table, unless set."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List the jobs that people asked for, or show, cancel or retry one."""
    if context.invoked_subcommand is None:
        from bot.local.job_views import show_list
        from bot.settings.service import load_settings

        show_list(load_settings().open_store(), everything, limit, as_json)
    else:
        when = f"before `{context.invoked_subcommand}`"
        options.say_unused(when, all=everything, limit=limit, json=as_json)


@jobs_app.command()
def show(job: JobId, as_json: options.Json = False) -> None:
    """Show a job's timeline and result."""
    from bot.local.job_views import show_job
    from bot.settings.service import load_settings

    show_job(load_settings().open_store(), job, as_json)


@jobs_app.command()
def cancel(job: JobId) -> None:
    """Stop a job, its parts and their tests."""
    from bot.settings.service import load_settings

    with load_settings().open_store().transaction() as tx:
        was_live = tx.cancel(job, "Cancelled at the command line.")
    print(f"Job {job} is cancelled." if was_live else f"Job {job} had already ended.")


@jobs_app.command()
def retry(job: JobId) -> None:
    """Queue a job that has ended again."""
    from bot.settings.service import load_settings

    with load_settings().open_store().transaction() as tx:
        tx.retry(job, "Retried at the command line.")
    print(f"Job {job} is queued again.")

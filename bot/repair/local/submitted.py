"""The checkouts that the service knows, because a repair was queued in each."""

from dataclasses import replace
from pathlib import Path

from sqlalchemy import func, select

from bot.local.checkout import Checkout
from bot.repair.local.job import FIX
from bot.settings.repository import RepositorySettings
from fixers.errors import BadInput
from workers.queue.reader import Reader
from workers.queue.tables import jobs
from workers.runner.trial import Project

_LAYOUT = ("pythonpath", "paths")


def submitted_checkouts(reader: Reader) -> dict[str, int]:
    """Each one's folder name and latest job, the last used first."""
    latest = func.max(jobs.c.id)
    query = select(jobs.c.subject, latest).where(jobs.c.kind == FIX, jobs.c.subject != "")
    rows = reader.db.execute(query.group_by(jobs.c.subject).order_by(latest.desc()))
    return dict(rows.all())


def submitted_checkout(reader: Reader, name: str, branch: str | None = None) -> Checkout:
    """At a branch's newest commit, with the interpreter, import roots and suite of its last job."""
    if not (job_id := submitted_checkouts(reader).get(name)):
        raise BadInput(
            f"The server knows no repository {name!r}: serve it, or name the folder of a "
            "checkout that `repair-bot submit` has been run in there."
        )
    job = reader.job(job_id)
    project = Project.model_validate(job.request["project"])
    if not Path(project.repo).is_dir():
        raise BadInput(f"{name} has moved or gone: run `repair-bot submit` in it again.")
    revision = f"refs/heads/{branch}" if branch else "HEAD"
    checkout = Checkout.open(Path(project.repo), revision=revision)
    now, then = checkout.settings, RepositorySettings.model_validate(job.context["settings"])
    layout = {key: getattr(now.runner, key) or getattr(then.runner, key) for key in _LAYOUT}
    tables = {
        "runner": now.runner.model_copy(update=layout),
        "repair": now.repair.model_copy(update={"suite": now.repair.suite or then.repair.suite}),
    }
    return replace(checkout, python=project.python, settings=now.model_copy(update=tables))

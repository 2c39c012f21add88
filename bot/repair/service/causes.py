"""A ticket whose tests fail for several reasons becomes a job, and a pull request, for each."""

import shlex

from bot.repair.service.ticket_job import TicketJob
from bot.service.orders import ticket_job
from fixers.wording import quoted
from workers.repair.report import Outcome, Report

_MOST_CAUSES = 10


def hand_on_causes(job: TicketJob, report: Report) -> str:
    """Queue the causes that the report leaves, and say so; empty if it has only one."""
    left = [cause for cause in report.causes if cause.outcome != Outcome.FIXED]
    said = []
    with job.work.transaction() as tx:
        for number, cause in enumerate(left[:_MOST_CAUSES]):
            tests = {"tests": cause.tests, "folder": None, "error": None}
            part = {
                "ticket": job.order.ticket.model_copy(update=tests),
                "comment_key": f"{job.order.comment_key}-{number + 1}",
                "words": shlex.join(cause.tests),
            }
            new = ticket_job(job.order.model_copy(update=part), key=f"cause:{job.id}:{number}")
            said.append(f"job {tx.submit(new).id} for {quoted(cause.failure.headline, 100)}")
    rest = f" {len(left) - len(said)} more are not tried." * (len(left) > len(said))
    return f"The tests fail for {len(left)} reasons: see {', '.join(said)}.{rest}" if said else ""

"""A ticket's job: reproduce, find its group, and then try the group's patch or search for one.

Tickets often quote only a wrapper error, so the group is chosen by the signature of a real run.
"""

from bot.repair.service import groups, pulls
from bot.repair.service.group_repair import GroupRepair
from bot.repair.service.groups import TicketGroup
from bot.repair.service.intent import contradicts
from bot.repair.service.recheck import queue_new_proof
from bot.repair.service.ticket_job import TicketJob
from bot.service.served import Service
from bot.service.tables import groups as table
from fixers.problem import Failure
from workers.queue.handler import Done, Work
from workers.repair.report import Outcome, Patch, Report


def handle_ticket(service: Service, work: Work) -> Done:
    job = TicketJob(service, work)
    seen = job.steps.report(
        "reproduce", "Reproducing the failure", lambda: job.target.request(reproduce_only=True)
    )
    if seen.outcome is not Outcome.NO_FIX or not (seen.failure or seen.remark):
        return job.diagnose(seen)
    group = job.group() or (_group_for(job, seen.failure) if seen.failure else _own_group(job))
    if group.job_id != work.job.id:
        if done := _try_group_patch(job, group, seen):
            return done
        group = _own_group(job)
    return GroupRepair(job, group).finish()


def _group_for(job: TicketJob, failure: Failure) -> TicketGroup:
    """The live group of this signature, or a new one. Of tickets that come at once, one owns it."""
    same = (*job.same_place(), job.is_live, table.c.signature == failure.signature)
    for group in job.find_groups(*same):
        pulls.refresh(job.served, job.work, group)
    with job.work.transaction() as tx:
        for group in groups.find(tx, *same):
            groups.mark_ticket(tx, job.id, group_id=group.id, joined=False)
            return group
        place = (job.served.name, job.target.base.branch)
        return groups.create(tx, job.id, *place, failure.signature, failure.headline)


def _try_group_patch(job: TicketJob, group: TicketGroup, seen: Report) -> Done | None:
    """None if the group has no patch, or its patch does not fix this ticket."""
    if group.state == "repairing":
        job.wait(f"Job {group.job_id} is repairing a failure with the same cause.")
    if group.state not in ("open", "dry_run") or not (proved := group.report):
        return None
    # After a search of its own, a ticket is here only because that gave this very patch.
    if contradicts(proved, job.order.intent) and not job.steps.has("repair"):
        return None
    tried = job.steps.report(
        f"join:{group.id}",
        f"Trying the patch of job {group.job_id}, which has the same cause",
        lambda: job.target.request(patch=_patch_for(seen, proved)),
    )
    if tried.outcome is Outcome.NOT_REPRODUCED:
        return job.diagnose(tried)
    if tried.patch is None or (group.pull and not pulls.refresh(job.served, job.work, group)):
        return None
    if group.pull and _removed(tried) - _removed(proved):
        with job.work.transaction() as tx:
            groups.mark_ticket(tx, job.id, group_id=group.id, joined=True)
            queue_new_proof(tx, group)
    return job.join(group)


def _removed(report: Report) -> set[str]:
    return {waiver.text for waiver in report.waivers if waiver.removed}


def _patch_for(seen: Report, proved: Report) -> Patch | None:
    """Another failure may need an edit that was optional for the group's failure."""
    patch = proved.patch
    signatures = {report.failure.signature for report in (seen, proved) if report.failure}
    if patch is None or len(signatures) < 2:
        return patch
    # Mark all as required: those that this ticket does not need become optional again.
    required = tuple(edit.model_copy(update={"role": "cure"}) for edit in patch.edits)
    return patch.model_copy(update={"edits": required})


def _own_group(job: TicketJob) -> TicketGroup:
    branch = job.target.base.branch
    with job.work.transaction() as tx:
        return groups.create(tx, job.id, job.served.name, branch, None, job.work.job.title)

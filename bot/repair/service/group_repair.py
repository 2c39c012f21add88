"""The work of a group's owner: find a patch, prove it on the newest base, and publish it."""

from sqlalchemy import select

from bot.forge.records import Pull
from bot.markdown import fence
from bot.publish.expectations import as_choice, lacks_consent
from bot.publish.offer import Offer, Published
from bot.publish.publisher import REJECTED, limit_reached, pull_with_patch
from bot.publish.reviewers import suggest_reviewers
from bot.repair.service import groups, pulls
from bot.repair.service.causes import hand_on_causes
from bot.repair.service.groups import TicketGroup
from bot.repair.service.intent import with_answer_of
from bot.repair.service.ticket_job import TicketJob
from bot.service.publishing import publish_for
from bot.service.steps import Park, result_of
from bot.service.tables import groups as table
from bot.texts.naming import branch_name
from fixers.errors import BadInput
from workers.queue.handler import Done, Wait
from workers.repair.report import Outcome, Report

FRESH_SECONDS = 600
"""A busy branch moves during every run, so a check on it holds for this long."""


class GroupRepair:
    def __init__(self, job: TicketJob, group: TicketGroup) -> None:
        self._job, self._served, self._group = job, job.served, group

    def finish(self) -> Done:
        job = self._job
        if done := self._resume():
            return done
        report = job.steps.report("repair", "Searching for a fix", job.target.request)
        if (handed_on := hand_on_causes(job, report)) and not report.patch:
            return job.end(Outcome.NO_FIX, handed_on)
        report = self._allowed(report)
        if report.patch and job.target.is_foreign:
            why = "The branch is in a fork, so here is the proved patch, for `git apply`."
            return job.end(Outcome.FIXED, why, details=fence(report.patch.diff, "diff", 1000))
        if report.patch:
            report = self._allowed(self._on_newest_base(report))
        return self._publish(report) if report.patch else job.diagnose(report)

    def _allowed(self, report: Report) -> Report:
        """A patch that the ticket may not open a pull request with becomes a choice."""
        settings, intent = self._job.target.base.settings, self._job.order.intent
        is_held = lacks_consent(self._served.repository, report, settings, intent)
        return as_choice(report) if is_held else report

    def _resume(self) -> Done | None:
        """An earlier attempt may have opened the pull request, and died before it could say so."""
        branch, report = self._group.branch, self._group.report
        if not (branch and report and report.patch):
            return None
        pull = pull_with_patch(self._served.mirror, branch, report.patch.tree, report.base)
        return self._opened(pull, report) if pull else None

    def _on_newest_base(self, report: Report) -> Report:
        steps, target = self._job.steps, self._job.target
        if last := steps.latest("base:"):
            search = steps.latest("base:search")
            found = result_of(search, Report) if search else report
            report = with_answer_of(found, result_of(last, Report))
        if report.outcome is Outcome.NO_FIX:
            title = "Searching again, as the patch does not hold on the newest commit"
            report = steps.report("base:search", title, target.request)
        is_fresh = last is not None and self._seconds_since(last.ended_at) < FRESH_SECONDS
        if report.patch is None or report.base == target.base.commit or is_fresh:
            return report
        # At the limit of open pull requests, the proof would be stale before it was used.
        if full := limit_reached(self._served.mirror, self._served.forge.open_pulls()):
            self._wait_for_room(full)
        return steps.report(
            f"base:{target.base.commit}",
            "Proving the patch on the branch's newest commit",
            lambda: target.request(patch=report.patch),
        )

    def _publish(self, report: Report) -> Done:
        job = self._job
        settings = job.target.base.settings
        offer = pulls.offer_of(
            self._served, job.work, self._group, self._branch(), report, settings
        )
        if duplicate := self._claim(offer, report):
            return self._merge_into(duplicate)
        published = publish_for(job.work, self._served, offer)
        if published.is_offered and published.pull:
            return self._opened(published.pull, report)
        if published.state == "full":
            self._wait_for_room(published)
        if published.state == "dry_run":
            with job.work.transaction() as tx:
                groups.move(tx, self._group, "dry_run")
            return job.end(Outcome.FIXED, published.why, details=offer.body)
        if published.state == "rejected":
            return job.end(Outcome.NO_FIX, published.why, published.url)
        if published.pull is None:
            raise BadInput(f"{published.why} Delete or rename that branch, and retry.")
        own = (*job.same_place(), table.c.pull == published.pull.number, table.c.state == "open")
        for duplicate in job.find_groups(*own):
            return self._merge_into(duplicate)
        return job.end(Outcome.DUPLICATE, published.why, published.url)

    def _branch(self) -> str:
        """The ticket's usual branch, unless another group has had it."""
        job, group = self._job, self._group
        name = branch_name(job.order.ticket, job.target.base.settings.pull_request)
        others = select(table.c.id).where(
            table.c.repository == group.repository,
            table.c.branch == name,
            table.c.state.not_in(("failed", "dry_run")),
        )
        with job.work.store.reading() as reader:
            is_used = reader.db.scalar(others.limit(1)) is not None
        return group.branch or (f"{name}-{job.id}" if is_used else name)

    def _claim(self, offer: Offer, report: Report) -> TicketGroup | None:
        """Store what is about to be pushed, unless another group has the same patch.

        Signatures can differ where the cause does not, and two workers may get here at once.
        """
        job, columns = self._job, pulls.columns_of(self._served, offer, report)
        duplicates = (
            *job.same_place(),
            table.c.fingerprint == columns["fingerprint"],
            table.c.id != self._group.id,
            job.is_live | (table.c.state == "closed"),
        )
        for group in job.find_groups(*duplicates):
            pulls.refresh(self._served, job.work, group)
        with job.work.transaction() as tx:
            if found := groups.find(tx, *duplicates):
                return found[-1]
            groups.change(tx, self._group, **columns, checked_at=tx.now)
        return None

    def _merge_into(self, duplicate: TicketGroup) -> Done:
        """Another group makes this change. The ticket joins it, unless it has tried that."""
        job = self._job
        if duplicate.state == "closed":
            return job.end(Outcome.NO_FIX, REJECTED, duplicate.pull_url)
        if job.steps.has(f"join:{duplicate.id}"):
            why = f"The patch of job {duplicate.job_id} already makes this change."
            return job.end(Outcome.DUPLICATE, why, duplicate.pull_url)
        raise Park(Wait(seconds=0, write=lambda tx: groups.merge_into(tx, self._group, duplicate)))

    def _opened(self, pull: Pull, report: Report) -> Done:
        job, state = self._job, pulls.state_of(pull)
        if state == "open" and self._group.pull is None and report.patch:
            culprit = report.culprit.commit.id if report.culprit else None
            suggest_reviewers(self._served.mirror, pull, report.base, report.patch.tree, culprit)
        with job.work.transaction() as tx:
            groups.move(tx, self._group, state, pull=pull.number, pull_url=pull.url)
            fixers = groups.get(tx, self._group.id).fixers
        return job.end(Outcome.FIXED, report.summary, pull.url, fixers=fixers)

    def _wait_for_room(self, full: Published) -> None:
        repair = self._job.steps.latest("repair")
        if repair and self._seconds_since(repair.ended_at) > self._job.settings.wait_seconds:
            raise BadInput(f"{full.why} Merge or close one, and then retry this job.")
        self._job.wait(f"The patch is proved, and waits for a place. {full.why}")

    def _seconds_since(self, moment: float | None) -> float:
        with self._job.work.store.reading() as reader:
            return reader.now - (moment or reader.now)

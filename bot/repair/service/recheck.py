"""Rechecks the bot's open pull requests: closes needless ones, and rebases those in conflict."""

from typing import Any

from sqlalchemy import select

from bot.forge.records import Pull
from bot.publish.commits import is_own_work
from bot.publish.publisher import was_withdrawn, withdraw
from bot.repair.service import groups, pulls
from bot.repair.service.groups import TicketGroup
from bot.repair.service.intent import with_answer_of
from bot.service.feature import Feature
from bot.service.inbox import Arrival
from bot.service.orders import TicketOrder
from bot.service.publishing import publish_for
from bot.service.served import Service
from bot.service.steps import Steps, wait_for
from bot.service.tables import groups as table
from bot.service.target import RepairTarget
from bot.settings.service import ServiceSettings
from bot.texts.renderer import Renderer
from fixers.errors import BadInput
from workers.git.merging import conflicts
from workers.queue.handler import Done, Work
from workers.queue.job import NewJob
from workers.queue.transaction import Transaction
from workers.repair.report import Outcome, Patch, RepairRequest, Report

RECHECK = "upkeep"


def rebase_job(repository: str, number: int, **fields: Any) -> NewJob:
    """Its outcome is `rebased`, `current`, `withdrawn` or `left`; `result["why"]` is a sentence.

    It posts no comment of its own unless it closes the pull request.
    """
    request = {"repository": repository, "number": number, "rebase": True}
    return NewJob(kind=RECHECK, request=request, **{"title": f"Rebase #{number}"} | fields)


def queue_rechecks(tx: Transaction, repository: str, base: str | None = None) -> None:
    query = select(table.c.pull).where(table.c.repository == repository, table.c.state == "open")
    for number in tx.db.scalars(query.where(table.c.base == base) if base else query).all():
        _queue_recheck(tx, repository, number)


def queue_new_proof(tx: Transaction, group: TicketGroup) -> None:
    """A ticket has joined whose waivers can go too. That is another tree, which needs its proof."""
    groups.change(tx, group, checked_commit=None)
    _queue_recheck(tx, group.repository, group.pull or 0)


def _queue_recheck(tx: Transaction, repository: str, number: int) -> None:
    subject = f"{repository}#{number}:upkeep"
    if live := tx.live(subject):
        tx.wake(live[0].id)
        return
    request = {"repository": repository, "number": number, "rebase": False}
    tx.submit(NewJob(kind=RECHECK, request=request, title=f"Check #{number}", subject=subject))


def _on_push(_settings: ServiceSettings, tx: Transaction, event: Arrival) -> None:
    queue_rechecks(tx, event.repository, event.branch)


def _on_pull(_settings: ServiceSettings, tx: Transaction, event: Arrival) -> None:
    """A pull request of the bot's was closed, or has come back after that."""
    group = groups.of_pull(tx, event.repository, event.number or 0)
    if group and group.pull and (event.kind == "pull_closed" or group.state != "open"):
        _queue_recheck(tx, event.repository, group.pull)


def _handle(service: Service, work: Work) -> Done:
    request = work.job.request
    served = service.served(request["repository"])
    with work.store.reading() as reader:
        group = groups.of_pull(reader, served.name, request["number"])
    if group is None or group.report is None:
        return _done("left", "This is not one of the bot's repairs, so it has no patch to prove.")
    if not (pull := pulls.refresh(served, work, group)):
        return _done("left", "The pull request is not open.")
    return PullRecheck(service, work, group, group.report, pull).run(request["rebase"])


class PullRecheck:
    def __init__(
        self, service: Service, work: Work, group: TicketGroup, report: Report, pull: Pull
    ) -> None:
        self._work, self._group, self._report, self._pull = work, group, report, pull
        self._served, self._steps = service.served(group.repository), Steps(work)
        with work.store.reading() as reader:
            self._members = groups.members(reader, group)
            owner = self._members[0].model_copy(update={"intent": groups.intent_of(reader, group)})
            age = reader.now - (group.checked_at or 0)
        self._is_due = age > service.settings.intake.recheck_seconds
        self._target = RepairTarget(self._served, owner, group.base)

    def run(self, requested: bool) -> Done:
        if self._members[0].pull:
            return _done("left", "It mends another pull request: ask for the fix there again.")
        repository, head = self._served.repository, self._target.base.commit
        if head == self._group.checked_commit and not requested:
            return _done("current", "The base has not moved.")
        if was_withdrawn(self._pull):
            return _done("left", "A person reopened it after the bot had closed it.")
        tip = self._served.mirror.pushed(self._pull.branch)
        if tip is None or not is_own_work(repository, f"{head}..{tip}"):
            return _done("left", "A person has committed to this branch, so the bot leaves it.")
        # A rebase that was pushed may not be recorded yet.
        is_rebasing = self._steps.latest("rebase") or not self._group.checked_commit
        if repository.is_ancestor(head, tip) and not is_rebasing:
            return _done("current", "It already stands on the newest commit of its base.")
        try:
            if requested or is_rebasing or conflicts(repository, head, tip):
                return self._rebase(requested)
            return self._recheck()
        except BadInput as error:
            # Such as a test that is gone. It is not tried again until the base moves.
            return self._checked("left", str(error), head)

    def _recheck(self) -> Done:
        if not (self._steps.latest() or self._is_due or self._is_touched()):
            return _done("current", "Nothing near the failure has changed.")
        for index, order in enumerate(self._members):
            seen = self._reproduce(index, order)
            if not _passes(seen):
                return self._checked("current", "It is still needed.", seen.base)
        return self._withdraw(seen)

    def _reproduce(self, index: int, order: TicketOrder) -> Report:
        target = RepairTarget(self._served, order, self._group.base)
        patch = None if self._report.failure else self._report.patch
        return self._steps.report(
            f"recheck:{index}",
            "Checking that the failure is still there",
            # A remark has no failure: it is asked whether the patch still applies.
            lambda: target.request(patch=patch, reproduce_only=patch is None),
        )

    def _is_touched(self) -> bool:
        report, last = self._report, self._group.checked_commit or self._report.base
        near = {
            *(report.patch.files if report.patch else ()),
            *(report.culprit.paths if report.culprit else ()),
            *(frame.path for frame in (report.failure.frames if report.failure else ())),
        }
        repository, head = self._served.repository, self._target.base.commit
        # After a force push, the last commit may be gone.
        is_behind = repository.is_ancestor(last, head)
        return not is_behind or not near.isdisjoint(repository.changed_paths(last, head))

    def _rebase(self, requested: bool) -> Done:
        target, patch = self._target, self._report.patch
        title = "Proving the patch on the newest commit"
        # A proof that began before the last ticket joined lacks that ticket's waivers.
        wait_for(self._work.children())
        step = f"rebase:{len(self._members)}"
        report = self._steps.report(step, title, lambda: self._request(patch))
        report = with_answer_of(self._report, report)
        if report.outcome is Outcome.NO_FIX:
            report = self._steps.report(f"{step}:search", "Searching again", self._request)
        if _passes(report) and all(
            _passes(self._reproduce(index, order))
            for index, order in enumerate(self._members[1:], start=1)
        ):
            return self._withdraw(report)
        if report.patch is None:
            if not requested:
                self._served.forge.say(
                    self._pull.number, "conflict", self._text("conflict", report)
                )
            return self._checked("left", f"No patch holds there. {report.summary}", report.base)
        group, settings = self._group, target.base.settings
        offer = pulls.offer_of(self._served, self._work, group, self._pull.branch, report, settings)
        offer = offer.model_copy(update={"only_update": True})
        published = publish_for(self._work, self._served, offer)
        if not published.is_offered:
            return self._checked("left", published.why, report.base)
        self._record(**pulls.columns_of(self._served, offer, report))
        pulls.link_tickets(self._served, self._work, group, settings)
        return _done("rebased", f"The patch is proved again on {report.base[:12]}, and pushed.")

    def _request(self, patch: Patch | None = None) -> RepairRequest:
        bugs = tuple(filter(None, (order.ticket.id for order in self._members[1:])))
        return self._target.request(patch=patch).model_copy(update={"other_bugs": bugs})

    def _withdraw(self, report: Report) -> Done:
        withdraw(self._served.forge, self._pull, self._text("withdrawn", report))
        pulls.refresh(self._served, self._work, self._group)
        why = "The failure has gone from the base, so the bot closed this."
        return self._checked("withdrawn", why, report.base)

    def _checked(self, outcome: str, why: str, commit: str) -> Done:
        self._record(checked_commit=commit)
        return _done(outcome, why)

    def _record(self, **columns: object) -> None:
        with self._work.transaction() as tx:
            has_grown = len(groups.members(tx, self._group)) > len(self._members)
            if has_grown and not groups.get(tx, self._group.id).checked_commit:
                columns["checked_commit"] = None  # The next poll proves it for the newcomer.
            groups.change(tx, self._group, **columns, checked_at=tx.now)

    def _text(self, name: str, report: Report) -> str:
        renderer = Renderer(self._target.base.settings.templates)
        return renderer.render(f"pull_{name}.md.j2", report=report, base=self._group.base)


def _passes(report: Report) -> bool:
    """A test that now fails with another error may only be hiding this one."""
    return report.outcome is Outcome.NOT_REPRODUCED and report.failure is None


def _done(outcome: str, why: str) -> Done:
    return Done({"why": why}, outcome)


FEATURE = Feature(
    handlers={RECHECK: _handle},
    hooks={"push": _on_push, "pull_closed": _on_pull, "pull_head": _on_pull},
)

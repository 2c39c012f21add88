"""One run of a ticket's handler: what it looks up, and the ways in which it can pause or end."""

from dataclasses import replace
from typing import NoReturn

from sqlalchemy import ColumnElement

from bot.repair.service import groups, pulls
from bot.repair.service.groups import TicketGroup
from bot.repair.service.intent import question_for
from bot.service.orders import TicketOrder, TicketResult, comment_job
from bot.service.served import Service
from bot.service.steps import Park, Steps
from bot.service.tables import groups as table
from bot.service.target import RepairTarget
from bot.texts.question import Question, ShownChoice
from bot.texts.write_up import write_up
from bot.waivers.service.orders import after_no_fix
from workers.queue.handler import Done, Wait, Work
from workers.queue.search import add_names
from workers.queue.transaction import Transaction
from workers.repair.report import Outcome, Report


class TicketJob:
    def __init__(self, service: Service, work: Work) -> None:
        self.id = work.job.id
        self.work = work
        self.settings = service.settings
        self.order = TicketOrder.model_validate(work.job.request)
        self.served = service.served(self.order.repository)
        self.target = RepairTarget(self.served, self.order)
        self.steps = Steps(work, on_progress=comment_job(self.id))
        self.is_live = groups.is_live(service.settings.forge.dry_run)

    def group(self) -> TicketGroup | None:
        with self.work.store.reading() as reader:
            return groups.of_ticket(reader, self.id)

    def same_place(self) -> tuple[ColumnElement[bool], ...]:
        return table.c.repository == self.served.name, table.c.base == self.target.base.branch

    def find_groups(self, *conditions: ColumnElement[bool]) -> list[TicketGroup]:
        with self.work.store.reading() as reader:
            return groups.find(reader, *conditions)

    def wait(self, why: str) -> NoReturn:
        """Park until a group changes. The timer covers changes that send no event."""

        def tell(tx: Transaction) -> None:
            if groups.progress_of(tx, self.id) != why:
                groups.mark_ticket(tx, self.id, progress=why)
                tx.note(self.id, "wait", why)
            tx.submit(comment_job(self.id))

        raise Park(Wait(seconds=self.settings.intake.poll_seconds, write=tell))

    def join(self, group: TicketGroup) -> Done:
        with self.work.transaction() as tx:
            groups.mark_ticket(tx, self.id, group_id=group.id, joined=True)
            is_own = self.order.subject and tx.job(group.job_id).subject == self.order.subject
        pulls.link_tickets(self.served, self.work, group, self.target.base.settings)
        if is_own:
            why = "The pull request of this ticket's earlier job still cures the failure."
            return self.end(Outcome.FIXED, why, group.pull_url)
        why = f"It has the same cause as job {group.job_id}, whose patch cures its tests too."
        return self.end(Outcome.DUPLICATE, why, group.pull_url)

    def diagnose(self, report: Report) -> Done:
        order, settings, question = self.order, self.target.base.settings, Question()
        if report.choices:
            question = question_for(self.served.forge, order, report, settings.commands.prefix)
        body, choices = (
            write_up(report, [order.ticket], settings, question).body,
            question.choices(report),
        )
        done = self.end(report.outcome, report.summary, details=body, choices=choices)
        return replace(done, then=after_no_fix(order, report, settings))

    def end(
        self,
        outcome: Outcome,
        summary: str,
        pull_url: str | None = None,
        details: str = "",
        fixers: str | None = None,
        choices: tuple[ShownChoice, ...] = (),
    ) -> Done:
        result = TicketResult(
            summary=summary, pull_request=pull_url, details=details, choices=choices
        )
        proof = self.steps.latest()
        is_draft = outcome is Outcome.FIXED and proof is not None and proof.is_draft
        fields = result.model_dump(mode="json")
        return Done(fields, outcome, fixers, write=self._leave_group, is_draft=is_draft)

    def _leave_group(self, tx: Transaction) -> None:
        if (group := groups.of_ticket(tx, self.id)) and group.branch:
            add_names(tx.db, self.id, [group.branch])
        groups.release_group(tx, self.id)

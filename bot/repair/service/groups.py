"""The tickets that share one root cause, and so one pull request."""

from typing import Literal

from sqlalchemy import ColumnElement, insert, select, update

from bot.service.orders import TicketOrder, comment_job
from bot.service.tables import groups, tickets
from fixers.frozen import Frozen
from workers.queue.job import LIVE
from workers.queue.reader import Reader
from workers.queue.transaction import Transaction
from workers.repair.report import Intent, Outcome, Report

GroupState = Literal["repairing", "open", "dry_run", "merged", "closed", "withdrawn", "failed"]
"""`closed` is a person's doing and `withdrawn` the bot's. A `failed` group has no pull request."""


class TicketGroup(Frozen):
    id: int
    repository: str
    base: str
    signature: str | None
    """Unique among the live groups of a branch. None for a ticket that is repaired alone."""
    title: str
    state: GroupState
    job_id: int
    """The owner: the ticket's job that searches for the patch and publishes it."""
    branch: str | None
    commit: str | None
    fingerprint: str | None
    fixers: str | None
    pull: int | None
    pull_url: str | None
    checked_commit: str | None
    """The base commit on which the failure was last seen. None asks for a new proof."""
    checked_at: float | None
    created_at: float
    ended_at: float | None
    report: Report | None
    is_draft: bool = False
    outcome: str | None = None
    """Of a `failed` group: its owner's outcome, or with none, its state."""


def find(reader: Reader, *conditions: ColumnElement[bool]) -> list[TicketGroup]:
    rows = reader.db.execute(select(groups).where(*conditions).order_by(groups.c.id))
    return [TicketGroup.model_validate(row._asdict()) for row in rows]


def get(reader: Reader, group_id: int) -> TicketGroup:
    return find(reader, groups.c.id == group_id)[0]


def of_ticket(reader: Reader, job_id: int) -> TicketGroup | None:
    group_id = reader.db.scalar(select(tickets.c.group_id).where(tickets.c.job_id == job_id))
    return get(reader, group_id) if group_id else None


def progress_of(reader: Reader, job_id: int) -> str | None:
    """What a ticket last waited for."""
    progress: str | None = reader.db.scalar(
        select(tickets.c.progress).where(tickets.c.job_id == job_id)
    )
    return progress


def of_pull(reader: Reader, repository: str, number: int) -> TicketGroup | None:
    found = find(reader, groups.c.repository == repository, groups.c.pull == number)
    return found[-1] if found else None


def is_live(dry_run: bool) -> ColumnElement[bool]:
    """A dry run's groups gather tickets as real ones do, and mean nothing once it is over."""
    return groups.c.state.in_(
        ("repairing", "open", "dry_run") if dry_run else ("repairing", "open")
    )


def members(reader: Reader, group: TicketGroup) -> list[TicketOrder]:
    """The owner, and then each other ticket that the patch was shown to fix."""
    distinct: dict[object, TicketOrder] = {}
    for order in _orders(reader, group):
        distinct.setdefault(order.subject or order.ticket, order)
    return list(distinct.values())


def intent_of(reader: Reader, group: TicketGroup) -> Intent | None:
    """What the first of its tickets to say so said of the culprit's change."""
    return next((order.intent for order in _orders(reader, group) if order.intent), None)


def _orders(reader: Reader, group: TicketGroup) -> list[TicketOrder]:
    joined = select(tickets.c.job_id).where(tickets.c.group_id == group.id, tickets.c.joined)
    job_ids = (group.job_id, *reader.db.scalars(joined.order_by(tickets.c.job_id)).all())
    return [TicketOrder.model_validate(reader.job(job_id).request) for job_id in job_ids]


def create(
    tx: Transaction, job_id: int, repository: str, base: str, signature: str | None, title: str
) -> TicketGroup:
    """A new group, owned by the job `job_id`."""
    place = {"repository": repository, "base": base, "signature": signature, "title": title}
    row = insert(groups).values(**place, state="repairing", job_id=job_id, created_at=tx.now)
    group_id = tx.db.execute(row.returning(groups.c.id)).scalar_one()
    mark_ticket(tx, job_id, group_id=group_id, joined=False)
    return get(tx, group_id)


def mark_ticket(tx: Transaction, job_id: int, **values: object) -> None:
    if not tx.db.execute(update(tickets).where(tickets.c.job_id == job_id).values(values)).rowcount:
        tx.db.execute(insert(tickets).values(job_id=job_id, **values))


def change(tx: Transaction, group: TicketGroup, **values: object) -> None:
    tx.db.execute(update(groups).where(groups.c.id == group.id).values(values))


def move(tx: Transaction, group: TicketGroup, state: GroupState, **values: object) -> None:
    """Give a group a new state, and let its tickets know."""
    has_ended = state not in ("repairing", "open", "dry_run")
    change(tx, group, state=state, ended_at=tx.now if has_ended else None, **values)
    attached = select(tickets.c.job_id).where(tickets.c.group_id == group.id)
    for job_id in tx.db.scalars(attached).all():
        if tx.job(job_id).state in LIVE:
            tx.wake(job_id)
        elif group.pull:
            tx.submit(comment_job(job_id))
    if has_ended and group.pull:
        # One of these may be waiting for the number of open pull requests to drop.
        waiting = (groups.c.repository == group.repository) & (groups.c.state == "repairing")
        for job_id in tx.db.scalars(select(groups.c.job_id).where(waiting)).all():
            tx.wake(job_id)


def release_group(tx: Transaction, job_id: int) -> None:
    """A ticket has ended: if it owned a group with no pull request, the others go on alone."""
    for group in find(tx, groups.c.job_id == job_id, groups.c.state == "repairing"):
        # Should the job be retried, it starts with no group.
        mark_ticket(tx, job_id, group_id=None)
        job = tx.job(job_id)
        move(tx, group, "failed", outcome=job.outcome or job.state)


def merge_into(tx: Transaction, group: TicketGroup, other: TicketGroup) -> None:
    """Two groups turned out to have one patch: the tickets of the first now follow the second."""
    move(tx, group, "failed", outcome=Outcome.DUPLICATE)
    tx.db.execute(update(tickets).where(tickets.c.group_id == group.id).values(group_id=other.id))

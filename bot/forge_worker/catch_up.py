"""Polls the forge for the events that webhooks missed, and stores them as if delivered."""

from collections.abc import Iterable
from datetime import UTC, datetime

from sqlalchemy import delete, insert, select

from bot.forge.events import ForgeEvent
from bot.forge.records import Comment
from bot.repair.service.intake import read_issue_job
from bot.repair.service.recheck import queue_rechecks
from bot.service import inbox
from bot.service.feature import Feature
from bot.service.orders import TICKET_COMMENT
from bot.service.served import ServedRepository, Service
from bot.service.tables import catch_ups
from bot.settings.service import ServiceSettings
from workers.queue.handler import Done, Work
from workers.queue.job import NewJob, State
from workers.queue.tables import jobs
from workers.queue.transaction import Transaction

POLL, CATCH_UP, READ_REVIEW = "poll", "catch_up", "read_review"
OVERLAP_SECONDS = 120
"""Each poll starts this much before the last one, as clocks differ and lists lag."""


def queue_catch_up(settings: ServiceSettings, tx: Transaction) -> None:
    for name in map(str.lower, settings.forge.repositories):
        if not tx.live(subject := f"{name}:catch-up"):
            request, title = {"repository": name}, f"Catch up on {name}"
            tx.submit(NewJob(kind=CATCH_UP, request=request, title=title, subject=subject))


def _poll(service: Service, work: Work) -> Done:
    with work.transaction() as tx:
        queue_catch_up(service.settings, tx)
        inbox.call_dispatcher(tx)
        inbox.prune(tx)
    return Done()


def _catch_up(service: Service, work: Work) -> Done:
    served = service.served(work.job.request["repository"])
    here = catch_ups.c.repository == served.name
    with work.store.reading() as reader:
        now, last = reader.now, reader.db.execute(select(catch_ups).where(here)).first()
        heads = inbox.recorded_heads(reader, served.name)
    # Ignore commands from before the first poll, and those whose record may be pruned.
    started_at = last.started_at if last else int(work.job.created_at)
    oldest = max(started_at, now - service.settings.keep_log_days * 24 * 3600)
    since = datetime.fromtimestamp(max(oldest, last.reached_at if last else 0), UTC)
    label = service.settings.intake.label
    # Labelled issues are all listed: those from before the bot, or from a dry run, count too.
    labelled = served.forge.labelled_issues(label)
    # Heads come after comments: one that is seen now says nothing about an earlier command.
    events = _comments(served, served.forge.comments_since(since))
    events |= _closings(served, since) | _new_heads(served, heads, work.job.id) | _queued(served)

    def store(tx: Transaction) -> None:
        inbox.record(tx, events)
        for issue in labelled:
            key = (
                f"{served.name}#{issue.number}:{issue.updated_at}:{service.settings.forge.dry_run}"
            )
            job = tx.submit(
                read_issue_job(served.name, issue.number).model_copy(update={"key": key})
            )
            if job.state is State.FAILED:
                tx.retry(job.id, "The issue is still labelled.")
        _retry_failed_comments(tx)
        queue_rechecks(tx, served.name)
        tx.db.execute(delete(catch_ups).where(here))
        reached = {"started_at": started_at, "reached_at": now - OVERLAP_SECONDS}
        tx.db.execute(insert(catch_ups).values(repository=served.name, **reached))

    return Done(write=store)


def _retry_failed_comments(tx: Transaction) -> None:
    """An outage of the forge may have used up the retries of a ticket's comment."""
    gave_up = (jobs.c.state == State.FAILED, jobs.c.retries >= tx.options.max_retries)
    recent = jobs.c.created_at > tx.now - tx.options.keep_log_days * 24 * 3600
    for job in tx.find(jobs.c.kind == TICKET_COMMENT, *gave_up, recent):
        tx.retry(job.id, "The forge answers again.")


def _comments(served: ServedRepository, comments: Iterable[Comment]) -> dict[str, ForgeEvent]:
    events = (
        ForgeEvent(
            kind="comment",
            repository=served.name,
            number=comment.number,
            actor=comment.author,
            comment=comment,
            caught_up=True,
        )
        for comment in comments
    )
    return {str(event.identity): event for event in events}


def _closings(served: ServedRepository, since: datetime) -> dict[str, ForgeEvent]:
    return {
        f"{served.name}#{issue.number}:closed:{issue.closed_at}": ForgeEvent(
            kind="issue_closed", repository=served.name, number=issue.number, caught_up=True
        )
        for issue in served.forge.closed_issues(since)
    }


def _queued(served: ServedRepository) -> dict[str, ForgeEvent]:
    return {
        f"{served.name}:queued:{commit}": ForgeEvent(
            kind="push", repository=served.name, branch=branch, commit=commit, caught_up=True
        )
        for branch, commit in served.forge.queued_commits().items()
    }


def _new_heads(
    served: ServedRepository, recorded: dict[int | None, str | None], look: int
) -> dict[str, ForgeEvent]:
    return {
        f"{served.name}#{pull.number}:head:{look}": ForgeEvent(
            kind="pull_head",
            repository=served.name,
            number=pull.number,
            commit=pull.head,
            branch=pull.branch,
            caught_up=True,
        )
        for pull in served.forge.open_pulls()
        if recorded.get(pull.number) != pull.head
    }


def _on_review(_settings: ServiceSettings, tx: Transaction, event: inbox.Arrival) -> None:
    request = {"repository": event.repository, "number": event.number, "at": event.at}
    tx.submit(NewJob(kind=READ_REVIEW, request=request, title="Read a review's comments"))


def _read_review(service: Service, work: Work) -> Done:
    """Gitea's webhook says that there is a review, but not what its comments are."""
    request = work.job.request
    served = service.served(request["repository"])
    recent = (
        comment
        for comment in served.forge.review_comments(request["number"])
        if comment.created_at.timestamp() >= request["at"] - OVERLAP_SECONDS
    )
    events = _comments(served, recent)
    return Done(write=lambda tx: inbox.record(tx, events))


FEATURE = Feature(
    handlers={POLL: _poll, CATCH_UP: _catch_up, READ_REVIEW: _read_review},
    hooks={"review": _on_review},
    schedules=lambda settings: {POLL: settings.intake.poll_seconds},
)

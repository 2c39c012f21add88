"""The commands that hand work to the rest of the service: fix, rebase, waive and unwaive."""

from bot.commands.call import CommandCall
from bot.commands.grammar import BUG, CHOICES, ON_GPU
from bot.commands.parser import prefix_of
from bot.commands.replies import reply_job
from bot.commands.runs.pipeline import RunResult
from bot.forge.records import Comment
from bot.repair.service.recheck import rebase_job
from bot.service.issues import ticket_with_logs
from bot.service.orders import TICKET, TICKET_COMMENT, PinnedPull, TicketOrder, ticket_job
from bot.tickets.fields import ticket_from_fields
from bot.tickets.prose import ticket_from_text
from bot.tickets.remarks import is_review
from bot.tickets.request import intent_of
from bot.tickets.ticket import Ticket
from bot.trackers.fetch import ticket_of
from bot.waivers.addition import under_bug
from bot.waivers.choice import WaiverFilter
from bot.waivers.service.orders import sweep_job, waive_job
from fixers.errors import BadInput
from workers.queue.job import LIVE, NewJob


def fix(call: CommandCall) -> None:
    number, head = call.issue.number, call.head if call.pull else None
    intent = intent_of({flag.name.removeprefix("--"): flag in call.command for flag in CHOICES})
    if head:
        pull = PinnedPull(number=number, commit=head.commit)
        order = TicketOrder(repository=call.served.name, ticket=_pull_ticket(call), pull=pull)
    else:
        ticket = _issue_ticket(call)
        order = TicketOrder(
            repository=call.served.name, ticket=ticket, issue=number, comment_key=call.key
        )
    said = ticket_from_text(call.command.text)
    words = " ".join((*said.tests, *(("on", said.gpu) if said.gpu else ())))
    order = order.model_copy(update={"intent": intent, "words": words})
    ending = NewJob(kind=TICKET_COMMENT, then=reply_job(call.key))
    job = ticket_job(order, **call.job_fields() | {"then": ending})
    with call.work.transaction() as tx:
        earlier = [tx.job(entry.job_id) for entry in call.earlier(tx)] + tx.live(
            order.subject or ""
        )
        for other in earlier:
            if other.kind == TICKET and other.state in LIVE and _is_same(other.request, order):
                raise BadInput(f"Job {other.id} is already repairing this.")
        call.start(tx, job, head)


def _is_same(request: dict[str, object], order: TicketOrder) -> bool:
    other = TicketOrder.model_validate(request)
    wanted = (order.pull, order.ticket.tests, order.ticket.remark, order.intent)
    return (other.pull, other.ticket.tests, other.ticket.remark, other.intent) == wanted


def _issue_ticket(call: CommandCall) -> Ticket:
    """Tests that the command names take the place of the issue's."""
    said = ticket_from_text(call.command.text)
    ticket = (
        ticket_of(call.issue) if said.tests else ticket_with_logs(call.served.forge, call.issue)
    )
    given = {"tests": said.tests, "error": said.error, "remark": None} if said.tests else {}
    return ticket.model_copy(update=given | {"gpu": said.gpu or ticket.gpu})


def _pull_ticket(call: CommandCall) -> Ticket:
    """The first that exists: the comment's line, its text, a failed run, the last review remark."""
    said = ticket_from_text(call.command.text)
    if call.comment.path:
        ticket = _remark_ticket(call, call.comment)
    elif said.tests or (said.remark and said.remark.path):
        ticket = said
    elif failed := _failed_run(call):
        ticket = failed.model_copy(update={"gpu": said.gpu or failed.gpu})
    elif remark := _last_remark(call):
        ticket = _remark_ticket(call, remark)
    else:
        raise BadInput(
            "There is nothing to repair yet. Name a failing test, `run` the tests first, "
            "or give the command on the line of a needless check."
        )
    # A number in a comment's words is not this repair's bug, nor a branch its target.
    return ticket.model_copy(update={"id": None, "branch": None, "url": call.comment.url})


def _failed_run(call: CommandCall) -> Ticket | None:
    """From the head's newest finished run: the tests that failed like its first failure."""
    commit = call.head.commit
    with call.work.store.reading() as reader:
        runs = (e for e in call.earlier(reader) if (e.verb, e.commit) == ("run", commit))
        result = next(filter(None, (reader.job(entry.job_id).result for entry in runs)), None)
    failures = RunResult.model_validate(result).failures if result else ()
    if not failures:
        return None
    first = failures[0]
    alike = (f.test for f in failures if (f.signature, f.gpu) == (first.signature, first.gpu))
    return Ticket(tests=tuple(dict.fromkeys(alike)), gpu=first.gpu)


def _last_remark(call: CommandCall) -> Comment | None:
    """Only one by someone with write access: a stranger's could slip in before the command."""
    forge, asked_at = call.served.forge, call.comment.created_at
    remarks = [c for c in forge.review_comments(call.issue.number) if c.created_at <= asked_at]
    newest_first = sorted(remarks, key=lambda c: (c.created_at, c.id), reverse=True)
    return next((c for c in newest_first if is_review(c.body) and forge.can_write(c.author)), None)


def _remark_ticket(call: CommandCall, comment: Comment) -> Ticket:
    """All that was said on one line of the review, before the command."""
    place = (comment.path, comment.line, comment.commit)
    thread = [
        other.body
        for other in call.served.forge.review_comments(call.issue.number)
        if (other.path, other.line, other.commit) == place
        and other.created_at <= call.comment.created_at
        and not prefix_of(other.body)
    ]
    text = "\n\n".join([*thread, call.command.text]).strip() or "This check is not needed."
    fields = {"path": comment.path, "line": comment.line, "quote": comment.quote}
    return ticket_from_fields(fields | {"body": text})


def rebase(call: CommandCall) -> None:
    with call.work.transaction() as tx:
        call.start(tx, rebase_job(call.served.name, call.issue.number, **call.job_fields()))


def waive(call: CommandCall) -> None:
    command = call.command
    if call.pull is None:
        issue, forge = call.issue, call.served.forge
        ticket = ticket_of(issue) if command.tests else ticket_with_logs(forge, issue)
    else:
        failed = None if command.tests else _failed_run(call)
        ticket = (failed or Ticket()).model_copy(update={"branch": call.pull.base})
    if command.tests:
        ticket = ticket.model_copy(update={"tests": command.tests, "folder": None, "error": None})
    ticket = under_bug(ticket, command.value(BUG), command.value(ON_GPU))
    job = waive_job(TicketOrder(repository=call.served.name, ticket=ticket), **call.job_fields())
    with call.work.transaction() as tx:
        call.start(tx, job)


def unwaive(call: CommandCall) -> None:
    bug, tests = call.command.value(BUG), call.command.tests
    if not (bug or tests):
        if call.pull:
            raise BadInput("Name the waived tests, or their bug with `--bug`.")
        bug = str(call.issue.number)
    choice = WaiverFilter(bugs=(bug,) if bug else (), tests=tests)
    branch = call.served.unless_default(
        call.pull.base if call.pull else ticket_of(call.issue).branch
    )
    with call.work.transaction() as tx:
        call.start(tx, sweep_job(call.served.name, choice, branch, **call.job_fields()))

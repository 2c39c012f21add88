"""From a comment to a job: who wrote it, what it asks, and the verb that does it."""

from collections.abc import Callable

import structlog

from bot.commands import answers, records, repairs
from bot.commands.call import CommandCall
from bot.commands.parser import UnknownVerb, parse, prefix_of
from bot.commands.replies import render
from bot.commands.review import job as review
from bot.commands.runs import verbs as runs
from bot.forge.records import Comment
from bot.service.inbox import Arrival
from bot.service.served import ServedRepository, Service
from bot.settings.commands import CommandOptions
from bot.settings.service import ServiceSettings
from fixers.errors import BadInput
from workers.queue.handler import Done, Work
from workers.queue.job import NewJob, Priority
from workers.queue.transaction import Transaction

log = structlog.get_logger()

READ_COMMAND = "read_command"

ACTIONS: dict[str, Callable[[CommandCall], None]] = {
    "run": runs.run,
    "kill": runs.kill,
    "skip": runs.skip,
    "reuse-pipeline": runs.reuse_pipeline,
    "fix": repairs.fix,
    "review": review.review,
    "rebase": repairs.rebase,
    "waive": repairs.waive,
    "unwaive": repairs.unwaive,
    "status": answers.status,
    "help": answers.show_help,
}


def on_comment(_settings: ServiceSettings, tx: Transaction, event: Arrival) -> None:
    """The prefix is a repository's setting, which only a job can fetch: any `/word` is read."""
    comment = event.comment
    if comment and prefix_of(comment.body) and not (comment.by_bot or comment.edited):
        request, title = event.model_dump(mode="json"), f"Read a command on #{comment.number}"
        tx.submit(NewJob(kind=READ_COMMAND, request=request, title=title, priority=Priority.HIGH))


def handle_reading(service: Service, work: Work) -> Done:
    arrival = Arrival.model_validate(work.job.request)
    served, comment, key = (
        service.served(arrival.repository),
        arrival.comment,
        str(arrival.identity),
    )
    with work.store.reading() as reader:
        if records.by_key(reader, key):
            return Done(outcome="obeyed")
    if not (comment and _may_command(served, comment.author)):
        log.info("command ignored: its author may not give one", comment=key)
        return Done(outcome="ignored")
    # Until the settings are read, a fault can be told only to those who use the usual prefix.
    prefix, branch = CommandOptions().prefix, None
    try:
        issue = served.forge.issue(comment.number)
        pull = served.forge.pull(issue.number) if issue.is_pull else None
        base = served.base(branch := pull.base if pull else None)
        prefix = base.settings.commands.prefix
        if prefix_of(comment.body) != prefix:
            return Done(outcome="ignored")
        _obey(
            CommandCall(
                service, work, served, arrival, comment, issue, pull, base, parse(comment.body)
            )
        )
    except BadInput as error:
        if prefix_of(comment.body) != prefix:
            raise
        served.forge.say(comment.number, key, _refusal(served, branch, comment, prefix, error))
        return Done({"summary": str(error)}, "refused")
    return Done(outcome="obeyed")


def _may_command(served: ServedRepository, login: str) -> bool:
    return login.lower() != served.forge.login.lower() and served.forge.can_write(login)


def _obey(call: CommandCall) -> None:
    verb = call.command.verb
    if call.pull is None and not verb.on_issues:
        raise BadInput(f"`{verb.name}` works only on a pull request.")
    ACTIONS[verb.name](call)


def _refusal(
    served: ServedRepository, branch: str | None, comment: Comment, prefix: str, error: BadInput
) -> str:
    if isinstance(error, UnknownVerb):
        return answers.help_text(served, branch, prefix, str(error))
    why = str(error)[:1].upper() + str(error)[1:]
    return render(served, branch, "command_refused.md.j2", comment=comment, prefix=prefix, why=why)

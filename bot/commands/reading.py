"""Reads a comment: checks its author, parses the command and calls that command's function."""

from collections.abc import Callable, Mapping

import structlog

from bot.commands import answers, records
from bot.commands.call import CommandCall
from bot.commands.grammar import Verb
from bot.commands.parser import UnknownVerb, parse, prefix_of
from bot.commands.replies import render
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

Commands = Mapping[Verb, Callable[[CommandCall], None]]
"""Each command, and the function that carries it out."""


def on_comment(_settings: ServiceSettings, tx: Transaction, event: Arrival) -> None:
    """The prefix is a repository's setting, which only a job can fetch: any `/word` is read."""
    comment = event.comment
    if comment and prefix_of(comment.body) and not (comment.by_bot or comment.edited):
        request, title = event.model_dump(mode="json"), f"Read a command on #{comment.number}"
        tx.submit(NewJob(kind=READ_COMMAND, request=request, title=title, priority=Priority.HIGH))


def handle_reading(commands: Commands, service: Service, work: Work) -> Done:
    arrival = Arrival.model_validate(work.job.request)
    served, comment, key = (
        service.served(arrival.repository),
        arrival.comment,
        str(arrival.identity),
    )
    with work.store.reading() as reader:
        if records.by_key(reader, key):
            return Done(outcome="obeyed")
    if not (comment and _is_authorised(served, comment.author)):
        log.info("command ignored: its author may not give one", comment=key)
        return Done(outcome="ignored")
    # Until the settings are read, only comments with the default prefix get an error reply.
    prefix, branch = CommandOptions().prefix, None
    try:
        issue = served.forge.issue(comment.number)
        pull = served.forge.pull(issue.number) if issue.is_pull else None
        base = served.base(branch := pull.base if pull else None)
        prefix = base.settings.commands.prefix
        if prefix_of(comment.body) != prefix:
            return Done(outcome="ignored")
        command = parse(comment.body, commands)
        if pull is None and not command.verb.on_issues:
            raise BadInput(f"`{command.verb.name}` works only on a pull request.")
        commands[command.verb](
            CommandCall(
                service, work, served, arrival, comment, issue, pull, base, command, commands
            )
        )
    except BadInput as error:
        if prefix_of(comment.body) != prefix:
            raise
        if isinstance(error, UnknownVerb):
            text = answers.help_text(served, branch, commands, prefix, str(error))
        else:
            why = str(error)[:1].upper() + str(error)[1:]
            facts = {"comment": comment, "prefix": prefix, "why": why}
            text = render(served, branch, "command_refused.md.j2", **facts)
        served.forge.say(comment.number, key, text)
        return Done({"summary": str(error)}, "refused")
    return Done(outcome="obeyed")


def _is_authorised(served: ServedRepository, login: str) -> bool:
    return login.lower() != served.forge.login.lower() and served.forge.can_write(login)

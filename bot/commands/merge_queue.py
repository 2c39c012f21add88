"""Gives a merge queue's commit the statuses that its pull request's head has from the bot.

The queue merges another commit than the head, and waits for every required status on that one.
"""

import re
from datetime import UTC, datetime
from functools import cached_property

from bot.commands import records
from bot.commands.call import CommandCall, Head
from bot.commands.grammar import COMMENT
from bot.commands.parser import Command
from bot.commands.reading import Commands
from bot.commands.records import CommandRecord
from bot.forge.client import MERGE_QUEUE
from bot.forge.records import Comment
from bot.service.inbox import Arrival
from bot.service.served import Service
from bot.settings.service import ServiceSettings
from fixers.errors import BadInput
from workers.queue.handler import Done, Work
from workers.queue.job import NewJob, Priority
from workers.queue.transaction import Transaction

READ_QUEUED = "read_queued"
_BRANCH = re.compile(rf"{MERGE_QUEUE}/(?P<base>.+)/pr-(?P<number>\d{{1,9}})-\w+")


class QueuedCall(CommandCall):
    """A command of the pull request, given again for the queue's commit."""

    @property
    def key(self) -> str:
        return f"{self.work.job.key}:{self.command.verb.name}"

    @cached_property
    def head(self) -> Head:
        return self._head_at(str(self.arrival.commit))


def on_push(_settings: ServiceSettings, tx: Transaction, event: Arrival) -> None:
    if _BRANCH.fullmatch(event.branch or ""):
        key, request = f"{event.repository}:queued:{event.commit}", event.model_dump(mode="json")
        title = f"Read {event.branch}"
        tx.submit(
            NewJob(kind=READ_QUEUED, request=request, key=key, title=title, priority=Priority.HIGH)
        )


def handle_queued(commands: Commands, service: Service, work: Work) -> Done:
    arrival = Arrival.model_validate(work.job.request)
    served, place = service.served(arrival.repository), _BRANCH.fullmatch(arrival.branch or "")
    assert place
    if served.mirror.tip(place[0]) != arrival.commit:
        return Done(outcome="left the queue")
    pull, base = served.forge.pull(int(place["number"])), served.base(place["base"])
    issue, options = served.forge.issue(pull.number), base.settings.commands
    comment = Comment(
        id=0,
        number=pull.number,
        url=pull.url,
        body="",
        author="the merge queue",
        by_bot=True,
        created_at=datetime.fromtimestamp(arrival.at, UTC),
        edited=False,
    )
    for name in filter(None, (options.status_name, options.review_status_name)):
        with work.store.reading() as reader:
            decider = records.decider(reader, served.name, pull.head, name)
            is_answered = records.decider(reader, served.name, str(arrival.commit), name)
        # A head that was queued without this status shows that it is not required.
        if decider and not is_answered:
            command = _again(decider, commands)
            parts = (service, work, served, arrival, comment, issue, pull, base, command, commands)
            call = QueuedCall(*parts)
            try:
                commands[command.verb](call)
            except BadInput as error:
                served.forge.set_status(
                    str(arrival.commit), name, "error", f"Not tested: {error}", None
                )
    return Done(outcome="obeyed")


def _again(entry: CommandRecord, commands: Commands) -> Command:
    """A run that vouched for the head cannot vouch for another tree, so a reuse becomes a run."""
    name = entry.verb if entry.verb in ("skip", "review") else "run"
    verb = next(verb for verb in commands if verb.name == name)
    why = f"{entry.author} skipped the pull request's tests."
    return Command(verb, {COMMENT: [why]} if name == "skip" else {})
